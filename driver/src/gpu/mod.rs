//! A GPU as a device: the CUDA driver, through cudarc's thinnest layer.
#![allow(unsafe_code)]

mod code;
mod context;
mod drain;
mod graph;
mod memory;
mod pool;
mod program;
mod staging;
mod stream;
mod sweeper;
mod tensor_map;

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

use cudarc::driver::result as cuda;
use cudarc::driver::sys::{self, CUlimit};
use kopt_program::machine::Machine;

use self::context::Context;
use crate::backend::{Backend, Event, Graph, Loaded, Memory, Owner, RawStream};
use crate::probe::{gpu_holding, process, refuse_after_fork};
use crate::walk::{End, Walk};
use crate::{MemoryKind, Module, Options, Properties, Result, lock};

static CONTEXTS: Mutex<Vec<Arc<Context>>> = Mutex::new(Vec::new());

pub(crate) fn open(ordinal: usize) -> Result<Arc<dyn Backend>> {
    let context = Arc::new(Context::retain(ordinal)?);
    context.release(|| context.drains.cubin().map(drop));
    lock(&CONTEXTS).push(context.clone());
    Ok(Arc::new(Gpu { context, lanes: staging::Lanes::default() }))
}

fn open_contexts() -> Vec<Arc<Context>> {
    lock(&CONTEXTS).clone()
}

struct Gpu {
    context: Arc<Context>,
    lanes: staging::Lanes,
}

impl Backend for Gpu {
    fn properties(&self) -> &Properties {
        &self.context.properties
    }

    fn machine(&self) -> Machine {
        self.context.machine
    }

    fn memory(&self) -> Result<(usize, usize)> {
        self.context.call("measure the free memory", || {
            let (free, total) = cuda::mem_get_info()?;
            Ok((free + self.context.pool.as_ref().map_or(Ok(0), |pool| pool.idle_bytes())?, total))
        })
    }

    fn set_stack_bytes(&self, bytes: usize) -> Result<()> {
        self.context.call(format_args!("give each thread {bytes} bytes of stack"), || {
            cuda::ctx::set_limit(CUlimit::CU_LIMIT_STACK_SIZE, bytes)
        })
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize, stream: RawStream) -> Result<(u64, Box<dyn Memory>)> {
        let (address, buffer) = memory::Buffer::new(&self.context, kind, bytes, stream)?;
        Ok((address, Box::new(buffer)))
    }

    unsafe fn clear(&self, Range { start, end }: Range<u64>, stream: RawStream) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        let clear = || unsafe { cuda::memset_d8_async(start, 0, (end - start) as usize, stream as _) };
        if start == end { Ok(()) } else { self.context.call("clear an array", clear) }
    }

    fn empty_pool(&self) -> Result<()> {
        sweeper::empty(&self.context)
    }

    unsafe fn pin(&self, addresses: Range<u64>) -> Result<Owner> {
        // SAFETY: the conditions are the same.
        Ok(Arc::new(unsafe { memory::Pin::new(&self.context, addresses) }?))
    }

    fn is_pinned(&self, Range { start, end }: Range<u64>) -> bool {
        memory::known_range(&self.context, start).is_ok_and(|known| start < end && end <= known.end)
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize, stream: RawStream) -> Result<()> {
        // SAFETY: the conditions are the same.
        unsafe { self.context.copy(from, to, bytes, stream) }
    }

    /// A pool's memory is mapped on its own GPU alone, so the driver must be told of both.
    unsafe fn copy_with_peer(&self, from: u64, to: u64, bytes: usize, stream: RawStream) -> Result<()> {
        let home = |address| {
            let ordinal = gpu_holding(address);
            let found = open_contexts().into_iter().find(|context| context.properties.ordinal == ordinal);
            found.map(|context| context.handle)
        };
        // SAFETY: the conditions are the same.
        unsafe {
            let Some((source, target)) = home(from).zip(home(to)) else {
                return self.copy(from, to, bytes, stream);
            };
            let copy = || sys::cuMemcpyPeerAsync(to, target, from, source, bytes, stream as _).result();
            self.context.call("copy an array", copy)
        }
    }

    unsafe fn transfer(&self, walk: &Walk, device: End, stream: RawStream) -> Result<()> {
        // SAFETY: the conditions are the same.
        unsafe { self.lanes.transfer(&self.context, walk, device, stream) }
    }

    fn load(&self, module: &Module, options: &Options) -> Result<Loaded> {
        program::load(&self.context, module, options)
    }

    fn wait(&self, stream: Option<RawStream>) -> Result<()> {
        let context = &self.context;
        if let Some(stream) = stream {
            return context.wait(stream);
        }
        refuse_after_fork()?;
        sweeper::sweep_after(context, || context.wait_for_all())?;
        let Some(pool) = &context.pool else { return Ok(()) };
        context.call("trim the pool", || pool.shrink(context.slack()))
    }

    fn encode(
        &self,
        map: &kopt_simulator::tensor_map::TensorMap,
        scalar: kopt_program::interface::ScalarType,
    ) -> Result<[u64; 16]> {
        tensor_map::encode(&self.context, map, scalar)
    }

    fn drain(&self) -> Result<()> {
        self.context.drain()
    }

    fn alarm(&self) -> Option<&AtomicU32> {
        // A child does not inherit pinned memory.
        (!process::is_forked()).then_some(self.context.alarm)
    }

    fn is_done(&self, stream: RawStream) -> Result<bool> {
        self.context.call("ask about a stream", || {
            // SAFETY: the stream is live.
            stream::is_ready(unsafe { sys::cuStreamQuery(stream as _) }.result())
        })
    }

    fn stream(&self, is_blocking: bool) -> Result<(RawStream, Owner)> {
        let stream = stream::Stream::new(&self.context, is_blocking)?;
        Ok((stream.handle, Arc::new(stream)))
    }

    fn event(&self, is_timed: bool) -> Result<Arc<dyn Event>> {
        Ok(Arc::new(stream::Event::new(&self.context, is_timed)?))
    }

    fn wait_event(&self, stream: RawStream, event: &dyn Event) -> Result<()> {
        let of_a_gpu = (event as &dyn Any).downcast_ref::<stream::Event>();
        of_a_gpu.map_or_else(|| event.wait(), |event| event.wait_event(&self.context, stream))
    }

    fn capture(
        &self,
        stream: RawStream,
        work: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Box<dyn Graph>>> {
        Ok(Some(Box::new(graph::Graph::capture(&self.context, stream, work)?)))
    }

    fn is_capturing(&self, stream: RawStream) -> bool {
        graph::is_capturing(&self.context, stream)
    }

    fn keep_with_graph(&self, stream: RawStream, owner: Owner) -> Result<()> {
        graph::keep(&self.context, stream, owner)
    }
}
