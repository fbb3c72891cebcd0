//! Values that are made of others. Each has a form, which is known while compiling, and items, which may not be.

use std::rc::Rc;

use rustpython_parser::ast;

use super::compound::Shape;
use super::constant::Const;
use super::geometry::{Axis, Geometry};
use super::identity::Identity;
use super::ty::Class;
use super::value::{ClassRef, FunctionRef, Scalar, Value};
use crate::diagnostic::Span;
use crate::dtype::DType;
use crate::front::library::vocabulary::Builtin;
use crate::ir::{Expr, Name};
use crate::structure::tensor_name;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub form: Form,
    pub items: Vec<Value>,
    pub identity: Identity,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// A vector or a matrix. Its items are its elements in C order, which have one sized type.
    Tensor(Shape),
    /// Its items are its fields.
    Record(ClassRef),
    /// An array of records. Its items are the arrays of the fields, which have its axes first.
    Records(ClassRef),
    /// A member of an `Enum`. Its item is its position in the class.
    Member(ClassRef),
    List,
    /// It has these constant keys, and its items are the values.
    Dict(Rc<[Value]>),
    /// Its items are the start, the stop and the step.
    Slice,
    /// The same.
    Range,
    /// A bound method or a `functools.partial`. Its items are the function and arguments, of which the last have these names.
    Partial(Rc<[String]>),
    /// A nested function, and then the defaults that it was given at run time, for the parameters with these positions and names.
    Defaults(Rc<[(usize, String)]>),
    /// A nested function. Its items are the variables around it that it reads, which have these names.
    Closure {
        function: FunctionRef,
        names: Rc<[Name]>,
        /// It is still in the call that defined it, where those variables may change.
        is_at_home: bool,
    },
    /// One of several views of one type. Each but the last follows a condition, and the first that holds picks.
    Choice,
    /// An array that exists nowhere: each element is worked out when it is read.
    Lazy(Lazy),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lazy {
    pub recipe: Recipe,
    pub dtype: DType,
    /// Where it was written.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Recipe {
    /// Its items are the operands: numbers, and arrays that have its shape.
    Map(Elementwise),
    /// Its item is an array with one more axis, the last, along which it is reduced.
    Reduce(Reduction),
    /// Integers that rise evenly along each axis. Its items are the first, and then the step and the length of each axis.
    Ramp,
}

/// An operation on numbers, which arrays and tensors take by element.
#[derive(Clone, Debug, PartialEq)]
pub enum Elementwise {
    Binary(ast::Operator),
    Unary(ast::UnaryOp),
    Compare(ast::CmpOp),
    /// With its name as it was written.
    Builtin(Builtin, Name),
    /// `astype`
    Cast(DType),
    /// `view`
    Bits(DType),
    /// `.real` or `.imag`
    Part {
        imaginary: bool,
    },
    /// `np.where`
    Where,
    Copy,
    /// A call of its last operand, which is a function, on the others.
    Apply,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reduction {
    /// In NumPy's pairwise order.
    Sum,
    /// One after another, as NumPy adds along any axis but the last.
    SumInOrder,
    Product,
    Min,
    Max,
    Any,
    All,
    ArgMin,
    ArgMax,
}

impl Form {
    /// Whether a part of it can be assigned, if its class allows.
    pub fn is_mutable(&self) -> bool {
        matches!(self, Form::Tensor(_) | Form::Record(_) | Form::List | Form::Dict(_))
    }

    /// As another function sees it.
    pub fn away_from_home(&self) -> Form {
        match self.clone() {
            Form::Closure { function, names, .. } => Form::Closure { function, names, is_at_home: false },
            other => other,
        }
    }

    /// What follows a variable's name and a dot in the name of this item's.
    pub fn label(&self, position: usize) -> String {
        match self {
            Form::Tensor(shape) => match shape[..] {
                [..=4] => ["x", "y", "z", "w"][position].into(),
                [..=10, columns @ ..=10] => format!("{}{}", position / columns, position % columns),
                _ => position.to_string(),
            },
            Form::Record(class) | Form::Records(class) => class.fields[position].to_string(),
            Form::Closure { names, .. } => names[position].to_string(),
            _ => position.to_string(),
        }
    }

    /// For a message.
    pub fn describe(&self, length: usize) -> String {
        match self {
            Form::Tensor(shape) if shape.len() == 1 => format!("a vector of {length}"),
            Form::Tensor(shape) => format!("a matrix of shape {}", shape_text(shape)),
            Form::Record(class) => format!("a `{}`", class.name),
            Form::Records(class) => format!("an array of `{}`", class.name),
            Form::Member(class) => format!("a member of `{}`", class.name),
            Form::List => format!("a list of {length}"),
            Form::Dict(_) => format!("a dict of {length}"),
            Form::Slice => "a slice".into(),
            Form::Range => "a range".into(),
            Form::Partial(_) | Form::Defaults(_) | Form::Closure { .. } => "a function".into(),
            Form::Choice => "an array".into(),
            Form::Lazy(_) => "the result of arithmetic on arrays".into(),
        }
    }
}

impl Object {
    pub fn new(form: Form, items: Vec<Value>) -> Object {
        Object { form, items, identity: Identity::default() }
    }

    pub fn tensor(shape: &[usize], elements: Vec<Scalar>) -> Object {
        Object::new(Form::Tensor(shape.into()), elements.into_iter().map(Value::Scalar).collect())
    }

    /// The lazy array of the positions, in a row of no end, that a geometry picks.
    pub fn ramp(geometry: &Geometry, span: Span) -> Object {
        let of_axes = geometry.axes.iter().flat_map(|axis| [&axis.step].into_iter().chain(&axis.length));
        let item = |number: &Expr| match number.as_int() {
            Some(known) => Scalar::literal(Const::int(known)).into(),
            None => Scalar::new(number.clone(), Class::python(DType::I64)).into(),
        };
        let lazy = Lazy { recipe: Recipe::Ramp, dtype: DType::I64, span };
        Object::new(Form::Lazy(lazy), geometry.origin.iter().chain(of_axes).map(item).collect())
    }

    /// The inverse, given its items.
    pub fn ramp_geometry(items: &[Value]) -> Geometry {
        let number = |item: &Value| match item {
            Value::Scalar(number) => {
                number.known_int().map_or_else(|| number.expr.clone(), |known| Expr::int(known, DType::I64))
            }
            _ => unreachable!("a ramp is made of numbers"),
        };
        let axis = |pair: &[Value]| Axis { along: Some(0), step: number(&pair[0]), length: Some(number(&pair[1])) };
        Geometry { origin: vec![number(&items[0])], axes: items[1..].chunks(2).map(axis).collect() }
    }

    /// The type of a tensor's elements.
    pub fn dtype(&self) -> DType {
        self.element(0).dtype()
    }

    /// Of a tensor.
    pub fn element(&self, position: usize) -> &Scalar {
        let Value::Scalar(element) = &self.items[position] else { unreachable!("a tensor holds numbers") };
        element
    }

    pub fn describe(&self) -> String {
        match &self.form {
            Form::Tensor(shape) => format!("a value of type {}", tensor_name(self.dtype(), shape)),
            Form::Choice => self.items[1].describe(),
            form => form.describe(self.items.len()),
        }
    }
}

/// As Python shows a tuple.
pub fn shape_text(shape: &[usize]) -> String {
    let lengths = Vec::from_iter(shape.iter().map(usize::to_string)).join(", ");
    if shape.len() == 1 { format!("({lengths},)") } else { format!("({lengths})") }
}
