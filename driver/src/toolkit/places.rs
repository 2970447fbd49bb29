//! Where NVIDIA's libraries may be, by the conventions of toolkits, conda and Python.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub(super) const OVERRIDE: &str = "KOPT_CUDA_HOME";

static PACKAGE_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Adds a folder of Python packages to the search for NVIDIA's libraries, right after `CUDA_HOME` and `CUDA_PATH`.
///
/// A process searches once, when it first parses or compiles, so a later call has no effect.
#[doc(hidden)]
pub fn add_package_folder(folder: impl Into<PathBuf>) {
    PACKAGE_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).push(folder.into());
}

/// Reads an environment variable.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// A folder, or several that count as one: pip does not repeat a package that an outer environment has.
pub(super) struct Place {
    /// What suggests it, such as `CUDA_HOME`.
    pub origin: &'static str,
    pub folders: Vec<PathBuf>,
}

impl Place {
    /// What exists at a relative path, in the order of the folders.
    pub fn find(&self, path: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().map(move |folder| folder.join(&path)).filter(|found| found.exists())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let folders = Vec::from_iter(self.folders.iter().map(|folder| folder.to_string_lossy()));
        write!(f, "{} ({})", folders.join(" and "), self.origin)
    }
}

/// The places in the order of the search.
pub(super) fn searched(environment: Environment) -> Vec<Place> {
    if let Some(home) = variable(environment, OVERRIDE) {
        return vec![Place { origin: OVERRIDE, folders: vec![home] }];
    }
    let mut places = shared(environment);
    add(&mut places, "the per-user folder", user_folder(environment));
    places
}

/// The places from which other software takes NVIDIA's libraries too.
pub(super) fn shared(environment: Environment) -> Vec<Place> {
    let variable = |name| variable(environment, name);
    let on_path = |program: &str| {
        let path = variable("PATH")?;
        std::env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file())
    };
    let prefix = |program: PathBuf| Some(program.parent()?.parent()?.to_owned());
    // A link to nvcc leads to its toolkit, but a link to Python leads out of its environment.
    let nvcc = on_path("nvcc").and_then(|nvcc| prefix(nvcc.canonicalize().ok()?));
    let python = variable("VIRTUAL_ENV").or_else(|| prefix(on_path("python3")?));
    let packages = PACKAGE_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).clone();

    let mut places = Vec::new();
    add(&mut places, "CUDA_HOME", variable("CUDA_HOME"));
    add(&mut places, "CUDA_PATH", variable("CUDA_PATH"));
    add(&mut places, "the running Python", packages);
    add(&mut places, "nvcc on the PATH", nvcc);
    add(&mut places, "the default toolkit", ["/usr/local/cuda".into()]);
    add(&mut places, "CONDA_PREFIX", variable("CONDA_PREFIX"));
    for folder in python.as_deref().map(site_packages).unwrap_or_default() {
        add(&mut places, "the Python environment", [folder]);
    }
    places
}

fn add(places: &mut Vec<Place>, origin: &'static str, folders: impl IntoIterator<Item = PathBuf>) {
    let folders = Vec::from_iter(folders);
    if !folders.is_empty() && places.iter().all(|place| place.folders != folders) {
        places.push(Place { origin, folders });
    }
}

pub(super) fn variable(environment: Environment, name: &str) -> Option<PathBuf> {
    environment(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(super) fn user_folder(environment: Environment) -> Option<PathBuf> {
    let default = || Some(variable(environment, "HOME")?.join(".local/share"));
    Some(variable(environment, "XDG_DATA_HOME").or_else(default)?.join("kopt/cuda"))
}

fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
    let pythons = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python3"));
    let mut folders: Vec<_> = pythons.map(|python| python.path().join("site-packages")).collect();
    folders.retain(|folder| folder.is_dir());
    folders.sort();
    folders
}

#[cfg(test)]
mod tests {
    use super::super::layout::tests::folder_with;
    use super::*;

    #[test]
    fn come_in_the_documented_order() {
        let root = folder_with(&["cuda/bin/nvcc", "venv/lib/python3.12/site-packages/x"]);
        let root = root.path().canonicalize().unwrap();
        let environment = |name: &str| match name {
            "CUDA_HOME" | "CUDA_PATH" => Some("/toolkit".into()),
            "PATH" => Some(root.join("cuda/bin").into()),
            "CONDA_PREFIX" => Some("/conda".into()),
            "VIRTUAL_ENV" => Some(root.join("venv").into()),
            "HOME" => Some("/home/u".into()),
            _ => Some("".into()),
        };
        let expected = [
            "/toolkit".into(),
            root.join("cuda"),
            "/usr/local/cuda".into(),
            "/conda".into(),
            root.join("venv/lib/python3.12/site-packages"),
            "/home/u/.local/share/kopt/cuda".into(),
        ];
        assert_eq!(Vec::from_iter(searched(&environment).into_iter().flat_map(|it| it.folders)), expected);
    }

    #[test]
    fn the_override_is_the_only_one() {
        let places = searched(&|name| Some(format!("/{name}").into()));
        assert_eq!(Vec::from_iter(places.iter().map(Place::to_string)), ["/KOPT_CUDA_HOME (KOPT_CUDA_HOME)"]);
    }
}
