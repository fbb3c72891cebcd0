//! What an expression means while a function is being lowered. Only scalars exist at run time.

use std::rc::Rc;

use super::compound::Type;
use super::constant::Const;
use super::geometry::Geometry;
use super::object::{Form, Object};
use super::ty::{Class, Lineage, Ty};
use super::view::View;
use crate::dtype::DType;
use crate::front::library::vocabulary::{Builtin, Namespace};
use crate::front::source::file::ModulePath;
use crate::ir::{Constant, Expr, Formula, Name};
use crate::signature::ParamType;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Scalar(Scalar),
    Array(View),
    Tuple(Vec<Value>),
    Object(Object),
    /// Some elements of a tensor, which are about to be read or written.
    Part(Object, Geometry),
    Text(Rc<str>),
    None,
    Ellipsis,
    Type(ParamType),
    /// Any other type.
    Compound(Rc<Type>),
    /// `Array`, which needs an element type; with no rank, `Local`.
    Generic(Option<usize>),
    Class(ClassRef),
    Function(FunctionRef),
    Builtin(Builtin),
    Namespace(Namespace),
    /// A module that is not part of the language: a sibling file, or host code's.
    Module(ModulePath),
    /// What `declare` gives: a zero that fixes the type of the name it is assigned to.
    Declared(DType),
    /// Among the values that a live function has captured and that a launch passes, that with this number.
    Captured(usize),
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
    /// For a method, a nested function or a `lambda`: where it starts, inside what the binding defines.
    pub inner: Option<u32>,
}

impl FunctionRef {
    pub fn new(file: u32, binding: usize) -> FunctionRef {
        FunctionRef { file, binding, inner: None }
    }
}

pub type ClassRef = Rc<ClassHeading>;

/// What is needed of a class to name it and its fields. The session has the rest.
#[derive(Debug, PartialEq)]
pub struct ClassHeading {
    pub definition: FunctionRef,
    pub name: String,
    /// Or an enum's members.
    pub fields: Vec<Name>,
    pub kind: ClassKind,
    /// The dataclasses that it is derived from.
    pub bases: Vec<FunctionRef>,
}

impl ClassHeading {
    pub fn is_kind_of(&self, other: &ClassHeading) -> bool {
        self.definition == other.definition || self.bases.contains(&other.definition)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClassKind {
    NamedTuple,
    Dataclass {
        is_frozen: bool,
    },
    Enum,
    /// An `IntEnum` or an `IntFlag`, whose members are numbers.
    IntEnum {
        is_flag: bool,
    },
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
        let formula = Formula::Named(self.as_constant(name.into())?.into(), None);
        Some(Scalar { expr: self.ty.known.as_ref()?.to_expr(self.dtype(), Some(formula)), ty: self.ty.clone() })
    }

    fn as_constant(&self, name: Name) -> Option<Constant> {
        Some(Constant { name, value: self.as_operand().filter(|value| value.as_literal().is_some())? })
    }

    /// A constant as a literal that holds all of it.
    fn as_operand(&self) -> Option<Expr> {
        let known = self.ty.known.as_ref()?;
        let dtype = [self.dtype(), DType::U64].into_iter().find(|&dtype| known.fits(dtype))?;
        Some(known.to_expr(dtype, self.expr.formula().cloned()))
    }

    /// The same constant, noted as what `operation` makes of `operands`.
    pub fn computed_from<const N: usize>(
        self,
        operands: [&Scalar; N],
        operation: impl Fn([Expr; N]) -> Expr,
    ) -> Scalar {
        let literals = operands.map(Scalar::as_operand);
        if literals.iter().any(Option::is_none) {
            return self;
        }
        let operation = Expr { ty: self.dtype(), ..operation(literals.map(|own| own.expect("each is a literal"))) };
        Scalar { expr: self.expr.computed_by(operation), ..self }
    }
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Value {
        Value::Scalar(scalar)
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Value {
        Value::Object(object)
    }
}

impl From<Type> for Value {
    fn from(ty: Type) -> Value {
        match ty {
            Type::Plain(ty) => Value::Type(ty),
            Type::Class(class) => Value::Class(class),
            other => Value::Compound(other.into()),
        }
    }
}

impl Value {
    /// For a message: "an array", "a value of type f32".
    pub fn describe(&self) -> String {
        match self {
            Value::Scalar(scalar) => format!("a value of type {}", scalar.class().as_type()),
            Value::Array(view) => format!("an {}", view.type_name()),
            Value::Tuple(items) => format!("a tuple of {}", items.len()),
            Value::Object(object) => object.describe(),
            Value::Part(..) => "a part of a vector or a matrix".into(),
            Value::Text(_) => "a string".into(),
            Value::None => "`None`".into(),
            Value::Ellipsis => "an ellipsis (`...`)".into(),
            Value::Type(_) | Value::Compound(_) | Value::Generic(_) => "a type".into(),
            Value::Class(class) => format!("the class `{}`", class.name),
            Value::Function(_) | Value::Builtin(_) => "a function".into(),
            Value::Namespace(_) | Value::Module(_) => "a module".into(),
            Value::Declared(_) => "a declaration".into(),
            Value::Captured(_) => "a value that is known only at the launch".into(),
        }
    }

    /// The type that it names.
    pub fn as_type(&self) -> Option<Type> {
        Some(match self {
            Value::Type(ty) => Type::Plain(*ty),
            Value::Compound(ty) => Type::clone(ty),
            Value::Class(class) => match class.kind {
                ClassKind::IntEnum { is_flag } => Type::Plain(ParamType::Subclass { dtype: DType::I64, flag: is_flag }),
                _ => Type::Class(class.clone()),
            },
            _ => return None,
        })
    }

    pub fn form(&self) -> Option<&Form> {
        if let Value::Object(object) = self { Some(&object.form) } else { None }
    }

    pub fn is_function(&self) -> bool {
        matches!(self, Value::Function(_) | Value::Builtin(_))
            || matches!(self.form(), Some(Form::Partial(_) | Form::Defaults(_) | Form::Closure { .. }))
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self.form(), Some(Form::Tensor(_)))
    }

    /// Whether NumPy would call it an array of numbers.
    pub fn is_numeric_array(&self) -> bool {
        matches!(self, Value::Array(_) | Value::Part(..))
            || matches!(self.form(), Some(Form::Tensor(_) | Form::Choice | Form::Lazy(_)))
    }

    /// The same, of numbers or of records.
    pub fn is_array(&self) -> bool {
        self.is_numeric_array() || matches!(self.form(), Some(Form::Records(_)))
    }

    /// Whether its elements lie in memory.
    pub fn is_stored(&self) -> bool {
        matches!(self, Value::Array(_)) || matches!(self.form(), Some(Form::Choice | Form::Records(_)))
    }

    /// The values directly in it.
    pub fn parts(&self) -> &[Value] {
        match self {
            Value::Tuple(items) | Value::Object(Object { items, .. }) | Value::Part(Object { items, .. }, _) => items,
            _ => &[],
        }
    }

    pub fn parts_mut(&mut self) -> &mut [Value] {
        match self {
            Value::Tuple(items) | Value::Object(Object { items, .. }) | Value::Part(Object { items, .. }, _) => items,
            _ => &mut [],
        }
    }

    /// Visits it, and then the values in it.
    pub fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Value)) {
        visit(self);
        self.parts().iter().for_each(|part| part.each(visit));
    }

    pub fn each_mut(&mut self, visit: &mut impl FnMut(&mut Value)) {
        visit(self);
        self.parts_mut().iter_mut().for_each(|part| part.each_mut(visit));
    }

    /// Notes of each number in a constant tuple, array or record that it is an item of `name`.
    pub fn name_items(&mut self, name: &str) {
        let (name, mut count, mut position) = (Name::from(name), 0, 0);
        self.each(&mut |part| count += usize::from(matches!(part, Value::Scalar(_))));
        self.each_mut(&mut |part| {
            if let Value::Scalar(item) = part {
                // One that is taken from another table is not traced back through it.
                if let Some(Formula::Item { of, .. }) = item.expr.formula() {
                    item.expr = of.value.clone().to(item.dtype());
                }
                if let Some(of) = item.as_constant(name.clone()) {
                    item.expr = item.expr.take().written_as(Formula::Item { of: of.into(), position, count });
                }
                position += 1;
            }
        });
    }

    /// Visits the expressions that the value holds.
    pub fn each_expr_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        self.each_mut(&mut |value| match value {
            Value::Scalar(scalar) => visit(&mut scalar.expr),
            Value::Array(View { geometry, .. }) | Value::Part(_, geometry) => geometry.each_expr_mut(visit),
            _ => {}
        });
    }

    /// The same, as a view that NumPy would give of `whole`: a write to either makes the other stale.
    pub fn viewing(mut self, whole: &Value) -> Value {
        if let (Value::Object(view), Value::Object(whole)) = (&mut self, whole) {
            view.identity = whole.identity.viewed();
        }
        self
    }

    /// The views in it.
    pub fn views(&self) -> Vec<&View> {
        let mut views = Vec::new();
        self.each(&mut |value| views.extend(if let Value::Array(view) = value { Some(view) } else { None }));
        views
    }

    /// The objects in it whose parts can be assigned, outermost first.
    pub fn mutable_objects(&self) -> Vec<&Object> {
        let mut objects = Vec::new();
        self.each(&mut |value| match value {
            Value::Object(object) if object.form.is_mutable() => objects.push(object),
            _ => {}
        });
        objects
    }

    /// How many values lie one inside another.
    pub fn depth(&self) -> usize {
        1 + self.parts().iter().map(Value::depth).max().unwrap_or(0)
    }

    /// The number of values in it, itself and its tuples counted too.
    pub fn size(&self) -> usize {
        1 + self.parts().iter().map(Value::size).sum::<usize>()
    }
}
