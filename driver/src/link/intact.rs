//! Refuses a linked file that has been cut short. nvJitLink trusts the sizes in its headers, and reads past the end.

use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile64, SectionHeader};
use object::{Architecture, Endianness, Object, ObjectKind};

use crate::toolkit::Format;

const DAMAGED: &str = "it is damaged, or is not what its name says";

/// `None` stands for CUDA C++.
pub(crate) fn check(format: Option<Format>, bytes: &[u8]) -> Result<(), &'static str> {
    let is_whole = match format {
        // The tools would take a NUL for the end of the text.
        None | Some(Format::Ptx) => !bytes.strip_suffix(b"\0").unwrap_or(bytes).contains(&0),
        Some(Format::LtoIr) => !bytes.is_empty(),
        Some(Format::Cubin | Format::Object) => match elf(bytes) {
            Some(file) if file.kind() != ObjectKind::Relocatable => {
                return Err("it is already linked; compile it with nvcc -rdc=true");
            }
            file => file.is_some(),
        },
        Some(Format::Fatbin) => fatbin_size(bytes).is_some_and(|size| size <= bytes.len() as u64),
        Some(Format::Archive) => ArchiveFile::parse(bytes).is_ok_and(|archive| {
            !archive.is_thin()
                && archive.members().all(|member| member.and_then(|member| member.data(bytes)).is_ok())
        }),
    };
    if is_whole { Ok(()) } else { Err(DAMAGED) }
}

/// Whether this is code for the host, in which device code may be embedded.
pub(crate) fn is_host_object(bytes: &[u8]) -> bool {
    elf(bytes).is_some_and(|file| file.architecture() != Architecture::Unknown)
}

fn elf(bytes: &[u8]) -> Option<ElfFile64<'_, Endianness>> {
    let file = ElfFile64::<Endianness>::parse(bytes).ok()?;
    // Sections of NVIDIA's own types, such as shared memory, may have a size and no contents.
    let is_standard = |kind| kind < object::elf::SHT_LOOS;
    let mut sections = file.elf_section_table().iter().filter(|it| is_standard(it.sh_type(file.endian())));
    sections.all(|section| section.data(file.endian(), bytes).is_ok()).then_some(file)
}

/// A fatbin opens with a magic number, a version, the size of this header, and the size of the rest.
fn fatbin_size(bytes: &[u8]) -> Option<u64> {
    let header = u16::from_le_bytes(*bytes.get(6..)?.first_chunk()?);
    u64::from_le_bytes(*bytes.get(8..)?.first_chunk()?).checked_add(header.into())
}
