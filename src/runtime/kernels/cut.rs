//! Cuts Rust's arguments into the leaves of compound parameters. `bind` then checks each leaf as it does any argument.

use std::fmt;

use crate::dtype::DType;
use crate::error::{Error, Result, error};
use crate::limits::MAX_RANK;
use crate::runtime::arrays::arg::{self, Arg, Compound, PerParam, Value};
use crate::runtime::arrays::element;
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::scalar;
use crate::runtime::arrays::storage::Storage;
use crate::signature::{Number, ParamType};
use crate::structure::{SourceParam, Structure};

/// Calls `work` with the leaves of `args`. `owner` is "kernel" or "function", and its name.
#[inline(never)]
pub fn with_leaves<R>(
    owner: (&str, &str),
    params: &[SourceParam],
    args: &[Arg],
    work: impl FnOnce(&[Arg]) -> Result<R>,
) -> Result<R> {
    let mut cutter = Cutter { leaves: PerParam::new() };
    for (at, param) in params.iter().enumerate() {
        match (&param.structure, arg::value_at(args, at)) {
            (Some(structure), value) => {
                cutter.cut(structure, 0, value, &Path { owner, parent: None, name: &param.name })?
            }
            (None, value) => cutter.leaves.push(Piece::Given(*value)),
        }
    }
    work(&PerParam::from_iter(cutter.leaves.iter().map(Piece::as_arg)))
}

enum Piece<'a> {
    Given(Value<'a>),
    /// A field of records on a device, and whether it may be written.
    Field(Storage, bool),
}

impl Piece<'_> {
    fn as_arg(&self) -> Arg<'_> {
        match self {
            Piece::Given(value) => Arg::new(*value),
            Piece::Field(storage, writable) => Arg::on_device(storage, *writable),
        }
    }
}

struct Cutter<'a> {
    leaves: PerParam<Piece<'a>>,
}

impl<'a> Cutter<'a> {
    /// `rank` is that of the array whose elements have this structure, or zero.
    fn cut(&mut self, structure: &Structure, rank: usize, value: &Value<'a>, path: &Path) -> Result<()> {
        use Compound::*;
        let refusal = || path.refusal(structure, rank, value);
        let size = structure.c_layout().map(|(size, _)| size);
        let holds_it = |records: &Layout| records.rank == rank + 1 && records.shape().last().copied() == size;
        match (structure, value) {
            (Structure::Array { rank, element }, _) => return self.cut(element, *rank, value, path),
            (Structure::Plain(_), _) => self.leaves.push(Piece::Given(*value)),
            (_, Value::Omitted) => {
                let whole = Structure::Array { rank, element: structure.clone().into() };
                self.leaves.extend(whole.leaves("").iter().map(|_| Piece::Given(Value::Omitted)));
            }
            (Structure::Record { fields, .. }, Value::Compound(Fields(given))) if given.len() == fields.len() => {
                for ((name, field), given) in fields.iter().zip(*given) {
                    self.cut(field, rank, &given.value, &Path { parent: Some(path), name, ..*path })?;
                }
            }
            (_, Value::Compound(HostRecords(view))) if rank > 0 && holds_it(&view.layout) => {
                each_part(structure, 0, &mut |offset, dtype, shape| {
                    let (origin, layout) = (view.origin.wrapping_add(offset), path.field(&view.layout, dtype, shape)?);
                    self.leaves.push(Piece::Given(Value::Host(View { origin, layout, ..*view })));
                    Ok(())
                })?;
            }
            (_, &Value::Compound(DeviceRecords { storage, writable })) if holds_it(&storage.layout) => {
                each_part(structure, 0, &mut |offset, dtype, shape| {
                    let field = storage.view(path.field(&storage.layout, dtype, shape)?, offset as isize);
                    let misaligned =
                        |_| error!(Value, "on a device, each {dtype} of {path} must lie at a multiple of its size");
                    self.leaves.push(Piece::Field(field.map_err(misaligned)?, writable));
                    Ok(())
                })?;
            }
            (Structure::Record { .. }, _) if rank > 0 => return Err(refusal()),
            _ if rank > 0 => self.leaves.push(Piece::Given(*value)),
            (Structure::Enum { members, .. }, _) => {
                let is_named = |member: &String| matches!(value, Value::Compound(Member(name)) if name == member);
                let position = Number::Int(members.iter().position(is_named).ok_or_else(refusal)? as i128);
                self.leaves.push(Piece::Given(Value::Scalar(position, scalar::python_type(position))));
            }
            (_, _) if let Some(bytes) = value.record().filter(|bytes| Some(bytes.len()) == size) => {
                each_part(structure, 0, &mut |offset, dtype, shape| {
                    let numbers = bytes[offset..].chunks_exact(dtype.size()).take(shape.iter().product());
                    numbers.for_each(|bytes| self.push_number(element::decode(dtype, bytes), dtype));
                    Ok(())
                })?;
            }
            (Structure::Tensor { shape, .. }, Value::Compound(Fields(given)))
                if given.len() == shape.iter().product() =>
            {
                self.leaves.extend(given.iter().map(|given| Piece::Given(given.value)))
            }
            (Structure::Tensor { shape, .. }, _) => {
                let (layout, numbers) = value.numbers().filter(|(own, _)| own.shape() == shape).ok_or_else(refusal)?;
                numbers.for_each(|number| self.push_number(number, layout.dtype));
            }
            (Structure::Record { .. }, _) => return Err(refusal()),
        }
        Ok(())
    }

    fn push_number(&mut self, number: Number, dtype: DType) {
        self.leaves.push(Piece::Given(Value::Scalar(number, ParamType::Sized(dtype))));
    }
}

/// Visits the offset, the type and the shape of each number and tensor in a structure that has a C layout.
fn each_part(
    structure: &Structure,
    start: usize,
    visit: &mut impl FnMut(usize, DType, &[usize]) -> Result<()>,
) -> Result<()> {
    match structure.numbers() {
        Some((dtype, shape)) => visit(start, dtype, shape),
        None => structure.c_fields().try_for_each(|(_, offset, field)| each_part(field, start + offset, visit)),
    }
}

/// Displays as "parameter `x.mass` of kernel `f`".
#[derive(Clone, Copy)]
struct Path<'p> {
    owner: (&'p str, &'p str),
    parent: Option<&'p Path<'p>>,
    name: &'p str,
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = Vec::from_iter(std::iter::successors(Some(self), |path| path.parent).map(|path| path.name));
        names.reverse();
        write!(f, "parameter `{}` of {} `{}`", names.join("."), self.owner.0, self.owner.1)
    }
}

impl Path<'_> {
    /// The layout of one field of `records`, whose last axis runs over their bytes.
    fn field(&self, records: &Layout, dtype: DType, shape: &[usize]) -> Result<Layout> {
        let outer = &records.shape()[..records.rank - 1];
        if outer.len() + shape.len() > MAX_RANK {
            return Err(error!(Value, "with the axes of its fields, {self} has more than {MAX_RANK} dimensions"));
        }
        Ok(Layout::nested((outer, records.strides()), dtype, shape))
    }

    #[cold]
    fn refusal(&self, structure: &Structure, rank: usize, given: &Value) -> Error {
        let help = match (structure, structure.c_layout()) {
            (Structure::Enum { members, .. }, _) => format!("pass the name of a member: {}", members.join(", ")),
            (Structure::Record { .. }, Some((size, _))) => {
                let fields = structure.c_fields().map(|(name, offset, field)| format!("{name}: {field} at {offset}"));
                let fields = Vec::from_iter(fields).join(", ");
                format!("{structure} is a `#[repr(C)]` struct of {size} bytes, with {fields}")
            }
            (Structure::Record { fields, .. }, None) => {
                let names = Vec::from_iter(fields.iter().map(|(name, _)| name.as_str())).join(", ");
                format!("it holds arrays, so pass its fields as `args![{names}]`")
            }
            _ => "pass a Rust array of that shape, as in `[0.0, -9.8, 0.0]`".into(),
        };
        let array = Structure::Array { rank, element: structure.clone().into() };
        let ty = if rank > 0 { &array } else { structure };
        error!(Type, "{self} takes {ty}, but was given {given}\n  = help: {help}")
    }
}
