//! The files that upstream's flags name, besides the input and `-o`. MLIR opens these itself.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const READING: &[&str] = &["irdl-file", "load-dialect-plugin", "load-pass-plugin"];
const WRITING: &[&str] = &[
    "info-output-file",
    "log-actions-to",
    "mlir-generate-reproducer",
    "mlir-pass-pipeline-crash-reproducer",
    "profile-actions-to",
    "remarks-output-file",
];
/// Writes a tree of files, with a folder for the module at its root.
const DUMPING: &str = "mlir-print-ir-tree-dir";

#[derive(Default)]
pub struct Paths {
    pub read: Vec<PathBuf>,
    pub written: Vec<PathBuf>,
}

impl Paths {
    pub fn of(args: &[OsString]) -> Self {
        let mut paths = Self::default();
        let args = Vec::from_iter(args.iter().flat_map(|arg| paths.expand(arg.as_bytes())));
        for (position, arg) in args.iter().enumerate() {
            let text = String::from_utf8_lossy(arg);
            paths.written.extend(pass_option(&text, "snapshot-op-locations", "filename"));
            paths.read.extend(pass_option(&text, "transform-preload-library", "transform-library-paths"));

            let mut parts = arg.splitn(2, |&byte| byte == b'=');
            let flag = parts.next().and_then(|flag| str::from_utf8(flag).ok()?.strip_prefix('-'));
            let value = parts.next().or(args.get(position + 1).map(Vec::as_slice));
            // To these flags, `-` is a stream that is only ever added to.
            let Some((flag, value)) = flag.zip(value.filter(|&value| value != b"-")) else { continue };
            let path = PathBuf::from(OsStr::from_bytes(value));
            match flag.trim_start_matches('-') {
                flag if READING.contains(&flag) => paths.read.push(path),
                flag if WRITING.contains(&flag) => paths.written.push(path),
                DUMPING => entries(&path).filter(|it| is_dump(it)).for_each(|it| paths.add_tree(&it)),
                _ => {}
            }
        }
        paths
    }

    /// `@FILE` stands for the arguments in that file.
    fn expand(&mut self, arg: &[u8]) -> Vec<Vec<u8>> {
        let file = arg.strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name)));
        let Some(file) = file.filter(|file| file.is_file() && !self.read.iter().any(|it| it == file)) else {
            return vec![arg.to_owned()];
        };
        self.read.push(file.into());
        let mut text = fs::read(file).unwrap_or_default();
        text.retain(|byte| !b"'\"".contains(byte));
        let words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        words.flat_map(|word| self.expand(word)).collect()
    }

    fn add_tree(&mut self, folder: &Path) {
        for path in entries(folder) {
            if path.is_dir() && !path.is_symlink() { self.add_tree(&path) } else { self.written.push(path) }
        }
    }
}

/// The values of a pass's option, in the pass's own flag or in a pipeline.
fn pass_option(arg: &str, pass: &str, option: &str) -> Vec<PathBuf> {
    let uses = arg.split(pass).skip(1).filter_map(|rest| rest.split('}').next());
    let settings = uses.flat_map(|options| options.trim_start_matches(['=', '{']).split_whitespace());
    let values = settings.filter_map(|setting| setting.strip_prefix(option)?.strip_prefix('='));
    values.flat_map(|list| list.split(',')).map(|value| value.trim_matches(['\'', '"', '{']).into()).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_dump(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.as_bytes().starts_with(b"builtin_module_"))
}
