//! compyle's ways to name a C type in a function's body: `declare`, `cast` and `KnownType`.

use rustpython_parser::ast;

use super::type_named;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::spellings::COMPYLE;
use crate::front::types::ty::Class;
use crate::front::types::value::Value;
use crate::ir::Space;
use crate::limits;

impl Lowerer<'_, '_> {
    /// `cast(value, "int")`
    pub fn cast_to_named_type(&mut self, value: &ast::Expr, ty: &ast::Expr, span: Span) -> Res<Value> {
        let dtype = self.expr(ty).and_then(|value| self.expect_element_type(value, self.span_of(ty)))?;
        let converted = self.expr_for(value, dtype.is_integer())?;
        let converted = self.expect_scalar(converted, self.span_of(value))?;
        self.written_cast(converted, Class::sized(dtype), span).map(Value::Scalar)
    }

    /// `KnownType("double*")`
    pub fn known_type(&self, arguments: Arguments) -> Res<Value> {
        match arguments.positional.as_slice() {
            [(Value::Text(text), _), ..] if let Some(ty) = type_named(text) => Ok(Value::Type(ty)),
            _ => {
                Err(Diagnostic::new(arguments.span, format!("`{}` takes the name of a C type", arguments.callee))
                    .into())
            }
        }
    }

    /// `declare("int")`, `declare("int", 3)` and `declare('LOCAL_MEM matrix((2, 2), "int")')`.
    pub fn declare(&mut self, mut arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        let count = arguments.optional(1, "num");
        let [(text, text_span)] = arguments.named(["type"])?;
        let count = match count {
            Some((count, span)) => self
                .expect_integer(count, "a count", span)?
                .known_int()
                .filter(|count| (1..=limits::TUPLE as i128).contains(count)),
            None => Some(1),
        };
        let count = count.ok_or_else(|| {
            Diagnostic::new(span, format!("`declare` takes a constant count, from 1 to the limit of {}", limits::TUPLE))
        })?;
        let mut values = (0..count).map(|_| self.declaration(&text, text_span)).collect::<Res<Vec<_>>>()?;
        Ok(if count == 1 { values.remove(0) } else { Value::Tuple(values) })
    }

    fn declaration(&mut self, ty: &Value, span: Span) -> Res<Value> {
        let Value::Text(text) = ty else { return Ok(Value::Declared(self.expect_element_type(ty.clone(), span)?)) };
        let unknown = || {
            Diagnostic::new(span, format!("`{text}` is not a type"))
                .help("write `\"int\"`, `\"matrix(4)\"` or `'matrix((2, 2), \"int\")'`")
        };
        let Some((prefix, rest)) = text.split_once("matrix") else {
            // A pointer is given its array by a later assignment.
            let ty = self.session.type_in_string(&self.scope.file, text, &COMPYLE).ok_or_else(unknown)?;
            if text.contains("LOCAL_MEM") && ty.as_scalar().is_some() {
                let error = Diagnostic::new(span, "only an array can be in local memory");
                return Err(error.help("write `'LOCAL_MEM matrix(1, \"int\")'`, and index it").into());
            }
            return Ok(ty.as_scalar().map_or(Value::None, |class| Value::Declared(class.dtype)));
        };
        let space = match prefix.trim() {
            _ if rest.matches('(').count() != rest.matches(')').count() => return Err(unknown().into()),
            "" => Space::Private,
            "LOCAL_MEM" => Space::Local,
            _ => return Err(unknown().into()),
        };
        let (mut extents, mut dtype) = (Vec::new(), DType::F64);
        for word in rest.split(['(', ')', ',']).map(str::trim).filter(|word| !word.is_empty()) {
            if word.starts_with(['"', '\'']) {
                dtype = type_named(word.trim_matches(['"', '\''])).and_then(Class::of).ok_or_else(unknown)?.dtype;
            } else {
                extents.push(word.parse().map_err(|_| unknown())?);
            }
        }
        self.new_array(space, dtype, &extents, Vec::new(), span)
    }
}
