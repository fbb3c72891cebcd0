//! Has one work-item do the work of all those along a very short axis, such as a pixel's channels.
//!
//! Lanes cannot lie along such an axis. As an outer loop, it would go through the same memory once for each of its ids.

use super::interior;
use crate::analysis::magnitudes::Magnitude;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::passes::duplicate::Duplicate;
use crate::passes::loops::unroll::unroll_loops;
use crate::passes::queries::{Geometry, answer};
use crate::tuning;

/// The kernel has no groups, and its checks have been placed. Gives the length of the axis that it has folded, which
/// becomes the hardware's last.
pub fn fold(kernel: &mut Function, geometry: &mut Geometry, launch: [Magnitude; MAX_AXES]) -> Option<u32> {
    let axis = geometry.axes - 1;
    let length = launch[axis].exact().filter(|&length| length > 1 && axis != geometry.order[0] && !kernel.serial)?;
    if interior::margins(&kernel.body).is_some_and(|margins| margins[axis] > 0)
        || length * size(&kernel.body) > tuning::MAX_COPIED_NODES
    {
        return None;
    }
    let mut body = std::mem::take(&mut kernel.body);
    for stmt in &mut body {
        let StmtKind::Items(items) = &mut stmt.kind else { continue };
        let copy = |id: usize| {
            let mut copy = Duplicate::default().of_block(kernel, items);
            answer(&mut copy, |query| (query == Query::GlobalId(axis)).then(|| number(id)));
            copy
        };
        *items = (0..length).flat_map(copy).collect();
    }
    kernel.body = body;
    unroll_loops(kernel);
    let at = geometry.hardware_axis(axis);
    geometry.order[at..].rotate_left(1);
    geometry.axes -= 1;
    Some(length as u32)
}
