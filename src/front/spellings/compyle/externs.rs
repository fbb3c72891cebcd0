//! compyle's externs. Nothing checks their code, so only a live Python object can bring one in, and never a kernel file.
//!
//! The binding is `foreign = __foreign__(name, result type, C, OpenCL C, CUDA C)`, in a file of its own.

use rustpython_parser::ast;

use super::type_named;
use crate::diagnostic::Diagnostic;
use crate::dtype::DType;
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::session::Session;
use crate::front::source::file::{Bound, File};
use crate::front::source::syntax;
use crate::front::types::geometry::Axis;
use crate::front::types::ty::Class;
use crate::front::types::value::{FunctionRef, Scalar, Value};
use crate::ir::*;

fn parts(file: &File, binding: usize) -> Option<[&str; 5]> {
    let Bound::Value { value, .. } = &file.bindings[binding].kind else { return None };
    let is_named = |call: &&ast::ExprCall| call.func.as_name_expr().is_some_and(|name| &name.id == "__foreign__");
    let call = value.as_call_expr().filter(is_named)?;
    call.args.iter().map(syntax::string).collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl Session<'_> {
    pub fn is_foreign(&self, file: &File, binding: usize) -> bool {
        parts(file, binding).is_some() && self.files.may_inject(file)
    }
}

impl Lowerer<'_, '_> {
    /// A call, or with no `arguments` the use of a constant. It goes through a helper whose body the printer writes.
    pub fn foreign(&mut self, reference: FunctionRef, arguments: Option<Arguments>) -> Res<Value> {
        let file = self.session.files.get(reference.file);
        let [name, result, code @ ..] = parts(&file, reference.binding).expect("it was found to be foreign");
        let foreign =
            Foreign { name: name.into(), is_value: arguments.is_none(), single: false, code: code.map(Into::into) };
        let mut helper = Function { name: format!("use_{name}").into(), foreign: Some(foreign), ..Function::default() };
        let (mut args, is_statement) = (Vec::new(), arguments.as_ref().is_some_and(|call| call.is_statement));
        for (value, span) in arguments.map_or(Ok(Vec::new()), Arguments::by_position)? {
            let name = format!("a{}", args.len());
            let (holder, dtype) = match value {
                Value::Array(view) => {
                    let Array { dtype, space, .. } = view.array;
                    let last = view.array.shape.len() - 1;
                    if !matches!(view.geometry.axes[..], [Axis { along: Some(along), length: None, .. }] if along == last)
                    {
                        return Err(Diagnostic::new(span, "an extern takes arrays of one dimension").into());
                    }
                    let indices = view.geometry.origin[..last + usize::from(view.is_tail())].to_vec();
                    args.push((if view.is_tail() { Arg::Tail } else { Arg::Array })(Place { array: view.id, indices }));
                    self.note_write(view.id);
                    let array = Array::new(name, dtype, space, vec![Dim::Passed]);
                    (Holder::Array(helper.add_array(array)), dtype)
                }
                value => {
                    let scalar = self.expect_scalar(value, span)?;
                    let dtype = type_in_c(&scalar);
                    args.push(Arg::Value(self.convert(scalar, dtype, span)?));
                    (Holder::Var(helper.add_var(&name, dtype)), dtype)
                }
            };
            if dtype.is_complex() || dtype == DType::F16 {
                return Err(Diagnostic::new(span, format!("an extern cannot take {dtype}, which C lacks")).into());
            }
            helper.params.push(Param { holder, meaning: Meaning::Argument(helper.params.len()) });
        }
        // A result that is dropped need not exist.
        let result = type_named(result).and_then(Class::of).filter(|_| !is_statement);
        helper.results.extend(result.map(|class| class.dtype));
        let var = result.map(|class| self.function.add_var("result", class.dtype));
        let callee = self.session.add_function(helper);
        self.has_effects = true;
        self.emit(StmtKind::Call { callee, args, results: Vec::from_iter(var) });
        Ok(var.zip(result).map_or(Value::None, |(var, class)| Scalar::new(self.function.read(var), class).into()))
    }
}

/// A truth and a small literal are each an `int`, which matters to an overloaded function.
fn type_in_c(scalar: &Scalar) -> DType {
    let is_small = scalar.class().python && scalar.known_int().is_some_and(|value| i32::try_from(value).is_ok());
    if is_small || scalar.dtype() == DType::Bool { DType::I32 } else { scalar.dtype() }
}
