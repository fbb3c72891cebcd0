//! Index arrays and masks. The other parts of such an index make a view, and the library does the rest.

use rustpython_parser::ast::Operator;

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::Bool;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::object::{Form, Object};
use crate::front::types::value::{Scalar, Value};
use crate::ir::number;

fn is_list_of_positions(index: &Value) -> bool {
    index.is_numeric_array() || Lowerer::is_sequence(index)
}

fn parts_of(index: &Value) -> &[Value] {
    if let Value::Tuple(parts) = index { parts } else { std::slice::from_ref(index) }
}

impl Lowerer<'_, '_> {
    /// Whether NumPy calls this indexing advanced, and the code may do it.
    pub fn is_selection(&self, array: &Value, index: &Value) -> bool {
        self.is_host() && array.is_numeric_array() && parts_of(index).iter().any(is_list_of_positions)
    }

    /// `array[index]`
    pub fn select(&mut self, array: Value, index: Value, span: Span) -> Res<Value> {
        let selection = self.selection(array, index, span)?;
        self.call_whole("selected", selection.into(), span)
    }

    /// `array[index] = value`, or with an operator `array[index] += value` and its kin.
    pub fn store_selected(
        &mut self,
        array: Value,
        index: Value,
        op: Option<Operator>,
        value: Value,
        span: Span,
    ) -> Res<()> {
        let Value::Array(view) = &array else {
            let error = Diagnostic::new(
                self.span,
                "only an array that lies in memory can be written through a mask or an index array",
            );
            return Err(error.help("make it with `np.array`").into());
        };
        let (id, mut selection) = (view.id, Vec::from(self.selection(array, index, self.span)?));
        let mut value = self.as_numeric(value, span)?;
        if let Some(op) = op {
            self.store_lazies(&mut selection[1], span)?;
            let current = self.call_whole("selected", selection.clone(), span)?;
            self.check_in_place(op, &current, &value, span)?;
            value = self.binary_values(op, (current, span), (value, span), span, false)?;
        }
        selection.push(value);
        self.call_whole("store_selected", selection, self.span)?;
        self.note_write(id);
        Ok(())
    }

    /// A view whose first axes are those that the arrays in the index pick from; those arrays; and how many of its other
    /// axes come before theirs in the result.
    fn selection(&mut self, array: Value, index: Value, span: Span) -> Res<[Value; 3]> {
        let mut array = self.in_memory(array, span)?;
        Self::set_element_rank(&mut array, 0);
        let mut parts = Vec::new();
        for part in parts_of(&index).iter().cloned() {
            let part = if is_list_of_positions(&part) { self.expect_array(part, span)? } else { part };
            let part = self.in_memory(part, span)?;
            let width = match &part {
                Value::None | Value::Ellipsis => 0,
                _ if !part.is_array() || Self::dtype_of(&part).is_integer() => 1,
                _ if Self::dtype_of(&part) == Bool => Self::rank_of(&part),
                _ => {
                    return Err(Diagnostic::new(span, "an array that is an index must hold integers or `bool`s").into());
                }
            };
            parts.push((part, width));
        }
        let skipped = Self::rank_of(&array).saturating_sub(parts.iter().map(|(_, width)| width).sum());
        // To NumPy, an integer is an index array here too, so it can part two of them.
        let is_advanced = |(part, _): &(Value, usize)| part.is_array() || matches!(part, Value::Scalar(_));
        let are_together = parts
            .iter()
            .skip_while(|part| !is_advanced(part))
            .skip_while(|part| is_advanced(part))
            .all(|part| !is_advanced(part));

        let (mut basic, mut arrays, mut picked, mut axes) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (part, width) in parts {
            if part.is_array() {
                basic.resize(basic.len() + width, Object::new(Form::Slice, vec![Value::None; 3]).into());
                picked.extend(axes..axes + width);
                axes += width;
                arrays.push(part);
                continue;
            }
            axes += match part {
                Value::Scalar(_) => 0,
                Value::Ellipsis => skipped,
                _ => 1,
            };
            basic.push(part);
        }
        let mut view = self.index(array, Value::Tuple(basic), None, span)?;
        let others = (0..Self::rank_of(&view)).filter(|axis| !picked.contains(axis));
        self.permute(&mut view, &Vec::from_iter(picked.iter().copied().chain(others)));
        Ok([view, Value::Tuple(arrays), Scalar::count(number(if are_together { picked[0] } else { 0 })).into()])
    }
}
