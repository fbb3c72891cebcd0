//! The types that an annotation can name.

use std::rc::Rc;

use super::ty::Class;
use super::value::ClassRef;
use crate::dtype::DType;
use crate::signature::ParamType;

/// The constant lengths of a tensor's axes.
pub type Shape = Rc<[usize]>;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Plain(ParamType),
    Tensor(DType, Shape),
    /// A record, or an `Enum` that is not also a number.
    Class(ClassRef),
    Tuple(Vec<Type>),
    /// Of tensors or of records.
    Array {
        rank: usize,
        element: Box<Type>,
    },
}

impl Type {
    pub fn as_plain(&self) -> Option<ParamType> {
        if let Type::Plain(ty) = self { Some(*ty) } else { None }
    }

    /// If it is that of a number.
    pub fn as_scalar(&self) -> Option<Class> {
        self.as_plain().and_then(Class::of)
    }

    pub fn is_integer(&self) -> bool {
        self.as_scalar().is_some_and(|class| class.dtype.is_integer())
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Type::Array { .. } | Type::Plain(ParamType::Array { .. } | ParamType::Local(_)))
    }
}
