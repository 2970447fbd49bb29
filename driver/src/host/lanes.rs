//! The streams behind host code's tokens. Token 0 is the default stream.
//!
//! The simulator runs a launch before it returns. Kernels with different tokens may wait for each other, so there such
//! a launch gets a thread.

use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};

use crate::{Device, Error, ErrorKind, Event, Kernel, Launch, OwnedArgument, Result, Stream};

/// A GPU has no more queues than this. Later tokens share the streams, which only orders more than was asked.
const MAX_STREAMS: usize = 32;

pub struct Lanes {
    lanes: Vec<Lane>,
    forks: usize,
}

struct Lane {
    stream: Stream,
    running: Option<JoinHandle<Result<()>>>,
}

impl Lanes {
    pub fn new(device: &Device) -> Self {
        Self { lanes: vec![Lane { stream: device.default_stream(), running: None }], forks: 0 }
    }

    pub fn fork(&mut self) -> Result<i64> {
        let token = 1 + self.forks % MAX_STREAMS;
        self.forks += 1;
        if token == self.lanes.len() {
            let stream = Stream::new(self.lanes[0].stream.device())?;
            self.lanes.push(Lane { stream, running: None });
        }
        Ok(token as i64)
    }

    /// The token's stream, for work that must follow all that has the token so far.
    pub fn stream(&mut self, token: i64) -> Result<Stream> {
        let lane = self.lane(token)?;
        lane.end_thread()?;
        Ok(lane.stream.clone())
    }

    pub fn join(&mut self, token: i64, other: i64) -> Result<()> {
        let other = self.stream(other)?;
        let event = Event::new(other.device())?;
        event.record(&other)?;
        self.lane(token)?.stream.wait(&event)
    }

    pub fn launch(
        &mut self,
        token: i64,
        kernel: Kernel,
        launch: Launch,
        arguments: Vec<OwnedArgument>,
    ) -> Result<()> {
        let stream = self.stream(token)?;
        let needs_thread = token != 0 && stream.device().arch().is_none();
        let start = move || {
            kernel.launch_on(&stream, launch, &Vec::from_iter(arguments.iter().map(OwnedArgument::lend)))?;
            // Only the thread that has launched is sure to hear of the fault.
            if needs_thread { stream.finish(&[]) } else { Ok(()) }
        };
        if !needs_thread {
            return start();
        }
        let running = thread::Builder::new().name("kopt-stream".into()).spawn(start);
        let refuse = |cause| {
            Error::new(ErrorKind::Device, format!("the simulator has no thread for a launch: {cause}"))
        };
        self.lane(token)?.running = Some(running.map_err(refuse)?);
        Ok(())
    }

    /// Waits for the work of every token, and reports the first of its faults.
    pub fn finish(&mut self) -> Result<()> {
        let outcomes = self.lanes.iter_mut().map(|lane| lane.end_thread().and(lane.stream.finish(&[])));
        outcomes.fold(Ok(()), Result::and)
    }

    fn lane(&mut self, token: i64) -> Result<&mut Lane> {
        self.lanes
            .get_mut(token as usize)
            .ok_or_else(|| Error::new(ErrorKind::Fault, "no op has made this token"))
    }
}

impl Lane {
    fn end_thread(&mut self) -> Result<()> {
        self.running
            .take()
            .map_or(Ok(()), |thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    }
}
