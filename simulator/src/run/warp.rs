//! Which lanes of a warp wait for each other, and what each gets. A set of lanes is a mask.

use std::iter::successors;
use std::ops::Range;

use kopt_dialects::ops::kernel::ShuffleMode;

use crate::site::{SiteId, WarpOp};

/// What a shuffle reads from a lane that is no member. As a float it is a NaN.
const UNDEFINED: u64 = u64::MAX;

#[derive(Clone, Default)]
pub struct Warp {
    /// The lanes that exist and have not ended.
    pub live: u32,
    pub waiting: u32,
    /// Whether those at an `active_mask` have already waited a time slice for a lane that has yielded.
    pub has_lingered: bool,
    /// What each waiting lane has asked for.
    pub calls: [Call; 32],
}

#[derive(Clone, Copy)]
pub struct Call {
    pub site: SiteId,
    pub op: WarpOp,
    pub mask: u32,
    pub value: u64,
    pub offset: u32,
}

impl Warp {
    pub fn arrive(&mut self, lane: usize, call: Call) {
        self.waiting |= 1 << lane;
        self.calls[lane] = call;
    }

    /// The members of a lane's op, if all of them have come. As in PTX, they may be at different sites.
    pub fn gathered(&self, lane: usize) -> Option<u32> {
        let own = &self.calls[lane];
        let members = own.mask & self.live;
        let agrees = |call: &Call| call.op == own.op && call.mask & self.live == members;
        let all_wait = (members | 1 << lane) & !self.waiting == 0;
        (all_wait && own.op != WarpOp::ActiveMask && self.those(members, agrees) == members)
            .then_some(members)
    }

    /// The lanes that wait at the earliest `active_mask`, if any do. They may yet catch up with those at a later one.
    pub fn converged(&self) -> Option<u32> {
        let calls = lanes(self.waiting).map(|lane| &self.calls[lane]);
        let earliest = calls.filter(|call| call.op == WarpOp::ActiveMask).map(|call| call.site).min()?;
        Some(self.those(self.waiting, |call| call.site == earliest))
    }

    /// Gives each member its answer.
    pub fn release(&mut self, members: u32, mut answer: impl FnMut(usize, u64)) {
        self.waiting &= !members;
        let with_members = |some: u32| u64::from(members) << 32 | u64::from(some);
        let ballot = self.those(members, |call| call.value != 0);
        for lane in lanes(members) {
            let own = &self.calls[lane];
            let word = match own.op {
                WarpOp::Sync | WarpOp::ActiveMask => members.into(),
                WarpOp::Ballot => with_members(ballot),
                WarpOp::Match => with_members(self.those(members, |call| call.value == own.value)),
                WarpOp::Shuffle { .. } => match own.source(lane) {
                    source if members >> source & 1 == 1 => self.calls[source].value,
                    _ => UNDEFINED,
                },
            };
            answer(lane, word);
        }
    }

    fn those(&self, among: u32, holds: impl Fn(&Call) -> bool) -> u32 {
        lanes(among).filter(|&lane| holds(&self.calls[lane])).fold(0, |mask, lane| mask | 1 << lane)
    }
}

impl Call {
    /// The lane that a shuffle reads. Any other op reads the lane's own value.
    pub fn source(&self, lane: usize) -> usize {
        let WarpOp::Shuffle { mode, width } = self.op else { return lane };
        let (width, offset) = (width as usize, self.offset as usize % 32);
        let segment = lane - lane % width..lane - lane % width + width;
        let source = match mode {
            ShuffleMode::Idx => Some(segment.start + offset % width),
            ShuffleMode::Up => lane.checked_sub(offset).filter(|source| segment.contains(source)),
            ShuffleMode::Down => Some(lane + offset),
            ShuffleMode::Xor => Some(lane ^ offset),
        };
        source.filter(|&source| source < segment.end).unwrap_or(lane)
    }
}

impl Default for Call {
    fn default() -> Self {
        Self { site: 0, op: WarpOp::Sync, mask: 0, value: 0, offset: 0 }
    }
}

/// The lanes in a mask, lowest first.
pub fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    let rests = successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// Some threads of a block, as each warp's number and lanes.
pub fn split(threads: Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    (threads.start / 32..threads.end.div_ceil(32)).map(move |warp| {
        let below = |thread: usize| ((1u64 << thread.saturating_sub(warp * 32).min(32)) - 1) as u32;
        (warp, below(threads.end) & !below(threads.start))
    })
}
