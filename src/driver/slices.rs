//! Cuts a launch into several grids: where it is too large for the hardware, or would run on for long after a fault.

use super::Launch;
use crate::abi::Slot;
use crate::limits::MAX_AXES;

/// The work-items in the first slice of a launch that stops at a fault. Each one after it is larger by `GROWTH`.
const FIRST_ITEMS: i64 = 1 << 16;
const GROWTH: i64 = 8;

/// A box of blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    pub first: [i64; MAX_AXES],
    pub grid: [i64; MAX_AXES],
}

pub struct Slices {
    /// The driver must wait for each slice, and go on only if the launch has not faulted.
    pub stop_at_fault: bool,
    grid: [i64; MAX_AXES],
    /// The most blocks that a slice may have along each axis, or `None` where the kernel cannot be cut.
    limits: [Option<i64>; MAX_AXES],
    next: Option<[i64; MAX_AXES]>,
    /// About how many blocks the next slice has, and the largest.
    blocks: i64,
    most_blocks: i64,
}

impl Slices {
    /// `limits` are the hardware's. A launch that can fault stops between slices if it has more than `most_items`.
    #[inline]
    pub fn new(launch: &Launch, slots: &[Slot], limits: [i64; MAX_AXES], most_items: i64) -> Slices {
        let block = i64::from(launch.block.iter().product::<u32>());
        let items = launch.grid.into_iter().fold(block, i64::saturating_mul);
        let stop_at_fault = items > most_items && slots.contains(&Slot::Fault);
        let (blocks, most_blocks) =
            if stop_at_fault { (FIRST_ITEMS / block, most_items / block) } else { (i64::MAX, i64::MAX) };
        let limits = std::array::from_fn(|axis| {
            slots.contains(&Slot::FirstBlock { hardware_axis: axis }).then_some(limits[axis])
        });
        Slices { stop_at_fault, grid: launch.grid, limits, next: Some([0; MAX_AXES]), blocks, most_blocks }
    }
}

impl Iterator for Slices {
    type Item = Slice;

    #[inline]
    fn next(&mut self) -> Option<Slice> {
        let first = self.next?;
        let (mut grid, mut room) = (self.grid, self.blocks);
        for axis in 0..MAX_AXES {
            if let Some(limit) = self.limits[axis] {
                grid[axis] = (grid[axis] - first[axis]).min(limit).min(room.max(1));
            }
            // Slices differ in length as they grow, so they stack only if each is part of one row, or of one plane.
            room = if self.stop_at_fault && grid[axis] < self.grid[axis] { 1 } else { room / grid[axis] };
        }
        self.next = (0..MAX_AXES).find(|&axis| first[axis] + grid[axis] < self.grid[axis]).map(|unfinished| {
            let mut next = first;
            next[..unfinished].fill(0);
            next[unfinished] += grid[unfinished];
            next
        });
        self.blocks = self.blocks.max(1).saturating_mul(GROWTH).min(self.most_blocks);
        Some(Slice { first, grid })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_hold_each_block_once() {
        let cuts = [0, 1, 2].map(|hardware_axis| Slot::FirstBlock { hardware_axis });
        for grid in [[1, 1, 1], [5000, 1, 1], [700, 3, 2], [7, 90, 9], [3, 2, 800]] {
            for (cuts, limits) in [(&cuts[..], [i64::MAX; 3]), (&cuts[1..], [i64::MAX, 4, 5]), (&cuts, [6, 4, 5])] {
                for fault in [None, Some(Slot::Fault)] {
                    let (block, print) = ([1024, 1, 1], &|_: &[u64]| {});
                    let launch = Launch { words: &[], grid, block, dynamic_local_bytes: 0, tag: 0, print };
                    let slots: Vec<_> = cuts.iter().copied().chain(fault).collect();
                    let mut counts = vec![0; grid.iter().product::<i64>() as usize];
                    for slice in Slices::new(&launch, &slots, limits, 1 << 20) {
                        assert!((0..3).all(|axis| slice.grid[axis] <= limits[axis]));
                        let along = |axis: usize| slice.first[axis]..slice.first[axis] + slice.grid[axis];
                        for (z, y) in along(2).flat_map(|z| along(1).map(move |y| (z, y))) {
                            along(0).for_each(|x| counts[((z * grid[1] + y) * grid[0] + x) as usize] += 1);
                        }
                    }
                    assert!(counts.iter().all(|&count| count == 1), "{grid:?} {slots:?}");
                }
            }
        }
    }
}
