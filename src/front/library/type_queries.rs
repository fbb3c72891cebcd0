//! Questions about types, all answered while compiling: `isinstance`, `np.issubdtype`, `np.finfo` and `np.iinfo`.

use rustpython_parser::ast;

use super::collections::Collecting;
use super::vocabulary::{Builtin, NUMPY_TYPES, Namespace, Table, Word, add, functions, lookup};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, Bool, F16, F32, F64, I64};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::compound::Type;
use crate::front::types::constant::Const;
use crate::front::types::object::Form;
use crate::front::types::ty::{Class, Lineage};
use crate::front::types::value::{ClassKind, Scalar, Value};
use crate::ir::Expr;
use crate::signature::ParamType;

/// A class that a value can be tested against, and that is no type of the language.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Category {
    Generic,
    Number,
    Integer,
    Signed,
    Unsigned,
    Inexact,
    Floating,
    Complex,
    Array,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TypeQuery {
    IsInstance,
    IsSubtype,
    ResultType,
    FloatInfo,
    IntegerInfo,
}

pub fn numpy_words() -> Table {
    use Category::*;
    let mut table = functions([
        ("issubdtype", Builtin::TypeQuery(TypeQuery::IsSubtype)),
        ("result_type", Builtin::TypeQuery(TypeQuery::ResultType)),
        ("finfo", Builtin::TypeQuery(TypeQuery::FloatInfo)),
        ("iinfo", Builtin::TypeQuery(TypeQuery::IntegerInfo)),
    ]);
    let category = |category| Word::Function(Builtin::Category(category));
    add(&mut table, category, [("generic", Generic), ("number", Number), ("ndarray", Array)]);
    add(&mut table, category, [("integer", Integer), ("signedinteger", Signed), ("unsignedinteger", Unsigned)]);
    add(&mut table, category, [("inexact", Inexact), ("floating", Floating), ("complexfloating", Complex)]);
    table
}

impl Category {
    fn holds(self, dtype: DType) -> bool {
        match self {
            Category::Generic => true,
            Category::Number => dtype != Bool,
            Category::Integer => dtype.is_integer(),
            Category::Signed => dtype.is_signed(),
            Category::Unsigned => dtype.is_unsigned(),
            Category::Inexact => dtype.part().is_float(),
            Category::Floating => dtype.is_float(),
            Category::Complex => dtype.is_complex(),
            Category::Array | Category::Text => false,
        }
    }
}

/// An attribute of `np.finfo(dtype)` or of `np.iinfo(dtype)`.
pub fn limit(dtype: DType, name: &str, span: Span) -> Result<Value, Diagnostic> {
    let int = |value: i128| Value::from(Scalar::literal(Const::int(value)));
    let mut all = vec![("dtype", Value::Type(ParamType::Sized(dtype))), ("bits", int(dtype.bits().into()))];
    if let Some((least, most)) = dtype.limits() {
        all.extend([("min", int(least)), ("max", int(most))]);
    } else {
        let (mantissa, exponent, digits) = match dtype {
            F16 => (10, 5, 3),
            F32 => (23, 8, 6),
            _ => (52, 11, 15),
        };
        let (highest, lowest) = (1 << (exponent - 1), 2 - (1 << (exponent - 1)));
        let float = |value: f64| Value::from(Scalar::constant(Const::Float(value).to(dtype), dtype, false));
        let power = |exponent: i32| libm::ldexp(1.0, exponent);
        let most = (2.0 - power(-mantissa)) * power(highest - 1);
        all.extend(
            [("eps", power(-mantissa)), ("epsneg", power(-mantissa - 1))].map(|(name, value)| (name, float(value))),
        );
        all.extend([("max", float(most)), ("min", float(-most)), ("resolution", float(1.0 / 10_f64.powi(digits)))]);
        all.extend([("tiny", float(power(lowest))), ("smallest_normal", float(power(lowest)))]);
        all.push(("smallest_subnormal", float(power(lowest - mantissa))));
        let counts =
            [("nmant", mantissa), ("nexp", exponent), ("maxexp", highest), ("minexp", lowest), ("precision", digits)];
        all.extend(counts.map(|(name, count)| (name, int(count.into()))));
    }
    let names: Vec<_> = all.iter().map(|&(name, _)| name).collect();
    all.into_iter().find(|(known, _)| *known == name).map(|(_, value)| value).ok_or_else(|| {
        let error = Diagnostic::new(span, format!("the limits of {dtype} have no attribute `{name}` in a kernel"));
        error.help(format!("they have `{}`", names.join("`, `")))
    })
}

impl Lowerer<'_, '_> {
    /// A type that one of NumPy's functions is given. A string has NumPy's meaning there, so `"i8"` has 64 bits.
    pub fn numpy_dtype(&mut self, value: Value, span: Span) -> Res<DType> {
        let Value::Text(text) = &value else { return self.expect_element_type(value, span) };
        let code = |dtype: DType| {
            let kinds = [
                (Category::Signed, 'i'),
                (Category::Unsigned, 'u'),
                (Category::Floating, 'f'),
                (Category::Complex, 'c'),
            ];
            format!("{}{}", kinds.iter().find(|(kind, _)| kind.holds(dtype)).map_or('b', |kind| kind.1), dtype.size())
        };
        let named = match [Namespace::Numpy, Namespace::Builtins].map(|namespace| lookup(namespace, text)) {
            [Some(Word::Type(ty)), _] | [_, Some(Word::Type(ty))] => Some(ty.dtype()),
            _ => NUMPY_TYPES.into_iter().map(|(_, dtype)| dtype).find(|&dtype| code(dtype) == **text),
        };
        named.ok_or_else(|| {
            Diagnostic::new(span, format!("`{text}` is not a dtype that a kernel knows"))
                .help("write a type, such as `f32`")
                .into()
        })
    }

    pub fn type_query(&mut self, query: TypeQuery, arguments: Arguments) -> Res<Value> {
        match query {
            TypeQuery::IsInstance => {
                let [(value, _), (class, span)] = arguments.positional_only()?;
                let is_instance = is_instance(&value, &class, span)?;
                self.discard(value);
                Ok(Scalar::condition(Expr::bool(is_instance)).into())
            }
            TypeQuery::IsSubtype => {
                let [(own, own_span), (other, other_span)] = arguments.positional_only()?;
                let dtype = self.numpy_dtype(own, own_span)?;
                let is_subtype = match other {
                    Value::Builtin(Builtin::Category(category)) => category.holds(dtype),
                    other => self.numpy_dtype(other, other_span)? == dtype,
                };
                Ok(Scalar::condition(Expr::bool(is_subtype)).into())
            }
            TypeQuery::ResultType => self.result_type(arguments),
            TypeQuery::FloatInfo | TypeQuery::IntegerInfo => self.limits_of(query == TypeQuery::FloatInfo, arguments),
        }
    }

    fn result_type(&mut self, arguments: Arguments) -> Res<Value> {
        let (span, mut classes) = (arguments.span, Vec::new());
        for (value, span) in arguments.by_position()? {
            classes.push(match &value {
                Value::Scalar(number) => number.class().computed(),
                _ if value.is_numeric_array() => Class::sized(Self::dtype_of(&value)),
                _ => Class::sized(self.numpy_dtype(value.clone(), span)?),
            });
            self.discard(value);
        }
        let promoted = classes.into_iter().reduce(|a, b| a.promote(b).unwrap_or(Class::sized(DType::F64)));
        let promoted = promoted.ok_or_else(|| Diagnostic::new(span, "`result_type` needs an argument"))?;
        Ok(Value::Type(ParamType::Sized(promoted.dtype)))
    }

    fn limits_of(&mut self, of_floats: bool, arguments: Arguments) -> Res<Value> {
        let name = arguments.callee.clone();
        let [(ty, span)] = arguments.named(["dtype"])?;
        let dtype = match ty {
            Value::Scalar(number) => {
                let dtype = number.class().computed().dtype;
                self.discard(number.into());
                dtype
            }
            ty => self.numpy_dtype(ty, span)?,
        };
        if !(if of_floats { Category::Inexact } else { Category::Integer }).holds(dtype) {
            let error = Diagnostic::new(span, format!("`{name}` cannot take {dtype}"));
            return Err(error.help("`np.finfo` is for floats, and `np.iinfo` for integers").into());
        }
        Ok(Value::Namespace(Namespace::Limits(dtype.part())))
    }

    /// The second argument of `isinstance`, with `int | float` as a tuple.
    pub fn classes(&mut self, class: &ast::Expr) -> Res<Value> {
        match class {
            ast::Expr::BinOp(union) if union.op == ast::Operator::BitOr => {
                Ok(Value::Tuple(vec![self.classes(&union.left)?, self.classes(&union.right)?]))
            }
            _ => self.expr(class),
        }
    }
}

pub fn is_instance(value: &Value, class: &Value, span: Span) -> Result<bool, Diagnostic> {
    belongs(value, class)
        .ok_or_else(|| Diagnostic::new(span, "this is not a class that a kernel can test this value for"))
}

fn belongs(value: &Value, class: &Value) -> Option<bool> {
    let number: Option<Class> = if let Value::Scalar(scalar) = value { Some(scalar.class().computed()) } else { None };
    let is_number = |test: &dyn Fn(Class) -> bool| number.is_some_and(test);
    Some(match class {
        Value::Tuple(classes) => classes.iter().try_fold(false, |any, class| Some(any | belongs(value, class)?))?,
        Value::None => *value == Value::None,
        // A `bool` is an `int`, and NumPy's `float64` and `complex128` derive from Python's types.
        &Value::Type(ParamType::Python(dtype)) => is_number(&|own| match dtype {
            I64 => own.python && matches!(own.dtype, I64 | Bool),
            _ => own.dtype == dtype && (own.python || dtype.part() == F64),
        }),
        &Value::Type(ParamType::Sized(dtype)) => is_number(&|own| !own.python && own.dtype == dtype),
        Value::Builtin(Builtin::Category(Category::Array)) => value.is_array(),
        Value::Builtin(Builtin::Category(Category::Text)) => matches!(value, Value::Text(_)),
        Value::Builtin(Builtin::Category(category)) => is_number(&|own| !own.python && category.holds(own.dtype)),
        &Value::Builtin(Builtin::Collect(Collecting::Sequence { is_list })) => {
            Lowerer::is_sequence(value) && (value.form() == Some(&Form::List)) == is_list
        }
        Value::Builtin(Builtin::Collect(Collecting::Dict)) => matches!(value.form(), Some(Form::Dict(_))),
        // The member of an `IntEnum` is a number that does not know its class.
        Value::Class(class) if matches!(class.kind, ClassKind::IntEnum { .. }) => {
            number.is_none_or(|own| own.lineage == Lineage::Plain).then_some(false)?
        }
        Value::Class(class) => {
            matches!(value.form(), Some(Form::Record(own) | Form::Member(own)) if own.is_kind_of(class))
        }
        Value::Compound(ty) if let Type::Tensor(dtype, shape) = &**ty => {
            value.form() == Some(&Form::Tensor(shape.clone())) && Lowerer::dtype_of(value) == *dtype
        }
        _ => return None,
    })
}
