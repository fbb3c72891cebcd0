//! compyle's uses of C's pointers: adding to one, and passing the address of a variable.

use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::library::vocabulary::Builtin;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::source::file::normal;
use crate::front::source::syntax;
use crate::front::types::geometry::Geometry;
use crate::front::types::ty::Kind;
use crate::front::types::value::Value;
use crate::front::types::view::View;
use crate::ir::*;

impl Lowerer<'_, '_> {
    /// Whether this is like `x + k` or `x + k + 1`, for an array `x` under `@annotate`.
    pub fn is_pointer_sum(&mut self, sum: &ast::ExprBinOp) -> bool {
        self.scope.spelling.adds_to_arrays
            && sum.op == ast::Operator::Add
            && match &*sum.left {
                ast::Expr::BinOp(inner) => self.is_pointer_sum(inner),
                left => matches!(self.peek(left), Some(Value::Array(view)) if view.rank() == 1),
            }
    }

    /// `x + k` is `address(x[k])`.
    pub fn pointer_sum(&mut self, sum: &ast::ExprBinOp, span: Span) -> Res<Value> {
        let mut left = [self.expr(&sum.left)?];
        let offset = self.after(&mut left, |lowerer| lowerer.expr(&sum.right))?;
        let [array] = left;
        let offset = self.expect_integer(offset, "an index", self.span_of(&*sum.right))?;
        let element = self.index(array, offset.into(), None, span)?;
        let place = self.expect_element(element, span)?;
        Ok(self.tail(place))
    }

    /// Lowers a statement by `lower`. If its value is a call like `f(address(v))`, an array stands in for `v` meanwhile.
    pub fn lending_variables(&mut self, stmt: &ast::Stmt, lower: impl FnOnce(&mut Self) -> Res<()>) -> Res<()> {
        let value = match stmt {
            ast::Stmt::Expr(statement) => statement.value.as_call_expr(),
            ast::Stmt::Assign(assign) => assign.value.as_call_expr(),
            _ => None,
        };
        let mut loans = Vec::new();
        for argument in value.iter().flat_map(|call| &call.args).filter_map(ast::Expr::as_call_expr) {
            let [ast::Expr::Name(name)] = argument.args.as_slice() else { continue };
            let (name, span) = (normal(&name.id), self.span_of(name));
            let slot = self.scope.slots.borrow().find(&name);
            if let Some(slot) = slot.filter(|_| self.peek(&argument.func) == Some(Value::Builtin(Builtin::Address)))
                && let Value::Scalar(value) = self.name(&name, span)?
            {
                if value.class().python && value.class().kind() <= Kind::Int {
                    let error = Diagnostic::new(span, format!("`{name}` needs a type before its address is taken"));
                    return Err(error.help(format!("write `{name} = declare(\"int\")`, or another type")).into());
                }
                let shape = vec![Dim::Fixed(1)];
                let array = Array::new(format!("{name}_cell"), value.dtype(), Space::Private, shape);
                let id = self.add_fixed_array(array.clone(), span)?;
                let place = Place { array: id, indices: vec![Expr::zero(I64)] };
                self.store(place.clone(), value, span)?;
                self.lent.push((name.to_string(), View::whole(id, array)));
                let mut is_replaced = false;
                syntax::each_bound_name(stmt, &mut |bound| is_replaced |= normal(bound) == name);
                loans.extend((!is_replaced).then_some((slot, place, span)));
            }
        }
        // A variable that is lent twice has the later array in both places.
        let outcome = lower(self);
        self.lent.clear();
        outcome?;
        loans.into_iter().try_for_each(|(slot, place, span)| self.bind(slot, self.read(place).into(), span))
    }

    /// `address(x[k])`: the elements from there on.
    pub fn address(&mut self, element: &ast::Expr) -> Res<Value> {
        let ast::Expr::Name(name) = element else {
            let place = self.written_element(element)?;
            return Ok(self.tail(place));
        };
        let error = Diagnostic::new(self.span_of(element), "expected an array's element, such as `a[k]`")
            .note("a variable's address can be taken only for a call that is a whole statement or is assigned");
        let (_, view) = self.lent.iter().rfind(|(lent, _)| *lent == normal(&name.id)).ok_or(error)?;
        Ok(Value::Array(view.clone()))
    }

    fn tail(&mut self, Place { array: id, indices: mut origin }: Place) -> Value {
        let start = origin.pop().map(|start| if start.is_literal() { start } else { self.repeatable("start", start) });
        origin.extend(start);
        let (array, is_argument) = (self.function.arrays[id.0].clone(), self.function.is_param(Holder::Array(id)));
        let axes = Geometry::whole(origin.len()).axes.split_off(origin.len() - 1);
        Value::Array(View { id, array, is_argument, geometry: Geometry { origin, axes }, element_rank: 0 })
    }
}
