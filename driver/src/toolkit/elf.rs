//! What a shared library's file says of it, read without loading it.

use std::fs::File;
use std::path::Path;

use object::elf::{DT_SONAME, Dyn64, FileHeader64, SHT_DYNAMIC};
use object::read::elf::{Dyn, FileHeader, SectionHeader};
use object::{LittleEndian as Endian, ReadCache};

use super::search::Release;

/// The name by which the dynamic loader knows a library.
pub(super) struct Soname {
    pub name: String,
    /// Where in the file the name's 64-bit index is. Index 0 is the empty name.
    pub index_offset: u64,
}

pub(super) fn soname(path: &Path) -> Option<Soname> {
    with_dynamic_section(path, |offset, entries, strings| {
        let position = entries.iter().position(|entry| entry.d_tag(Endian) == DT_SONAME)?;
        let name =
            strings.get(entries[position].d_val(Endian) as usize..)?.split(|&byte| byte == 0).next()?;
        let within = position * size_of::<Dyn64<Endian>>() + std::mem::offset_of!(Dyn64<Endian>, d_val);
        Some(Soname { name: str::from_utf8(name).ok()?.to_owned(), index_offset: offset + within as u64 })
    })
}

/// nvJitLink exports each function once for every minor release up to its own, as in `__nvJitLinkCreate_12_8`.
pub(super) fn release_of_jitlink(path: &Path) -> Option<Release> {
    let release = |name: &[u8]| {
        let (major, minor) =
            str::from_utf8(name.strip_prefix(b"__nvJitLinkCreate_")?).ok()?.split_once('_')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    with_dynamic_section(path, |_, _, strings| strings.split(|&byte| byte == 0).filter_map(release).max())
}

/// Gives `read` the section's offset in the file, its entries, and the names of all that is imported or exported.
fn with_dynamic_section<T>(
    path: &Path,
    read: impl FnOnce(u64, &[Dyn64<Endian>], &[u8]) -> Option<T>,
) -> Option<T> {
    let file = &ReadCache::new(File::open(path).ok()?);
    let sections = FileHeader64::<Endian>::parse(file).ok()?.section_headers(Endian, file).ok()?;
    let dynamic = sections.iter().find(|section| section.sh_type(Endian) == SHT_DYNAMIC)?;
    let strings = sections.get(dynamic.sh_link(Endian) as usize)?.data(Endian, file).ok()?;
    read(dynamic.sh_offset(Endian), dynamic.data_as_array(Endian, file).ok()?, strings)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Toolkit;

    #[test]
    fn the_file_tells_the_release_that_the_library_reports() {
        let toolkit = Toolkit::find().unwrap();
        let (path, release) = (&toolkit.files().jitlink, toolkit.version().unwrap());
        assert_eq!(release_of_jitlink(path), Some(release));
        assert_eq!(soname(path).unwrap().name, format!("libnvJitLink.so.{}", release.0));
        assert_eq!(release_of_jitlink(&toolkit.files().nvvm), None);
        assert_eq!(release_of_jitlink(&toolkit.files().libdevice), None);
    }
}
