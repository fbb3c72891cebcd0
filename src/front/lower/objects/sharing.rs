//! Writes that would show through a second name in CPython.
//!
//! Each name has variables of its own. So a write to a part of an object is repeated for each name that surely holds that
//! object, and a name that only may hold it becomes *stale*: to read it is an error. So does a name for a lazy array, once
//! what it is worked out from is written.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Diagnostic, Span};
use crate::front::lower::flow::{Slot, State};
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::identity::{Identity, Token};
use crate::front::types::object::{Form, Object};
use crate::front::types::value::Value;
use crate::ir::{ArrayId, Space};

const COPY_HELP: &str = "take a `.copy()` before the write, or make a new value";
pub const LOST_WRITE_HELP: &str = "give a `.copy()` of it a name, change that, and store it back";
const LAZY_HELP: &str = "use it before the write, or give it a constant length, as in `vec3(...)` or `Array[vec3]`";

/// What has been found in any pass over a function.
#[derive(Default)]
pub struct Sharing {
    /// By [`Token::aged`].
    holders: BTreeMap<Token, BTreeSet<Slot>>,
    lazies: BTreeSet<Slot>,
    /// The objects in its arguments that it writes to.
    pub changed: BTreeSet<usize>,
}

pub enum Write {
    Object(Identity),
    Array(ArrayId),
    /// Other work-items may have written any array that is not private.
    Shared,
}

impl Sharing {
    pub fn note_holder(&mut self, slot: Slot, form: &Form, identity: &Identity) {
        self.lazies.extend(matches!(form, Form::Lazy(_)).then_some(slot));
        for &token in &identity.tokens {
            self.holders.entry(token.aged()).or_default().insert(slot);
        }
    }
}

impl Lowerer<'_, '_> {
    /// Tells apart the things that are made at one place, in one statement or in the copies of a loop's body.
    pub fn next_made(&mut self, span: Span) -> (u32, usize) {
        let count = self.made.entry(span.start).or_default();
        *count += 1;
        (span.start, *count - 1)
    }

    /// For an object that is made here and now.
    pub fn new_token(&mut self, span: Span) -> Token {
        if !self.scope.in_function {
            return Token::Outside;
        }
        let (offset, nth) = self.next_made(span);
        Token::Latest(offset, nth)
    }

    /// Gives an identity to each new object in `value`.
    pub fn identify(&mut self, value: &mut Value, span: Span) {
        value.each_mut(&mut |value| match value {
            Value::Object(Object { form, identity, .. }) if form.is_mutable() && identity.tokens.is_empty() => {
                *identity = Identity::of(self.new_token(span))
            }
            _ => {}
        });
    }

    /// The slots that may hold the object here.
    fn holders_of(&self, identity: &Identity) -> Vec<(Slot, State)> {
        let sharing = self.scope.sharing.borrow();
        let slots = BTreeSet::from_iter(
            identity.tokens.iter().filter_map(|token| sharing.holders.get(&token.aged())).flatten(),
        );
        let holds = |(_, state): &(Slot, &State)| matches!(state, State::Object { identity: own, .. } if own.may_share(identity));
        let states = slots.into_iter().map(|&slot| (slot, self.flow.lookup(slot).1));
        states.filter(holds).map(|(slot, state)| (slot, state.clone())).collect()
    }

    /// Of those, the ones that surely hold it, and the rest.
    fn sure_holders(&self, object: &Object) -> (Vec<Slot>, Vec<Slot>) {
        let (mut sure, mut doubtful) = (Vec::new(), Vec::new());
        for (slot, state) in self.holders_of(&object.identity) {
            let is_sure = matches!(&state, State::Object { form, length, identity }
                if (form, *length) == (&object.form, object.items.len())
                    && (object.identity.home == Some(slot) || identity.is_surely(&object.identity)));
            if is_sure { sure.push(slot) } else { doubtful.push(slot) }
        }
        (sure, doubtful)
    }

    /// Has `write` change an object in the slots that surely hold it.
    fn change(&mut self, object: &Object, span: Span, write: impl FnOnce(&mut Self, &[Slot]) -> Res<()>) -> Res<()> {
        for token in &object.identity.tokens {
            match *token {
                Token::Outside => {
                    let error = Diagnostic::new(span, "this would change a constant, or an argument of the launch");
                    return Err(error.help("change a `.copy()` of it, or make a new value").into());
                }
                Token::Passed(number) => _ = self.scope.sharing.borrow_mut().changed.insert(number),
                Token::Latest(..) | Token::Earlier(..) => {}
            }
        }
        let (sure, doubtful) = self.sure_holders(object);
        write(self, &sure)?;
        let line = self.scope.file.source.line_of(self.span);
        for slot in doubtful {
            let message = format!("perhaps the same object as one that line {line} changes through another name");
            self.flow.define(slot, State::Conflict { message, help: COPY_HELP });
        }
        self.writes.push(Write::Object(object.identity.clone()));
        Ok(())
    }

    /// Replaces some items of an object, by their positions.
    pub fn write_items(&mut self, object: &Object, mut changes: Vec<(usize, Value)>, span: Span) -> Res<()> {
        self.change(object, span, |lowerer, sure| {
            for (_, value) in &mut changes {
                match sure.len() {
                    0 => lowerer.discard(value.clone()),
                    1 => {}
                    _ => lowerer.pin("value", value),
                }
            }
            lowerer.simultaneously(|lowerer| {
                let mut writes = sure.iter().flat_map(|slot| changes.iter().map(move |change| (*slot, change)));
                writes.try_for_each(|(slot, (position, value))| {
                    lowerer.bind_parts(lowerer.part_slot(slot, object.form.label(*position)), value.clone(), span)
                })
            })
        })
    }

    /// Adds items to the end of a list.
    pub fn extend_list(&mut self, list: &Object, added: Vec<Value>, span: Span) -> Res<()> {
        if list.identity.tokens.iter().any(|token| matches!(token, Token::Passed(_) | Token::Outside)) {
            let error = Diagnostic::new(span, "a function can `append` only to a list that it has made");
            return Err(error.help("make a new one, as in `a + [b]`").into());
        }
        if added.iter().flat_map(Value::mutable_objects).any(|inner| inner.identity.may_share(&list.identity)) {
            return Err(Diagnostic::new(span, "a list cannot hold itself in a kernel").into());
        }
        let mut longer = Self::collection([list.items.clone(), added].concat(), true, span)?;
        self.pin("item", &mut longer);
        self.change(list, span, |lowerer, sure| {
            let longer = Object { items: longer.parts().to_vec(), ..list.clone() };
            lowerer.simultaneously(|lowerer| {
                sure.iter().try_for_each(|&slot| lowerer.bind_parts(slot, longer.clone().into(), span))
            })
        })
    }

    /// The objects that have been written since there had been this many writes, and that nothing holds.
    pub fn lost_writes(&self, written: usize) -> impl Iterator<Item = &Identity> {
        self.writes[written..].iter().filter_map(|write| match write {
            Write::Object(changed) if !changed.is_view && self.holders_of(changed).is_empty() => Some(changed),
            _ => None,
        })
    }

    /// Whether the function made it, and no name can see a write to it.
    pub fn is_unnamed(&self, object: &Object) -> bool {
        is_made_here(object) && self.holders_of(&object.identity).is_empty()
    }

    /// Whether the function made it, and just this name can see a write to it.
    pub fn is_only_name(&self, slot: Slot, object: &Object) -> bool {
        is_made_here(object) && self.holders_of(&object.identity).iter().map(|(holder, _)| *holder).eq([slot])
    }

    /// Whether the function made it, and a name besides this one may hold it.
    pub fn has_another_name(&self, slot: Slot, object: &Object) -> bool {
        is_made_here(object) && self.holders_of(&object.identity).iter().any(|(holder, _)| *holder != slot)
    }

    /// Notes a write to memory, which a lazy array must not be read after.
    pub fn note_memory_write(&mut self, write: Write) {
        let lazies = self.scope.sharing.borrow().lazies.clone();
        // That library writes only what none of its lazy arrays reads.
        let is_trusted = !lazies.is_empty() && self.is_in_whole_library();
        for slot in lazies.into_iter().filter(|_| !is_trusted) {
            if matches!(self.flow.lookup(slot).1, State::Object { form: Form::Lazy(_), .. })
                && let Ok(lazy) = self.contents(slot, self.span)
                && self.is_spoiled_by(&lazy, &write)
            {
                let line = self.scope.file.source.line_of(self.span);
                let message =
                    format!("worked out from an array that line {line} changes, and has no memory of its own");
                self.flow.define(slot, State::Conflict { message, help: LAZY_HELP });
            }
        }
        self.writes.push(write);
    }

    fn is_spoiled_by(&mut self, lazy: &Value, write: &Write) -> bool {
        let views = lazy.views();
        match *write {
            Write::Object(_) => false,
            Write::Shared => views.iter().any(|view| view.array.space != Space::Private),
            Write::Array(written) => {
                views.iter().for_each(|view| self.keep_apart(written, view.id, self.span));
                let is_on_heap = self.function.arrays[written.0].is_heap;
                views.iter().any(|view| view.id == written || is_on_heap && view.array.is_heap)
            }
        }
    }

    /// Whether one of the arrays in `value` has been written since there had been this many writes.
    pub fn has_written(&self, value: &Value, written: usize) -> bool {
        let is_its =
            |write: &Write| matches!(*write, Write::Array(array) if value.views().iter().any(|view| view.id == array));
        self.writes[written..].iter().any(is_its)
    }

    /// Brings up to date a value that was evaluated when there had been this many writes.
    pub fn refresh(&mut self, value: &mut Value, written: usize) -> Res<()> {
        if written == self.writes.len() {
            return Ok(());
        }
        let (span, writes) = (self.span, self.writes.split_off(written));
        let mut outcome = Ok(());
        let mut refresh = |lowerer: &mut Self, value: &mut Value| {
            if matches!(value.form(), Some(Form::Lazy(_)))
                && writes.iter().any(|write| lowerer.is_spoiled_by(value, write))
            {
                let message = "this changes an array while a result that is worked out from it is still to be used";
                let error = Diagnostic::new(span, message).note("arithmetic on slices has no memory of its own");
                outcome = Err(error
                    .help("go through the elements in a loop, or give it a constant length, as in `vec3(...)`")
                    .into());
            }
            let (Value::Object(object) | Value::Part(object, _)) = value else { return };
            if writes.iter().any(|write| matches!(write, Write::Object(changed) if changed.may_share(&object.identity)))
            {
                match lowerer.sure_holders(object).0.first().map(|&slot| lowerer.local(slot, span)) {
                    Some(Ok(Value::Object(current))) => *object = current,
                    _ => {
                        let error = Diagnostic::new(span, "this changes an object that is still to be used");
                        outcome = Err(error.help(COPY_HELP).into());
                    }
                }
            }
        };
        value.each_mut(&mut |value| refresh(self, value));
        self.writes.extend(writes);
        outcome
    }
}

fn is_made_here(object: &Object) -> bool {
    object.identity.tokens.iter().all(|token| matches!(token, Token::Latest(..) | Token::Earlier(..)))
}
