//! Room for recursion. The limits bound how deep a tree can be, but not to what any caller's thread can hold.

/// Far more than any walk takes for one level of a tree, in a build with no optimisation.
const BYTES_PER_LEVEL: usize = 32 << 10;
/// Enough for the deepest tree that the limits allow.
const MOST_BYTES: usize = 96 << 20;

/// Runs `work` with enough stack to walk a tree of this many levels. Most threads have that already.
///
/// All of the compiler runs in here, so this is also where forks are kept from its locks and lazy statics.
pub fn deep<T>(levels: usize, work: impl FnOnce() -> T) -> T {
    let needed = levels.saturating_add(16).saturating_mul(BYTES_PER_LEVEL).min(MOST_BYTES);
    crate::fork::undisturbed(|| stacker::maybe_grow(needed, 2 * needed, work))
}

/// A tree that may be dropped on any thread.
pub struct Deep<T> {
    tree: Option<T>,
    pub levels: usize,
}

impl<T> Deep<T> {
    pub fn new(tree: T, levels: usize) -> Self {
        Deep { tree: Some(tree), levels }
    }
}

impl<T> std::ops::Deref for Deep<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.tree.as_ref().expect("it is taken only to be dropped")
    }
}

impl<T> std::ops::DerefMut for Deep<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.tree.as_mut().expect("it is taken only to be dropped")
    }
}

impl<T> Drop for Deep<T> {
    fn drop(&mut self) {
        deep(self.levels, || self.tree = None);
    }
}

/// For a call of a CPU function, which may recurse as far as its limit.
pub fn with_room_to_recurse<T>(call: impl FnOnce() -> T) -> T {
    /// For the frames of the runtime and the driver.
    const MARGIN: usize = 1 << 20;
    const NEEDED: usize = crate::limits::RECURSION_BYTES + MARGIN;
    stacker::maybe_grow(NEEDED, NEEDED + MARGIN, call)
}
