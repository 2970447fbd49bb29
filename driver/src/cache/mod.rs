//! The cache on disk, of whatever compiling gives.
//!
//! A key covers the exact build of kopt, so neither its hashing nor an entry's format need stay the same between builds.
//! The cache is only ever a shortcut: a fault in reading an entry is a miss, and one in writing it is ignored.

mod store;

use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::{LazyLock, PoisonError, RwLock};

use findshlibs::{Avma, Segment, SharedLibrary, TargetSharedLibrary};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::artifact::Image;
use crate::{Error, ErrorKind, Result};
use store::Store;

/// What the cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// How many entries there are.
    pub entries: usize,
    /// Their total size.
    pub bytes: u64,
    /// The total size that is never exceeded for long.
    pub limit: u64,
}

static FOLDER: LazyLock<RwLock<Option<PathBuf>>> =
    LazyLock::new(|| RwLock::new(if cfg!(test) { None } else { default_folder() }));

/// Where the cache is, or `None` if it is off.
///
/// At first this is `KOPT_CACHE`, which is a folder or `off`, or else `kopt` in the user's cache folder.
pub fn folder() -> Option<PathBuf> {
    FOLDER.read().unwrap_or_else(PoisonError::into_inner).clone()
}

/// Moves the whole process's cache to another folder, or turns it off.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// # let folder = tempfile::tempdir().unwrap();
/// cache::set_folder(Some(folder.path().into()));
/// Module::parse("k.mlir", "kernel.func @k() { kernel.return }")?;
/// assert!(cache::usage()?.entries > 0);
/// cache::clear()?;
/// assert_eq!(cache::usage()?.entries, 0);
/// # Ok::<(), Error>(())
/// ```
pub fn set_folder(folder: Option<PathBuf>) {
    let folder = folder.and_then(|folder| std::path::absolute(folder).ok());
    *FOLDER.write().unwrap_or_else(PoisonError::into_inner) = folder;
}

/// Counts what the cache holds.
pub fn usage() -> Result<Usage> {
    let files = with_store("read", Store::files)?;
    Ok(Usage { entries: files.len(), bytes: files.iter().map(|file| file.bytes).sum(), limit: store::LIMIT })
}

/// Deletes every entry, and nothing else that is in the folder.
pub fn clear() -> Result<()> {
    with_store("clear", Store::clear)
}

/// What `compute` gives. `inputs` must hold all that it depends on, besides kopt itself.
pub(crate) fn get_or(inputs: impl Hash, compute: impl FnOnce() -> Result<Image>) -> Result<Image> {
    let (Some(store), Some(build)) = (folder().map(Store), &*BUILD) else { return compute() };
    let (key, found) = tracing::info_span!("cache").in_scope(|| {
        let key = Digest::of((build, inputs));
        let found = store.read(key).ok().and_then(|entry| decode(&entry));
        tracing::debug!(%key, hit = found.is_some());
        (key, found)
    });
    found.map_or_else(
        || {
            let image = compute()?;
            let _span = tracing::info_span!("cache").entered();
            write(&store, key, encode(&image));
            Ok(image)
        },
        Ok,
    )
}

/// Keeps a small value that cannot be computed again, in place of any that these inputs had.
pub(crate) fn remember(inputs: impl Hash, value: &impl Serialize) {
    let (Some(store), Some(build)) = (folder().map(Store), &*BUILD) else { return };
    write(&store, Digest::of((build, inputs)), serde_json::to_vec(value).map_err(Into::into));
}

pub(crate) fn recall<T: DeserializeOwned>(inputs: impl Hash) -> Option<T> {
    let entry = Store(folder()?).read(Digest::of((BUILD.as_ref()?, inputs))).ok()?;
    serde_json::from_slice(&entry).ok()
}

fn write(store: &Store, key: blake3::Hash, entry: std::io::Result<Vec<u8>>) {
    if let Err(why) = entry.and_then(|entry| store.write(key, &entry)) {
        tracing::warn!("cannot write to the cache in {}: {why}", store.0.display());
    }
}

/// A line of JSON, and then the bytes.
fn encode(image: &Image) -> std::io::Result<Vec<u8>> {
    let header = serde_json::to_vec(&(&image.interface, &image.diagnostics))?;
    Ok([&header[..], b"\n", &image.bytes].concat())
}

fn decode(entry: &[u8]) -> Option<Image> {
    let mut parts = entry.splitn(2, |&byte| byte == b'\n');
    let (interface, diagnostics) = serde_json::from_slice(parts.next()?).ok()?;
    Some(Image { bytes: parts.next()?.to_vec(), interface, diagnostics })
}

fn default_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = match variable("KOPT_CACHE") {
        Some(off) if off.as_os_str() == "off" => return None,
        Some(folder) => folder,
        None => variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("kopt"),
    };
    std::path::absolute(folder).ok()
}

fn with_store<T: Default>(verb: &str, work: fn(&Store) -> std::io::Result<T>) -> Result<T> {
    let Some(store) = folder().map(Store) else { return Ok(T::default()) };
    work(&store).map_err(|why| {
        Error::new(ErrorKind::Unavailable, format!("cannot {verb} the cache in {}: {why}", store.0.display()))
    })
}

/// The linker's hash of the program or library that holds this code, and MLIR with it. Without one, nothing is cached.
static BUILD: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
    let (here, mut build) = (Avma(default_folder as *const () as usize), None);
    TargetSharedLibrary::each(|library| {
        if library.segments().any(|segment| segment.is_load() && segment.contains_avma(library, here)) {
            build = library.id().map(|id| id.as_bytes().to_vec());
        }
    });
    build
});

/// Hashes through [`Hash`], so that a field added to the options joins the key by itself.
struct Digest(blake3::Hasher);

impl Digest {
    fn of(value: impl Hash) -> blake3::Hash {
        let mut digest = Self(blake3::Hasher::new());
        value.hash(&mut digest);
        digest.0.finalize()
    }
}

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        bytemuck::pod_read_unaligned(&self.0.finalize().as_bytes()[..8])
    }
}
