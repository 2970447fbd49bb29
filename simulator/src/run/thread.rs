//! The thread that a fiber is running: what compiled code reads of it, and the runtime that it calls.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::ops::Range;
use std::ptr;
use std::rc::Rc;

use corosensei::Yielder;
use kopt_dialects::Diagnostic;
use kopt_dialects::ops::kernel::AssertOp;

use super::Grid;
use super::heap::Blocks;
use super::print;
use super::worker::Core;
use crate::check::Checker;
use crate::findings::{Findings, Kind};
use crate::site::{Access, Action, SiteId, Wait, WarpOp};

/// The iterations of a loop, and the calls, after which a thread yields.
const FUEL: u64 = 1 << 14;

/// How often a thread must see a cell unchanged to count as waiting for it.
const SPINS: u32 = 8;

/// The words that compiled code reads and writes. Every function takes a pointer to them.
#[repr(C)]
pub struct Registers {
    pub thread_id: Cell<[u64; 3]>,
    pub block_id: Cell<[u64; 3]>,
    pub block_dim: [u64; 3],
    pub grid_dim: [u64; 3],
    pub cluster_dim: [u64; 3],
    /// The number in its block of the thread at x = 0.
    pub row_start: Cell<u64>,
    /// The x before which the fiber stops starting threads.
    pub row_end: Cell<u64>,
    pub fuel: Cell<u64>,
    pub shared: Cell<u64>,
    pub dynamic_shared: Cell<u64>,
    pub dynamic_shared_bytes: u64,
    /// Where the next local array goes.
    pub locals_top: Cell<u64>,
    /// No function that calls another may start below this address.
    pub stack_floor: u64,
    /// The numbers of a message or a `printf`.
    pub values: [Cell<u64>; AssertOp::MAX_VALUES],
}

#[repr(C)]
pub struct Thread<'a> {
    registers: Registers,
    yielder: Cell<*const Yielder<u64, Stop>>,
    pub(super) grid: &'a Grid<'a>,
    pub(super) blocks: RefCell<Blocks>,
    pub locals: Range<u64>,
    /// Under the checker, whether each byte of the local arrays has been written.
    initialised: RefCell<Vec<bool>>,
    /// What was last seen at some polling sites, and how often.
    polls: [Cell<(u64, u32)>; 4],
    findings: Rc<RefCell<Findings>>,
    checker: Option<Rc<RefCell<Checker<'a>>>>,
}

/// Why a fiber hands control back.
#[derive(Clone, Copy)]
pub enum Stop {
    /// The last thread of its row has returned.
    Returned,
    /// The thread has ended with an error, and must not be resumed.
    Failed,
    Yielded,
    Waits {
        site: SiteId,
        wait: Wait,
        words: [u64; 3],
    },
    /// Host code makes a request, whose values are at this address.
    Asks {
        site: SiteId,
        address: u64,
    },
}

/// A kernel's compiled entry: it runs the rest of a row of threads on the arguments.
pub type Entry = unsafe extern "C" fn(*const Registers, *const u8);

/// What compiled code calls at a site.
pub extern "C" fn act(thread: &Thread, site: u64, first: u64, second: u64, third: u64) -> u64 {
    thread.act(site as SiteId, [first, second, third])
}

/// [`act`] for a plain load or store, of which a checked kernel has too many to look each site up.
pub extern "C" fn access<const WRITES: bool>(
    thread: &Thread,
    site: u64,
    address: u64,
    extra: u64,
    bytes: u64,
) -> u64 {
    thread.check_access(site as SiteId, Access::plain(bytes, WRITES), [address, extra, 0]);
    0
}

/// For the scheduler.
impl<'a> Thread<'a> {
    pub fn new(core: &Core<'a>, locals: Range<u64>, stack_floor: u64) -> Self {
        let launch = core.grid.launch;
        let registers = Registers {
            thread_id: Cell::default(),
            block_id: Cell::default(),
            block_dim: launch.block,
            grid_dim: launch.grid,
            cluster_dim: launch.cluster,
            row_start: Cell::default(),
            row_end: Cell::default(),
            fuel: FUEL.into(),
            shared: Cell::default(),
            dynamic_shared: Cell::default(),
            dynamic_shared_bytes: launch.shared_bytes,
            locals_top: Cell::default(),
            stack_floor,
            values: std::array::from_fn(|_| Cell::default()),
        };
        Self {
            registers,
            yielder: ptr::null::<Yielder<_, _>>().into(),
            grid: core.grid,
            blocks: RefCell::default(),
            locals,
            initialised: RefCell::default(),
            polls: Default::default(),
            findings: Rc::clone(&core.findings),
            checker: core.checker.clone(),
        }
    }

    /// Prepares to run the thread that has this id and number, and those after it in its row.
    pub fn begin_row(&self, block_id: [u64; 3], id: [u64; 3], number: usize, shared: Range<u64>) {
        let registers = &self.registers;
        registers.block_id.set(block_id);
        registers.thread_id.set(id);
        registers.row_start.set(number as u64 - id[0]);
        registers.row_end.set(registers.block_dim[0]);
        registers.fuel.set(FUEL);
        registers.shared.set(shared.start);
        registers.dynamic_shared.set(shared.end - registers.dynamic_shared_bytes);
        registers.locals_top.set(self.locals.start);
    }

    /// Makes the current thread the last one that the fiber runs.
    pub fn end_row(&self) {
        self.registers.row_end.set(0);
    }

    /// The current thread's number in its block.
    pub fn number(&self) -> usize {
        (self.registers.row_start.get() + self.registers.thread_id.get()[0]) as usize
    }

    /// A fiber's whole life.
    pub fn serve(&self, yielder: &Yielder<u64, Stop>) {
        self.yielder.set(yielder);
        loop {
            // SAFETY: the registers start the thread, as `act` expects, and the arguments were packed for this kernel.
            unsafe {
                (self.grid.kernel.entry)(
                    ptr::from_ref(self).cast(),
                    self.grid.launch.arguments.bytes.as_ptr(),
                )
            };
            yielder.suspend(Stop::Returned);
        }
    }
}

/// For compiled code.
impl Thread<'_> {
    #[inline(always)]
    fn act(&self, site: SiteId, words: [u64; 3]) -> u64 {
        match &self.grid.program.sites[site as usize].action {
            Action::Wait(wait) => return self.wait(site, *wait, words),
            Action::Transfer(transfer) => return self.transfer(site, *transfer, words),
            Action::Request { .. } => return self.stop(Stop::Asks { site, address: words[0] }),
            Action::Local { bytes, alignment } => {
                return self.allocate(site, bytes.saturating_mul(words[0]), *alignment);
            }
            Action::Heap(op) => return self.use_heap(site, *op, words),
            Action::Release => self.registers.locals_top.update(|top| words[0].clamp(self.locals.start, top)),
            Action::Fail(assertion) => self.fail(site, |block| {
                let values = self.values().map(|value| value as i64);
                assertion.report(
                    &values,
                    self.grid.block_id(block).map(|id| id as u32),
                    self.registers.thread_id.get().map(|id| id as u32),
                )
            }),
            Action::Print(format) => {
                print::print(format.as_bytes(), &mut self.registers.values.iter().map(Cell::get))
            }
            Action::PrintFrom => return self.print_from(site, words[0], words[1]),
            Action::Yield => self.pause(),
            Action::Poll => self.poll(site, words[0]),
            Action::Dereference { bytes, alignment } => self.dereference(site, words, *bytes, *alignment),
            Action::Locate => {
                let Range { start, end } = self.locate(words[0], words[1]).unwrap_or_default();
                self.set_value(0, end - start);
                return start;
            }
            Action::Access(access) => self.check_access(site, *access, words),
            Action::Fence(scope) => self.tell(|checker| checker.fence(self.number(), *scope)),
        }
        0
    }

    pub(super) fn stop(&self, stop: Stop) -> u64 {
        // SAFETY: only code that `serve` has called gets here, on the stack that holds the yielder.
        unsafe { &*self.yielder.get() }.suspend(stop)
    }

    pub(super) fn tell(&self, event: impl FnOnce(&mut Checker)) {
        if let Some(checker) = &self.checker {
            event(&mut checker.borrow_mut());
        }
    }

    pub(super) fn values(&self) -> [u64; AssertOp::MAX_VALUES] {
        self.registers.values.each_ref().map(Cell::get)
    }

    pub(super) fn set_value(&self, position: usize, value: u64) {
        self.registers.values[position].set(value);
    }

    pub(super) fn pause(&self) {
        self.registers.fuel.set(FUEL);
        self.stop(Stop::Yielded);
    }

    fn poll(&self, site: SiteId, digest: u64) {
        let slot = &self.polls[site as usize % self.polls.len()];
        let digest = digest ^ (self.number() as u64).rotate_right(10);
        match slot.get() {
            (seen, SPINS) if seen == digest => self.pause(),
            (seen, times) if seen == digest => slot.set((seen, times + 1)),
            _ => slot.set((digest, 1)),
        }
    }

    fn wait(&self, site: SiteId, wait: Wait, words: [u64; 3]) -> u64 {
        let (lane, mask) = (self.number() % 32, words[0] as u32);
        if matches!(wait, Wait::Warp(op) if op != WarpOp::ActiveMask) && mask >> lane & 1 == 0 {
            self.refuse(
                site,
                format_args!("lane {lane} runs a warp op whose mask {mask:#010x} leaves it out"),
            );
        }
        if wait == Wait::Cluster {
            // No array lies at such an address.
            let cell = !self.grid.last_of_cluster(self.registers.block_id.get());
            self.tell(|checker| checker.release(self.number(), cell));
            self.stop(Stop::Waits { site, wait, words });
            self.tell(|checker| checker.acquire(self.number(), cell));
            return 0;
        }
        self.stop(Stop::Waits { site, wait, words })
    }

    fn allocate(&self, site: SiteId, bytes: u64, alignment: u64) -> u64 {
        let start = self.registers.locals_top.get().next_multiple_of(alignment);
        if start.saturating_add(bytes) > self.locals.end {
            self.refuse(site, "stack overflow: the calls in progress have too many local arrays");
        }
        self.registers.locals_top.set(start + bytes);
        if self.checker.is_some() {
            let (mut initialised, offset) =
                (self.initialised.borrow_mut(), (start - self.locals.start) as usize);
            initialised.truncate(offset);
            initialised.resize(offset + bytes as usize, false);
        }
        start
    }

    pub(super) fn dereference(
        &self,
        site: SiteId,
        [address, argument, _]: [u64; 3],
        bytes: u64,
        alignment: u64,
    ) {
        let own = self.shared_and_local();
        let mut arrays = self.grid.regions.iter().map(|region| &region.addresses);
        let holds = |range: &Range<u64>| range.contains(&address) && bytes <= range.end - address;
        match arrays.clone().find(|array| array.contains(&argument)) {
            Some(array) if !holds(array) => {
                let (offset, size) = (address.wrapping_sub(array.start) as i64, array.end - array.start);
                self.refuse(
                    site,
                    format_args!(
                        "out of bounds: {bytes} bytes at offset {offset} in an array of {size} bytes"
                    ),
                );
            }
            None if !own.iter().any(holds) && !arrays.any(holds) && !self.has_on_heap(address, bytes) => {
                self.refuse(
                    site,
                    format_args!(
                        "out of bounds: the {bytes} bytes at a pointer are in no array of this launch"
                    ),
                );
            }
            _ => {}
        }
        self.require_aligned(site, address, alignment);
    }

    /// A pointer may also be just past the end of its allocation.
    fn locate(&self, address: u64, argument: u64) -> Option<Range<u64>> {
        let around = |address: u64| {
            let arrays = self.grid.regions.iter().map(|region| region.addresses.clone());
            let found = arrays.chain(self.shared_and_local()).find(|range| range.contains(&address));
            found.or_else(|| self.block_around(address))
        };
        let given = Some(argument).filter(|argument| *argument != 0);
        given.and_then(around).or_else(|| around(address)).or_else(|| around(address.wrapping_sub(1)))
    }

    fn shared_and_local(&self) -> [Range<u64>; 2] {
        let registers = &self.registers;
        let shared = registers.shared.get()..registers.dynamic_shared.get() + registers.dynamic_shared_bytes;
        [shared, self.locals.start..registers.locals_top.get()]
    }

    pub(super) fn in_shared(&self, site: SiteId, address: u64, bytes: u64, alignment: u64) {
        let end = self.registers.dynamic_shared.get() + self.registers.dynamic_shared_bytes;
        if !(self.registers.shared.get()..end).contains(&address) || bytes > end - address {
            self.refuse(
                site,
                format_args!("out of bounds: these {bytes} bytes are not all in shared memory"),
            );
        }
        self.require_aligned(site, address, alignment);
    }

    pub(super) fn require_aligned(&self, site: SiteId, address: u64, alignment: u64) {
        if let excess @ 1.. = address & (alignment - 1) {
            self.refuse(
                site,
                format_args!(
                    "misaligned access: the address is {excess} bytes past a multiple of {alignment}"
                ),
            );
        }
    }

    /// `extra` is the address of the value that a plain store writes, or whether an atomic op has written.
    #[inline(always)]
    pub(super) fn check_access(&self, site: SiteId, access: Access, [address, extra, _]: [u64; 3]) {
        let Some(checker) = &self.checker else { return };
        if self.grid.heap.contains(address) {
            self.check_heap_access(site, access, address);
        } else if self.locals.contains(&address) {
            self.check_local_access(site, access, address);
        } else if let Some((scope, order)) = access.atomic {
            let access = Access { writes: access.writes && extra != 0, ..access };
            checker.borrow_mut().atomic(self.number(), site, address, access, scope, order);
        } else {
            let bytes = move |at: u64| {
                // SAFETY: compiled code has checked the address, and holds the new value. No other thread is running.
                unsafe { std::slice::from_raw_parts(at as *const u8, access.bytes as usize) }
            };
            let unchanged = move || extra != 0 && bytes(extra) == bytes(address);
            checker.borrow_mut().plain(self.number(), site, address, access, unchanged);
        }
    }

    #[inline(never)]
    fn check_local_access(&self, site: SiteId, access: Access, address: u64) {
        let offset = (address - self.locals.start) as usize;
        match self.initialised.borrow_mut().get_mut(offset..offset + access.bytes as usize) {
            Some(bytes) if access.writes => bytes.fill(true),
            Some(bytes) if !bytes.contains(&false) => {}
            _ => self.tell(|checker| checker.uninitialised(self.number(), site, "local")),
        }
    }

    pub(super) fn refuse(&self, site: SiteId, message: impl Display) -> ! {
        self.fail(site, |block| {
            let error = self.grid.program.sites[site as usize].error(message.to_string());
            error.with_note(None, format!("in {}", self.grid.name(block, self.number())))
        })
    }

    /// `describe` takes the block's number.
    #[cold]
    fn fail(&self, site: SiteId, describe: impl FnOnce(u64) -> Diagnostic) -> ! {
        let ([x, y, z], [width, height, _]) = (self.registers.block_id.get(), self.registers.grid_dim);
        let block = (z * height + y) * width + x;
        self.findings.borrow_mut().add(Kind::Fault, [site; 2], block, || describe(block));
        self.free_blocks();
        self.stop(Stop::Failed);
        unreachable!("a thread that has failed is not resumed")
    }
}
