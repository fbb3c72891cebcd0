//! Which accesses are ordered.
//!
//! Each work-item has a new *stamp* after each barrier. Stamps count up from 1, through a group's work-items, then its
//! barriers, then the groups. So an access comes before the present one only if it has the same stamp, or one between the
//! start of the group and the last barrier; or if it is of the same sub-group, and a barrier for those has been passed
//! since. A kernel with no groups never moves the clock, and numbers its work-items through the whole launch.

use crate::limits::{MAX_AXES, SUBGROUP};

/// Generated code reads the first three fields.
#[repr(C)]
pub struct Clock {
    /// The first stamps of this group, since the last barrier for all of it, and since the last of any kind.
    group_start: u64,
    barrier_start: u64,
    phase_start: u64,
    grid: [i64; MAX_AXES],
    block: [u32; MAX_AXES],
    axes: [usize; MAX_AXES],
    group_items: u64,
    groups_started: u64,
    /// The groups that have ended.
    runs: Vec<Run>,
}

/// Consecutive groups that passed as many barriers as each other.
struct Run {
    first_stamp: u64,
    first_group: u64,
    stamps_each: u64,
}

impl Clock {
    pub fn new(grid: [i64; MAX_AXES], block: [u32; MAX_AXES], axes: [usize; MAX_AXES]) -> Clock {
        let group_items = block.iter().product::<u32>().into();
        let ([group_start, barrier_start, phase_start], runs) = ([1; 3], Vec::new());
        Clock { grid, block, axes, group_items, groups_started: 0, group_start, barrier_start, phase_start, runs }
    }

    pub fn group_items(&self) -> u64 {
        self.group_items
    }

    pub fn pass_barrier(&mut self) {
        self.pass_subgroup_barrier();
        self.barrier_start = self.phase_start;
    }

    pub fn pass_subgroup_barrier(&mut self) {
        self.phase_start += self.group_items;
    }

    pub fn start_group(&mut self) {
        if let Some(ended) = self.groups_started.checked_sub(1) {
            self.pass_barrier();
            let stamps_each = self.phase_start - self.group_start;
            if self.runs.last().is_none_or(|run| run.stamps_each != stamps_each) {
                self.runs.push(Run { first_stamp: self.group_start, first_group: ended, stamps_each });
            }
            self.group_start = self.phase_start;
        }
        self.groups_started += 1;
    }

    #[inline]
    pub fn stamp(&self, item: u64) -> u64 {
        self.phase_start + item
    }

    #[inline]
    pub fn is_this_group(&self, stamp: u64) -> bool {
        stamp >= self.group_start
    }

    /// Whether a barrier orders an earlier access before this one. In local memory, an earlier group's is too.
    #[inline]
    pub fn orders(&self, earlier: u64, now: u64, is_local: bool) -> bool {
        if earlier < self.barrier_start {
            return is_local || self.is_this_group(earlier);
        }
        let subgroup = |stamp: u64| (stamp - self.barrier_start) % self.group_items / SUBGROUP as u64;
        earlier < self.phase_start && subgroup(earlier) == subgroup(now)
    }

    /// The global id and the group id that a stamp stands for.
    pub fn work_item(&self, stamp: u64) -> ([i64; MAX_AXES], [i64; MAX_AXES]) {
        let mut group = match self.runs.iter().rfind(|run| run.first_stamp <= stamp) {
            _ if self.groups_started == 0 => stamp - 1,
            Some(run) if !self.is_this_group(stamp) => run.first_group + (stamp - run.first_stamp) / run.stamps_each,
            _ => self.groups_started - 1,
        } as i64;
        let mut item = ((stamp - 1) % self.group_items) as i64;
        let (mut global_id, mut group_id) = ([0; MAX_AXES], [0; MAX_AXES]);
        for ((axis, groups), items) in self.axes.into_iter().zip(self.grid).zip(self.block.map(i64::from)) {
            group_id[axis] = group % groups;
            global_id[axis] = group_id[axis] * items + item % items;
            (group, item) = (group / groups, item / items);
        }
        (global_id, group_id)
    }
}
