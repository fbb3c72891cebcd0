//! Tells a caller which of its arrays a piece of work writes, however many launches that takes.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

use super::arg::Arg;
use super::footprint::{Footprint, overlap};

thread_local! {
    static TRACKERS: Cell<usize> = const { Cell::new(0) };
    static WRITTEN: RefCell<Vec<Footprint>> = const { RefCell::new(Vec::new()) };
}

/// While it lives, notes the memory that this thread's launches may write, whether they run or are recorded.
///
/// One that is made inside another, as by a hook, shares its notes.
pub struct Writes(PhantomData<*const ()>);

impl Writes {
    /// Starts to take notes.
    pub fn track() -> Writes {
        TRACKERS.set(TRACKERS.get() + 1);
        Writes(PhantomData)
    }

    /// Whether any so far may be in this array.
    pub fn reach(&self, array: &Arg) -> bool {
        let own = array.footprint();
        WRITTEN.with_borrow(|written| written.iter().any(|other| overlap(&own, other)))
    }
}

impl Drop for Writes {
    fn drop(&mut self) {
        if TRACKERS.replace(TRACKERS.get() - 1) == 1 {
            WRITTEN.with_borrow_mut(Vec::clear);
        }
    }
}

#[inline]
pub fn note(footprints: impl Iterator<Item = Footprint>) {
    if TRACKERS.get() == 0 {
        return;
    }
    WRITTEN.with_borrow_mut(|written| {
        for footprint in footprints {
            // A CPU function may launch one loop any number of times.
            if !written.contains(&footprint) {
                written.push(footprint);
            }
        }
    });
}
