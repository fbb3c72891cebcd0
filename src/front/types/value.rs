//! What an expression means while a function is being lowered. Only scalars exist at run time.

use std::rc::Rc;

use super::constant::Const;
use super::ty::{Class, Lineage, Ty};
use crate::dtype::DType;
use crate::front::library::vocabulary::{Builtin, Namespace};
use crate::front::source::file::ModulePath;
use crate::ir::{Array, ArrayId, Dim, Expr, Name};
use crate::signature::ParamType;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Scalar(Scalar),
    Array(View),
    Tuple(Vec<Value>),
    Text(Rc<str>),
    None,
    Type(ParamType),
    /// `Array`, which needs an element type; with no rank, `Local`.
    Generic(Option<usize>),
    Function(FunctionRef),
    Builtin(Builtin),
    Namespace(Namespace),
    /// A module that is not part of the language: a sibling file, or host code's.
    Module(ModulePath),
    /// What `declare` gives: a zero that fixes the type of the name it is assigned to.
    Declared(DType),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    /// Of a constant that does not fit its type, this is wrapped; `ty.known` is exact.
    pub expr: Expr,
    pub ty: Ty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionRef {
    pub file: u32,
    pub binding: usize,
}

/// An array, one of its rows, or the tail of a row.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub id: ArrayId,
    pub array: Array,
    /// It was passed in, and so exists throughout the function.
    pub is_argument: bool,
    /// Checked indices along the leading axes.
    pub rows: Vec<Expr>,
    /// Where along the last axis `address` made it start.
    pub start: Option<Expr>,
}

impl View {
    pub fn whole(id: ArrayId, array: Array) -> View {
        View { id, array, is_argument: false, rows: Vec::new(), start: None }
    }

    pub fn shape(&self) -> &[Dim] {
        if self.start.is_some() { &[Dim::Passed] } else { &self.array.shape[self.rows.len()..] }
    }

    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    pub fn as_type(&self) -> ParamType {
        ParamType::Array { dtype: self.array.dtype, rank: self.rank() }
    }
}

impl Scalar {
    pub fn new(expr: Expr, class: Class) -> Scalar {
        Scalar { expr, ty: class.into() }
    }

    pub fn constant(value: Const, dtype: DType, python: bool) -> Scalar {
        Scalar { expr: value.to_expr(dtype, None), ty: Ty::constant(value, dtype, python) }
    }

    /// A Python scalar.
    pub fn literal(value: Const) -> Scalar {
        let dtype = match value {
            Const::Int(_) => DType::I64,
            Const::Float(_) => DType::F64,
            Const::Complex(..) => DType::C128,
        };
        Scalar::constant(value, dtype, true)
    }

    /// A Python `bool`.
    pub fn condition(expr: Expr) -> Scalar {
        match expr.as_int() {
            Some(value) => Scalar::constant(Const::int(value), DType::Bool, true),
            None => Scalar::new(expr, Class::python(DType::Bool)),
        }
    }

    /// A Python `int` that is not negative.
    pub fn count(expr: Expr) -> Scalar {
        expr.as_int().map_or_else(|| Scalar::new(expr, Class::count()), |value| Scalar::literal(Const::int(value)))
    }

    pub fn of_lineage(mut self, lineage: Lineage) -> Scalar {
        self.ty.class.lineage = lineage;
        self
    }

    pub fn class(&self) -> Class {
        self.ty.class
    }

    pub fn dtype(&self) -> DType {
        self.ty.class.dtype
    }

    pub fn known_int(&self) -> Option<i128> {
        self.ty.known.as_ref()?.as_i128()
    }

    /// The constant, under the name that generated code will give it.
    pub fn named(&self, name: &str) -> Option<Scalar> {
        Some(Scalar {
            expr: self.ty.known.as_ref()?.to_expr(self.dtype(), Some(Name::from(name))),
            ty: self.ty.clone(),
        })
    }
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Value {
        Value::Scalar(scalar)
    }
}

impl Value {
    /// For a message: "an array", "a value of type f32".
    pub fn describe(&self) -> String {
        match self {
            Value::Scalar(scalar) => format!("a value of type {}", scalar.class().as_type()),
            Value::Array(view) => format!("an {}", view.as_type()),
            Value::Tuple(items) => format!("a tuple of {}", items.len()),
            Value::Text(_) => "a string".into(),
            Value::None => "`None`".into(),
            Value::Type(_) | Value::Generic(_) => "a type".into(),
            Value::Function(_) | Value::Builtin(_) => "a function".into(),
            Value::Namespace(_) | Value::Module(_) => "a module".into(),
            Value::Declared(_) => "a declaration".into(),
        }
    }

    /// Visits the expressions that the value holds.
    pub fn each_expr_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        match self {
            Value::Scalar(scalar) => visit(&mut scalar.expr),
            Value::Array(view) => view.rows.iter_mut().chain(&mut view.start).for_each(visit),
            Value::Tuple(items) => items.iter_mut().for_each(|item| item.each_expr_mut(visit)),
            _ => {}
        }
    }

    /// The number of values in it, tuples counted too.
    pub fn size(&self) -> usize {
        if let Value::Tuple(items) = self { 1 + items.iter().map(Value::size).sum::<usize>() } else { 1 }
    }
}
