//! The cache's files, which any number of processes share without a lock.
//!
//! An entry is one file, `SHARD/KEY.kopt`: a checksum of the key and the contents, then the contents. It is written under
//! a draft's name and renamed, so a reader sees all of it or none, and what a crash damages fails the checksum.
//! Each shard has its own part of the limit, so a write looks at one small folder and not at the whole cache.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blake3::Hash as Key;
use rustix::fs::{Mode, OFlags};

pub const LIMIT: u64 = 1 << 30;
const SHARDS: u8 = 64;
const SHARD_BYTES: u64 = LIMIT / SHARDS as u64;
const SHARD_FILES: usize = 256;

const ENDING: &str = ".kopt";
const DRAFT: &str = "draft-";

pub struct Store(pub PathBuf);

/// An entry, or a draft.
pub struct File {
    path: PathBuf,
    pub bytes: u64,
    used: SystemTime,
}

impl Store {
    pub fn read(&self, key: Key) -> io::Result<Vec<u8>> {
        // Opening a pipe must not wait for a writer.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut file = fs::File::from(rustix::fs::open(self.path(key), flags, Mode::empty())?);
        let found = file.metadata()?;
        // An entry is code that will run, so it must be one that nobody else could have written.
        let is_own = found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o022 == 0;
        if !found.is_file() || !is_own || found.len() > SHARD_BYTES {
            return Err(ErrorKind::InvalidData.into());
        }
        let (mut stated, mut contents) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut stated)?;
        file.read_to_end(&mut contents)?;
        if checksum(key, &contents) != stated {
            return Err(ErrorKind::InvalidData.into());
        }
        // On a read-only disk nothing is evicted either.
        let _ = file.set_modified(SystemTime::now());
        Ok(contents)
    }

    pub fn write(&self, key: Key, contents: &[u8]) -> io::Result<()> {
        let bytes = (blake3::OUT_LEN + contents.len()) as u64;
        let room = SHARD_BYTES.checked_sub(bytes).ok_or(ErrorKind::FileTooLarge)?;
        let shard = self.shard(key.as_bytes()[0]);
        DirBuilder::new().recursive(true).mode(0o700).create(&shard)?;
        evict(&shard, room)?;
        let mut draft = tempfile::Builder::new().prefix(DRAFT).suffix(ENDING).tempfile_in(shard)?;
        draft.write_all(checksum(key, contents).as_bytes())?;
        draft.write_all(contents)?;
        draft.persist(self.path(key))?;
        Ok(())
    }

    pub fn files(&self) -> io::Result<Vec<File>> {
        let shards = (0..SHARDS).map(|number| files_in(&self.shard(number)));
        Ok(shards.collect::<io::Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn clear(&self) -> io::Result<()> {
        self.files()?.iter().try_for_each(File::remove)
    }

    fn shard(&self, number: u8) -> PathBuf {
        self.0.join(format!("{:02x}", number % SHARDS))
    }

    fn path(&self, key: Key) -> PathBuf {
        self.shard(key.as_bytes()[0]).join(format!("{key}{ENDING}"))
    }
}

impl File {
    /// Another process may have been quicker.
    fn remove(&self) -> io::Result<()> {
        fs::remove_file(&self.path)
            .or_else(|why| if why.kind() == ErrorKind::NotFound { Ok(()) } else { Err(why) })
    }
}

fn checksum(key: Key, contents: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(key.as_bytes(), contents)
}

/// Keeps the most recently used files that fit in `room`, and leave a place for one more. A dead writer's draft ages too.
fn evict(shard: &Path, room: u64) -> io::Result<()> {
    let mut files = files_in(shard)?;
    files.sort_by_key(|file| Reverse(file.used));
    let mut total = 0u64;
    for (rank, file) in files.iter().enumerate() {
        total = total.saturating_add(file.bytes);
        if total > room || rank + 1 >= SHARD_FILES {
            file.remove()?;
        }
    }
    Ok(())
}

/// Only kopt's own, since the user may have named a folder that holds other things.
fn files_in(shard: &Path) -> io::Result<Vec<File>> {
    let own = |entry: fs::DirEntry| {
        let name = entry.file_name();
        name.to_str()?
            .strip_suffix(ENDING)
            .filter(|stem| stem.starts_with(DRAFT) || Key::from_hex(stem).is_ok())?;
        let found = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(File { path: entry.path(), bytes: found.len(), used: found.modified().ok()? })
    };
    match fs::read_dir(shard) {
        Err(why) if matches!(why.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Vec::new()),
        entries => Ok(entries?.flatten().filter_map(own).collect()),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::time::Duration;

    use super::*;

    fn store() -> (Store, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        (Store(folder.path().join("cache")), folder)
    }

    /// All are in one shard.
    fn key(number: usize) -> Key {
        let mut bytes = [0; 32];
        bytes[24..].copy_from_slice(&number.to_be_bytes());
        bytes.into()
    }

    #[test]
    fn any_damage_is_a_miss() {
        let (store, _folder) = store();
        store.write(key(0), b"contents").unwrap();
        assert_eq!(store.read(key(0)).unwrap(), b"contents");
        let (path, whole) = (store.path(key(0)), fs::read(store.path(key(0))).unwrap());
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 1;
            for damaged in [&flipped, &whole[..position]] {
                fs::write(&path, damaged).unwrap();
                assert!(store.read(key(0)).is_err(), "at byte {position}");
            }
        }
        store.write(key(0), b"contents").unwrap();
        fs::rename(&path, store.path(key(1))).unwrap();
        assert!(store.read(key(1)).is_err(), "an entry under another key");
    }

    #[test]
    fn entries_are_the_owners_alone() {
        let (store, _folder) = store();
        store.write(key(0), b"").unwrap();
        let mode = |path: &Path| path.metadata().unwrap().mode() & 0o777;
        assert_eq!(
            [&store.0, &store.shard(0), &store.path(key(0))].map(|it| mode(it)),
            [0o700, 0o700, 0o600]
        );
        fs::set_permissions(store.path(key(0)), fs::Permissions::from_mode(0o666)).unwrap();
        assert!(store.read(key(0)).is_err());
    }

    #[test]
    fn the_least_recently_used_go_first() {
        let (store, _folder) = store();
        let third = vec![0; SHARD_BYTES as usize / 3];
        for number in [0, 1] {
            store.write(key(number), &third).unwrap();
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(number as u64);
            fs::File::open(store.path(key(number))).unwrap().set_modified(long_ago).unwrap();
        }
        store.read(key(0)).unwrap();
        store.write(key(2), &third).unwrap();
        assert_eq!([0, 1, 2].map(|number| store.read(key(number)).is_ok()), [true, false, true]);
        assert!(store.write(key(3), &vec![0; SHARD_BYTES as usize]).is_err());
    }

    #[test]
    fn a_dead_writers_draft_is_evicted_in_time() {
        let (store, _folder) = store();
        store.write(key(0), b"").unwrap();
        let draft = store.shard(0).join("draft-abc.kopt");
        fs::File::create(&draft).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        (0..SHARD_FILES + 9).for_each(|number| store.write(key(number), b"").unwrap());
        assert_eq!(store.files().unwrap().len(), SHARD_FILES);
        assert!(!draft.exists());
    }

    #[test]
    fn readers_see_whole_entries_while_others_write_and_clear() {
        let (store, _folder) = store();
        let race = |byte| {
            for _ in 0..200 {
                // A write fails if its draft is cleared away.
                let _ = store.write(key(0), &[byte; 5000]);
                match store.read(key(0)) {
                    Ok(contents) => assert_eq!(contents, [contents[0]; 5000]),
                    Err(why) => assert_eq!(why.kind(), ErrorKind::NotFound),
                }
                if byte == 0 {
                    store.clear().unwrap();
                }
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|byte| drop(scope.spawn(move || race(byte)))));
    }
}
