//! Takes the magnitudes of a launch, and keeps a kernel whose sizes change from being compiled for each of them.

use super::arrangement::{ArgFacts, LaunchFacts};
use crate::abi::heap::Manner;
use crate::analysis::magnitudes::{ArgumentMagnitudes, Magnitude, Magnitudes};
use crate::compile::checked::Checked;
use crate::target::{Machine, Target};
use crate::tuning;

/// Whether the launch deserves code for its own magnitudes. A test that forces a form gets that at any size.
pub fn is_worth_gauging(kernel: &Checked, target: Target, facts: &LaunchFacts, has_loops: bool) -> bool {
    let Machine::Cpu(cpu) = target.machine else { return false };
    // Its loops are written as they are to run, and unrolling them would only slow the C compiler.
    if kernel.array_code == Some(Manner::Scalar) {
        return false;
    }
    let elements = |arg: &ArgFacts| match arg {
        ArgFacts::Array { shape, .. } => shape.iter().product(),
        _ => 0,
    };
    let items: i64 = facts.requested_size.iter().product();
    let most = facts.args.iter().map(elements).fold(items, i64::max);
    let work =
        if has_loops { items.saturating_mul(most.min(tuning::ASSUMED_TURNS as i64 * 4)).max(most) } else { items };
    work >= tuning::MIN_GAUGED_WORK || cpu.form.is_some()
}

/// `steering` is by parameter.
pub fn gauge(facts: &LaunchFacts, steering: &[bool]) -> Magnitudes {
    let of_size = |size: i64| match Magnitude::of(size.into()) {
        Magnitude::Exactly(_) if size > tuning::MAX_FOLDED_AXIS => Magnitude::up_to(size.into()),
        other => other,
    };
    let mut magnitudes = Magnitudes { launch: facts.requested_size.map(of_size), ..Magnitudes::default() };
    for ((known, arg), &steers) in magnitudes.args.iter_mut().zip(facts.args).zip(steering) {
        match *arg {
            ArgFacts::Int(value) => known.sizes[0] = Magnitude::of(value),
            ArgFacts::Array { shape, strides } => {
                *known = ArgumentMagnitudes {
                    sizes: shape.map(|extent| Magnitude::of(extent.into())),
                    is_dense: arg.length_in_c_order().is_some(),
                    has_aliased_rows: strides
                        .iter()
                        .any(|&stride| stride != 0 && stride % tuning::ALIASING_STRIDE == 0),
                    covers: shape.map(|extent| facts.requested_size.map(|size| size <= extent)),
                }
            }
            ArgFacts::Other => {}
        }
        if !steers {
            // A rough length tells whether a column is worth packing.
            let is_wanted = known.is_dense || matches!(arg, ArgFacts::Array { shape, .. } if shape[1] > 1);
            known.sizes[0] = if is_wanted { known.sizes[0].blurred() } else { Magnitude::Unknown };
        }
    }
    magnitudes
}

/// The exact values that a kernel has had code for.
#[derive(Default)]
pub struct History(Vec<Vec<Magnitude>>);

impl History {
    /// Blurs each value that has changed too often.
    pub fn temper(&mut self, magnitudes: &mut Magnitudes) {
        self.0.resize(magnitudes.each_mut().count(), Vec::new());
        let mut changes: usize = self.0.iter().map(|seen| seen.len().saturating_sub(1)).sum();
        for (magnitude, seen) in magnitudes.each_mut().zip(&mut self.0) {
            if magnitude.exact().is_none() || seen.contains(magnitude) {
                continue;
            }
            if seen.is_empty() || changes < tuning::MAX_CHANGES_OF_CONSTANTS {
                changes += usize::from(!seen.is_empty());
                seen.push(*magnitude);
            } else {
                *magnitude = magnitude.blurred();
            }
        }
    }
}
