//! Keeps kopt's choice of a library from becoming the choice of the whole process.
//!
//! Asked for `libnvJitLink.so.12`, the dynamic loader gives the first loaded library of that name, wherever it came from.
//! So PyTorch would fail to import after kopt had loaded an older release than its own. Where the machine has such a
//! namesake, kopt loads a copy in memory whose name is blank. `dlmopen` would need no copy, but the second libc that it
//! brings does not know the host's threads.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use libloading::os::unix::Library;
use rustix::fs::{MemfdFlags, memfd_create};

use super::elf::{self, Soname};
use super::{layout, places};

static IS_ALONE: AtomicBool = AtomicBool::new(false);

pub(super) fn assume_none() {
    IS_ALONE.store(true, Ordering::Relaxed);
}

/// The file to load for a library: its own, or else a nameless copy.
pub(super) fn harmless(library: &Path) -> PathBuf {
    let is_at_risk = |soname: &Soname| {
        !IS_ALONE.load(Ordering::Relaxed) && has_namesake(library, &soname.name) && !is_loaded(&soname.name)
    };
    let Some(soname) = elf::soname(library).filter(is_at_risk) else { return library.to_owned() };
    nameless_copy(library, &soname).unwrap_or_else(|why| {
        tracing::warn!("cannot copy {}, so other libraries will get it too: {why}", library.display());
        library.to_owned()
    })
}

/// Whether other software may find another release under this name. Two releases never have one size.
fn has_namesake(library: &Path, soname: &str) -> bool {
    let mut folders = Vec::from_iter(
        places::shared(&|name| std::env::var_os(name)).iter().flat_map(layout::library_folders),
    );
    folders.extend(std::env::var_os("LD_LIBRARY_PATH").iter().flat_map(std::env::split_paths));
    // The wheels of CUDA 12 have libNVVM only under a file name without the version.
    let names = [soname, soname.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit())];
    let size = |path: &Path| path.metadata().ok().map(|found| found.len());
    let mut files = folders.iter().flat_map(|folder| names.map(|name| folder.join(name)));
    files.any(|file| size(&file) != size(library) && elf::soname(&file).is_some_and(|it| it.name == soname))
}

/// If so, the name is taken already, and stays with that library.
fn is_loaded(soname: &str) -> bool {
    // SAFETY: with this flag nothing is loaded, so no code runs.
    unsafe { Library::open(Some(soname), libc::RTLD_NOLOAD | libc::RTLD_LAZY) }.is_ok()
}

fn nameless_copy(library: &Path, soname: &Soname) -> io::Result<PathBuf> {
    // With the process's number for `self`, the path also serves a debugger.
    let descriptors = Path::new("/proc/self/fd").canonicalize()?;
    let mut copy = File::from(memfd_create(soname.name.as_str(), MemfdFlags::CLOEXEC)?);
    io::copy(&mut File::open(library)?, &mut copy)?;
    copy.write_all_at(&0u64.to_le_bytes(), soname.index_offset)?;
    // The descriptor stays open, since the loader would take a later file with the same path for this one.
    Ok(descriptors.join(copy.into_raw_fd().to_string()))
}
