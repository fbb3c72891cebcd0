//! Copies within the host's memory, and memory there for elements to pass through.

use std::ptr;

use crate::error::{Error, Result, error};
use crate::limits::MAX_RANK;
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;

/// Host memory for the span of a layout.
pub struct Image {
    pub view: View,
    _bytes: Vec<u8>,
}

impl Image {
    pub fn new(layout: Layout) -> Result<Image> {
        let (span, mut bytes) = (layout.span(), Vec::<u8>::new());
        bytes.try_reserve_exact(span.len()).map_err(|_| out_of_memory(span.len()))?;
        bytes.resize(span.len(), 0);
        let origin = bytes.as_mut_ptr().wrapping_offset(-span.start);
        Ok(Image { view: View { origin, layout, writable: true, holds_rust_bools: false }, _bytes: bytes })
    }
}

pub fn out_of_memory(bytes: usize) -> Error {
    error!(Backend, "out of memory: cannot allocate {bytes} bytes on the host")
}

/// Where `to` repeats an element, it gets the first of `from`'s.
///
/// # Safety
/// The two are live, lie apart, and have one type and one shape, which is not empty. `to` is writable.
pub unsafe fn copy_elements(to: &View, from: &View) {
    unsafe fn row<const SIZE: usize>(to: *mut u8, from: *const u8, steps: [isize; 2], count: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if steps == [SIZE as isize; 2] {
                return ptr::copy_nonoverlapping(from, to, count * SIZE);
            }
            for at in 0..count as isize {
                ptr::copy_nonoverlapping(from.offset(at * steps[1]), to.offset(at * steps[0]), SIZE);
            }
        }
    }
    let dtype = to.layout.dtype;
    let log_of_size = dtype.size().ilog2() as usize;
    let row = [row::<1>, row::<2>, row::<4>, row::<8>, row::<16>][log_of_size];
    let (target, source) = (to.layout.distinct().with_max_rank(dtype), from.layout.with_max_rank(dtype));
    const { assert!(MAX_RANK == 3, "the loops below are written for three axes") };
    let (shape, a, b) = (target.shape(), target.strides(), source.strides());
    for (i, j) in (0..shape[0] as isize).flat_map(|i| (0..shape[1] as isize).map(move |j| (i, j))) {
        // SAFETY: these are the rows of both.
        unsafe {
            row(to.origin.offset(i * a[0] + j * a[1]), from.origin.offset(i * b[0] + j * b[1]), [a[2], b[2]], shape[2]);
        }
    }
}
