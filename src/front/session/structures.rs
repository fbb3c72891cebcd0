//! The types that a launch can pass, as the runtime describes them and as a function receives them.

use super::Session;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::lower::passing::Passed;
use crate::front::lower::results::Returned;
use crate::front::types::compound::Type;
use crate::front::types::object::Form;
use crate::front::types::ty::Class;
use crate::front::types::value::ClassKind;
use crate::ir::Space;
use crate::limits;
use crate::signature::ParamType;
use crate::structure::{Structure, tensor_name};

impl Session<'_> {
    pub fn type_name(&self, ty: &Type) -> String {
        match ty {
            Type::Plain(ty) => ty.to_string(),
            Type::Tensor(dtype, shape) => tensor_name(*dtype, shape),
            Type::Class(class) => format!("a `{}`", class.name),
            Type::Tuple(items) => format!("a tuple of {}", items.len()),
            Type::Array { rank, element } => {
                let element =
                    if let Type::Class(class) = &**element { class.name.clone() } else { self.type_name(element) };
                if *rank == 1 { format!("Array[{element}]") } else { format!("Array{rank}D[{element}]") }
            }
        }
    }

    /// `span` is where the type is asked of something.
    pub fn passed_for(&self, ty: &Type, span: Span) -> Result<Passed, Diagnostic> {
        Ok(self.cut(ty, 0, span, &mut 0)?.0)
    }

    pub fn structure_of(&self, ty: &Type, span: Span) -> Result<Structure, Diagnostic> {
        Ok(self.cut(ty, 0, span, &mut 0)?.1)
    }

    /// `rank` is that of the array that it is an element of, or zero. `count` adds up the parts so far.
    fn cut(&self, ty: &Type, rank: usize, span: Span, count: &mut usize) -> Result<(Passed, Structure), Diagnostic> {
        *count += 1;
        if *count > limits::TUPLE {
            return Err(Diagnostic::new(span, format!("this type has more parts than the limit of {}", limits::TUPLE)));
        }
        let number = |class: Class| {
            if rank == 0 { Passed::Scalar(class) } else { Passed::array(class.dtype, Space::Global, rank, &[]) }
        };
        Ok(match ty {
            _ if ty.is_array() && rank > 0 => {
                return Err(Diagnostic::new(span, "the elements of an array cannot hold arrays"));
            }
            &Type::Plain(plain) => {
                let space = if matches!(plain, ParamType::Local(_)) { Space::Local } else { Space::Global };
                (
                    ty.as_scalar().map_or_else(|| Passed::array(plain.dtype(), space, plain.rank(), &[]), number),
                    Structure::Plain(plain),
                )
            }
            Type::Tensor(_, shape) if rank + shape.len() > limits::MAX_RANK => {
                let message = format!(
                    "with the axes of its elements, this array has more than the limit of {}",
                    limits::MAX_RANK
                );
                return Err(Diagnostic::new(span, message));
            }
            Type::Tensor(dtype, shape) => {
                let passed = match rank {
                    0 => Passed::Object(
                        Form::Tensor(shape.clone()),
                        vec![number(Class::sized(*dtype)); shape.iter().product()],
                    ),
                    _ => Passed::array(*dtype, Space::Global, rank + shape.len(), shape),
                };
                (passed, Structure::Tensor { dtype: *dtype, shape: shape.to_vec() })
            }
            Type::Array { rank, element } => {
                if !matches!(&**element, Type::Tensor(..))
                    && !matches!(&**element, Type::Class(class) if class.kind != ClassKind::Enum)
                {
                    let error =
                        Diagnostic::new(span, "the elements of an array are numbers, vectors, matrices or records");
                    return Err(error.help("an enum's numbers can be elements if it is an `IntEnum`"));
                }
                let (passed, element) = self.cut(element, *rank, span, count)?;
                (passed, Structure::Array { rank: *rank, element: element.into() })
            }
            Type::Tuple(items) => {
                let (passed, items) =
                    items.iter().map(|item| self.cut(item, rank, span, count)).collect::<Result<_, _>>()?;
                (Passed::Tuple(passed), Structure::tuple(items))
            }
            Type::Class(class) if class.kind == ClassKind::Enum => {
                let (name, members) = (class.name.clone(), class.fields.iter().map(|name| name.to_string()).collect());
                (
                    Passed::Object(Form::Member(class.clone()), vec![number(Class::python(I64))]),
                    Structure::Enum { name, members },
                )
            }
            Type::Class(class) => {
                let (mut passed, mut fields) = (Vec::new(), Vec::new());
                for field in &self.class(class).fields {
                    let error =
                        || Diagnostic::new(span, format!("the field `{}` of `{}` has no type", field.name, class.name));
                    let ty =
                        field.ty.as_ref().ok_or_else(|| error().label(field.span, "give it one, such as `f32`"))?;
                    let (own, structure) = self.cut(ty, rank, span, count)?;
                    passed.push(own);
                    fields.push((field.name.to_string(), structure));
                }
                let structure = Structure::Record { name: Some(class.name.clone()), fields };
                if rank > 0 && structure.leaves("").is_empty() {
                    return Err(Diagnostic::new(
                        span,
                        format!("`{}` has no fields, so it cannot be an element", class.name),
                    ));
                }
                let form = if rank == 0 { Form::Record(class.clone()) } else { Form::Records(class.clone()) };
                (Passed::Object(form, passed), structure)
            }
        })
    }

    /// What a function gives to the host, if that is made of numbers. `class_of` says how the host sees each.
    pub fn structure_of_result(returned: &Returned, class_of: &impl Fn(Class) -> Class) -> Option<Structure> {
        let each = |items: &[Returned]| {
            items.iter().map(|item| Self::structure_of_result(item, class_of)).collect::<Option<Vec<_>>>()
        };
        Some(match returned {
            Returned::Scalar(class) => Structure::Plain(class_of(*class).as_type()),
            Returned::Array(frame) if frame.array.is_heap => Structure::Plain(returned.leaves(class_of).remove(0)),
            Returned::Tuple(items) | Returned::Object(Form::List, items, _) => Structure::tuple(each(items)?),
            Returned::Object(Form::Tensor(shape), ..) => {
                Structure::Tensor { dtype: returned.classes()[0].dtype, shape: shape.to_vec() }
            }
            Returned::Object(Form::Record(class), items, _) => Structure::Record {
                name: Some(class.name.clone()),
                fields: class.fields.iter().map(|name| name.to_string()).zip(each(items)?).collect(),
            },
            Returned::Object(Form::Member(class), ..) => Structure::Enum {
                name: class.name.clone(),
                members: class.fields.iter().map(|name| name.to_string()).collect(),
            },
            _ => return None,
        })
    }
}
