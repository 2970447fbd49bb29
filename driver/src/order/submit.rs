//! The one way in which work reaches a device, and the ways to wait for it.

use std::sync::Arc;

use super::{Claim, Queue};
use crate::backend::{Entry, Findings, RawStream};
use crate::{Array, Device, Result};

impl Device {
    /// Calls `start`, which puts work on the stream that uses these arrays and runs these kernels.
    pub(crate) fn submit<'a>(
        &self,
        queue: &Arc<Queue>,
        arrays: impl Iterator<Item = &'a Array> + Clone,
        kernels: &[Arc<dyn Entry>],
        start: impl FnOnce(RawStream) -> Result<Findings>,
    ) -> Result<()> {
        if queue.handle != 0 && queue.is_capturing() {
            return self.submit_to_graph(queue, arrays, kernels, start);
        }
        let (ledger, allocations) = (self.ledger(), arrays.map(Array::memory));
        if !kernels.is_empty() && ledger.has_news() {
            ledger.report(&Claim::own(Some(queue.end()), allocations.clone()))?;
        }
        allocations.clone().try_for_each(|allocation| allocation.prepare(queue))?;
        self.queues().note_use(queue);

        let records = kernels.iter().filter_map(|kernel| kernel.record());
        // No record is read and cleared between a launch and its entry in the ledger.
        let mut page = records.clone().next().map(|_| ledger.open());
        let findings = start(queue.handle)?;
        let serial = queue.advance()?;
        allocations.clone().for_each(|allocation| allocation.note_use(queue, serial));
        if let Some(page) = &mut page {
            records.for_each(|record| page.suspect(record, queue, serial, allocations.clone()));
        }
        if !findings.is_empty() {
            page.unwrap_or_else(|| ledger.open()).convict(findings, queue.point(serial), allocations);
        }
        Ok(())
    }

    /// Another library is capturing the stream. Its graph may run at any time on any stream, and kopt will not know.
    fn submit_to_graph<'a>(
        &self,
        queue: &Queue,
        arrays: impl Iterator<Item = &'a Array> + Clone,
        kernels: &[Arc<dyn Entry>],
        start: impl FnOnce(RawStream) -> Result<Findings>,
    ) -> Result<()> {
        arrays.clone().try_for_each(|array| array.memory().expose_when_ready())?;
        // A library keeps its own memory for its graphs, and may count on reusing it within one.
        let own = Vec::from_iter(arrays.filter(|array| array.memory().is_own()).cloned());
        self.backend().keep_with_graph(queue.handle, Arc::new((own, kernels.to_vec())))?;
        for record in kernels.iter().filter_map(|kernel| kernel.record()) {
            self.ledger().open().suspect_always(record);
        }
        start(queue.handle).map(drop)
    }

    /// Waits for one stream or for all, and leaves their faults unreported.
    pub(crate) fn wait(&self, queue: Option<&Arc<Queue>>) -> Result<()> {
        if let Some(queue) = queue {
            let end = queue.end();
            self.backend().wait(Some(queue.handle))?;
            end.set_ended();
        } else {
            let ends = self.queues().ends();
            self.backend().wait(None)?;
            ends.iter().for_each(|end| end.set_ended());
        }
        self.loans().settle();
        Ok(())
    }
}
