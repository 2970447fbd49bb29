//! Link-time optimisation as a step of its own, which gives PTX that [`errata`] can mend before it is assembled.

use std::borrow::Cow;

use object::read::archive::ArchiveFile;

use crate::toolkit::{Format, Input, JitLink, Linked, Product, errata};

/// Without this, every function that no kernel among the inputs calls is dropped.
const KEEP_EXPORTS: &str = "-Xnvvm=--force-device-c";

pub(super) struct Optimizer<'a> {
    pub jitlink: &'a JitLink,
    /// With `-lto`.
    pub switches: Vec<String>,
}

impl Optimizer<'_> {
    /// The PTX of inputs that all hold LTO-IR. Unless they are the `whole` program, other code may call into them.
    pub fn optimize(&self, inputs: &[Input], whole: bool) -> Result<Linked, String> {
        let mut switches = self.switches.clone();
        switches.extend((!whole).then(|| KEEP_EXPORTS.to_owned()));
        let linked = self.jitlink.link(inputs, &switches, Product::Ptx)?;
        Ok(Linked { bytes: errata::mend(&linked.bytes), ..linked })
    }

    /// The PTX of one input, if it holds LTO-IR. Only nvJitLink can tell what a fatbin holds.
    pub fn probe(&self, input: &Input) -> Option<Vec<u8>> {
        let may_hold_it = matches!(input.format, Format::LtoIr | Format::Fatbin | Format::Object);
        may_hold_it
            .then(|| self.optimize(std::slice::from_ref(input), false).ok())?
            .map(|linked| linked.bytes)
    }
}

/// An archive's objects, of which only some may hold LTO-IR, or any other input whole. nvJitLink takes every object of
/// an archive, needed or not.
pub(super) fn parts<'a>(name: &'a str, format: Format, bytes: &'a [u8]) -> Vec<Input<'a>> {
    let input = |format, bytes| Input { name, format, bytes: Cow::Borrowed(bytes) };
    let Some(archive) = ArchiveFile::parse(bytes).ok().filter(|_| format == Format::Archive) else {
        return vec![input(format, bytes)];
    };
    let members = archive.members().filter_map(|member| member.ok()?.data(bytes).ok());
    members
        .filter(|bytes| crate::link::intact::is_host_object(bytes))
        .map(|bytes| input(Format::Object, bytes))
        .collect()
}
