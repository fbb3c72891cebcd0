//! Tells a caller which of its arrays a piece of work writes, however many launches that takes.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ops::Range;

use super::arg::{Arg, Value};
use super::bind::{Bound, overlap};

type Footprint = Option<(u64, Range<isize>)>;

thread_local! {
    static WATCHERS: Cell<usize> = const { Cell::new(0) };
    static WRITTEN: RefCell<Vec<Footprint>> = const { RefCell::new(Vec::new()) };
}

/// While it lives, notes the memory that this thread's launches may write, whether they run or are recorded.
///
/// One that is made inside another, as by a hook, shares its notes.
pub struct Writes(PhantomData<*const ()>);

impl Writes {
    /// Starts to take notes.
    pub fn watch() -> Writes {
        WATCHERS.set(WATCHERS.get() + 1);
        Writes(PhantomData)
    }

    /// Whether any so far may be in this array.
    pub fn reach(&self, array: &Arg) -> bool {
        let own = match &array.value {
            Value::Host(view) => Bound::Host(view).footprint(),
            Value::Device { storage, .. } => Bound::Device(storage).footprint(),
            _ => None,
        };
        WRITTEN.with_borrow(|written| written.iter().any(|other| overlap(&own, other)))
    }
}

impl Drop for Writes {
    fn drop(&mut self) {
        if WATCHERS.replace(WATCHERS.get() - 1) == 1 {
            WRITTEN.with_borrow_mut(Vec::clear);
        }
    }
}

#[inline]
pub(super) fn note<'a>(arrays: impl Iterator<Item = &'a Bound<'a>>) {
    if WATCHERS.get() == 0 {
        return;
    }
    WRITTEN.with_borrow_mut(|written| {
        for footprint in arrays.map(Bound::footprint) {
            // A CPU function may launch one loop any number of times.
            if !written.contains(&footprint) {
                written.push(footprint);
            }
        }
    });
}
