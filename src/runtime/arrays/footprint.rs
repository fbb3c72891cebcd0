//! Which bytes an array may touch, so that arrays in any memory can be compared.

use std::ops::Range;

use super::layout::Layout;

/// The address space of the host's memory. OpenCL has no addresses, so each of its buffers is a space, named by its handle.
pub const HOST_SPACE: u64 = 0;
/// All CUDA devices have one address space.
pub const CUDA_SPACE: u64 = 1;

/// The address space that an array lies in, and its span there. It is `None` if there are no elements.
pub type Footprint = Option<(u64, Range<isize>)>;

/// The footprint of an array whose element with all indices zero is at `origin`.
#[inline(always)]
pub fn of((space, origin): (u64, isize), layout: &Layout) -> Footprint {
    let span = layout.span();
    (!span.is_empty()).then(|| (space, origin.wrapping_add(span.start)..origin.wrapping_add(span.end)))
}

/// As [`overlap`], but it tells apart arrays of these layouts that interleave, as the fields of records do.
pub fn may_share(footprints: [&Footprint; 2], layouts: [Option<&Layout>; 2]) -> bool {
    match (footprints, layouts) {
        ([Some((_, ours)), Some((_, theirs))], [Some(a), Some(b)]) if overlap(footprints[0], footprints[1]) => {
            !a.interleaves(b, theirs.start - ours.start)
        }
        _ => false,
    }
}

/// Whether two footprints may share a byte.
#[inline]
pub fn overlap(a: &Footprint, b: &Footprint) -> bool {
    matches!((a, b), (Some((x, a)), Some((y, b))) if x == y && a.start < b.end && b.start < a.end)
}
