//! Whether host code changes a module-level list, dict, vector, record or class, which is then no constant.

use super::Session;
use crate::diagnostic::Span;
use crate::front::source::changes::Change;
use crate::front::source::file::{Bound, File};
use crate::front::source::files::MAIN;
use crate::front::types::object::Form;
use crate::front::types::value::{ClassKind, Value};

impl Session<'_> {
    /// Where the value of a name may be changed, by its own file or by the kernel's.
    pub(super) fn change_of(&self, file: &File, name: &str, value: &Value) -> Option<Span> {
        let mut can_change = false;
        value.each(&mut |part| {
            can_change |= matches!(part, Value::Class(_)) || part.form().is_some_and(Form::is_mutable)
        });
        if !can_change || self.files.is_library(file.id) {
            return None;
        }
        let first = |file: &File, name: &str| {
            let changes = file.changes().get(name)?.iter().filter(|change| self.reaches(value, **change));
            changes.map(|change| change.span).min_by_key(|span| span.start)
        };
        let main = self.files.get(MAIN);
        let is_file = |path| matches!(self.files.import(path), Some(Ok(other)) if other.id == file.id);
        let mut imports = main.bindings.iter().filter(|_| file.id > MAIN && !main.changes().is_empty());
        first(file, name).or_else(|| {
            imports.find_map(|import| match &import.kind {
                Bound::Module(path) => first(&main, &format!("{}.{name}", import.name)).filter(|_| is_file(path)),
                Bound::Member(path, member) if member == name => first(&main, &import.name).filter(|_| is_file(path)),
                Bound::Star(path) => first(&main, name).filter(|_| is_file(path)),
                _ => None,
            })
        })
    }

    /// Whether there is anything in a value for the change to be made to.
    fn reaches(&self, value: &Value, change: Change) -> bool {
        let inner = Change { depth: change.depth - 1, ..change };
        match (value, value.form()) {
            (Value::Class(_), _) if change.depth == 0 => change.is_store,
            (Value::Class(class), _) => self.class(class).constants().any(|constant| self.reaches(&constant, inner)),
            (_, Some(Form::Tensor(shape))) => {
                change.depth == 0 || !change.is_through_copy && (change.depth as usize) < shape.len()
            }
            (_, Some(Form::Record(class))) if change.depth == 0 => {
                class.kind == ClassKind::Dataclass { is_frozen: false }
            }
            (_, form) if change.depth == 0 => form.is_some_and(Form::is_mutable),
            _ => value.parts().iter().any(|part| self.reaches(part, inner)),
        }
    }
}
