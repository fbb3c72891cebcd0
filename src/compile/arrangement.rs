//! What is known of a launch, and the part of it that code is specialised on whatever range analysis finds.

use super::checked::Checked;
use crate::abi::Target;
use crate::limits;
use crate::passes::tally;

/// Sizes up to this leave room for a block's worth of work-items more in 32 bits.
pub const SMALL_SIZE: i64 = 1 << 30;
const BYTE_AXIS: i64 = 128;

/// What is known of one argument of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgFacts {
    /// An integer, as the parameter's type holds it.
    Int(i128),
    /// Strides count elements. Axes past the rank have extent 1 and stride 0. A `Local` argument is one of these too.
    Array {
        shape: [i64; 3],
        strides: [i64; 3],
    },
    Other,
}

/// What is known of a launch. Code is specialised on these, and safe only for a launch of which they are true.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LaunchFacts<'a> {
    pub args: &'a [ArgFacts],
    /// At least 1 along each axis, and at most [`limits::ELEMENTS`] in all, also when rounded.
    pub requested_size: [i64; 3],
    /// Matters only to a kernel that runs whole groups.
    pub local_size: [u32; 3],
    /// No array that is written shares memory with another argument.
    pub disjoint: bool,
    /// One does, with an argument of another type.
    pub punned: bool,
}

/// What code depends on about a launch, besides the ranges of its integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrangement {
    pub disjoint: bool,
    /// Not on a CPU, whose compiler is told to expect it.
    pub punned: bool,
    /// A bit for each parameter: its last axis has a stride of one.
    pub unit_strides: [u64; limits::PARAMETERS.div_ceil(64)],
    /// For each of the first parameters: the stride of its last axis but one if that is 2, 3 or 4, as for pixels. Else 0.
    pub channels: [u8; 16],
    /// Sizes and offsets are far enough below 2^31 for 32-bit arithmetic.
    pub small: bool,
    /// Of a kernel that runs whole groups.
    pub local_size: [u32; 3],
    /// Rounding has added work-items.
    pub rounded: bool,
    /// The axes that are long enough to lay vector lanes along.
    pub long_axes: [bool; 3],
    /// On a CPU, if an array has elements of one or two bytes: the axes that fill a few vectors of bytes.
    pub byte_axes: [bool; 3],
    /// For OpenCL on a CPU: along each axis, a long block that divides the size.
    pub even_blocks: [Option<u16>; 3],
    /// On a CPU, a bit for each of the first parameters: it is written, in C order, and tiny beside the launch.
    pub tables: u64,
    /// As `tables`, but too large to stay in any cache, and not much larger than the launch.
    pub outsize: u64,
}

impl Arrangement {
    /// With the size, rounded up if the kernel runs whole groups.
    #[inline]
    pub fn of(kernel: &Checked, target: Target, facts: &LaunchFacts) -> (Arrangement, [i64; 3]) {
        const LONG_AXIS: i64 = 8;
        let whole_groups = kernel.whole_groups;
        let local_size = if whole_groups { facts.local_size } else { [1; 3] };
        let mut size = facts.requested_size;
        if whole_groups {
            size = [0, 1, 2].map(|axis| (size[axis] as u64).next_multiple_of(local_size[axis].into()) as i64);
        }
        let rows = if whole_groups { local_size.map(i64::from) } else { size };
        let long_enough = rows[0].max(rows[1]).max(rows[2]).min(LONG_AXIS);
        let (mut unit_strides, mut small) = ([0; _], size.iter().all(|&size| size <= SMALL_SIZE));
        let (mut channels, mut has_bytes) = ([0; _], false);
        for (param, arg) in facts.args.iter().enumerate() {
            if let ArgFacts::Array { shape, strides } = arg {
                let last = kernel.params[param].ty.rank() - 1;
                unit_strides[param / 64] |= u64::from(strides[last] == 1 || shape[last] <= 1) << (param % 64);
                if let (Some(known), Some(&stride @ 2..=4)) = (channels.get_mut(param), strides[..last].last()) {
                    *known = stride as u8;
                }
                has_bytes |= kernel.params[param].ty.dtype().size() < 4;
                let reach = |axis: usize| shape[axis].max(1).saturating_mul(strides[axis].saturating_abs().max(1));
                small &= (0..=last).all(|axis| reach(axis) <= SMALL_SIZE / 2);
            }
        }
        let long_axes = rows.map(|row| row >= long_enough);
        let (tables, outsize) = by_size(kernel, target, facts.args, size.iter().product());
        (
            Arrangement {
                disjoint: facts.disjoint,
                punned: facts.punned && !matches!(target, Target::Cpu(_)),
                unit_strides,
                channels,
                small,
                local_size,
                rounded: size != facts.requested_size,
                long_axes,
                byte_axes: rows.map(|row| has_bytes && row >= BYTE_AXIS && matches!(target, Target::Cpu(_))),
                even_blocks: even_blocks(kernel, target, size),
                tables,
                outsize,
            },
            size,
        )
    }

    /// Of a large launch on contiguous, disjoint arrays.
    pub fn typical(whole_groups: bool, local_size: [u32; 3]) -> Arrangement {
        Arrangement {
            disjoint: true,
            punned: false,
            unit_strides: [u64::MAX; _],
            channels: [0; _],
            small: true,
            local_size: if whole_groups { local_size } else { [1; 3] },
            rounded: whole_groups,
            long_axes: local_size.map(|size| !whole_groups || size > 1),
            byte_axes: local_size.map(|size| !whole_groups || i64::from(size) >= BYTE_AXIS),
            even_blocks: [None; 3],
            tables: 0,
            outsize: 0,
        }
    }
}

fn even_blocks(kernel: &Checked, target: Target, size: [i64; 3]) -> [Option<u16>; 3] {
    const BLOCKS: [u16; 3] = [1024, 256, 64];
    /// Fewer blocks would not share out evenly.
    const LEAST_BLOCKS: i64 = 64;
    const MOST_PRIVATE_BYTES: usize = 256;
    let Target::OpenCl { cpu_block: Some(most), .. } = target else { return [None; 3] };
    let is_free = !kernel.whole_groups && kernel.private_bytes <= MOST_PRIVATE_BYTES;
    let most = if is_free { (size.iter().product::<i64>() / LEAST_BLOCKS).min(most.into()) } else { 0 };
    size.map(|size| BLOCKS.into_iter().find(|&block| i64::from(block) <= most && size % i64::from(block) == 0))
}

/// The arrangement's `tables` and `outsize`.
fn by_size(kernel: &Checked, target: Target, args: &[ArgFacts], items: i64) -> (u64, u64) {
    /// Fewer work-items than this for each element would not repay clearing and adding in a thread's own copy.
    const ITEMS_PER_ELEMENT: i64 = 64;
    const OUTSIZE_BYTES: i64 = 16 << 20;
    if items < ITEMS_PER_ELEMENT || !matches!(target, Target::Cpu(_) | Target::OpenCl { cpu_block: Some(_), .. }) {
        return (0, 0);
    }
    let (mut tables, mut outsize, mut all_bytes) = (0, 0, 0_i64);
    for (at, (arg, param)) in args.iter().zip(&kernel.params).take(64).enumerate() {
        let ArgFacts::Array { shape, strides } = arg else { continue };
        let after = [shape[1].saturating_mul(shape[2]), shape[2], 1];
        if (0..3).all(|axis| shape[axis] <= 1 || strides[axis] == after[axis]) {
            let len = shape[0].saturating_mul(after[0]);
            let bytes = len.saturating_mul(param.ty.dtype().size() as i64);
            let is_table = len <= tally::LONGEST as i64 && len * ITEMS_PER_ELEMENT <= items;
            tables |= u64::from(param.written && is_table) << at;
            outsize |= u64::from(param.written && bytes >= OUTSIZE_BYTES && len / 2 <= items) << at;
            all_bytes = all_bytes.saturating_add(bytes);
        }
    }
    (tables, if all_bytes >= 3 * OUTSIZE_BYTES && matches!(target, Target::Cpu(_)) { outsize } else { 0 })
}
