//! A `memref.global`, as bytes in an address space.

use kopt_dialects::ir::{Attr, Layout};
use kopt_dialects::ops::memref;
use kopt_dialects::{Result, check_array_type};

use crate::space::Space;

/// The most bytes of a variable whose initial value is not all zeros. They are spelled out in the PTX.
const MAX_INITIALIZED_BYTES: u64 = 1 << 26;

pub struct Variable<'c> {
    pub space: Space,
    pub bytes: u64,
    pub alignment: u64,
    pub is_constant: bool,
    pub is_public: bool,
    pub contents: Contents<'c>,
}

/// What a variable holds at first.
#[derive(Clone, Copy)]
pub enum Contents<'c> {
    /// The module only declares the variable.
    Elsewhere,
    /// Shared memory.
    Undefined,
    Zeros,
    Dense(Attr<'c>),
}

impl<'c> Variable<'c> {
    pub fn of(op: memref::GlobalOp<'c>) -> Result<'c, Self> {
        let refuse =
            |reason: &str| op.error(format!("'{}' cannot be a device variable: {reason}", op.sym_name()));
        let ty = check_array_type(op.r#type()).map_err(|reason| refuse(&reason))?;
        let space =
            Space::of(&ty).ok_or_else(|| refuse("its memory space is not global, shared or constant"))?;
        let bytes = ty.size_in_memory().filter(|_| ty.layout == Layout::Identity);
        let bytes = bytes.ok_or_else(|| refuse("it needs the identity layout, and under 2^63 bytes"))?;
        let contents = match op.initial_value() {
            None if space == Space::Shared => Contents::Undefined,
            None => Contents::Elsewhere,
            Some(value) if value.is_unit() && space == Space::Shared => Contents::Undefined,
            Some(value) if value.is_unit() => Contents::Zeros,
            Some(_) if space == Space::Shared => {
                return Err(refuse("shared memory cannot have an initial value"));
            }
            Some(value) => match value.as_dense_bytes() {
                None => {
                    return Err(refuse(
                        "its initial value must be written as dense<…> of numbers, not of vectors",
                    ));
                }
                Some(data) if data.iter().all(|&byte| byte == 0) => Contents::Zeros,
                Some(_) if bytes > MAX_INITIALIZED_BYTES => {
                    return Err(refuse(&format!(
                        "its {bytes} bytes of initial value are over the limit of {MAX_INITIALIZED_BYTES}; pass it as an argument"
                    )));
                }
                Some(_) => Contents::Dense(value),
            },
        };
        // The assembler joins adjacent accesses into 16-byte ones only if it is told the alignment. Raising it for
        // whole multiples of 16 costs no padding.
        let free_alignment = if bytes % 16 == 0 { 16 } else { 1 };
        Ok(Self {
            space,
            bytes,
            alignment: ty
                .element
                .alignment_in_memory()
                .max(op.alignment().unwrap_or(1) as u64)
                .max(free_alignment),
            is_constant: op.constant(),
            is_public: space != Space::Shared && matches!(op.sym_visibility(), None | Some("public")),
            contents,
        })
    }

    /// All of the bytes of a dense initial value; none for other contents.
    pub fn initial_bytes(&self) -> Vec<u8> {
        let Contents::Dense(value) = self.contents else { return Vec::new() };
        value.as_dense_bytes().into_iter().flatten().cycle().take(self.bytes as usize).collect()
    }
}

/// Whether it outlasts a launch, and a kernel or the host can write to it.
pub fn can_change(global: memref::GlobalOp) -> bool {
    Variable::of(global).is_ok_and(|variable| {
        let has_writer = variable.space == Space::Global || variable.is_public;
        has_writer && !variable.is_constant && !matches!(variable.contents, Contents::Elsewhere)
    })
}
