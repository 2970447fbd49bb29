//! Reading and writing, where `-` is the standard stream and a file is replaced whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use kopt_passes::Source;

use crate::report::{Failure, Result};

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether the path is one such as `/dev/stdout`.
pub(crate) fn is_descriptor(path: &Path) -> bool {
    ["/dev", "/dev/fd", "/proc/self/fd"].map(Path::new).map(Some).contains(&path.parent())
}

/// A stream may have no end, so reading stops where it is known to be too long.
pub fn read_source(path: &Path) -> Result<Source> {
    let name = if is_standard(path) { "<stdin>".into() } else { path.to_string_lossy() };
    Ok(Source::new(name, read_up_to(path, Source::MAX_BYTES as u64 + 1)?))
}

pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    fs::read(path).map_err(|why| unreadable(path, why))
}

fn read_up_to(path: &Path, most: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let outcome = match is_standard(path) {
        true => io::stdin().take(most).read_to_end(&mut bytes),
        false => fs::File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)),
    };
    outcome.map(|_| bytes).map_err(|why| unreadable(path, why))
}

fn unreadable(path: &Path, why: io::Error) -> String {
    format!("cannot read {}: {why}", path.display())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_standard(path) {
        return print(bytes);
    }
    Ok(replace(path, bytes).map_err(|why| format!("cannot write {}: {}", path.display(), why.kind()))?)
}

pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(bytes.as_ref()).and_then(|()| output.flush()).map_err(|why| match why.kind() {
        io::ErrorKind::BrokenPipe => Failure::silent(1),
        _ => format!("cannot write to standard output: {why}").into(),
    })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A device, a pipe or an open descriptor such as `/dev/stdout` must be written to, not renamed over.
    let (path, permissions) = match fs::metadata(path) {
        Ok(existing) if is_descriptor(path) || !existing.is_file() => {
            return fs::File::options().append(true).open(path)?.write_all(bytes);
        }
        Ok(existing) => (path.canonicalize()?, Some(existing.permissions())),
        Err(_) if path.is_symlink() => return fs::write(path, bytes),
        Err(_) => (std::path::absolute(path)?, None),
    };
    let folder = path.parent().unwrap_or(&path);
    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    permissions.map_or(Ok(()), |kept| draft.as_file().set_permissions(kept))?;
    draft.write_all(bytes)?;
    draft.persist(&path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_through_a_link_and_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        std::os::unix::fs::symlink(&file, &link).unwrap();
        write(&link, b"old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o666)).unwrap();
        write(&link, b"new").unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o666);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
