//! NumPy's `.npy` files. Bytes are swapped where the file is big-endian, and otherwise never converted.

use kopt::ScalarType::{self, *};
use npyz::{DType, Order, WriteOptions, WriterBuilder};

use super::npy_header::{self, Element, Header};
use super::number::component;
use super::tensor::{Dtype, MAX_RANK, Tensor, byte_count};

/// Each type's code in NumPy. An integer's also begins with `u`; bf16, which NumPy lacks, goes as its bits.
const CODES: [(ScalarType, &str); 11] = [
    (I1, "b1"),
    (I8, "i1"),
    (I16, "i2"),
    (I32, "i4"),
    (I64, "i8"),
    (F16, "f2"),
    (F32, "f4"),
    (F64, "f8"),
    (Complex64, "c8"),
    (Complex128, "c16"),
    (BF16, "u2"),
];

/// Whether the text is the name of a `.npy` file, in either case.
pub fn is_named(text: &str) -> bool {
    text.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("npy"))
}

/// Reads a file that must hold `wanted`. An error continues a sentence that begins with the file's name.
pub fn decode(file: &[u8], wanted: ScalarType) -> Result<Tensor, String> {
    let (Header { element, fortran_order, shape }, data) = npy_header::split(file)?;
    let dtype = dtype(element.as_ref(), wanted)?;
    if shape.len() > MAX_RANK {
        return Err(format!("has rank {}, and the most is {MAX_RANK}", shape.len()));
    }
    let Some(bytes) = byte_count(wanted, &shape).and_then(|count| data.get(..count)) else {
        return Err(format!("is cut short: {} bytes do not fill shape {shape:?} with {wanted}", data.len()));
    };
    let mut bytes = bytes.to_vec();
    swap_if_big_endian(dtype, &mut bytes);
    if wanted == I1 {
        // NumPy takes any other byte for true as well, but a kernel may read only the lowest bit.
        bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
    }
    Ok(Tensor { dtype, shape, fortran_order, bytes })
}

/// The type that a file holds, where the kernel does not say. A file that is in error is left to [`decode`].
pub fn scalar_type(file: &[u8]) -> ScalarType {
    let element = npy_header::split(file).ok().and_then(|(header, _)| header.element);
    let holds = |&scalar: &ScalarType| dtype(element.as_ref(), scalar).is_ok();
    CODES.iter().map(|&(scalar, _)| scalar).find(holds).unwrap_or(I8)
}

/// The type that MLIR spells so.
pub fn named_type(name: &str) -> Option<ScalarType> {
    CODES.iter().map(|&(scalar, _)| scalar).find(|scalar| scalar.to_string() == name)
}

pub fn encode(tensor: &Tensor) -> Vec<u8> {
    let order = if tensor.dtype.big_endian { '>' } else { '<' };
    let descriptor = format!("{order}{}", code(tensor.dtype)).parse().expect("every code is a NumPy type");
    let mut file = WriteOptions::new_header_only()
        .dtype(DType::Plain(descriptor))
        .order(if tensor.fortran_order { Order::Fortran } else { Order::C })
        .shape(&Vec::from_iter(tensor.shape.iter().map(|&size| size as u64)))
        .writer(Vec::new())
        .write_header_only()
        .expect("writing to memory cannot fail");
    let header = file.len();
    file.extend_from_slice(&tensor.bytes);
    swap_if_big_endian(tensor.dtype, &mut file[header..]);
    file
}

fn dtype(element: Option<&Element>, wanted: ScalarType) -> Result<Dtype, String> {
    let refuse =
        |found| format!("holds {found}, but the kernel takes {wanted}; convert it with NumPy's astype");
    let Some(element) = element else { return Err(refuse("records".to_owned())) };
    let big_endian = element.big_endian;
    let candidates = CODES
        .iter()
        .flat_map(|&(scalar, _)| [false, true].map(|unsigned| Dtype { scalar, unsigned, big_endian }));
    let found = Vec::from_iter(candidates.filter(|&dtype| code(dtype) == element.code));
    let fitting = found.iter().find(|dtype| dtype.scalar == wanted);
    fitting.copied().ok_or_else(|| match (found.first(), wanted) {
        (Some(found), BF16) => format!("holds {found}, but the kernel takes bf16; save its bits as uint16"),
        (Some(found), _) => refuse(found.to_string()),
        (None, _) => refuse(format!("'{}'", element.descriptor.escape_debug())),
    })
}

fn code(dtype: Dtype) -> String {
    let code = CODES.iter().find(|(scalar, _)| *scalar == dtype.scalar).map_or("", |(_, code)| code);
    if dtype.unsigned { code.replace('i', "u") } else { code.to_owned() }
}

fn swap_if_big_endian(dtype: Dtype, bytes: &mut [u8]) {
    if dtype.big_endian {
        bytes.chunks_exact_mut(component(dtype.scalar).size()).for_each(<[u8]>::reverse);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(descriptor: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header =
            format!("{{'descr': '{descriptor}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
    }

    #[test]
    fn every_type_comes_back_as_it_came() {
        let types =
            [("|b1", I1), ("|u1", I8), ("<u2", I16), ("<u2", BF16), (">i4", I32), ("<u8", I64), ("<f2", F16)];
        for (descriptor, scalar) in
            types.into_iter().chain([(">f8", F64), (">c8", Complex64), ("<c16", Complex128)])
        {
            let data = Vec::from_iter(1..=scalar.size() as u8);
            let tensor = decode(&file(descriptor, "False", "()", &data), scalar).unwrap();
            let saved = encode(&tensor);
            assert!(saved.ends_with(&data), "{descriptor}");
            assert!(
                String::from_utf8_lossy(&saved).contains(&format!("{}'", &descriptor[1..])),
                "{descriptor}"
            );
            assert_eq!(decode(&saved, scalar), Ok(tensor));
        }
    }

    #[test]
    fn reads_other_spellings_of_a_header() {
        let expected = decode(&file("<f4", "False", "(1,)", &[1, 2, 3, 4]), F32).unwrap();
        for descriptor in ["=f4", "f4", "|f4", "f", "<f", "float32", "single"] {
            for shape in ["(1,)", "(1L,)", "(\r\n1,\n)"] {
                let found = decode(&file(descriptor, "False", shape, &[1, 2, 3, 4]), F32);
                assert_eq!(found.as_ref(), Ok(&expected), "{descriptor} {shape}");
            }
        }
    }

    #[test]
    fn a_big_endian_complex_swaps_each_part() {
        let tensor = decode(&file(">c8", "False", "(1,)", &[1, 2, 3, 4, 5, 6, 7, 8]), Complex64).unwrap();
        assert_eq!(tensor.bytes, [4, 3, 2, 1, 8, 7, 6, 5]);
    }

    #[test]
    fn keeps_fortran_order() {
        let tensor = decode(&file("|i1", "True", "(2, 2)", &[1, 3, 2, 4]), I8).unwrap();
        assert_eq!(tensor.into_row_major().bytes, [1, 2, 3, 4]);
    }

    #[test]
    fn never_converts() {
        let refusal =
            |descriptor, wanted| decode(&file(descriptor, "False", "(0,)", &[]), wanted).unwrap_err();
        assert!(refusal("<f8", F32).starts_with("holds f64, but the kernel takes f32"));
        assert!(refusal("<u4", F32).starts_with("holds ui32, but"));
        assert!(refusal("|i1", I1).starts_with("holds i8, but"));
        assert!(refusal("<U4", I32).starts_with("holds '<U4', but"));
        assert!(refusal("<f2", BF16).ends_with("save its bits as uint16"));
    }

    #[test]
    fn refuses_a_damaged_file() {
        assert!(
            decode(&file("|i1", "False", "(4294967296, 4294967296)", &[]), I8)
                .unwrap_err()
                .starts_with("is cut short")
        );
        let nested = decode(&file("|i1", "False", &"{".repeat(40), &[]), I8).unwrap_err();
        assert!(nested.ends_with("nests brackets more than 5 deep"), "{nested}");
        assert!(decode(b"text", I8).unwrap_err().starts_with("is not a .npy file"));
        assert!(
            decode(&file("<i4", "False", "(1000000000000,)", &[0; 4]), I32)
                .unwrap_err()
                .starts_with("is cut short")
        );
    }
}
