//! The header of a `.npy` file, in any spelling that NumPy reads. Other writers do not all use the one that NumPy writes.

use py_literal::Value;

pub struct Header {
    /// `None` for records.
    pub element: Option<Element>,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

pub struct Element {
    /// As the file spells it.
    pub descriptor: String,
    /// The kind and the size, such as `f4`, for the types that have one.
    pub code: String,
    pub big_endian: bool,
}

/// NumPy reads no longer one either, unless it is told to.
const MAX_BYTES: usize = 10_000;

/// Enough for records within records. The parser's time grows exponentially with the depth.
const MAX_DEPTH: usize = 5;

/// Each code, with the letters and the names that NumPy has for it on 64-bit Linux.
const SYNONYMS: [(&str, &str); 14] = [
    ("b1", "? bool bool_"),
    ("i1", "b int8 byte"),
    ("u1", "B uint8 ubyte"),
    ("i2", "h int16 short"),
    ("u2", "H uint16 ushort"),
    ("i4", "i int32 intc"),
    ("u4", "I uint32 uintc"),
    ("i8", "l q n p int64 int int_ intp long longlong"),
    ("u8", "L Q N P uint64 uint uintp ulong ulonglong"),
    ("f2", "e float16 half"),
    ("f4", "f float32 single"),
    ("f8", "d float64 float double"),
    ("c8", "F complex64 csingle"),
    ("c16", "D complex128 complex cdouble"),
];

/// The header, and the data that follow it. An error continues a sentence that begins with the file's name.
pub fn split(file: &[u8]) -> Result<(Header, &[u8]), String> {
    if file.starts_with(b"PK") {
        return Err(ARCHIVE.to_owned());
    }
    let read = || {
        let (text, data) = text(file)?;
        Ok((fields(text)?, data))
    };
    read().map_err(|why: String| format!("is not a .npy file: {why}"))
}

/// What is wrong with a `.npz` file.
pub const ARCHIVE: &str = "is a zip archive of arrays (.npz), and an argument is one array; unzip it, and pass a .npy file from inside";

fn text(file: &[u8]) -> Result<(&[u8], &[u8]), String> {
    let (length, rest) = match *file.strip_prefix(b"\x93NUMPY").ok_or("it does not start as one")? {
        [1, 0, a, b, ref rest @ ..] => (u16::from_le_bytes([a, b]).into(), rest),
        [2 | 3, 0, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, rest),
        [major, minor, _, _, _, _, ..] => return Err(format!("its version is {major}.{minor}, not 1 to 3")),
        _ => return Err("its header is cut short".to_owned()),
    };
    if length > MAX_BYTES {
        return Err(format!("its header has {length} bytes, and the most is {MAX_BYTES}"));
    }
    Ok(rest.split_at_checked(length).ok_or("its header is cut short")?)
}

fn fields(text: &[u8]) -> Result<Header, String> {
    if depth(text) > MAX_DEPTH {
        return Err(format!("its header nests brackets more than {MAX_DEPTH} deep"));
    }
    let dictionary = plain(text).parse::<Value>().ok();
    let entries =
        dictionary.as_ref().and_then(Value::as_dict).ok_or("its header is not a Python dictionary")?;
    let field = |name: &str| {
        let entry = entries.iter().rfind(|(key, _)| key.as_string().is_some_and(|key| key == name));
        entry.map(|(_, value)| value).ok_or(format!("its header has no '{name}'"))
    };
    let size = |value: &Value| usize::try_from(value.as_integer()?).ok();
    let shape = field("shape")?;
    let sizes = shape.as_tuple().or(shape.as_list()).and_then(|sizes| sizes.iter().map(size).collect());
    Ok(Header {
        element: field("descr")?.as_string().map(|descriptor| element(descriptor)),
        fortran_order: field("fortran_order")?
            .as_boolean()
            .ok_or("its 'fortran_order' is not True or False")?,
        shape: sizes.ok_or("its 'shape' is not a tuple of sizes")?,
    })
}

fn depth(text: &[u8]) -> usize {
    let step = |depth: &mut usize, byte| {
        *depth = (*depth + usize::from(b"([{".contains(byte))).saturating_sub(b")]}".contains(byte).into());
        Some(*depth)
    };
    text.iter().scan(0, step).max().unwrap_or(0)
}

/// The text on one line, and without the `L` that Python 2 put after an integer.
fn plain(text: &[u8]) -> String {
    let is_suffix = |at: usize| text[at] == b'L' && text[..at].last().is_some_and(u8::is_ascii_digit);
    let kept = (0..text.len()).filter(|&at| !is_suffix(at)).map(|at| char::from(text[at]));
    String::from_iter(kept).replace(['\r', '\n'], " ").trim().to_owned()
}

/// Of the marks of a byte order, all but `>` mean this machine's, as does none.
fn element(descriptor: &str) -> Element {
    let spelling = descriptor.strip_prefix(['<', '>', '=', '|']).unwrap_or(descriptor);
    let known = SYNONYMS.iter().find(|(_, synonyms)| synonyms.split(' ').any(|it| it == spelling));
    let code = known.map_or(spelling, |(code, _)| code).to_owned();
    Element { descriptor: descriptor.to_owned(), code, big_endian: descriptor.starts_with('>') }
}
