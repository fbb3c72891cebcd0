//! Notes which variables, arrays and results are the parts of one value. Readable source puts them together again.

use super::flow::Slot;
use super::lowerer::Lowerer;
use super::results::Returned;
use crate::front::types::object::Form;
use crate::front::types::value::Value;
use crate::ir::{Grouping, Name};
use crate::structure::Structure;

/// A name that holds a longer tuple reads better as a variable for each item.
const LONGEST_TUPLE: usize = 8;

/// The type of a value with these items. Those that exist only while compiling have no type, and are left out.
fn assembled(form: Option<&Form>, items: Vec<Option<Structure>>) -> Option<Structure> {
    match form {
        Some(Form::Tensor(shape)) => Some(Structure::tensor(items.first()?.as_ref()?.as_number()?, shape)),
        Some(Form::Member(class)) => Some(Structure::Enum {
            name: class.name.clone(),
            members: class.fields.iter().map(Name::to_string).collect(),
        }),
        _ if items.iter().all(Option::is_none) => None,
        Some(Form::Record(class) | Form::Records(class)) => {
            let fields = class.fields.iter().zip(items).filter_map(|(name, item)| Some((name.to_string(), item?)));
            Some(Structure::Record { name: Some(class.name.clone()), fields: fields.collect() })
        }
        _ => Some(Structure::tuple(items.into_iter().flatten().collect())),
    }
}

/// Adds the names of the variables of a value that is called `name`. An array counts as one of its elements.
fn structure_of(value: &Value, name: &str, leaves: &mut Vec<Name>) -> Option<Structure> {
    match value {
        Value::Scalar(number) => {
            leaves.push(name.into());
            Some(Structure::tensor(number.dtype(), &[]))
        }
        Value::Array(view) => {
            let shape = &view.array.element_shape;
            leaves.extend(std::iter::repeat_n(name.into(), shape.iter().product()));
            Some(Structure::tensor(view.array.dtype, shape))
        }
        _ => {
            let label = |at: usize| value.form().map_or(at.to_string(), |form| form.label(at));
            let item = |(at, item)| structure_of(item, &format!("{name}.{}", label(at)), leaves);
            assembled(value.form(), value.parts().iter().enumerate().map(item).collect())
        }
    }
}

impl Returned {
    fn structure(&self) -> Option<Structure> {
        let each = |items: &[Returned]| items.iter().map(Returned::structure).collect();
        match self {
            Returned::Scalar(class) => Some(Structure::tensor(class.dtype, &[])),
            Returned::Tuple(items) => assembled(None, each(items)),
            Returned::Object(Form::Records(_), items, _) => assembled(None, each(items)),
            Returned::Object(form, items, _) => assembled(Some(form), each(items)),
            Returned::Array(_) => {
                assembled(None, self.classes().iter().map(|class| Some(Structure::tensor(class.dtype, &[]))).collect())
            }
            Returned::Fixed(_) => None,
        }
    }
}

impl Lowerer<'_, '_> {
    pub fn note_grouping(&mut self, slot: Slot, value: &Value) {
        let is_array = matches!(value.form(), Some(Form::Records(_)));
        let is_value = matches!(value.form(), Some(Form::Tensor(_) | Form::Record(_) | Form::Member(_)))
            || matches!(value, Value::Tuple(items) if (2..=LONGEST_TUPLE).contains(&items.len()));
        let mut is_uniform = is_array || is_value;
        value.each(&mut |part| {
            is_uniform &= match part {
                Value::Array(_) => is_array,
                _ => !matches!(part.form(), Some(Form::Choice | Form::Lazy(_))),
            }
        });
        if !is_uniform {
            return;
        }
        let (name, mut leaves) = (self.scope.slots.borrow().names[slot].clone(), Vec::new());
        if let Some(structure) = structure_of(value, &name.replace('#', "_"), &mut leaves) {
            self.function.groupings.note(Grouping { name, structure, leaves, is_array });
        }
    }

    pub fn note_results(&mut self) {
        let results = &self.results;
        let result = results.value.assumed.as_ref().filter(|_| results.gives_a_value);
        self.function.groupings.result = result.and_then(Returned::structure);
        let Some(Returned::Tuple(changes)) = &results.changes.assumed else { return };
        let grouping = |(&slot, changed): (&Slot, &Returned)| {
            let name = self.scope.slots.borrow().names[slot].clone();
            Some(Grouping { name, structure: changed.structure()?, leaves: Vec::new(), is_array: false })
        };
        self.function.groupings.changed = results.changed.iter().zip(changes).filter_map(grouping).collect();
    }
}
