//! Numba's grid, its shared arrays, its records, and its threads that wait for each other.

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::U32;
use crate::front::library::vocabulary::Builtin;
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::View;
use crate::ir::*;
use crate::limits::MAX_AXES;

/// The name of the one array that every `cuda.shared.array(0, dtype)` of a kernel stands for.
const DYNAMIC: &str = "dynamic.shared";

/// The dynamic shared memory of a kernel that is read from a file, and so has no launch to say. Every GPU has as much.
const USUAL_SHARED_BYTES: usize = 32 << 10;

impl Lowerer<'_, '_> {
    pub fn position_in_grid(&mut self, gives_size: bool, arguments: Arguments) -> Res<Value> {
        self.expect_kernel(arguments.span)?;
        let [(count, span)] = arguments.named(["ndim"])?;
        let count = self.expect_integer(count, "a number of axes", span)?.known_int();
        let Some(count) = count.filter(|count| (1..=MAX_AXES as i128).contains(count)) else {
            return Err(Diagnostic::new(span, "a number of axes must be the constant 1, 2 or 3").into());
        };
        let queries = (0..count as usize).map(if gives_size { Query::GlobalSize } else { Query::GlobalId });
        self.session.named_queries.extend(queries.clone());
        let mut values = Vec::from_iter(queries.map(|query| Value::from(Scalar::count(Expr::query(query)))));
        Ok(if count == 1 { values.remove(0) } else { Value::Tuple(values) })
    }

    /// One of no length takes all the bytes that the launch gives.
    pub fn shared_array(&mut self, arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        self.expect_kernel(span)?;
        let [(shape, shape_span), (element, element_span)] = arguments.named(["shape", "dtype"])?;
        let lengths = if let Value::Tuple(lengths) = &shape { &lengths[..] } else { std::slice::from_ref(&shape) };
        if !matches!(lengths, [Value::Scalar(length)] if length.known_int() == Some(0)) {
            let positional = vec![(shape, shape_span), (element, element_span)];
            return self.fixed_array(Space::Local, Arguments { positional, ..Arguments::of("", [], span) });
        }
        let dtype = self.expect_element_type(element, element_span)?;
        let length = self.session.shared_bytes.unwrap_or(USUAL_SHARED_BYTES) / dtype.size();
        let array = Array::new(DYNAMIC, dtype, Space::Local, vec![Dim::Fixed(length.max(1) as i64)]);
        let mut view = View::whole(self.add_fixed_array(array.clone(), span)?, array);
        view.geometry.axes[0].length = (length == 0).then(|| number(0));
        Ok(Value::Array(view))
    }

    /// The function's dynamic shared array, if `array` is one and the function has it already.
    pub fn dynamic_shared_array(&self, array: &Array, span: Span) -> Res<Option<ArrayId>> {
        let known = self.function.arrays.iter().position(|known| &*known.name == DYNAMIC && known.name == array.name);
        match known.map(|at| self.function.arrays[at].dtype) {
            Some(dtype) if dtype != array.dtype => {
                let message = format!("dynamic shared memory cannot be both {dtype} and {}", array.dtype);
                Err(Diagnostic::new(span, message).help("give one of the arrays a constant shape").into())
            }
            _ => Ok(known.map(ArrayId)),
        }
    }

    /// The body of a `while`. If threads signal to each other in it, they count on all of a block running at once, as
    /// on a GPU. A barrier that orders nothing then makes each take one turn before any takes the next.
    pub fn taking_turns(&self, mut body: Block) -> Block {
        if self.scope.spelling.decorator == Builtin::CudaJit && polls_and_signals(&body) {
            let (kind, any_lanes) = (BarrierKind::lenient(Team::Subgroup, Collective::Wait), Expr::int(0, U32));
            let barrier = StmtKind::Barrier(Barrier { kind, operands: vec![any_lanes], result: None });
            body.insert(0, Stmt { kind: barrier, span: self.span });
        }
        body
    }

    /// Whether an element that has been indexed is to be left in its array.
    pub fn stays_a_view(&self, element: &Value) -> bool {
        self.scope.spelling.records_are_views
            && element.is_stored()
            && !(element.is_numeric_array() && self.shape_of(element).is_empty())
    }
}

/// Whether one array has both an atomic whose result is used, and one whose result is not.
fn polls_and_signals(body: &[Stmt]) -> bool {
    let is_used = |old: VarId| {
        let reads = |stmt: &Stmt| stmt.any_node(&mut |expr| expr.as_var() == Some(old));
        any_stmt(body, &mut |stmt| !matches!(stmt.kind, StmtKind::Eval(_)) && reads(stmt))
    };
    let mut atomics = Vec::new();
    each_stmt(body, &mut |stmt| {
        if let StmtKind::Atomic { place, result, .. } = &stmt.kind {
            atomics.push((place.array, result.is_some_and(is_used)));
        }
    });
    atomics.iter().any(|&(array, is_poll)| is_poll && atomics.contains(&(array, false)))
}
