//! Other libraries' arrays that have been dropped while kopt's work may still use them.
//!
//! Dropping an owner can run any code, Python's included. So no thread of kopt's does it, but a later call of the user's.

use std::sync::{Arc, Mutex};

use crate::backend::{Event, Owner};
use crate::lock;
use crate::order::Point;

#[derive(Default)]
pub(crate) struct Loans(Mutex<Vec<Loan>>);

struct Loan {
    _owner: Owner,
    /// Each use, with an event after it unless a capture forbade one.
    uses: Vec<(Point, Option<Arc<dyn Event>>)>,
}

impl Loans {
    pub fn give_back_after(&self, owner: Owner, uses: &[Point]) {
        if !uses.is_empty() {
            let uses = uses.iter().map(|point| (point.clone(), point.event().ok().flatten())).collect();
            lock(&self.0).push(Loan { _owner: owner, uses });
            self.settle();
        }
    }

    /// Drops the owners whose uses have ended.
    pub fn settle(&self) {
        let mut loans = lock(&self.0);
        // A stream's uses end in order, so one that is running speaks for the later ones.
        let mut running: Vec<Point> = Vec::new();
        let mut has_ended = |(point, event): &(Point, Option<Arc<dyn Event>>)| {
            if point.has_ended() {
                return true;
            }
            if running.iter().any(|other| other.is_on(&point.queue) && other.serial <= point.serial) {
                return false;
            }
            let is_done = event.as_ref().is_some_and(|event| event.is_done() != Ok(false));
            running.extend((!is_done).then(|| point.clone()));
            is_done
        };
        let over = Vec::from_iter(loans.extract_if(.., |loan| loan.uses.iter().all(&mut has_ended)));
        // An owner may hold arrays of kopt's.
        drop(loans);
        drop(over);
    }
}
