//! The size and shape of the groups that keep a device busy, where the user gives none.

use crate::limits::MAX_AXES;
use crate::tuning;

/// How many work-items a group holds when the user does not say: a power of two, at most `limit`.
pub fn usual_items(size: [i64; MAX_AXES], limit: u32, best: Option<u32>, compute_units: u32) -> u32 {
    let most = 1 << limit.clamp(1, best.unwrap_or(tuning::USUAL_GROUP_ITEMS)).ilog2();
    let least = most.min(tuning::MIN_GROUP_ITEMS);
    let filling = tuning::GROUPS_TO_FILL_A_UNIT * i64::from(compute_units) * i64::from(least);
    if size.iter().product::<i64>() <= filling { least } else { most }
}

/// Shapes a group of `items` as near a cube as the size allows, for the sake of kernels that share a tile.
pub fn square_group(size: [i64; MAX_AXES], items: u32, axis_limit: u32) -> [u32; MAX_AXES] {
    let mut group = [1; MAX_AXES];
    for _ in 0..items.ilog2() {
        let open = (0..MAX_AXES).filter(|&axis| i64::from(group[axis]) < size[axis] && group[axis] * 2 <= axis_limit);
        match open.min_by_key(|&axis| group[axis]) {
            Some(axis) => group[axis] *= 2,
            None if group[0] * 2 <= axis_limit => group[0] *= 2,
            None => break,
        }
    }
    group
}

/// Shapes a block of at most `items` as long as it can be along the hardware's x, where accesses are contiguous.
pub fn long_block(size: [i64; MAX_AXES], items: u32, limits: [u32; MAX_AXES]) -> [u32; MAX_AXES] {
    let mut left = items;
    std::array::from_fn(|axis| {
        let covering = (size[axis].min(left.into()) as u32).next_power_of_two();
        let extent = covering.min(1 << limits[axis].ilog2());
        left /= extent;
        extent
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_grow_once_the_device_is_full() {
        let items = |size, limit| usual_items([size, 1, 1], limit, None, 2);
        assert_eq!([items(1, 1024), items(4096, 1024), items(4097, 1024), items(1 << 30, 1024)], [64, 64, 128, 128]);
        assert_eq!([items(1, 48), items(1 << 30, 100), items(1 << 30, 1)], [32, 64, 1]);
    }

    #[test]
    fn groups_follow_the_size_and_keep_within_the_limits() {
        assert_eq!(square_group([10, 1, 1], 64, 1024), [64, 1, 1]);
        assert_eq!(square_group([900, 900, 1], 128, 1024), [16, 8, 1]);
        assert_eq!(square_group([900, 2, 1], 128, 1024), [64, 2, 1]);
        assert_eq!(square_group([1, 1, 900], 128, 64), [2, 1, 64]);
        assert_eq!(square_group([900, 1, 1], 128, 1), [1, 1, 1]);
        assert_eq!(long_block([900, 900, 1], 128, [1024, 1024, 64]), [128, 1, 1]);
        assert_eq!(long_block([3, 900, 1], 128, [1024, 1024, 64]), [4, 32, 1]);
        assert_eq!(long_block([1, 1, 900], 128, [1024, 1024, 64]), [1, 1, 64]);
    }
}
