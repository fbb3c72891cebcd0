//! Copies within the host's memory, and memory there for elements to pass through.

use std::ptr;

use crate::error::{Error, Result, error};
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;

/// A row this short, such as a vector, is copied sooner than `memcpy` is called.
const SHORT_ROW: usize = 4;
/// In bytes. It is a multiple of the size of every element.
const FILLED_PIECE: usize = 1 << 13;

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
            if steps == [SIZE as isize; 2] && count > SHORT_ROW {
                return ptr::copy_nonoverlapping(from, to, count * SIZE);
            }
            if steps == [SIZE as isize, 0] && count > SHORT_ROW {
                // A fill repeats what it has written so far, in pieces that stay in the cache.
                let (mut done, all) = (SIZE, count * SIZE);
                ptr::copy_nonoverlapping(from, to, SIZE);
                while done < all {
                    let piece = done.min(all - done).min(FILLED_PIECE);
                    ptr::copy_nonoverlapping(to, to.add(done), piece);
                    done += piece;
                }
                return;
            }
            for at in 0..count as isize {
                ptr::copy_nonoverlapping(from.offset(at * steps[1]), to.offset(at * steps[0]), SIZE);
            }
        }
    }
    let row = [row::<1>, row::<2>, row::<4>, row::<8>, row::<16>][to.layout.dtype.size().ilog2() as usize];
    let target = to.layout.distinct();
    let layouts = Layout::joined([target, Layout::existing(target.dtype, target.shape(), from.layout.strides())]);
    let last = layouts[0].rank - 1;
    let (steps, count) = (layouts.map(|layout| layout.strides()[last]), layouts[0].shape()[last]);
    for [target, source] in Layout::rows(layouts) {
        // SAFETY: these are the rows of both.
        unsafe { row(to.origin.offset(target), from.origin.offset(source), steps, count) };
    }
}
