//! The bounds that range analysis is given: for one launch, for any, and for a run of launches that differ.

use super::arrangement::{ArgFacts, Arrangement, SMALL_SIZE};
use crate::analysis::Interval;
use crate::analysis::ranges::{Bounds, FloatRules};
use crate::compile::checked::Checked;
use crate::dtype::DType;
use crate::limits::{self, MAX_AXES, MAX_RANK};
use crate::signature::Param;

/// All that is known of a launch whose sizes and lengths are at most `longest`.
pub fn any_launch(kernel: &Checked, longest: i64) -> Bounds {
    let longest = i128::from(longest);
    let range =
        |param: &Param| if param.ty.rank() == 0 { Interval::all(param.ty.dtype()) } else { Interval::new(0, longest) };
    let along_axes =
        |most: i128| std::array::from_fn(|axis| Interval::new(1, if axis < kernel.axes { most } else { 1 }));
    Bounds {
        params: kernel.params.iter().map(|param| [range(param); MAX_RANK]).collect(),
        global_size: along_axes(longest),
        local_size: along_axes(limits::GROUP.into()),
        margins: [0; MAX_AXES],
        longest,
        trusting: false,
        non_negative: false,
        spread: false,
        settles_tests: false,
        floats: FloatRules::Unknown,
    }
}

/// For any launch that is arranged so.
pub fn general(kernel: &Checked, arrangement: Arrangement) -> Bounds {
    let mut bounds = any_launch(kernel, if arrangement.small { SMALL_SIZE } else { limits::ELEMENTS });
    if kernel.whole_groups {
        bounds.local_size = arrangement.local_size.map(|size| Interval::exactly(size.into()));
    }
    bounds
}

pub fn exact(kernel: &Checked, args: &[ArgFacts], size: [i64; MAX_AXES], arrangement: Arrangement) -> Bounds {
    let exactly = |value: i64| Interval::exactly(value.into());
    let mut bounds = Bounds { global_size: size.map(exactly), ..general(kernel, arrangement) };
    for (range, arg) in bounds.params.iter_mut().zip(args) {
        match *arg {
            ArgFacts::Int(value) => *range = [Interval::exactly(value); MAX_RANK],
            ArgFacts::Array { shape, .. } => *range = shape.map(exactly),
            ArgFacts::Other => {}
        }
    }
    bounds
}

pub fn admits(bounds: &Bounds, args: &[ArgFacts], size: [i64; MAX_AXES]) -> bool {
    let within = |ranges: &[Interval], values: &[i64]| {
        ranges.iter().zip(values).all(|(range, &value)| range.contains(value.into()))
    };
    within(&bounds.global_size, &size)
        && bounds.params.iter().zip(args).all(|(ranges, arg)| match arg {
            ArgFacts::Int(value) => ranges[0].contains(*value),
            ArgFacts::Array { shape, .. } => within(ranges, shape),
            ArgFacts::Other => true,
        })
}

/// Bounds that hold both, with room to spare wherever the two differ.
pub fn widened(earlier: &Bounds, latest: &Bounds, general: &Bounds) -> Bounds {
    let params = earlier.params.iter().zip(&latest.params).zip(&general.params);
    Bounds {
        params: params.map(|((earlier, latest), general)| widen(earlier, latest, general)).collect(),
        global_size: widen(&earlier.global_size, &latest.global_size, &general.global_size),
        ..latest.clone()
    }
}

fn widen<const N: usize>(earlier: &[Interval; N], latest: &[Interval; N], general: &[Interval; N]) -> [Interval; N] {
    // The narrowest first. Within each, code can still do without some checks or use 32 bits.
    let roomy = [Interval::new(1, SMALL_SIZE.into()), Interval::new(0, SMALL_SIZE.into()), Interval::all(DType::I32)];
    std::array::from_fn(|axis| {
        let both = earlier[axis].join(latest[axis]);
        let chosen =
            if both == earlier[axis] { Some(both) } else { roomy.into_iter().find(|&range| both.within(range)) };
        chosen.map_or(general[axis], |range| range.clamped(general[axis].low, general[axis].high))
    })
}
