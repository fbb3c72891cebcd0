//! What is remembered of each element: enough that any access which races with an earlier one finds one such.
//!
//! Writes that do not race are ordered, so the last stands for them all. Of the reads, and of the atomics, one is kept
//! until a later one is ordered after it, along with a later one that is not.

use std::alloc::{self, Layout};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::arrays::WatchedArray;
use super::clock::Clock;
use crate::fault::AccessKind;
use crate::limits;

/// The stamp and the site of an access. Zero is none.
#[derive(Clone, Copy)]
pub struct Mark(u64);

/// A kernel with more sites than this is far past what a C compiler can build.
const SITE_BITS: u32 = 22;

/// With more cells than this for each that the arrays hold, a table of those takes less memory than the gaps.
const SPARSE: usize = 6;

impl Mark {
    #[inline]
    pub fn new(stamp: u64, site: u32) -> Option<Mark> {
        (stamp >> (u64::BITS - SITE_BITS) == 0 && site >> SITE_BITS == 0)
            .then(|| Mark(stamp << SITE_BITS | u64::from(site)))
    }

    #[inline]
    pub fn stamp(self) -> u64 {
        self.0 >> SITE_BITS
    }

    pub fn site(self) -> usize {
        (self.0 % (1 << SITE_BITS)) as usize
    }
}

pub enum Trouble {
    Race(Mark, AccessKind),
    Unwritten,
    NoMemory(OutOfMemory),
}

pub struct OutOfMemory(pub usize);

/// The memory of arrays that overlap, cut into cells that no element shares with one that it does not overlap.
pub struct Shadow {
    pub arrays: Vec<WatchedArray>,
    pub span: Range<usize>,
    /// Each group has its own, so an earlier group's marks mean nothing.
    is_local: bool,
    /// A cell has 2 to this many bytes.
    shift: u32,
    cells: usize,
    /// Where most of the span is gaps, a cell gets its marks when it is first touched, and this says which they are.
    places: Option<FxHashMap<usize, usize>>,
    /// It has taken memory for another kind of mark since this was last cleared.
    pub has_grown: bool,
    write: Marks,
    reads: [Marks; 2],
    atomics: [Marks; 2],
}

/// The `pk_lookaside` of `templates/sanitiser.c`, through which generated code records the usual access by itself. The
/// default holds no element.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Lookaside {
    start: usize,
    bytes: usize,
    element_bytes: usize,
    is_local: u64,
    /// The addresses of the writes and of the two reads, or else zero.
    marks: [usize; 3],
    padding: u64,
}

impl Shadow {
    /// It holds until the shadow has grown, or is dropped.
    pub fn lookaside(&mut self) -> Lookaside {
        let ([read, other_read], has_atomics) = (&mut self.reads, !self.atomics[0].0.is_empty());
        let address = |marks: &mut Marks| if marks.0.is_empty() { 0 } else { marks.0.as_mut_ptr().expose_provenance() };
        Lookaside {
            start: self.span.start,
            bytes: if has_atomics || self.places.is_some() { 0 } else { self.span.len() },
            element_bytes: 1 << self.shift,
            is_local: self.is_local.into(),
            marks: [&mut self.write, read, other_read].map(address),
            padding: 0,
        }
    }

    /// No array is empty.
    pub fn new(arrays: Vec<WatchedArray>) -> Shadow {
        let spans = || arrays.iter().filter_map(WatchedArray::span);
        let span = spans().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
        let steps = arrays.iter().flat_map(WatchedArray::steps).map(|(_, step)| step as usize);
        let offsets = spans().map(|own| own.start - span.start).chain(steps);
        // A cell is the largest power of two that divides every offset, and is no larger than an address space.
        let shift = offsets.fold(limits::ELEMENTS as usize, |bits, offset| bits | offset).trailing_zeros();
        let (is_local, cells) = (arrays[0].is_local != 0, span.len().div_ceil(1 << shift));
        let held = |array: &WatchedArray| {
            let each = (array.element_bytes as usize >> shift).max(1);
            array.steps().fold(each, |count, (axis, _)| count.saturating_mul(array.shape[axis] as usize))
        };
        let held = arrays.iter().map(held).fold(0, usize::saturating_add);
        let places = (cells / SPARSE > held).then(FxHashMap::default);
        let cells = if places.is_some() { held } else { cells };
        let (write, reads, atomics) = Default::default();
        Shadow { arrays, span, is_local, shift, cells, places, has_grown: false, write, reads, atomics }
    }

    /// Gives whether another work-item has made the same kind of access, with nothing to order the two. Any trouble comes
    /// with the address that has it.
    #[inline(always)]
    pub fn record(
        &mut self,
        address: usize,
        bytes: usize,
        mark: Mark,
        kind: AccessKind,
        clock: &Clock,
    ) -> Result<bool, (Trouble, usize)> {
        let first = (address - self.span.start) >> self.shift;
        if bytes >> self.shift > 1 {
            return self.record_in_each(first..first + (bytes >> self.shift), mark, kind, clock);
        }
        self.record_in(first, mark, kind, clock).map_err(|trouble| (trouble, address))
    }

    /// For an element that overlaps smaller ones.
    #[inline(never)]
    fn record_in_each(
        &mut self,
        mut cells: Range<usize>,
        mark: Mark,
        kind: AccessKind,
        clock: &Clock,
    ) -> Result<bool, (Trouble, usize)> {
        cells.try_fold(true, |all_shared, cell| {
            let address = self.span.start + (cell << self.shift);
            Ok(self.record_in(cell, mark, kind, clock).map_err(|trouble| (trouble, address))? && all_shared)
        })
    }

    #[inline(never)]
    fn place_of(&mut self, cell: usize) -> Result<usize, OutOfMemory> {
        let Some(places) = &mut self.places else { return Ok(cell) };
        let next = places.len();
        places.try_reserve(1).map_err(|_| OutOfMemory(next * 2 * size_of::<[usize; 2]>()))?;
        // The hash keeps the low zeros of a key, and the cells of a column may all have many.
        let key = cell ^ cell >> 11 ^ cell >> 22;
        let place = *places.entry(key).or_insert(next);
        // Only an array that was not told of can reach more cells than were counted.
        if place < self.cells { Ok(place) } else { Err(OutOfMemory(self.span.len())) }
    }

    #[inline(always)]
    fn record_in(&mut self, cell: usize, mark: Mark, kind: AccessKind, clock: &Clock) -> Result<bool, Trouble> {
        let cell = if self.places.is_some() { self.place_of(cell).map_err(Trouble::NoMemory)? } else { cell };
        let (now, is_local) = (mark.stamp(), self.is_local);
        let is_unordered =
            |earlier: Mark| earlier.0 != 0 && earlier.stamp() != now && !clock.orders(earlier.stamp(), now, is_local);
        let clear_of = |kept: &[Marks], kind| {
            // Most arrays never have most marks.
            for &earlier in kept.iter().map_while(|marks| marks.0.get(cell)) {
                if is_unordered(Mark(earlier)) {
                    return Err(Trouble::Race(Mark(earlier), kind));
                }
            }
            Ok(())
        };
        clear_of(std::slice::from_ref(&self.write), AccessKind::Write)?;
        if kind != AccessKind::Read {
            clear_of(&self.reads, AccessKind::Read)?;
        }
        if matches!(kind, AccessKind::Read | AccessKind::Write) {
            clear_of(&self.atomics, AccessKind::Atomic)?;
        }
        let has_value = |marks: &Marks| clock.is_this_group(marks.get(cell).stamp());
        let is_unwritten = self.is_local
            && matches!(kind, AccessKind::Read | AccessKind::Atomic)
            && !has_value(&self.write)
            && !has_value(&self.atomics[0]);

        let kept = match kind {
            AccessKind::Write => std::slice::from_mut(&mut self.write),
            AccessKind::Read => &mut self.reads,
            _ => &mut self.atomics,
        };
        let is_shared = kind != AccessKind::Write && is_unordered(kept[0].get(cell));
        self.has_grown |= kept[usize::from(is_shared)].0.is_empty();
        kept[usize::from(is_shared)].set(cell, mark, self.cells).map_err(Trouble::NoMemory)?;
        if is_unwritten { Err(Trouble::Unwritten) } else { Ok(is_shared) }
    }
}

/// A mark for each cell. It takes no memory until one is set.
#[derive(Default)]
struct Marks(Box<[u64]>);

impl Marks {
    #[inline]
    fn get(&self, cell: usize) -> Mark {
        Mark(self.0.get(cell).copied().unwrap_or(0))
    }

    #[inline(always)]
    fn set(&mut self, cell: usize, mark: Mark, cells: usize) -> Result<(), OutOfMemory> {
        if self.0.is_empty() {
            self.0 = zeros(cells).ok_or(OutOfMemory(cells.saturating_mul(8)))?;
        }
        self.0[cell] = mark.0;
        Ok(())
    }
}

/// A block of this many bytes is sure to hold a whole huge page.
#[cfg(target_os = "linux")]
const HUGE_PAGES_FROM: usize = 4 << 20;
#[cfg(target_os = "linux")]
const PAGE_BYTES: usize = 4096;

/// The system gives large blocks a page at a time, so the parts of an array that a launch leaves alone cost nothing.
#[cold]
fn zeros(count: usize) -> Option<Box<[u64]>> {
    let layout = Layout::array::<u64>(count).ok().filter(|layout| layout.size() > 0)?;
    // SAFETY: the size is not zero.
    let start = std::ptr::NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
    #[cfg(target_os = "linux")]
    if layout.size() >= HUGE_PAGES_FROM {
        let skipped = start.align_offset(PAGE_BYTES);
        // SAFETY: the range is within the block, and the advice changes only how many page faults it takes to fill.
        unsafe { libc::madvise(start.add(skipped).as_ptr().cast(), layout.size() - skipped, libc::MADV_HUGEPAGE) };
    }
    // SAFETY: the block has the layout of this slice, and zeros are valid in it.
    Some(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(start.as_ptr().cast(), count)) })
}
