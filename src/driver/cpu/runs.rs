//! Shares a launch's blocks among threads, a run at a time.
//!
//! Each thread starts on a part of its own, the same in every launch, so that it finds its data in its own caches. One
//! that has finished takes runs from the others' parts.

use std::ops::Range;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use crate::tuning;

/// Light blocks do not look at the limit, so a run of them must end soon by itself.
pub const LONGEST_RUN: i64 = 1 << 14;

/// Each has a cache line to itself.
#[repr(align(64))]
struct Part {
    blocks: Range<i64>,
    next: AtomicI64,
}

pub struct Runs {
    parts: SmallVec<[Part; 8]>,
    /// The blocks in the shortest run, if their cost is known.
    shortest: Option<i64>,
}

impl Runs {
    pub fn new(blocks: Range<i64>, threads: usize, block_cost: Option<u64>) -> Runs {
        let start = |part: usize| {
            blocks.start + ((blocks.end - blocks.start) as u128 * part as u128).div_ceil(threads as u128) as i64
        };
        let parts = (0..threads).map(|part| Part { blocks: start(part)..start(part + 1), next: start(part).into() });
        Runs {
            parts: parts.collect(),
            shortest: block_cost.map(|cost| tuning::MIN_RUN_COST.div_ceil(cost.max(1)) as i64),
        }
    }

    /// The next run below `limit` for the thread whose place is `at`, which moves on as parts run out.
    pub fn claim(&self, at: &mut usize, limit: i64) -> Option<Range<i64>> {
        for _ in 0..self.parts.len() {
            let Part { blocks, next } = &self.parts[*at % self.parts.len()];
            let mut end = 0;
            let claimed = next.fetch_update(Relaxed, Relaxed, |begin| {
                let left = blocks.end.min(limit) - begin;
                // Where blocks have loops, the first few may hold most of the work, so runs start short.
                let longest =
                    if self.shortest.is_none() { LONGEST_RUN.min((begin - blocks.start) / 2) } else { LONGEST_RUN };
                end = begin + (left / tuning::RUNS_PER_THREAD).min(longest).max(self.shortest.unwrap_or(1)).min(left);
                (left > 0).then_some(end)
            });
            if let Ok(begin) = claimed {
                return Some(begin..end);
            }
            *at += 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_block_below_the_limit_is_run_once_whichever_threads_come() {
        for (blocks, threads, cost) in
            [(0..1, 4, None), (3..1000, 3, None), (0..100_000, 2, Some(7)), (5..9, 20, Some(1))]
        {
            for (mut at, limit) in [(0, blocks.end), (threads - 1, blocks.end), (1, blocks.end / 2)] {
                let runs = Runs::new(blocks.clone(), threads, cost);
                let mut seen: Vec<i64> = std::iter::from_fn(|| runs.claim(&mut at, limit)).flatten().collect();
                seen.sort_unstable();
                assert_eq!(seen, Vec::from_iter(blocks.start..limit));
            }
        }
    }
}
