//! A host function as machine code. It runs as one thread of the simulator, and its caller serves its requests.

use std::ops::Range;
use std::sync::Mutex;

use kopt_dialects::{Diagnostic, SourceLocation};
use kopt_passes::host::{self, Host, Request};
use kopt_passes::{Options, Source};
use kopt_program::interface::{Interface, Kernel};

use crate::lower::ARGUMENT_BYTES;
use crate::run::Grid;
use crate::site::{Action, Site};
use crate::{Arguments, Failure, Launch, Program};

pub struct HostProgram {
    program: Program,
    pub host: Host,
}

/// One request. Its operands are read in order, and then its results are written in order.
pub struct Call<'a> {
    site: &'a Site,
    values: &'a mut [u8],
    /// Where the program's local arrays lie.
    pub locals: Range<u64>,
}

/// An array as compiled code sees it. Element `i` is `offset + Σ i[d] * strides[d]` elements past `base`.
#[derive(Clone)]
pub struct HostArray {
    pub base: u64,
    pub offset: i64,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    /// The code keeps every access within these addresses.
    pub allocation: Range<u64>,
}

impl HostProgram {
    /// Compiles the host function `name`. `kernels` are those of the same source.
    pub fn compile(
        source: &Source,
        options: &Options,
        kernels: &[Kernel],
        name: &str,
    ) -> Result<(Self, Vec<Diagnostic>), Vec<Diagnostic>> {
        if source.is_llvm_ir() {
            return Err(vec![Diagnostic::error(
                None,
                format!("{} is LLVM IR, which has no host code", source.name()),
            )]);
        }
        kopt_passes::in_context(|context| {
            let (module, host) = host::lower(context, source, options, kernels, name)?;
            let mut interface = Interface::default();
            interface.kernels.push(Kernel::new(name, name, Vec::new()));
            // One thread has no races, and the checks of its indices are in the module by now.
            let options = Options { check: false, ..options.clone() };
            Some(Self { program: Program::from_gpu_module(context, module, interface, &options)?, host })
        })
    }

    /// Where its `memref.global`s lie.
    pub fn variables(&self) -> impl Iterator<Item = Range<u64>> {
        self.program.globals.values().map(|global| global.buffer.addresses())
    }

    /// Runs the function to its end, or until `serve` fails.
    ///
    /// # Safety
    /// `serve` gives arrays whose allocations are valid. It refuses an [access](Request::Access) to one that no longer is.
    pub unsafe fn run<E: From<Failure> + Send>(
        &self,
        cancelled: &(dyn Fn() -> bool + Sync),
        serve: impl FnMut(&Request, &mut Call) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let state = Mutex::new((serve, Ok(())));
        let serve = |site: &Site, address: u64, locals| {
            let Action::Request { number, bytes } = site.action else { unreachable!("the site has asked") };
            // SAFETY: this is a local array of the thread, which has stopped. No array of the program overlaps it.
            let values = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, bytes as usize) };
            let (serve, outcome) = &mut *state.lock().expect("a panic ends the run");
            *outcome = serve(&self.host.requests[number], &mut Call { site, values, locals });
            if outcome.is_err() || cancelled() { Err(Failure::Cancelled) } else { Ok(()) }
        };
        let launch = Launch {
            cluster: [1; 3],
            grid: [1; 3],
            block: [1; 3],
            shared_bytes: 0,
            arguments: Arguments::default(),
            cancelled,
        };
        let mut grid = Grid::new(&self.program, &self.program.kernels[0], &launch, Vec::new());
        grid.serve = Some(&serve);
        let ended = grid.run();
        let (_, served) = state.into_inner().expect("a panic ends the run");
        served.and(ended.map_err(E::from))
    }
}

impl Call<'_> {
    /// Where the source has the op that makes the request.
    pub fn location(&self) -> Option<SourceLocation> {
        self.site.location()
    }

    /// The next value's bytes, to read or to write.
    pub fn value(&mut self, bytes: usize) -> &mut [u8] {
        let room = self.values.split_off_mut(..bytes.next_multiple_of(ARGUMENT_BYTES));
        &mut room.expect("the request has this value")[..bytes]
    }

    pub fn integer(&mut self) -> i64 {
        self.words(1)[0]
    }

    pub fn array(&mut self, rank: usize) -> HostArray {
        let words = self.words(4 + 2 * rank);
        let (shape, strides) = words[2..][..2 * rank].split_at(rank);
        let [start, bytes] = [2, 3].map(|field| words[2 * rank + field] as u64);
        HostArray {
            base: words[0] as u64,
            offset: words[1],
            shape: shape.iter().map(|&size| size as usize).collect(),
            strides: strides.iter().map(|&stride| stride as isize).collect(),
            allocation: start..start + bytes,
        }
    }

    pub fn give(&mut self, value: &[u8]) {
        self.value(value.len()).copy_from_slice(value);
    }

    pub fn give_array(&mut self, array: &HostArray) {
        let HostArray { base, offset, shape, strides, allocation } = array;
        let mut words = vec![*base, *offset as u64];
        words.extend(shape.iter().map(|&size| size as u64));
        words.extend(strides.iter().map(|&stride| stride as u64));
        words.extend([allocation.start, allocation.end - allocation.start]);
        self.give(&Vec::from_iter(words.into_iter().flat_map(u64::to_ne_bytes)));
    }

    fn words(&mut self, count: usize) -> Vec<i64> {
        self.value(8 * count).as_chunks().0.iter().copied().map(i64::from_ne_bytes).collect()
    }
}
