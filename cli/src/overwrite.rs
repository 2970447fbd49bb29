//! Refuses a command line on which an output would replace an input or another output, however the paths are spelled.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::files::is_standard;
use crate::report::Result;

/// Linux follows no more symbolic links than this.
const MAX_LINKS: usize = 40;

/// In both lists, `-` is the standard stream.
pub fn check(inputs: &[PathBuf], outputs: &[PathBuf]) -> Result<()> {
    let inputs = inputs.iter().filter_map(|path| Place::of(path, io::stdin().as_fd(), "standard input"));
    let (inputs, mut earlier) = (Vec::from_iter(inputs), Vec::<Place>::new());
    for output in outputs.iter().filter_map(|path| Place::of(path, io::stdout().as_fd(), "standard output")) {
        let name = &output.name;
        if let Some(input) = inputs.iter().find(|input| input.identity == output.identity) {
            return Err(format!(
                "writing to {name} would replace the input {}; name another file",
                input.name
            )
            .into());
        }
        // What goes to one stream follows what went before.
        let clashes =
            |other: &&Place| other.identity == output.identity && !(other.is_stream && output.is_stream);
        if let Some(other) = earlier.iter().find(clashes) {
            return Err(
                format!("two outputs, {} and {name}, are one file; give each its own", other.name).into()
            );
        }
        earlier.push(output);
    }
    Ok(())
}

/// A source or a linked file, with the headers that it may include from beside itself or from `folders`, at any depth.
pub(crate) fn with_headers(link: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
    let (mut found, mut next) = (IndexSet::from([link.to_owned()]), 0);
    let is_cuda = link.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("cu"));
    while let Some(file) = found.get_index(next).filter(|_| is_cuda).cloned() {
        next += 1;
        let bytes = file.is_file().then(|| fs::read(&file).ok()).flatten().unwrap_or_default();
        for header in String::from_utf8_lossy(&bytes).lines().filter_map(included) {
            let homes = file.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
            found.extend(homes.filter_map(|home| home.join(header).canonicalize().ok()));
        }
    }
    Vec::from_iter(found)
}

fn included(line: &str) -> Option<&str> {
    line.split_once('#')?.1.trim_start().strip_prefix("include")?.split(['"', '<', '>']).nth(1)
}

/// A file that keeps what is written to it, as a pipe or a device does not.
struct Place {
    name: String,
    identity: Identity,
    is_stream: bool,
}

/// The device and the inode of a file. For one that does not exist yet, those of its folder, and its name.
#[derive(PartialEq)]
struct Identity(u64, u64, PathBuf);

impl Place {
    fn of(path: &Path, stream: BorrowedFd, stream_name: &str) -> Option<Self> {
        if is_standard(path) {
            let identity =
                Identity::of_file(&File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?)?;
            return Some(Self { name: format!("'-' ({stream_name})"), identity, is_stream: true });
        }
        let identity =
            fs::metadata(path).map_or_else(|_| Identity::of_new(path), |file| Identity::of_file(&file))?;
        Some(Self {
            name: path.display().to_string(),
            identity,
            is_stream: crate::files::is_descriptor(path),
        })
    }
}

impl Identity {
    fn of_file(file: &Metadata) -> Option<Self> {
        file.is_file().then(|| Self(file.dev(), file.ino(), PathBuf::new()))
    }

    /// Writing through a link that leads nowhere makes its target.
    fn of_new(path: &Path) -> Option<Self> {
        let target = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        let path =
            std::iter::successors(std::path::absolute(path).ok(), target).take(MAX_LINKS + 1).last()?;
        let folder = path.parent()?.metadata().ok()?;
        Some(Self(folder.dev(), folder.ino(), path.file_name()?.into()))
    }
}
