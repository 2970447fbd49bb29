//! Where NVIDIA's libraries may be. All three must come from one place, since releases do not mix.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use indexmap::IndexMap;

use crate::{Error, ErrorKind, Result};

/// The files of one installation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Files {
    /// What led the search there, such as `CUDA_HOME`.
    pub origin: &'static str,
    /// libNVVM.
    pub nvvm: PathBuf,
    /// libdevice's bitcode.
    pub libdevice: PathBuf,
    /// nvJitLink.
    pub jitlink: PathBuf,
    /// NVRTC, which only linking CUDA C++ needs.
    pub nvrtc: Option<PathBuf>,
}

impl Files {
    /// The folders of the installation's headers, such as `cuda_fp16.h`.
    pub(crate) fn includes(&self) -> Vec<PathBuf> {
        let folders = ["include", "include/cccl", "../cuda_runtime/include", "../cuda_cccl/include"];
        near(&self.jitlink, &folders).filter(|folder| folder.is_dir()).collect()
    }
}

/// Paths from the folder above nvJitLink's. The wheels of CUDA 12 each have a folder of their own.
fn near(jitlink: &Path, paths: &[&str]) -> impl Iterator<Item = PathBuf> {
    jitlink.ancestors().nth(2).into_iter().flat_map(move |home| paths.iter().map(|path| home.join(path)))
}

fn nvrtc_beside(jitlink: &Path) -> Option<PathBuf> {
    let name = jitlink.file_name()?.to_str()?.replace("nvJitLink", "nvrtc");
    let folders = near(jitlink, &["../cuda_nvrtc/lib"]).chain(jitlink.parent().map(Path::to_owned));
    folders.map(|folder| folder.join(&name)).find(|file| file.is_file())
}

/// The folders that hold libNVVM, libdevice and nvJitLink, under a place.
const LAYOUTS: [[&str; 3]; 5] = [
    // A toolkit.
    ["nvvm/lib64", "nvvm/libdevice", "lib64"],
    // A conda environment.
    ["nvvm/lib64", "nvvm/libdevice", "lib"],
    // The wheels of CUDA 13, seen from `site-packages` and from their own folder.
    ["nvidia/cu13/lib", "nvidia/cu13/nvvm/libdevice", "nvidia/cu13/lib"],
    ["lib", "nvvm/libdevice", "lib"],
    // The wheels of CUDA 12.
    ["nvidia/cuda_nvcc/nvvm/lib64", "nvidia/cuda_nvcc/nvvm/libdevice", "nvidia/nvjitlink/lib"],
];

/// Each library, and the names that its file may have.
const LIBRARIES: [(&str, &[&str]); 3] = [
    ("libNVVM", &["libnvvm.so.4", "libnvvm.so"]),
    ("libdevice", &["libdevice.10.bc"]),
    ("nvJitLink", &["libnvJitLink.so.13", "libnvJitLink.so.12", "libnvJitLink.so"]),
];

const OVERRIDE: &str = "KOPT_CUDA_HOME";

static PACKAGE_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Adds a folder of Python packages to the search for NVIDIA's libraries, right after `CUDA_HOME` and `CUDA_PATH`.
///
/// A process searches once, when it first parses or compiles, so a later call has no effect.
#[doc(hidden)]
pub fn add_package_folder(folder: impl Into<PathBuf>) {
    PACKAGE_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).push(folder.into());
}

/// Reads an environment variable.
type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

pub(super) fn find(environment: Environment) -> Result<Files> {
    let mut error =
        Error::new(ErrorKind::Unavailable, "cannot find NVIDIA's libNVVM, libdevice and nvJitLink");
    for (place, origin) in places(environment) {
        match look_in(&place) {
            Ok([nvvm, libdevice, jitlink]) => {
                return Ok(Files { origin, nvvm, libdevice, nvrtc: nvrtc_beside(&jitlink), jitlink });
            }
            Err(lack) => error = error.with_note(format!("tried {} ({origin}): {lack}", place.display())),
        }
    }
    let folder = user_folder(environment).unwrap_or_else(|| "FOLDER".into());
    let install =
        format!("pip install --target '{}' nvidia-nvvm nvidia-nvjitlink nvidia-cuda-nvrtc", folder.display());
    Err(error.with_note(match variable(environment, OVERRIDE) {
        Some(_) => format!("{OVERRIDE} overrides the search; correct it, or unset it and run: {install}"),
        None => format!("set {OVERRIDE} to a CUDA toolkit, or run: {install}"),
    }))
}

/// The places in the order of the search, each with what suggests it.
fn places(environment: Environment) -> IndexMap<PathBuf, &'static str> {
    let variable = |name| variable(environment, name);
    if let Some(home) = variable(OVERRIDE) {
        return IndexMap::from([(home, OVERRIDE)]);
    }
    let on_path = |program: &str| {
        let path = variable("PATH")?;
        std::env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file())
    };
    let prefix = |program: PathBuf| Some(program.parent()?.parent()?.to_owned());
    // A link to nvcc leads to its toolkit, but a link to Python leads out of its environment.
    let nvcc = on_path("nvcc").and_then(|nvcc| prefix(nvcc.canonicalize().ok()?));
    let python = variable("VIRTUAL_ENV").or_else(|| prefix(on_path("python3")?));

    let mut places = IndexMap::new();
    let mut add = |origin, folders: Vec<PathBuf>| {
        for folder in folders {
            places.entry(folder).or_insert(origin);
        }
    };
    add("CUDA_HOME", Vec::from_iter(variable("CUDA_HOME")));
    add("CUDA_PATH", Vec::from_iter(variable("CUDA_PATH")));
    add("the running Python", PACKAGE_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).clone());
    add("nvcc on the PATH", Vec::from_iter(nvcc));
    add("the default toolkit", vec!["/usr/local/cuda".into()]);
    add("CONDA_PREFIX", Vec::from_iter(variable("CONDA_PREFIX")));
    add("the Python environment", python.as_deref().map(site_packages).unwrap_or_default());
    add("the per-user folder", Vec::from_iter(user_folder(environment)));
    places
}

fn variable(environment: Environment, name: &str) -> Option<PathBuf> {
    environment(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn user_folder(environment: Environment) -> Option<PathBuf> {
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

/// The three files, or what the most complete layout lacks.
fn look_in(place: &Path) -> Result<[PathBuf; 3], String> {
    if !place.is_dir() {
        return Err("no such folder".to_owned());
    }
    let mut fewest: Vec<_> = LIBRARIES.iter().map(|(library, _)| *library).collect();
    for layout in LAYOUTS {
        let found = [0, 1, 2].map(|i| {
            let (library, names) = LIBRARIES[i];
            names
                .iter()
                .map(|name| place.join(layout[i]).join(name))
                .find(|file| file.is_file())
                .ok_or(library)
        });
        if let [Ok(nvvm), Ok(libdevice), Ok(jitlink)] = found {
            return Ok([nvvm, libdevice, jitlink]);
        }
        let missing: Vec<_> = found.into_iter().filter_map(Result::err).collect();
        if missing.len() < fewest.len() {
            fewest = missing;
        }
    }
    Err(format!("no {}", fewest.join(", no ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHEELS_12: [&str; 3] = [
        "nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so",
        "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc",
        "nvidia/nvjitlink/lib/libnvJitLink.so.12",
    ];

    fn folder_with(files: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| folder.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        folder
    }

    #[test]
    fn knows_each_kind_of_installation() {
        let toolkit =
            ["nvvm/lib64/libnvvm.so.4", "nvvm/libdevice/libdevice.10.bc", "lib64/libnvJitLink.so.13"];
        let conda = ["nvvm/lib64/libnvvm.so.4", "nvvm/libdevice/libdevice.10.bc", "lib/libnvJitLink.so.12"];
        let wheels_13 = [
            "nvidia/cu13/lib/libnvvm.so.4",
            "nvidia/cu13/nvvm/libdevice/libdevice.10.bc",
            "nvidia/cu13/lib/libnvJitLink.so.13",
        ];
        for files in [toolkit, conda, wheels_13, WHEELS_12] {
            let place = folder_with(&files);
            assert_eq!(look_in(place.path()), Ok(files.map(|file| place.path().join(file))));
        }
    }

    #[test]
    fn does_not_mix_releases() {
        let place = folder_with(&[WHEELS_12[0], WHEELS_12[1], "nvidia/cu13/lib/libnvJitLink.so.13"]);
        assert_eq!(look_in(place.path()), Err("no nvJitLink".to_owned()));
    }

    #[test]
    fn searches_in_the_documented_order() {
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
        assert_eq!(Vec::from_iter(places(&environment).into_keys()), expected);
    }

    #[test]
    fn the_override_is_the_only_place_tried() {
        let (empty, full) = (folder_with(&[]), folder_with(&WHEELS_12));
        let environment = |name: &str| Some(if name == OVERRIDE { empty.path() } else { full.path() }.into());
        let message = find(&environment).unwrap_err().to_string();
        assert!(message.contains("(KOPT_CUDA_HOME): no libNVVM, no libdevice, no nvJitLink"), "{message}");
        assert!(message.contains("pip install --target"), "{message}");
    }
}
