//! Which launches may have failed, and who is still to hear of those that did.
//!
//! A fault is owed to the thread that made the launch, which gets it when it next waits for, or launches on, that
//! stream or those arrays. If another thread waits for them first, that one gets it as well.
//!
//! On a GPU a module's kernels share one record, which does not say which launch wrote it. So all launches of the module
//! that have not been seen to end well are suspects, and each of their owners gets the fault.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use kopt_dialects::Diagnostic;

use super::{Point, Queue};
use crate::array::Allocation;
use crate::backend::{Backend, Findings, Record};
use crate::{Error, Result, exit, lock};

pub(crate) type SuspectId = u64;

pub(crate) struct Ledger {
    backend: Arc<dyn Backend>,
    entries: Mutex<Entries>,
    has_faults: AtomicBool,
}

#[derive(Default)]
struct Entries {
    /// In the order of their ids.
    suspects: Vec<Suspect>,
    last_id: SuspectId,
    /// The records of code in other libraries' graphs, each with the thread that captured it.
    replayed: Vec<(Arc<dyn Record>, Thread)>,
}

/// One thread's launches of one module on one stream.
struct Suspect {
    id: SuspectId,
    thread: Thread,
    /// The first one's serial number, and the last one's end. A replay by another library has neither.
    launches: Option<(u64, Point)>,
    verdict: Verdict,
}

enum Verdict {
    Open(Arc<dyn Record>),
    Failed(Fault),
}

#[derive(Default)]
struct Fault {
    findings: Findings,
    /// The other threads that have had it, and whether one of them came for the arrays.
    told: Vec<Thread>,
    is_told_to_reader: bool,
}

/// Dead once its thread has ended.
type Thread = Weak<()>;

fn this_thread() -> Thread {
    thread_local!(static ALIVE: Arc<()> = Arc::new(()));
    ALIVE.try_with(Arc::downgrade).unwrap_or_default()
}

/// What a thread has waited for, or is about to build on.
pub(crate) struct Claim {
    /// `None` for all streams.
    end: Option<Point>,
    /// Whether other threads' launches there count.
    is_for_anyone: bool,
    /// Those that have used its arrays.
    suspects: Vec<SuspectId>,
}

impl Claim {
    /// For a wait on a stream, an event or the whole device.
    pub fn any(end: Option<Point>) -> Self {
        Self { end, is_for_anyone: true, suspects: Vec::new() }
    }

    /// For a use of arrays, which another thread's fault concerns only if it is about them.
    pub fn own<'a>(end: Option<Point>, allocations: impl Iterator<Item = &'a Allocation>) -> Self {
        Self { end, is_for_anyone: false, suspects: allocations.flat_map(Allocation::suspects).collect() }
    }
}

impl Ledger {
    pub fn new(backend: &Arc<dyn Backend>) -> Self {
        Self { backend: backend.clone(), entries: Mutex::default(), has_faults: false.into() }
    }

    /// Whether there may be a fault to report. It is cheap enough for every launch.
    pub fn has_news(&self) -> bool {
        self.has_faults.load(Acquire) || self.is_alarmed()
    }

    fn is_alarmed(&self) -> bool {
        self.backend.alarm().is_some_and(|alarm| alarm.load(Acquire) != 0)
    }

    pub fn open(&self) -> Page<'_> {
        Page { ledger: self, entries: lock(&self.entries) }
    }

    /// Fails with the faults that the claim is owed.
    pub fn report(&self, claim: &Claim) -> Result<()> {
        let (mut page, mut owed) = (self.open(), Findings::new());
        page.judge()?;
        page.entries.suspects.retain_mut(|suspect| suspect.pay(claim, &mut owed));
        page.note_faults();
        if owed.is_empty() { Ok(()) } else { Err(Error::fault(owed)) }
    }

    /// Waits for every suspect, and gives the faults that nobody has had.
    pub fn unread(&self) -> Result<Findings> {
        let mut page = self.open();
        let is_open = |suspect: &Suspect| matches!(suspect.verdict, Verdict::Open(_));
        if page.entries.suspects.iter().any(is_open) || !page.entries.replayed.is_empty() {
            self.backend.drain()?;
        }
        page.judge()?;
        let mut unread = Findings::new();
        for suspect in &page.entries.suspects {
            match &suspect.verdict {
                Verdict::Failed(fault) if fault.told.is_empty() => add_new(&mut unread, &fault.findings),
                _ => {}
            }
        }
        Ok(unread)
    }
}

/// The ledger, locked.
pub(crate) struct Page<'a> {
    ledger: &'a Ledger,
    entries: MutexGuard<'a, Entries>,
}

impl Page<'_> {
    /// Enters a launch that may yet write the record.
    pub fn suspect<'a>(
        &mut self,
        record: &Arc<dyn Record>,
        queue: &Arc<Queue>,
        serial: u64,
        allocations: impl Iterator<Item = &'a Allocation>,
    ) {
        let thread = this_thread();
        let known = self.entries.suspects.iter_mut().find_map(|suspect| {
            let is_same = suspect.awaits(record) && suspect.thread.ptr_eq(&thread);
            let (_, last) = suspect.launches.as_mut().filter(|(_, last)| is_same && last.is_on(queue))?;
            last.serial = serial;
            Some(suspect.id)
        });
        let id = known.unwrap_or_else(|| {
            // Those that are over must not share the blame for this one, nor pile up if nobody waits.
            let is_crowded = self.entries.suspects.len() == self.entries.suspects.capacity();
            self.acquit(|suspect, last| (is_crowded || suspect.awaits(record)) && last.poll());
            self.add(thread, Some((serial, queue.point(serial))), Verdict::Open(record.clone()))
        });
        self.implicate(id, allocations);
    }

    /// Enters code that another library may run at any time.
    pub fn suspect_always(&mut self, record: &Arc<dyn Record>) {
        exit::watch();
        if !self.entries.replayed.iter().any(|(known, _)| Arc::ptr_eq(known, record)) {
            self.entries.replayed.push((record.clone(), this_thread()));
        }
    }

    /// Enters a launch that has failed.
    pub fn convict<'a>(
        &mut self,
        findings: Findings,
        end: Point,
        allocations: impl Iterator<Item = &'a Allocation>,
    ) {
        let verdict = Verdict::Failed(Fault { findings, ..Fault::default() });
        let id = self.add(this_thread(), Some((end.serial, end)), verdict);
        self.implicate(id, allocations);
        self.note_faults();
    }

    fn add(&mut self, thread: Thread, launches: Option<(u64, Point)>, verdict: Verdict) -> SuspectId {
        exit::watch();
        self.entries.last_id += 1;
        let id = self.entries.last_id;
        self.entries.suspects.push(Suspect { id, thread, launches, verdict });
        id
    }

    fn implicate<'a>(&self, id: SuspectId, allocations: impl Iterator<Item = &'a Allocation>) {
        let is_listed = |id| self.entries.suspects.binary_search_by_key(&id, |suspect| suspect.id).is_ok();
        allocations.for_each(|allocation| allocation.implicate(id, is_listed));
    }

    /// Forgets the open suspects that have ended while the alarm is silent.
    fn acquit(&mut self, has_ended: impl Fn(&Suspect, &Point) -> bool) {
        let ledger = self.ledger;
        self.entries.suspects.retain(|suspect| match (&suspect.verdict, &suspect.launches) {
            (Verdict::Open(_), Some((_, last))) => !has_ended(suspect, last) || ledger.is_alarmed(),
            _ => true,
        });
    }

    /// Decides what can be decided. If the alarm has rung, that is everything, after a wait for the device.
    fn judge(&mut self) -> Result<()> {
        let (ledger, backend) = (self.ledger, &self.ledger.backend);
        self.acquit(|_, last| last.has_ended());
        self.entries.replayed.retain(|(record, _)| Arc::strong_count(record) > 1 || ledger.is_alarmed());
        let Some(alarm) = backend.alarm().filter(|_| ledger.is_alarmed()) else { return Ok(()) };
        backend.drain()?;
        alarm.swap(0, AcqRel);
        for (record, thread) in self.entries.replayed.clone() {
            if !self.entries.suspects.iter().any(|suspect| suspect.awaits(&record)) {
                self.add(thread, None, Verdict::Open(record));
            }
        }
        while let Some(record) = self.entries.suspects.iter().find_map(Suspect::record).cloned() {
            self.close(&record, record.take()?);
        }
        self.note_faults();
        Ok(())
    }

    fn close(&mut self, record: &Arc<dyn Record>, finding: Option<Diagnostic>) {
        let suspects = &mut self.entries.suspects;
        let Some(mut finding) = finding else { return suspects.retain(|suspect| !suspect.awaits(record)) };
        if suspects.iter().filter(|suspect| suspect.awaits(record)).count() > 1 {
            let doubt = "several streams or threads were running this module, and any of their launches may be the one";
            finding = finding.with_note(None, doubt);
        }
        for suspect in suspects.iter_mut().filter(|suspect| suspect.awaits(record)) {
            suspect.verdict = Verdict::Failed(Fault { findings: vec![finding.clone()], ..Fault::default() });
        }
    }

    fn note_faults(&self) {
        let has_faults = self.entries.suspects.iter().any(|suspect| suspect.record().is_none());
        self.ledger.has_faults.store(has_faults, Release);
    }
}

impl Suspect {
    fn record(&self) -> Option<&Arc<dyn Record>> {
        if let Verdict::Open(record) = &self.verdict { Some(record) } else { None }
    }

    fn awaits(&self, record: &Arc<dyn Record>) -> bool {
        self.record().is_some_and(|own| Arc::ptr_eq(own, record))
    }

    /// Adds its fault to `owed` if the claim is owed it. Returns whether anyone else still may be.
    fn pay(&mut self, claim: &Claim, owed: &mut Findings) -> bool {
        let Verdict::Failed(fault) = &mut self.verdict else { return true };
        let is_on_stream = match (&self.launches, &claim.end) {
            (Some((first, last)), Some(end)) => end.is_on(&last.queue) && end.serial >= *first,
            _ => true,
        };
        let (thread, is_on_arrays) = (this_thread(), claim.suspects.contains(&self.id));
        if thread.ptr_eq(&self.thread) && (is_on_stream || is_on_arrays) {
            add_new(owed, &fault.findings);
            return false;
        }
        let is_first = is_on_arrays && !fault.is_told_to_reader
            || is_on_stream && claim.is_for_anyone && fault.told.is_empty();
        if is_first && !fault.told.iter().any(|other| other.ptr_eq(&thread)) {
            add_new(owed, &fault.findings);
            fault.told.push(thread);
        }
        fault.is_told_to_reader |= is_on_arrays;
        fault.told.is_empty() || self.thread.strong_count() > 0
    }
}

/// Suspects that share a record share its finding, which is shown once.
fn add_new(all: &mut Findings, findings: &[Diagnostic]) {
    let new = Vec::from_iter(findings.iter().filter(|finding| !all.contains(finding)).cloned());
    all.extend(new);
}
