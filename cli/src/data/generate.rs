//! Arrays that the command makes up: `zeros:64x64`, `ones:…`, `iota:…` and `random:…`.

use kopt::ScalarType::{self, *};
use kopt::{Device, ElementType};

use super::number;
use super::tensor::{MAX_RANK, Tensor, byte_count};

pub const NAMES: [&str; 4] = ["zeros", "ones", "iota", "random"];

/// `shape` counts elements, so a vector's lanes are not part of it. `seed` decides the random numbers.
pub fn tensor(generator: &str, shape: &str, element: ElementType, seed: u64) -> Result<Tensor, String> {
    let scalar = element.scalar;
    let mut random = fastrand::Rng::with_seed(seed);
    let mut next: Box<dyn FnMut(u64) -> u128> = match generator {
        "zeros" => Box::new(|_| 0),
        "ones" => Box::new(|_| whole(1, scalar)),
        "iota" => Box::new(|index| whole(index, scalar)),
        "random" => Box::new(|_| uniform(&mut random, scalar)),
        _ => return Err(format!("'{generator}' is not zeros, ones, iota or random")),
    };
    let mut sizes = sizes(shape)?;
    sizes.extend(element.lanes.map(usize::from));

    // The command holds an array up to three times: as it was made, on the simulator, and as the result.
    let most = Device::cpu().memory().map_or(usize::MAX, |(_, total)| total / 4);
    let total = byte_count(scalar, &sizes).filter(|&total| total <= most).ok_or_else(|| {
        format!("a generated array may take a quarter of the host's memory, which is {most} bytes; {shape} elements of {element} take more")
    })?;
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(total)
        .map_err(|_| format!("the host has no memory for {shape} elements of {element}"))?;
    for index in 0..total / scalar.size() {
        bytes.extend_from_slice(&next(index as u64).to_le_bytes()[..scalar.size()]);
    }
    Ok(Tensor::new(scalar, sizes, bytes))
}

pub fn sizes(shape: &str) -> Result<Vec<usize>, String> {
    let sizes = if shape.is_empty() { Ok(Vec::new()) } else { shape.split('x').map(str::parse).collect() };
    let sizes = sizes.ok().filter(|sizes| sizes.len() <= MAX_RANK);
    sizes.ok_or_else(|| format!("'{shape}' is not a shape; write one like 64x64"))
}

/// The bits of a whole number. An integer type that is too small wraps.
fn whole(value: u64, scalar: ScalarType) -> u128 {
    match scalar {
        I1 => (value % 2).into(),
        I8 | I16 | I32 | I64 => value.into(),
        _ => float(value as f64, number::component(scalar)),
    }
}

/// The bits of a float in [0, 1), or of an integer in [0, 100).
fn uniform(random: &mut fastrand::Rng, scalar: ScalarType) -> u128 {
    // No more bits than the type has, or rounding could reach 1.
    let mut fraction = |bits: u32| random.u64(..1 << bits) as f64 / (1u64 << bits) as f64;
    match scalar {
        I1 => random.bool().into(),
        I8 | I16 | I32 | I64 => random.u128(..100),
        F16 => float(fraction(11), F16),
        BF16 => float(fraction(8), BF16),
        F32 => float(fraction(24), F32),
        Complex64 => uniform(random, F32) | uniform(random, F32) << 32,
        Complex128 => uniform(random, F64) | uniform(random, F64) << 64,
        _ => float(fraction(53), F64),
    }
}

fn float(value: f64, scalar: ScalarType) -> u128 {
    u64::from_le_bytes(number::round(value, scalar)).into()
}

#[cfg(test)]
mod tests {
    use super::super::literal;
    use super::*;

    #[test]
    fn generators_match_their_literals() {
        let cases = [
            ("zeros", "2x1", F64, "[[0], [0]]"),
            ("ones", "2", Complex64, "[1+0j, 1+0j]"),
            ("ones", "", I1, "true"),
            ("iota", "2x2", F16, "[[0, 1], [2, 3]]"),
            ("iota", "0", I32, "[]"),
        ];
        for (generator, shape, scalar, expected) in cases {
            assert_eq!(tensor(generator, shape, scalar.into(), 0), literal::parse(expected, scalar));
        }
        let pairs = ElementType { scalar: I16, lanes: Some(2) };
        assert_eq!(tensor("iota", "2", pairs, 0), literal::parse("[[0, 1], [2, 3]]", I16));
    }

    #[test]
    fn random_numbers_follow_the_seed_and_stay_below_one() {
        let random = |seed| tensor("random", "5000", BF16.into(), seed).unwrap().bytes;
        assert_eq!(random(1), random(1));
        assert_ne!(random(1), random(2));
        assert!(random(1).chunks(2).all(|bits| u16::from_le_bytes([bits[0], bits[1]]) < 0x3f80));
    }

    #[test]
    fn refuses_bad_and_huge_shapes() {
        for shape in ["4x", "-1", "4,4", "4000000000x4000000000", "1000000000000000000"] {
            assert!(tensor("zeros", shape, F32.into(), 0).is_err(), "{shape}");
        }
    }
}
