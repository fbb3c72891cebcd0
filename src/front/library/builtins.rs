//! Calls of the vocabulary's functions: which lowering each gets.

use rustpython_parser::ast;

use super::arrays::ArrayFunction;
use super::collections::Collecting;
use super::integers::OfIntegers;
use super::operators::Operator;
use super::type_queries::{Category, TypeQuery};
use super::vocabulary::{Builtin, Flavour, Fold};
use crate::diagnostic::{Diagnostic, Span};
use crate::front::lower::call::{Argument, Arguments};
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::source::files::SUPPORT;
use crate::front::types::compound::Type;
use crate::front::types::constant::Const;
use crate::front::types::object::{Elementwise, Form};
use crate::front::types::ty::{Class, Lineage};
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::limits::MAX_AXES;

impl Lowerer<'_, '_> {
    pub fn builtin(&mut self, builtin: Builtin, call: &ast::ExprCall, span: Span, is_statement: bool) -> Res<Value> {
        // These look at how their arguments are written.
        match (builtin, call.args.as_slice()) {
            (Builtin::Print, _) => return self.print(call).map(|()| Value::None),
            (Builtin::Fold(fold), _) => return self.fold_call(fold, call, span),
            (Builtin::MinMax(op), [_]) => return self.fold_call(Fold::Extreme(op), call, span),
            (Builtin::Collect(Collecting::Sequence { is_list }), [items])
                if call.keywords.is_empty() && !items.is_starred_expr() =>
            {
                return Self::collection(self.listed(items)?, is_list, span);
            }
            (Builtin::TypeQuery(TypeQuery::IsInstance), [value, class])
                if call.keywords.is_empty() && class.is_bin_op_expr() =>
            {
                let (value, class) = (self.expr(value)?, self.classes(class)?);
                return self.type_query(TypeQuery::IsInstance, Arguments::of("isinstance", [value, class], span));
            }
            (Builtin::Address, [element]) if call.keywords.is_empty() => return self.address(element),
            (Builtin::AtomicStep(step), [element]) if call.keywords.is_empty() => {
                let place = self.written_element(element)?;
                let step = Scalar::constant(Const::int(step), crate::dtype::DType::I64, false);
                return self.atomic(AtomicOp::Add, place, vec![step], span);
            }
            (Builtin::Cast, [value, ty]) if call.keywords.is_empty() => {
                return self.cast_to_named_type(value, ty, span);
            }
            (Builtin::Atomic(op), _) => self.check_atomic_call(op, call)?,
            _ => {}
        }
        if matches!(builtin, Builtin::Barrier(_) | Builtin::NewArray(Space::Local)) {
            self.expect_kernel(self.span_of(&*call.func))?;
        }
        let arguments = self.arguments(call, |_, _| false)?;
        self.builtin_on(builtin, Arguments { is_statement, ..arguments })
    }

    /// A call whose arguments have been evaluated.
    pub fn builtin_on(&mut self, builtin: Builtin, arguments: Arguments) -> Res<Value> {
        if self.is_host() { self.builtin_on_host(builtin, arguments) } else { self.plain_builtin(builtin, arguments) }
    }

    /// The same, with the meaning that it has in a kernel.
    pub fn plain_builtin(&mut self, builtin: Builtin, mut arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        if let Some(out) = self.output_of_ufunc(builtin, &mut arguments) {
            let result = self.builtin_on(builtin, arguments)?;
            return self.fill(out.clone(), None, result, span).map(|()| out);
        }
        let is_array = |(value, _): &Argument| value.is_numeric_array() || Self::is_sequence(value);
        if builtin.is_elementwise() && arguments.positional.iter().any(is_array) {
            if matches!(builtin, Builtin::Library("is_near", ..)) {
                return self.array_function(ArrayFunction::Standard("isclose"), arguments);
            }
            let name = arguments.callee.as_str().into();
            return self.map(Elementwise::Builtin(builtin, name), arguments.by_position()?, span);
        }
        if let (Builtin::Abs(_) | Builtin::Len, [(value, _)]) = (builtin, &arguments.positional[..])
            && let Some(method) =
                self.special_method(value, if builtin == Builtin::Len { "__len__" } else { "__abs__" })?
        {
            return self.call_with(method, [], span);
        }
        if let Some(value) = self.numbas_builtin(builtin, &arguments)? {
            return Ok(value);
        }
        let misplaced = |message: &str| Err(Diagnostic::new(span, format!("`{}` {message}", arguments.callee)).into());
        Ok(match builtin {
            Builtin::Query(query) => self.query(query, arguments)?.into(),
            Builtin::Barrier(kind) => self.barrier(kind, arguments)?,
            Builtin::Atomic(op) => self.atomic_call(op, arguments)?,
            Builtin::NewArray(space) => self.fixed_array(space, arguments)?,
            Builtin::SharedArray => self.shared_array(arguments)?,
            Builtin::Grid { gives_size } => self.position_in_grid(gives_size, arguments)?,
            Builtin::Declare => self.declare(arguments)?,
            Builtin::Printf => self.printf(arguments).map(|()| Value::None)?,
            Builtin::Foreign(reference) => self.foreign(reference, Some(arguments))?,
            Builtin::Len => self.len(arguments)?.into(),
            Builtin::TypeOf => match arguments.named(["object"])? {
                [(Value::Scalar(scalar), _)] if scalar.class().lineage != Lineage::Plain => {
                    return Err(Diagnostic::new(span, "`type` cannot give a subclass of Python's numbers").into());
                }
                [(Value::Scalar(scalar), _)] => Value::Type(scalar.class().computed().as_type()),
                [(Value::Object(ref object), _)] if let Form::Record(class) | Form::Member(class) = &object.form => {
                    Value::Class(class.clone())
                }
                [(Value::Object(ref tensor), _)] if let Form::Tensor(shape) = &tensor.form => {
                    Type::Tensor(tensor.dtype(), shape.clone()).into()
                }
                [(other, span)] => {
                    return Err(Diagnostic::new(span, format!("expected a number, found {}", other.describe())).into());
                }
            },
            Builtin::KnownType => self.known_type(arguments)?,
            Builtin::Abs(flavour) => self.abs(flavour, arguments)?.into(),
            Builtin::MinMax(op) => self.fold_values(Fold::Extreme(op), arguments)?,
            Builtin::Fold(fold) => self.fold_values(fold, arguments)?,
            Builtin::TypeQuery(query) => self.type_query(query, arguments)?,
            Builtin::OfNumber(name) => self.method_of_number(name, arguments)?.into(),
            Builtin::Range => self.range_value(arguments)?,
            Builtin::Round(flavour) => self.round(flavour, arguments)?.into(),
            Builtin::Divmod => self.divmod(arguments)?,
            Builtin::Operator(operator) => self.named_operator(operator, arguments)?,
            Builtin::Cmath(name) => self.cmath(name, arguments)?,
            Builtin::OfIntegers(function) => self.of_integers(function, arguments)?.into(),
            Builtin::Pow if arguments.positional.len() == 3 => {
                self.of_integers(OfIntegers::ModularPower, arguments)?.into()
            }
            Builtin::Pow => {
                let [base, exponent] = self.operands(arguments)?;
                self.arithmetic(BinaryOp::Power, base, exponent, span)?.into()
            }
            Builtin::Ufunc(op) => self.ufunc(op, arguments)?.into(),
            Builtin::Math(function, flavour) => self.math(function, flavour, arguments)?,
            Builtin::ToInt(rounding) => {
                let [operand] = self.operands(arguments)?;
                self.rounded_to_int(rounding, operand)?.into()
            }
            Builtin::Library(name, operands, flavour) => self.library(name, operands, flavour, arguments)?,
            Builtin::Native(op) => {
                let [(left, _), (right, _)] = self.operands(arguments)?;
                let class = left.class();
                Scalar::new(Expr::binary(op, left.expr, self.convert(right, class.dtype, span)?).proven(), class).into()
            }
            Builtin::NativeCast | Builtin::Reinterpret => {
                let [(value, _), (ty, _)] = arguments.named(["value", "dtype"])?;
                let (value, dtype) = (self.expect_scalar(value, span)?.expr, self.expect_element_type(ty, span)?);
                let expr =
                    if builtin == Builtin::Reinterpret { value.reinterpret(dtype) } else { value.to(dtype).proven() };
                Scalar::new(expr, Class::sized(dtype)).into()
            }
            Builtin::Limit { greatest } => {
                let [(ty, _)] = arguments.named(["dtype"])?;
                let dtype = self.expect_element_type(ty, span)?;
                let (least, most) = dtype.limits().unwrap_or_default();
                Scalar::constant(Const::int(if greatest { most } else { least }), dtype, false).into()
            }
            Builtin::KeepApart | Builtin::MemoryFence => {
                arguments.exactly(0)?;
                let intrinsic =
                    if builtin == Builtin::KeepApart { Intrinsic::KeepApart } else { Intrinsic::MemoryFence };
                self.emit(StmtKind::Perform(intrinsic.into(), Vec::new()));
                self.has_effects = true;
                Value::None
            }
            Builtin::Prefetch => self.prefetch(arguments)?,
            Builtin::At => self.element_at(arguments)?,
            Builtin::Primitive(primitive) => self.primitive(primitive, arguments)?,
            Builtin::Refuse => match arguments.named(["message"])? {
                [(Value::Text(message), _)] => return Err(Diagnostic::new(span, &*message).into()),
                _ => unreachable!("our libraries give a message"),
            },
            Builtin::CallByLeaves => self.call_by_leaves(arguments)?,
            Builtin::Array(function) => self.array_function(function, arguments)?,
            Builtin::Collect(function) => self.collect(function, arguments)?,
            Builtin::Create(creation) => self.create(creation, arguments)?,
            Builtin::Conjugate => {
                let [(number, _)] = self.operands(arguments)?;
                self.conjugate(number, span)?
            }
            Builtin::Replace => self.replace_fields(arguments)?,
            Builtin::OfClasses(_) => return misplaced("can only be used in a `class` statement"),
            Builtin::Prange | Builtin::Iterator(_) => {
                return misplaced("can only be looped over in a kernel, by `for` or by a function such as `sum`");
            }
            Builtin::Category(Category::Text) => return misplaced("cannot be called: a kernel makes no strings"),
            Builtin::Category(_) => return misplaced("can only be tested for in a kernel, as by `isinstance`"),
            Builtin::CythonBlock => return misplaced("can only follow `with`, in a CPU function"),
            Builtin::Kernel
            | Builtin::Function
            | Builtin::Annotate
            | Builtin::Elementwise
            | Builtin::Serial
            | Builtin::Jit
            | Builtin::CudaJit => {
                return misplaced("is a decorator");
            }
            Builtin::Address | Builtin::AtomicStep(_) => return misplaced("takes one element, such as `a[k]`"),
            Builtin::Cast | Builtin::Print => return misplaced("takes a value and a type, as in `cast(x, \"int\")`"),
        })
    }

    /// Takes the array that follows a ufunc's inputs, as in `np.sin(x, out)`.
    fn output_of_ufunc(&mut self, builtin: Builtin, arguments: &mut Arguments) -> Option<Value> {
        let inputs = match builtin {
            _ if !arguments.positional.last()?.0.is_stored() => return None,
            Builtin::Math(function, Flavour::Numpy) => function.arity(),
            Builtin::Abs(Flavour::Numpy) | Builtin::Operator(Operator::LogicalNot) => 1,
            Builtin::Ufunc(_) => 2,
            Builtin::Operator(operator) if operator.is_numpys() => 2,
            Builtin::Library(name, _, Flavour::Numpy) => {
                let function = self.session.function_named(SUPPORT, name).ok()?;
                self.session.signature(function).ok()?.params.len()
            }
            _ => return None,
        };
        (arguments.positional.len() == inputs + 1).then(|| arguments.positional.remove(inputs).0)
    }

    fn query(&mut self, query: Query, arguments: Arguments) -> Res<Scalar> {
        if arguments.positional.is_empty() && arguments.keywords.is_empty() {
            let error = Diagnostic::new(arguments.span, format!("`{}` needs an axis", arguments.callee));
            return Err(error.help(format!("for the first axis, write `{}(0)`", arguments.callee)).into());
        }
        let [(axis, span)] = arguments.named(["axis"])?;
        let axis = self.expect_integer(axis, "an axis", span)?.known_int();
        let Some(axis) = axis.filter(|axis| (0..MAX_AXES as i128).contains(axis)) else {
            return Err(Diagnostic::new(span, "an axis must be the constant 0, 1 or 2").into());
        };
        let along = match query {
            Query::GlobalId(_) => Query::GlobalId,
            Query::GlobalSize(_) => Query::GlobalSize,
            Query::LocalId(_) => Query::LocalId,
            Query::LocalSize(_) => Query::LocalSize,
            Query::GroupId(_) => Query::GroupId,
            _ => Query::NumGroups,
        };
        Ok(Scalar::count(Expr::query(along(axis as usize))))
    }

    /// Asks the CPU to bring an element into its cache. No index does harm, so none is checked.
    fn prefetch(&mut self, arguments: Arguments) -> Res<Value> {
        let [(array, _), (index, span)] = arguments.named(["array", "index"])?;
        if let Value::Array(view) = array
            && view.array.shape.len() == 1
        {
            let index = self.expect_integer(index, "an index", span)?.expr.to(crate::dtype::DType::I64);
            let element = ExprKind::Address(Place { array: view.id, indices: vec![index] });
            self.emit(StmtKind::Perform(Intrinsic::Prefetch.into(), vec![Expr::new(element, view.array.dtype)]));
            self.has_effects = true;
        }
        Ok(Value::None)
    }

    fn len(&mut self, arguments: Arguments) -> Res<Scalar> {
        let [(value, span)] = arguments.named(["obj"])?;
        Self::refuse_one_record(&value, span)?;
        let length = match &value {
            _ if value.is_array() => Scalar::count(self.length_of(&value)),
            _ if value.form() == Some(&Form::Range) => {
                let range = self.items_in(value.clone(), span)?;
                Scalar::count(self.length(&range, span)?)
            }
            Value::Class(class) if !self.session.class(class).values.is_empty() => {
                Scalar::count(number(self.listed_members(class)?.len()))
            }
            _ if Self::is_sequence(&value) || matches!(value.form(), Some(Form::Dict(_))) => {
                Scalar::count(number(value.parts().len()))
            }
            other => {
                return Err(
                    Diagnostic::new(span, format!("`len` takes an array, and this is {}", other.describe())).into()
                );
            }
        };
        self.discard(value);
        Ok(length)
    }
}
