//! Whether a name for arithmetic on arrays gets memory of its own.
//!
//! It starts with none, so that its one use is fused with it. A pass over the function may find that it is used twice, in a
//! loop, after a write or as a target. The function is then lowered again, and the name is stored.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Span;
use crate::front::lower::flow::{Slot, State};
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::object::{Form, Lazy};
use crate::front::types::value::Value;

/// A name, and the expression that it was given.
type Binding = (Slot, Span);

#[derive(Default)]
pub struct Temporaries {
    stored: FxHashSet<Binding>,
    /// Those that stay lazy so far.
    fused: FxHashMap<Binding, Use>,
    /// Those that have been read, in order.
    read: Vec<Binding>,
}

struct Use {
    /// How many loops are around the assignment.
    depth: usize,
    place: Option<Span>,
}

impl Temporaries {
    /// It grows when a pass finds what earlier ones did not know.
    pub fn count(&self) -> usize {
        self.stored.len()
    }

    pub fn reads(&self) -> usize {
        self.read.len()
    }

    /// Stores what a statement that failed has read, since there had been this many reads. It may have needed memory.
    pub fn store_reads_since(&mut self, reads: usize) {
        self.stored.extend(self.read.drain(reads..));
    }
}

impl Lowerer<'_, '_> {
    /// What a slot is to hold of a lazy array. Our own library knows when to store one.
    pub fn as_temporary(&mut self, slot: Slot, lazy: Value, span: Span) -> Res<Value> {
        let Some(&Form::Lazy(Lazy { span: made, .. })) = lazy.form().filter(|_| !self.is_in_whole_library()) else {
            return Ok(lazy);
        };
        if self.scope.temporaries.borrow().stored.contains(&(slot, made)) {
            return self.on_heap(lazy, span).map(Value::Array);
        }
        let depth = self.loops.len();
        self.scope.temporaries.borrow_mut().fused.entry((slot, made)).or_insert(Use { depth, place: None });
        Ok(lazy)
    }

    /// Notes that the source reads a slot at this place.
    pub fn note_read(&self, slot: Slot, place: Span) {
        let Temporaries { stored, fused, read } = &mut *self.scope.temporaries.borrow_mut();
        match self.flow.lookup(slot).1 {
            &State::Object { form: Form::Lazy(Lazy { span, .. }), .. }
                if let Some(usage) = fused.get_mut(&(slot, span)) =>
            {
                if *usage.place.get_or_insert(place) != place || self.loops.len() > usage.depth {
                    stored.insert((slot, span));
                }
                read.push((slot, span));
            }
            State::Conflict { .. } => stored.extend(fused.keys().filter(|binding| binding.0 == slot)),
            _ => {}
        }
    }
}
