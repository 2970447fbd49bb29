//! Chooses the first installation that both kopt and the driver can use. It loads none of them.

use std::path::Path;

use super::layout::{self, Files};
use super::places::{self, Environment, OVERRIDE, Place};
use crate::{Error, ErrorKind, Result};

/// A CUDA release, as its major and minor number.
pub(super) type Release = (u32, u32);

/// The oldest release that kopt is tested with, and the first that has sm_100 and sm_120.
pub(super) const OLDEST: Release = (12, 8);

pub(super) struct Search<'a> {
    pub environment: Environment<'a>,
    /// The newest release that the driver supports, if there is a driver.
    pub driver: Option<Release>,
    /// Reads the release of an nvJitLink from its file.
    pub release_of: fn(&Path) -> Option<Release>,
}

impl Search<'_> {
    pub fn find(&self) -> Result<Files> {
        self.find_in(places::searched(self.environment))
    }

    fn find_in(&self, places: Vec<Place>) -> Result<Files> {
        let (mut tried, mut any_is_complete) = (Vec::new(), false);
        for place in places {
            let installations = layout::installations(&place);
            tried.extend(installations.as_ref().err().map(|lack| format!("tried {place}: {lack}")));
            for files in installations.into_iter().flatten() {
                let Some(objection) = self.objection(&files) else { return Ok(files) };
                tracing::debug!("skipped {place}: {objection}");
                tried.push(format!("tried {place}: {objection}"));
                any_is_complete = true;
            }
        }
        let message = match any_is_complete {
            true => "none of the installed releases of NVIDIA's libraries can be used",
            false => "cannot find NVIDIA's libNVVM, libdevice and nvJitLink",
        };
        let error = Error::new(ErrorKind::Unavailable, message);
        Err(tried.into_iter().fold(error, Error::with_note).with_note(self.remedy()))
    }

    fn objection(&self, files: &Files) -> Option<String> {
        let Some(release @ (major, minor)) = (self.release_of)(&files.jitlink) else {
            return Some(format!("{} is damaged; reinstall it", files.jitlink.display()));
        };
        if release < OLDEST {
            let needed = format!("{}.{}", OLDEST.0, OLDEST.1);
            return Some(format!("CUDA {major}.{minor} is too old; kopt needs {needed} or later"));
        }
        // A driver loads the cubins of every release up to the end of its own major one. Whoever sets the override may
        // be compiling for another machine.
        let (driver_major, driver_minor) = self.driver.filter(|_| files.origin != OVERRIDE)?;
        (major > driver_major).then(|| {
            format!(
                "CUDA {major}.{minor} is too new for the driver, which is for CUDA {driver_major}.{driver_minor}; \
                 update the driver, or to compile for another machine name this folder in {OVERRIDE}"
            )
        })
    }

    fn remedy(&self) -> String {
        let folder = places::user_folder(self.environment).unwrap_or_else(|| "FOLDER".into());
        let packages = match self.driver {
            Some((12, _)) => {
                "nvidia-cuda-nvcc-cu12 nvidia-nvjitlink-cu12 nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12"
            }
            _ => "nvidia-nvvm nvidia-nvjitlink nvidia-cuda-nvrtc nvidia-cuda-runtime",
        };
        let install = format!("pip install --upgrade --target '{}' {packages}", folder.display());
        match places::variable(self.environment, OVERRIDE) {
            Some(_) => format!("{OVERRIDE} overrides the search; correct it, or unset it and run: {install}"),
            None => format!("set {OVERRIDE} to a CUDA toolkit, or run: {install}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::super::layout::tests::{CUDA_12, CUDA_13, folder_with};
    use super::*;

    /// Wheels whose nvJitLink holds its release as text.
    fn wheels(releases: &[&str]) -> TempDir {
        let files = |release: &str| if release.starts_with("13") { CUDA_13 } else { CUDA_12 };
        let folder = folder_with(&Vec::from_iter(releases.iter().flat_map(|release| files(release))));
        for release in releases {
            fs::write(folder.path().join(files(release)[2]), release).unwrap();
        }
        folder
    }

    fn release_of(path: &Path) -> Option<Release> {
        let text = fs::read_to_string(path).ok()?;
        let (major, minor) = text.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    }

    fn choose(origin: &'static str, places: &[&[&str]], driver: Option<Release>) -> Result<Release, String> {
        let folders = Vec::from_iter(places.iter().map(|releases| wheels(releases)));
        let places = folders.iter().map(|folder| Place { origin, folders: vec![folder.path().to_owned()] });
        let found = Search { environment: &|_| None, driver, release_of }.find_in(places.collect());
        found.map(|files| release_of(&files.jitlink).unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn skips_what_is_too_old_or_damaged() {
        assert_eq!(choose("", &[&["12.6"], &["junk"], &["12.8"], &["13.0"]], None), Ok((12, 8)));
    }

    #[test]
    fn skips_only_a_later_major_release_than_the_drivers() {
        assert_eq!(choose("", &[&["13.0"], &["12.9"]], Some((12, 2))), Ok((12, 9)));
        assert_eq!(choose("", &[&["13.5"], &["12.9"]], Some((13, 0))), Ok((13, 5)));
        assert_eq!(choose("", &[&["12.9"], &["13.0"]], Some((13, 0))), Ok((12, 9)));
    }

    #[test]
    fn chooses_between_the_releases_of_one_place() {
        assert_eq!(choose("", &[&["12.8", "13.0"]], Some((12, 8))), Ok((12, 8)));
        assert_eq!(choose("", &[&["12.8", "13.0"]], None), Ok((13, 0)));
    }

    #[test]
    fn the_override_may_be_newer_than_the_driver() {
        assert_eq!(choose(OVERRIDE, &[&["13.0"]], Some((12, 8))), Ok((13, 0)));
    }

    #[test]
    fn says_why_none_is_left() {
        let message = choose("X", &[&["12.4"], &["13.0"], &[]], Some((12, 6))).unwrap_err();
        for words in [
            "(X): CUDA 12.4 is too old; kopt needs 12.8 or later",
            "(X): CUDA 13.0 is too new for the driver, which is for CUDA 12.6",
            "(X): no libNVVM, no libdevice, no nvJitLink",
            "nvidia-nvjitlink-cu12",
        ] {
            assert!(message.contains(words), "{message}");
        }
    }
}
