//! Vectors, matrices, records and tuples. The front end cuts each into numbers, and notes here what those were parts of.
//! Only `passes/regroup` reads the notes, to put the values together again for readable source.

use std::sync::Arc;

use super::{Array, Expr, ExprKind, Name, Place};
use crate::dtype::DType;
use crate::signature::ParamType;
use crate::structure::Structure;

/// What the front end notes of a function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Groupings {
    /// What its names hold.
    pub named: Vec<Grouping>,
    /// What its first results are the leaves of.
    pub result: Option<Structure>,
    /// What the others are: the objects among its arguments that it changes.
    pub changed: Vec<Grouping>,
}

/// A name, and one type of value that it holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Grouping {
    pub name: Name,
    pub structure: Structure,
    /// The name of the variables of each number in it.
    pub leaves: Vec<Name>,
    /// The name holds an array of these. Each number or tensor in them has an array, which is named as a variable would be.
    pub is_array: bool,
}

impl Groupings {
    pub fn note(&mut self, grouping: Grouping) {
        if !self.named.contains(&grouping) {
            self.named.push(grouping);
        }
    }

    pub fn has_leaf(&self, name: &Name) -> bool {
        self.named.iter().any(|grouping| grouping.leaves.contains(name))
    }

    /// Each comes before those that may be its parts.
    pub fn largest_first(&self) -> Vec<Grouping> {
        let mut named = self.named.clone();
        named.sort_by_key(|grouping| std::cmp::Reverse(grouping.leaves.len()));
        named
    }
}

/// An operation on values that have been put together again.
#[derive(Clone, Debug, PartialEq)]
pub enum Compound {
    /// Makes a value of this type from its parts.
    Build(Arc<Structure>),
    /// The part at this position of a value of this type.
    Part(Arc<Structure>, usize),
    /// The value of an assignment that changes only a part of its variable. Its operands are that part and its new value.
    Replace,
    /// Lends a variable, or a part of one, to a call that changes it.
    Address,
    /// A number in a value that nothing goes on to read.
    Unused,
    /// The value of a table at the indices that are its operands.
    Lookup(Arc<Table>),
}

/// Constants that go by one name.
#[derive(Debug, PartialEq)]
pub struct Table {
    pub name: Name,
    /// With no axes, it has one value, which is a struct.
    pub shape: Vec<usize>,
    /// In C order.
    pub values: Vec<Expr>,
}

/// How readable source shows a function that does arithmetic on whole vectors or matrices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notation {
    Named,
    Operator(&'static str),
}

/// The `ty` of an expression or a variable that is no number.
pub const WHOLE: DType = DType::Bool;

/// The parts of a record are its fields. Those of a tensor are its elements or its rows.
impl Structure {
    /// With no axes, a number.
    pub(crate) fn tensor(dtype: DType, shape: &[usize]) -> Structure {
        match shape {
            [] => Structure::Plain(ParamType::Sized(dtype)),
            _ => Structure::Tensor { dtype, shape: shape.into() },
        }
    }

    pub(crate) fn tuple(items: Vec<Structure>) -> Structure {
        Structure::Record { name: None, fields: (0..).map(|at: usize| at.to_string()).zip(items).collect() }
    }

    pub(crate) fn as_number(&self) -> Option<DType> {
        self.numbers().filter(|(_, shape)| shape.is_empty()).map(|(dtype, _)| dtype)
    }

    pub(crate) fn part_count(&self) -> usize {
        match self {
            Structure::Tensor { shape, .. } => shape[0],
            Structure::Record { fields, .. } => fields.len(),
            Structure::Plain(_) | Structure::Array { .. } | Structure::Enum { .. } => 0,
        }
    }

    pub(crate) fn part(&self, at: usize) -> Structure {
        match self {
            Structure::Tensor { dtype, shape } => Structure::tensor(*dtype, &shape[1..]),
            Structure::Record { fields, .. } => fields[at].1.clone(),
            Structure::Plain(_) | Structure::Array { .. } | Structure::Enum { .. } => unreachable!("it has no parts"),
        }
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = Structure> {
        (0..self.part_count()).map(|at| self.part(at))
    }

    /// The positions that lead to each number in it, and that number's type.
    pub(crate) fn paths(&self) -> Vec<(Vec<usize>, DType)> {
        if let Some(dtype) = self.as_number() {
            return vec![(Vec::new(), dtype)];
        }
        let within = |(at, part): (usize, Structure)| {
            part.paths().into_iter().map(move |(path, dtype)| ([&[at], &path[..]].concat(), dtype))
        };
        self.parts().enumerate().flat_map(within).collect()
    }

    /// The struct that holds numbers of these types, in which a `bool` is a byte. A tensor's must all be of one type.
    pub(crate) fn holding(&self, types: &mut dyn Iterator<Item = DType>) -> Option<Structure> {
        let Structure::Record { name, fields } = self else {
            let (shape, dtype) = (self.numbers()?.1, types.next()?);
            (1..shape.iter().product()).try_for_each(|_: usize| (types.next()? == dtype).then_some(()))?;
            return Some(Structure::tensor(if dtype == DType::Bool { DType::U8 } else { dtype }, shape));
        };
        let fields = fields.iter().map(|(name, field)| Some((name.clone(), field.holding(types)?)));
        Some(Structure::Record { name: name.clone(), fields: fields.collect::<Option<_>>()? })
    }

    /// One word for it, such as `vec3`, `u8vec4`, `mat2x3` or `f32_pair`.
    pub(crate) fn identifier(&self) -> String {
        match self {
            Structure::Tensor { dtype, shape } => {
                let short = [(DType::F32, ""), (DType::F64, "d"), (DType::I32, "i"), (DType::U32, "u")];
                let prefix = short.iter().find(|(known, _)| known == dtype).map_or(dtype.name(), |(_, prefix)| prefix);
                match shape[..] {
                    [length] => format!("{prefix}vec{length}"),
                    [rows, columns] if rows == columns => format!("{prefix}mat{rows}"),
                    _ => format!("{prefix}mat{}", Vec::from_iter(shape.iter().map(usize::to_string)).join("x")),
                }
            }
            Structure::Record { name: Some(name), .. } | Structure::Enum { name, .. } => name.clone(),
            Structure::Record { fields, .. } => {
                let mut items = Vec::from_iter(fields.iter().map(|(_, item)| item.identifier()));
                items.dedup();
                let kind = ["pair", "triple"].get(fields.len().wrapping_sub(2)).unwrap_or(&"tuple");
                format!("{}_{kind}", items[..items.len().min(3)].join("_"))
            }
            Structure::Plain(ty) => ty.dtype().name().into(),
            Structure::Array { element, .. } => element.identifier(),
        }
    }
}

impl Array {
    /// What a place in it holds, if its elements are no numbers. Indices after the array's own pick a part.
    pub fn structure_at(&self, place: &Place) -> Option<Structure> {
        let within = place.indices.get(self.indices()..)?;
        let position = |index: &Expr| index.as_int().map_or(0, |at| at as usize);
        Some(within.iter().fold(Structure::clone(self.element.as_ref()?), |whole, index| whole.part(position(index))))
    }
}

impl Expr {
    pub fn compound(op: Compound, operands: Vec<Expr>, ty: DType) -> Expr {
        Expr::new(ExprKind::Compound(op, operands), ty)
    }

    pub fn is_compound(&self, op: &Compound) -> bool {
        matches!(&self.kind, ExprKind::Compound(own, _) if own == op)
    }

    pub fn as_table(&self) -> Option<&Table> {
        if let ExprKind::Compound(Compound::Lookup(table), _) = &self.kind { Some(table) } else { None }
    }

    /// A value that is made of the next of these numbers.
    pub fn build(structure: &Structure, leaves: &mut dyn Iterator<Item = Expr>) -> Expr {
        if structure.as_number().is_some() {
            return leaves.next().expect("there is a number for each leaf");
        }
        let parts = structure.parts().map(|part| Expr::build(&part, leaves)).collect();
        Expr::compound(Compound::Build(structure.clone().into()), parts, WHOLE)
    }

    /// The part of this value that a path leads to, as a `ty`.
    pub fn along(self, structure: &Structure, path: &[usize], ty: DType) -> Expr {
        let Some((&at, rest)) = path.split_first() else { return Expr { ty, ..self } };
        Expr::compound(Compound::Part(structure.clone().into(), at), vec![self], WHOLE).along(
            &structure.part(at),
            rest,
            ty,
        )
    }
}
