//! The sanitiser's runtime, which finds the data races of a launch and its reads of local memory that nothing wrote.
//!
//! The launch runs on one thread and tells of each access. Two accesses race if the language does not order them, so
//! what is found does not depend on the order in which they happened to run, or on their values.

mod arrays;
mod clock;
mod shadow;

use self::arrays::WatchedArray;
use self::clock::Clock;
use self::shadow::{Lookaside, Mark, OutOfMemory, Shadow, Trouble};
use crate::abi::FaultRecord;
use crate::driver::{DriverError, Result};
use crate::fault::{Access, AccessKind, Fault, Hazard};
use crate::limits::MAX_AXES;

const KINDS: [AccessKind; 4] = [AccessKind::Read, AccessKind::Write, AccessKind::Atomic, AccessKind::AtomicWrite];
/// The sizes of two tables, which `templates/sanitiser.c` must agree with.
const SETTLED: usize = 2048;
const LOOKASIDES: usize = 64;
/// More than any element's size, so that the sum of a phase and a size tells both.
const PHASE_STEP: usize = 32;

/// Starts with the `pk_watch` of `templates/sanitiser.c`.
#[repr(C)]
pub struct Watcher {
    on_array: extern "C" fn(&mut Watcher, &WatchedArray),
    on_barrier: extern "C" fn(&mut Watcher, i32),
    on_access: [extern "C" fn(&mut Watcher, usize, usize, u32) -> Verdict; KINDS.len()],
    settled: Box<[[usize; 2]; SETTLED]>,
    /// Grows by `PHASE_STEP` at each barrier.
    phase: usize,
    item: i64,
    has_stopped_item: bool,
    /// By the low bits of a site.
    lookasides: [Lookaside; LOOKASIDES],
    clock: Clock,

    shadows: Vec<Shadow>,
    /// The shadow that a site last used, by the site's low bits.
    recent: [usize; LOOKASIDES],
    /// Arrays are told of again for each group or row.
    last_array: Option<i64>,
    found: Option<Result<Hazard>>,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
enum Verdict {
    GoOn,
    StopItem,
    StopLaunch,
}

impl Watcher {
    /// `grid` and `block` are along the hardware's axes, which run along the kernel's `axes`.
    pub fn new(grid: [i64; MAX_AXES], block: [u32; MAX_AXES], axes: [usize; MAX_AXES]) -> Watcher {
        Watcher {
            on_array: Watcher::array,
            on_barrier: Watcher::barrier,
            on_access: [Watcher::access::<0>, Watcher::access::<1>, Watcher::access::<2>, Watcher::access::<3>],
            settled: vec![[0; 2]; SETTLED].try_into().expect("it has this length"),
            phase: 0,
            item: -1,
            has_stopped_item: false,
            lookasides: [Lookaside::default(); _],
            clock: Clock::new(grid, block, axes),
            shadows: Vec::new(),
            recent: [0; _],
            last_array: None,
            found: None,
        }
    }

    /// What the launch ended in, given the fault that the kernel itself recorded.
    pub fn finish(self, recorded: Option<FaultRecord>) -> Result<Option<Fault>> {
        let Some(hazard) = self.found.transpose()? else { return Ok(recorded.map(Fault::from)) };
        let Access { site, global_id, .. } = hazard.access;
        let record = FaultRecord { site: site as u32 + 1, global_id, ..FaultRecord::default() };
        Ok(Some(Fault { record, hazard: Some(Box::new(hazard)) }))
    }

    extern "C" fn array(&mut self, array: &WatchedArray) {
        if Some(array.number) <= self.last_array {
            return;
        }
        self.last_array = Some(array.number);
        let Some(span) = array.span() else { return };
        let joined = self.shadows.extract_if(.., |shadow| shadow.span.start < span.end && span.start < shadow.span.end);
        let arrays = joined.flat_map(|shadow| shadow.arrays).chain([*array]).collect();
        self.shadows.push(Shadow::new(arrays));
        self.lookasides.fill(Lookaside::default());
    }

    /// `kind` is `PK_NEW_GROUP` or one of the constants after it.
    extern "C" fn barrier(&mut self, kind: i32) {
        self.phase += PHASE_STEP;
        [Clock::start_group, Clock::pass_barrier, Clock::pass_subgroup_barrier][kind as usize](&mut self.clock);
    }

    extern "C" fn access<const KIND: usize>(&mut self, address: usize, bytes: usize, site: u32) -> Verdict {
        let kind = KINDS[KIND];
        let holds = |shadow: &Shadow| shadow.span.contains(&address);
        let recent = &mut self.recent[site as usize % LOOKASIDES];
        if !self.shadows.get(*recent).is_some_and(holds) {
            // A helper that was not inlined tells of arrays that nothing writes, too.
            let Some(found) = self.shadows.iter().position(holds) else { return Verdict::GoOn };
            *recent = found;
        }
        let shadow = *recent;
        let verdict = match u64::try_from(self.item) {
            Ok(item) => self.access_by(item, shadow, address, bytes, site, kind),
            Err(_) => self.access_by_group(shadow, address, bytes, site, kind),
        };
        if std::mem::take(&mut self.shadows[shadow].has_grown) {
            self.lookasides.fill(Lookaside::default());
        }
        self.lookasides[site as usize % LOOKASIDES] = self.shadows[shadow].lookaside();
        verdict
    }

    /// Every work-item reads what steers the group. Two are enough to race with any one.
    #[inline(never)]
    fn access_by_group(&mut self, shadow: usize, address: usize, bytes: usize, site: u32, kind: AccessKind) -> Verdict {
        let items = 0..self.clock.group_items().min(2);
        let mut verdicts = items.map(|item| self.access_by(item, shadow, address, bytes, site, kind));
        verdicts.find(|&verdict| verdict != Verdict::GoOn).unwrap_or(Verdict::GoOn)
    }

    #[inline(always)]
    fn access_by(
        &mut self,
        item: u64,
        at: usize,
        address: usize,
        bytes: usize,
        site: u32,
        kind: AccessKind,
    ) -> Verdict {
        let Some(mark) = Mark::new(self.clock.stamp(item), site) else {
            self.found = Some(Err(DriverError("the launch is too long for `checks=\"full\"` to follow".into())));
            return Verdict::StopLaunch;
        };
        match self.shadows[at].record(address, bytes, mark, kind, &self.clock) {
            Ok(is_shared) => {
                if is_shared && kind == AccessKind::Read {
                    self.settled[(address >> bytes.trailing_zeros()) % SETTLED] = [address, self.phase + bytes];
                }
                Verdict::GoOn
            }
            Err((trouble, address)) => self.report(trouble, at, address, mark, kind),
        }
    }

    #[cold]
    fn report(&mut self, trouble: Trouble, shadow: usize, address: usize, mark: Mark, kind: AccessKind) -> Verdict {
        let describe = |mark: Mark, kind| {
            let (global_id, group_id) = self.clock.work_item(mark.stamp());
            Access { site: mark.site(), kind, global_id, group_id }
        };
        let hazard = |earlier| {
            let elements = self.shadows[shadow].arrays.iter().filter_map(|array| array.element_at(address)).collect();
            Ok(Hazard { access: describe(mark, kind), earlier, elements })
        };
        match trouble {
            Trouble::Race(earlier, kind) => self.found = Some(hazard(Some(describe(earlier, kind)))),
            // A missing barrier looks like this until the writer has had its turn, so the other work-items go on.
            Trouble::Unwritten => {
                if !std::mem::replace(&mut self.has_stopped_item, true) {
                    self.found = Some(hazard(None));
                }
                return Verdict::StopItem;
            }
            Trouble::NoMemory(OutOfMemory(bytes)) => {
                let message = format!(
                    "out of memory: `checks=\"full\"` cannot allocate {bytes} bytes to follow an array\n  \
                     = help: check a smaller launch"
                );
                self.found = Some(Err(DriverError(message)));
            }
        }
        Verdict::StopLaunch
    }
}
