//! The driver's graphs: kopt's own, and those that another library captures kopt's work into.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use cudarc::driver::result as cuda;
use cudarc::driver::sys::{self, CUstreamCaptureMode, CUstreamCaptureStatus};

use super::context::Context;
use super::sweeper::{self, Garbage};
use crate::Result;
use crate::backend::{self, Owner, RawStream};

pub(super) struct Graph {
    context: Arc<Context>,
    handle: usize,
    /// Unlike its other objects, the driver's graphs are for one thread at a time.
    launching: Mutex<()>,
}

impl Graph {
    pub fn capture(
        context: &Arc<Context>,
        stream: RawStream,
        work: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Self> {
        // The relaxed mode lets a launch load code.
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the stream is live.
        context.call("begin a capture", || unsafe { cuda::stream::begin_capture(stream as _, mode) })?;
        let outcome = work();
        // SAFETY: the stream is live, and the captured graph is ours. Its executable form does not need it.
        let handle = context.call("end the capture", || unsafe {
            let (graph, mut executable) = (cuda::stream::end_capture(stream as _)?, null_mut());
            let made = sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0).result();
            cuda::graph::destroy(graph).and(made).map(|()| executable as usize)
        });
        outcome.and(handle.map(|handle| Self {
            context: context.clone(),
            handle,
            launching: Mutex::default(),
        }))
    }
}

impl backend::Graph for Graph {
    fn launch(&self, stream: RawStream) -> Result<()> {
        let _guard = self.launching.lock();
        // SAFETY: both handles are live, and the graph's holder keeps all that it uses.
        self.context.call("launch a graph", || unsafe { cuda::graph::launch(self.handle as _, stream as _) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: this is the graph's last use.
        self.context.release(|| unsafe { cuda::graph::exec_destroy(self.handle as _) });
    }
}

/// Of the default stream, the driver says with an error that a blocking one is capturing.
pub(super) fn is_capturing(context: &Context, stream: RawStream) -> bool {
    let idle = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: the caller holds the stream.
    let ask = || Ok(unsafe { cuda::stream::is_capturing(stream as _) } != Ok(idle));
    context.call_harmless("ask about a stream", ask).unwrap_or(false)
}

/// Gives `owner` to the graph that is being captured. CUDA passes it on to the graph's copies and executable forms.
pub(super) fn keep(context: &Arc<Context>, stream: RawStream, owner: Owner) -> Result<()> {
    type Kept = (Arc<Context>, Owner);
    unsafe extern "C" fn release(kept: *mut c_void) {
        // SAFETY: the driver calls this once, with the box below.
        let (context, owner) = *unsafe { Box::from_raw(kept.cast::<Kept>()) };
        sweeper::discard(&context, Garbage::Kept(owner));
    }
    let (mut status, mut graph, mut object) =
        (CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE, null_mut(), null_mut());
    let no_wait = sys::CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC as u32;
    let hand_over = sys::CUuserObjectRetain_flags::CU_GRAPH_USER_OBJECT_MOVE as u32;
    // SAFETY: the caller holds the stream, and the object's one reference goes to the graph.
    context.call("add to a graph", || unsafe {
        sys::cuStreamGetCaptureInfo_v2(
            stream as _,
            &mut status,
            null_mut(),
            &mut graph,
            null_mut(),
            null_mut(),
        )
        .result()?;
        if status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE {
            return Ok(());
        }
        let kept = Box::<Kept>::into_raw(Box::new((context.clone(), owner)));
        sys::cuUserObjectCreate(&mut object, kept.cast(), Some(release), 1, no_wait).result()?;
        sys::cuGraphRetainUserObject(graph, object, 1, hand_over).result()
    })
}
