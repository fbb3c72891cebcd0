//! What is known of a launch, and the part of it that code is specialised on whatever range analysis finds.

use crate::analysis::magnitudes::Magnitudes;
use crate::compile::checked::Checked;
use crate::limits::{self, MAX_AXES, MAX_RANK};
use crate::target::{Machine, Target};
use crate::tuning;

/// Sizes up to this leave room for a block's worth of work-items more in 32 bits.
pub const SMALL_SIZE: i64 = 1 << 30;

/// What is known of one argument of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArgFacts {
    /// An integer, as the parameter's type holds it.
    Int(i128),
    /// Strides count elements. Axes past the rank have extent 1 and stride 0. A `Local` argument is one of these too.
    Array {
        shape: [i64; MAX_RANK],
        strides: [i64; MAX_RANK],
    },
    Other,
}

/// What is known of a launch. Code is specialised on these, and safe only for a launch of which they are true.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LaunchFacts<'a> {
    pub args: &'a [ArgFacts],
    /// At least 1 along each axis, and at most `limits::ELEMENTS` in all, also when rounded.
    pub requested_size: [i64; MAX_AXES],
    /// Matters only to a kernel that runs whole groups.
    pub local_size: [u32; MAX_AXES],
    /// No array that is written shares memory with another argument.
    pub disjoint: bool,
    /// One does, with an argument of another type.
    pub aliases_across_types: bool,
}

/// Some of a kernel's parameters, by their positions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ParamSet([u64; limits::PARAMETERS.div_ceil(ParamSet::BITS)]);

impl ParamSet {
    const BITS: usize = u64::BITS as usize;
    const ALL: ParamSet = ParamSet([u64::MAX; _]);

    pub fn add_if(&mut self, position: usize, condition: bool) {
        self.0[position / Self::BITS] |= u64::from(condition) << (position % Self::BITS);
    }

    pub fn contains(&self, position: usize) -> bool {
        self.0[position / Self::BITS] & 1 << (position % Self::BITS) != 0
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }
}

/// Strides of up to 14 elements along the axes of a kernel's first parameters, in four bits each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ShortStrides([u32; 16]);

impl ShortStrides {
    fn set(&mut self, param: usize, axis: usize, stride: i64) {
        self.0.get_mut(param).into_iter().for_each(|known| *known |= (stride as u32 + 1) << (4 * axis));
    }

    pub fn get(&self, param: usize, axis: usize) -> Option<u8> {
        ((self.0.get(param)? >> (4 * axis) & 0xf) as u8).checked_sub(1)
    }
}

/// What code depends on about a launch, besides the ranges of its integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrangement {
    pub disjoint: bool,
    /// Not on a CPU, whose compiler is told to expect it.
    pub aliases_across_types: bool,
    /// The arrays whose last axis has a stride of one.
    pub unit_strides: ParamSet,
    /// A stride of 2, 3 or 4 along the last axis but one, as pixels have. In array code, whose views are often broadcast
    /// or transposed, also any of 0 or 1.
    pub short_strides: ShortStrides,
    /// Sizes and offsets are far enough below 2^31 for 32-bit arithmetic.
    pub small: bool,
    /// Of a kernel that runs whole groups.
    pub local_size: [u32; MAX_AXES],
    /// Rounding has added work-items.
    pub rounded: bool,
    /// The axes that are long enough to lay vector lanes along.
    pub long_axes: [bool; MAX_AXES],
    /// On a CPU, if an array has elements of one or two bytes: the axes that fill a few vectors of bytes.
    pub byte_axes: [bool; MAX_AXES],
    /// For OpenCL on a CPU: along each axis, a long block that divides the size.
    pub even_blocks: [Option<u16>; MAX_AXES],
    /// On a CPU, the arrays that are written, are in C order, and are small enough for each thread to have a copy.
    pub tables: ParamSet,
    /// As `tables`, but too large to stay in any cache, and not much larger than the launch.
    pub outsize: ParamSet,
    /// On the CPU, for a large launch.
    pub magnitudes: Magnitudes,
}

impl Arrangement {
    /// With the size, rounded up if the kernel runs whole groups.
    #[inline]
    pub fn of(kernel: &Checked, target: Target, facts: &LaunchFacts) -> (Arrangement, [i64; MAX_AXES]) {
        let whole_groups = kernel.whole_groups;
        let local_size = if whole_groups { facts.local_size } else { [1; MAX_AXES] };
        let mut size = facts.requested_size;
        if whole_groups {
            size = std::array::from_fn(|axis| (size[axis] as u64).next_multiple_of(local_size[axis].into()) as i64);
        }
        let rows = if whole_groups { local_size.map(i64::from) } else { size };
        let long_enough = rows.into_iter().fold(1, i64::max).min(tuning::MIN_LANE_AXIS);
        let (mut unit_strides, mut small) = (ParamSet::default(), size.iter().all(|&size| size <= SMALL_SIZE));
        let (mut short_strides, mut has_bytes) = (ShortStrides::default(), false);
        for (param, arg) in facts.args.iter().enumerate() {
            if let ArgFacts::Array { shape, strides } = arg {
                let last = kernel.params[param].ty.rank() - 1;
                unit_strides.add_if(param, strides[last] == 1 || shape[last] <= 1);
                for (axis, &stride) in strides[..=last].iter().enumerate() {
                    match stride {
                        0 | 1 if kernel.array_code.is_some() => short_strides.set(param, axis, stride),
                        2..=4 if axis + 1 == last => short_strides.set(param, axis, stride),
                        _ => {}
                    }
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
                aliases_across_types: facts.aliases_across_types && !target.is_c(),
                unit_strides,
                short_strides,
                small,
                local_size,
                rounded: size != facts.requested_size,
                long_axes,
                byte_axes: rows.map(|row| has_bytes && row >= tuning::MIN_BYTE_AXIS && target.is_c()),
                even_blocks: even_blocks(kernel, target, size),
                tables,
                outsize,
                magnitudes: Magnitudes::default(),
            },
            size,
        )
    }

    /// Whether code for this is right for a launch that has the other, though it may be slower.
    pub fn serves(&self, other: &Arrangement) -> bool {
        let Arrangement { long_axes, byte_axes, magnitudes, .. } = *self;
        magnitudes.hold_for(&other.magnitudes) && *self == Arrangement { long_axes, byte_axes, magnitudes, ..*other }
    }

    /// Of a large launch on contiguous, disjoint arrays.
    pub fn typical(whole_groups: bool, local_size: [u32; MAX_AXES]) -> Arrangement {
        Arrangement {
            disjoint: true,
            aliases_across_types: false,
            unit_strides: ParamSet::ALL,
            short_strides: ShortStrides::default(),
            small: true,
            local_size: if whole_groups { local_size } else { [1; MAX_AXES] },
            rounded: whole_groups,
            long_axes: local_size.map(|size| !whole_groups || size > 1),
            byte_axes: local_size.map(|size| !whole_groups || i64::from(size) >= tuning::MIN_BYTE_AXIS),
            even_blocks: [None; MAX_AXES],
            tables: ParamSet::default(),
            outsize: ParamSet::default(),
            magnitudes: Magnitudes::default(),
        }
    }
}

fn even_blocks(kernel: &Checked, target: Target, size: [i64; MAX_AXES]) -> [Option<u16>; MAX_AXES] {
    let Machine::CpuRuntime { max_block_items } = target.machine else { return [None; MAX_AXES] };
    if kernel.whole_groups || kernel.private_bytes > tuning::MAX_EVEN_BLOCK_PRIVATE_BYTES {
        return [None; MAX_AXES];
    }
    let most = (size.iter().product::<i64>() / i64::from(tuning::MIN_OPENCL_BLOCKS)).min(max_block_items.into());
    let divides = |block: i64, size: i64| block <= most && size % block == 0;
    size.map(|size| tuning::EVEN_BLOCK_SIZES.into_iter().find(|&block| divides(block.into(), size)))
}

/// The arrangement's `tables` and `outsize`.
fn by_size(kernel: &Checked, target: Target, args: &[ArgFacts], items: i64) -> (ParamSet, ParamSet) {
    let (mut tables, mut outsize, mut all_bytes) = (ParamSet::default(), ParamSet::default(), 0_i64);
    let longest_table = match target.machine {
        Machine::Gpu => return (tables, outsize),
        // On the host, array code has no atomics.
        Machine::Cpu(_) if kernel.array_code.is_some() => 0,
        Machine::Cpu(cpu) if cpu.has_many_threads => items,
        Machine::Cpu(_) => i64::MAX,
        Machine::CpuRuntime { .. } => {
            (items / tuning::MIN_WORK_ITEMS_PER_PRIVATISED_ELEMENT).min(tuning::MAX_PRIVATISED_ELEMENTS as i64)
        }
    };
    for (position, (arg, param)) in args.iter().zip(&kernel.params).enumerate() {
        let Some(len) = arg.length_in_c_order() else { continue };
        let bytes = len.saturating_mul(param.ty.dtype().size() as i64);
        tables.add_if(
            position,
            param.written && (1..=longest_table).contains(&len) && bytes <= tuning::MAX_PRIVATISED_BYTES,
        );
        outsize.add_if(position, param.written && bytes >= tuning::MIN_NON_TEMPORAL_BYTES && len / 2 <= items);
        all_bytes = all_bytes.saturating_add(bytes);
    }
    let leaves_the_caches = target.is_c() && all_bytes >= tuning::MIN_NON_TEMPORAL_TOTAL_BYTES;
    (tables, if leaves_the_caches { outsize } else { ParamSet::default() })
}

impl ArgFacts {
    /// Of an array with these extents and strides.
    pub fn array(shape: &[i64], strides: &[i64]) -> ArgFacts {
        let padded = |own: &[i64], rest| std::array::from_fn(|axis| own.get(axis).copied().unwrap_or(rest));
        ArgFacts::Array { shape: padded(shape, 1), strides: padded(strides, 0) }
    }

    /// How many elements it has, if it is an array in C order.
    pub(super) fn length_in_c_order(&self) -> Option<i64> {
        let ArgFacts::Array { shape, strides } = self else { return None };
        let mut axes = shape.iter().zip(strides).rev();
        axes.try_fold(1_i64, |inner, (&extent, &stride)| {
            (extent <= 1 || stride == inner).then(|| inner.saturating_mul(extent))
        })
    }
}
