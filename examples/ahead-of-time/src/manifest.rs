//! The part of a manifest that this program needs, and the kernel ABI for `f32`s and arrays of them.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
pub struct Manifest {
    format_version: u32,
    pub arch: String,
    kernels: Vec<Kernel>,
    faults: Option<IgnoredAny>,
    variant: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Kernel {
    name: String,
    pub symbol: String,
    parameters: Vec<Parameter>,
    cooperative: bool,
    #[serde(default)]
    extra_shared_bytes: u32,
}

/// `None` among the sizes and strides is a number that the launch passes.
#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Parameter {
    Scalar {
        element: Element,
    },
    Array {
        element: Element,
        shape: Vec<Option<i64>>,
        strides: Option<Vec<Option<i64>>>,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
struct Element {
    scalar: String,
    lanes: Option<u8>,
}

#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Number(f32),
    /// Contiguous `f32`s in the GPU's memory.
    Vector {
        address: u64,
        length: i64,
    },
}

impl Manifest {
    pub fn parse(json: &str) -> Result<Self> {
        let manifest: Self = serde_json::from_str(json)?;
        ensure!(manifest.format_version <= 2, "its format, {}, is too new", manifest.format_version);
        ensure!(manifest.faults.is_none(), "it has assertions, whose failures this program would not report");
        ensure!(
            manifest.variant.is_none(),
            "it is for a variant, whose assumptions this program does not check"
        );
        Ok(manifest)
    }

    pub fn kernel(&self, name: &str) -> Result<&Kernel> {
        let kernel = self.kernels.iter().find(|kernel| kernel.name == name);
        let kernel = kernel.with_context(|| format!("the manifest has no kernel '{name}'"))?;
        ensure!(!kernel.cooperative, "'{name}' needs a cooperative launch");
        ensure!(kernel.extra_shared_bytes == 0, "'{name}' needs dynamic shared memory");
        Ok(kernel)
    }
}

impl Kernel {
    /// The values that the driver passes. Of each, it reads as many low bytes as the cubin says.
    pub fn words(&self, arguments: &[Argument]) -> Result<Vec<u64>> {
        let count = self.parameters.len();
        ensure!(arguments.len() == count, "'{}' takes {count} arguments, not {}", self.name, arguments.len());
        let mut words = Vec::new();
        for (parameter, &argument) in self.parameters.iter().zip(arguments) {
            match (parameter, argument) {
                (Parameter::Scalar { element }, Argument::Number(number)) if element.is_f32() => {
                    words.push(number.to_bits().into());
                }
                (Parameter::Array { element, shape, strides }, Argument::Vector { address, length })
                    if element.is_f32() && shape.len() == 1 =>
                {
                    words.push(address);
                    for (wanted, given) in shape.iter().chain(strides.iter().flatten()).zip([length, 1]) {
                        ensure!(wanted.unwrap_or(given) == given, "{argument:?} does not fit {parameter:?}");
                        words.extend(wanted.is_none().then_some(given.cast_unsigned()));
                    }
                }
                _ => bail!("{argument:?} does not fit {parameter:?}"),
            }
        }
        Ok(words)
    }
}

impl Element {
    fn is_f32(&self) -> bool {
        self.scalar == "f32" && self.lanes.is_none()
    }
}

#[cfg(test)]
mod tests {
    use kopt::{Module, Options, Stage};

    use super::*;

    const VECTOR: Argument = Argument::Vector { address: 0x1000, length: 7 };

    fn words(source: &str, arguments: &[Argument]) -> Result<Vec<u64>> {
        kopt::cache::set_folder(None);
        let json = Module::parse("k.mlir", source)?.compile(Stage::Manifest, &Options::default())?;
        Manifest::parse(json.text().unwrap())?.kernel("saxpy")?.words(arguments)
    }

    fn kernel(parameter: &str, body: &str) -> String {
        format!("kernel.func @saxpy(%p: {parameter}) {{ {body} kernel.return }}")
    }

    #[test]
    fn saxpy_takes_a_number_and_two_addresses_with_their_lengths() {
        let words = words(include_str!("../../saxpy.mlir"), &[Argument::Number(1.0), VECTOR, VECTOR]);
        assert_eq!(words.unwrap(), [0x3f80_0000, 0x1000, 7, 0x1000, 7]);
    }

    #[test]
    fn a_stored_manifest_of_format_1_is_read() {
        let manifest = Manifest::parse(include_str!("format-1.json")).unwrap();
        let words = manifest.kernel("saxpy").unwrap().words(&[Argument::Number(1.0), VECTOR, VECTOR]);
        assert_eq!(words.unwrap(), [0x3f80_0000, 0x1000, 7, 0x1000, 7]);
    }

    #[test]
    fn only_dynamic_sizes_and_strides_are_passed() {
        let passed = |parameter| words(&kernel(parameter, ""), &[VECTOR]).unwrap();
        assert_eq!(passed("memref<7xf32>"), [0x1000]);
        assert_eq!(passed("memref<7xf32, strided<[?]>>"), [0x1000, 1]);
        assert_eq!(passed("memref<?xf32, strided<[?]>>"), [0x1000, 7, 1]);
    }

    #[test]
    fn what_this_program_cannot_launch_is_refused() {
        let refusal = |parameter, body| words(&kernel(parameter, body), &[VECTOR]).unwrap_err().to_string();
        for parameter in ["f32", "memref<?xf64>", "memref<8xf32>", "memref<?x?xf32>", "!llvm.ptr"] {
            assert!(refusal(parameter, "").contains("does not fit"), "{parameter}");
        }
        assert!(refusal("i1", "kernel.assert %p, \"p holds\"").contains("assertions"));
        assert!(refusal("f32", "kernel.grid_sync").contains("cooperative"));
    }
}
