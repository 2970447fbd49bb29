//! The files of one installation, and how each kind of installation arranges them. Kinds do not mix.

use std::path::{Path, PathBuf};

use super::places::Place;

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
    /// The folders of the headers, such as `cuda_fp16.h`.
    pub includes: Vec<PathBuf>,
}

/// The folders, under a place, that hold each part.
struct Layout {
    nvvm: &'static str,
    libdevice: &'static str,
    jitlink: &'static str,
    nvrtc: &'static str,
    includes: &'static [&'static str],
}

const TOOLKIT: Layout = Layout {
    nvvm: "nvvm/lib64",
    libdevice: "nvvm/libdevice",
    jitlink: "lib64",
    nvrtc: "lib64",
    includes: &["include", "include/cccl"],
};
const CONDA: Layout = Layout {
    jitlink: "lib",
    nvrtc: "lib",
    includes: &["targets/x86_64-linux/include", "targets/x86_64-linux/include/cccl", "include"],
    ..TOOLKIT
};
const WHEELS_13: Layout = Layout {
    nvvm: "nvidia/cu13/lib",
    libdevice: "nvidia/cu13/nvvm/libdevice",
    jitlink: "nvidia/cu13/lib",
    nvrtc: "nvidia/cu13/lib",
    includes: &["nvidia/cu13/include", "nvidia/cu13/include/cccl"],
};
/// The same wheels, seen from their own folder.
const INSIDE_WHEELS_13: Layout = Layout { nvvm: "lib", jitlink: "lib", nvrtc: "lib", ..TOOLKIT };
const WHEELS_12: Layout = Layout {
    nvvm: "nvidia/cuda_nvcc/nvvm/lib64",
    libdevice: "nvidia/cuda_nvcc/nvvm/libdevice",
    jitlink: "nvidia/nvjitlink/lib",
    nvrtc: "nvidia/cuda_nvrtc/lib",
    includes: &["nvidia/cuda_runtime/include", "nvidia/cuda_nvcc/include", "nvidia/cuda_cccl/include"],
};
const LAYOUTS: [Layout; 5] = [TOOLKIT, CONDA, WHEELS_13, INSIDE_WHEELS_13, WHEELS_12];

/// The complete installations in a place, or else what the most complete one lacks.
pub(super) fn installations(place: &Place) -> Result<Vec<Files>, String> {
    if !place.folders.iter().any(|folder| folder.is_dir()) {
        return Err("no such folder".to_owned());
    }
    let found = LAYOUTS.map(|layout| layout.files(place));
    let complete = Vec::from_iter(found.iter().flatten().cloned());
    match found.into_iter().filter_map(Result::err).min_by_key(Vec::len) {
        Some(missing) if complete.is_empty() => Err(format!("no {}", missing.join(", no "))),
        _ => Ok(complete),
    }
}

/// Every folder in a place that may hold a shared library, whether or not its installation is complete.
pub(super) fn library_folders(place: &Place) -> Vec<PathBuf> {
    let folders = LAYOUTS.into_iter().flat_map(|layout| [layout.nvvm, layout.jitlink, layout.nvrtc]);
    folders.flat_map(|folder| place.find(folder)).collect()
}

impl Layout {
    /// The error has the names of the libraries that are missing.
    fn files(&self, place: &Place) -> Result<Files, Vec<&'static str>> {
        let find = |folder: &str, names: &[&str]| {
            names.iter().find_map(|name| place.find(Path::new(folder).join(name)).next())
        };
        let jitlinks = ["libnvJitLink.so.13", "libnvJitLink.so.12", "libnvJitLink.so"];
        let found = [
            find(self.nvvm, &["libnvvm.so.4", "libnvvm.so"]).ok_or("libNVVM"),
            find(self.libdevice, &["libdevice.10.bc"]).ok_or("libdevice"),
            find(self.jitlink, &jitlinks).ok_or("nvJitLink"),
        ];
        let [Ok(nvvm), Ok(libdevice), Ok(jitlink)] = found else {
            return Err(found.into_iter().filter_map(Result::err).collect());
        };
        let name = jitlink.file_name().unwrap_or_default().to_string_lossy().replace("nvJitLink", "nvrtc");
        let nvrtc = find(self.nvrtc, &[&name]);
        let includes = self.includes.iter().flat_map(|folder| place.find(folder)).collect();
        Ok(Files { origin: place.origin, nvvm, libdevice, jitlink, nvrtc, includes })
    }
}

#[cfg(test)]
pub(super) mod tests {
    use tempfile::TempDir;

    use super::*;

    /// libNVVM, libdevice, nvJitLink, NVRTC and a header.
    pub const CUDA_12: [&str; 5] = [
        "nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so",
        "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc",
        "nvidia/nvjitlink/lib/libnvJitLink.so.12",
        "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
        "nvidia/cuda_runtime/include/cuda_fp16.h",
    ];
    pub const CUDA_13: [&str; 5] = [
        "nvidia/cu13/lib/libnvvm.so.4",
        "nvidia/cu13/nvvm/libdevice/libdevice.10.bc",
        "nvidia/cu13/lib/libnvJitLink.so.13",
        "nvidia/cu13/lib/libnvrtc.so.13",
        "nvidia/cu13/include/cuda_fp16.h",
    ];

    pub fn folder_with(files: &[&str]) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| folder.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        folder
    }

    fn parts(folders: &[&TempDir]) -> Result<[PathBuf; 5], String> {
        let place = Place { origin: "", folders: folders.iter().map(|it| it.path().to_owned()).collect() };
        let [files] = installations(&place)?.try_into().unwrap();
        let header = files.includes.iter().map(|folder| folder.join("cuda_fp16.h")).find(|it| it.exists());
        Ok([files.nvvm, files.libdevice, files.jitlink, files.nvrtc.unwrap(), header.unwrap()])
    }

    #[test]
    fn knows_each_kind_of_installation() {
        let (nvvm, libdevice) = ("nvvm/lib64/libnvvm.so.4", "nvvm/libdevice/libdevice.10.bc");
        let toolkit =
            [nvvm, libdevice, "lib64/libnvJitLink.so.13", "lib64/libnvrtc.so.13", "include/cuda_fp16.h"];
        let conda_header = "targets/x86_64-linux/include/cuda_fp16.h";
        let conda = [nvvm, libdevice, "lib/libnvJitLink.so.12", "lib/libnvrtc.so.12", conda_header];
        let inside = CUDA_13.map(|file| file.trim_start_matches("nvidia/cu13/"));
        for files in [toolkit, conda, inside, CUDA_13, CUDA_12] {
            let folder = folder_with(&files);
            assert_eq!(parts(&[&folder]), Ok(files.map(|file| folder.path().join(file))));
        }
    }

    #[test]
    fn joins_the_wheels_of_an_inner_and_an_outer_environment() {
        let (inner, outer) = (folder_with(&CUDA_12[..2]), folder_with(&CUDA_12));
        let expected = [0, 1, 2, 3, 4].map(|i| if i < 2 { &inner } else { &outer }.path().join(CUDA_12[i]));
        assert_eq!(parts(&[&inner, &outer]), Ok(expected));
    }

    #[test]
    fn does_not_mix_releases() {
        let folder = folder_with(&[CUDA_12[0], CUDA_12[1], CUDA_13[2]]);
        assert_eq!(parts(&[&folder]), Err("no nvJitLink".to_owned()));
    }
}
