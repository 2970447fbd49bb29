//! The order of work on a device, and who hears of its faults.
//!
//! Every launch and copy goes through [`submit`](crate::Device::submit), which gives it a [`Point`] in its stream's
//! [`Queue`]. Each allocation remembers the points of its uses, so that it can be freed or exported after just those.
//! The [`Ledger`] remembers the points of the launches that may fail.

mod event;
mod graph;
mod ledger;
mod queue;
mod stream;
mod submit;

pub use self::event::Event;
pub use self::graph::Graph;
pub(crate) use self::ledger::{Claim, Ledger, SuspectId};
pub(crate) use self::queue::{Point, Queue, Queues};
pub use self::stream::Stream;
