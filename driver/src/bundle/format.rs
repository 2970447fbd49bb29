//! A bundle as a file.
//!
//! | bytes | what |
//! |---|---|
//! | 8 | `\x89KOPT\r\n\x1a`, which a transfer as text would change |
//! | 4 | the version, little-endian |
//! | 32 | the BLAKE3 hash of the rest |
//! | | the [index](super::Index), as one line of JSON |
//! | | the code |

use super::{Bundle, Code, Target};

const MAGIC: &[u8; 8] = b"\x89KOPT\r\n\x1a";
const VERSION: u32 = 1;

pub(crate) fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC[..5])
}

impl Bundle {
    pub fn write(&self) -> Vec<u8> {
        let index = serde_json::to_vec(&self.index).expect("an index has only string keys");
        let body = [&index[..], b"\n", &self.code].concat();
        [&MAGIC[..], &VERSION.to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat()
    }

    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let damaged = || "the bundle is damaged or cut short; copy it again, or make it anew".to_owned();
        let (version, rest) =
            bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or_else(damaged)?;
        match u32::from_le_bytes(*version) {
            VERSION => Self::read_body(rest).ok_or_else(damaged),
            0 => Err(damaged()),
            newer => Err(format!(
                "the bundle has format version {newer}, and this kopt reads up to {VERSION}; update kopt"
            )),
        }
    }

    fn read_body(bytes: &[u8]) -> Option<Self> {
        let (_, body) =
            bytes.split_first_chunk::<32>().filter(|(hash, body)| blake3::hash(body) == **hash)?;
        let mut parts = body.splitn(2, |&byte| byte == b'\n');
        let bundle =
            Self { index: serde_json::from_slice(parts.next()?).ok()?, code: parts.next()?.to_vec() };
        let is_there = |code: &Code| bundle.code.get(code.start..code.end).is_some();
        let is_whole =
            |target: &Target| target.variants.iter().flatten().chain([&target.general]).all(is_there);
        bundle.index.targets.iter().all(is_whole).then_some(bundle)
    }
}
