//! What a cubin records of each kernel, its callees included. The log of nvJitLink 12.8 leaves the callees out.

use std::collections::HashMap;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SymbolIndex};

const REGISTERS: u8 = 0x2f;
const STACK_BYTES: u8 = 0x12;
/// The form of a record whose 16-bit field is the size of what follows. In the others, that field is the value.
const SIZED: u8 = 4;
/// The size of a stack that has no known bound.
const UNBOUNDED: u32 = u32::MAX;

/// The records of the section `.nv.info`, by symbol and attribute.
#[derive(Default)]
pub(crate) struct Figures<'a>(HashMap<(&'a str, u8), u32>);

impl<'a> Figures<'a> {
    pub fn read(cubin: &'a [u8]) -> Option<Self> {
        let file = ElfFile64::<Endianness>::parse(cubin).ok()?;
        let mut records = file.section_by_name(".nv.info")?.data().ok()?;
        let mut figures = HashMap::new();
        while let [form, attribute, low, high, ref rest @ ..] = *records {
            let size = if form == SIZED { u16::from_le_bytes([low, high]).into() } else { 0 };
            let (payload, next) = rest.split_at_checked(size)?;
            if let (REGISTERS | STACK_BYTES, &[index, value]) = (attribute, payload.as_chunks().0) {
                let symbol = file.symbol_by_index(SymbolIndex(u32::from_le_bytes(index) as usize)).ok()?;
                figures.insert((symbol.name().ok()?, attribute), u32::from_le_bytes(value));
            }
            records = next;
        }
        Some(Self(figures))
    }

    pub fn registers(&self, kernel: &str) -> Option<u64> {
        self.0.get(&(kernel, REGISTERS)).map(|&count| count.into())
    }

    pub fn stack_bytes(&self, kernel: &str) -> Option<u64> {
        self.0.get(&(kernel, STACK_BYTES)).filter(|&&size| size != UNBOUNDED).map(|&size| size.into())
    }
}
