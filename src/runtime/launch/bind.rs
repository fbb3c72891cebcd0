//! Matches a launch's arguments to a kernel's parameters, and refuses by name those that do not suit.

use crate::compile::{Checked, MAX_WORK_ITEMS};
use crate::error::{Error, Result, error};
use crate::runtime::arrays::arg::{self, Arg, Compound, PerParam, Value};
use crate::runtime::arrays::footprint::{self, Footprint, overlap};
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::scalar::{self, Misfit, Shown};
use crate::runtime::arrays::storage::Storage;
use crate::runtime::arrays::writes;
use crate::runtime::devices::device::Device;
use crate::signature::{Declared, Number, Param, ParamType};
use crate::structure::leaf_type_name;

/// An argument that suits its parameter.
#[derive(Clone, Copy)]
pub enum Bound<'a> {
    /// As the parameter's type holds it.
    Scalar(Number),
    Host(&'a View),
    Device(&'a Storage),
    /// The elements for each work-item.
    Local(usize),
}

impl Bound<'_> {
    #[inline]
    pub fn layout(&self) -> Option<&Layout> {
        match self {
            Bound::Host(view) => Some(&view.layout),
            Bound::Device(storage) => Some(&storage.layout),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn footprint(&self) -> Footprint {
        match self {
            Bound::Host(view) => view.footprint(),
            Bound::Device(storage) => storage.footprint(),
            _ => None,
        }
    }

    pub fn may_share(&self, other: &Bound) -> bool {
        footprint::may_share([&self.footprint(), &other.footprint()], [self.layout(), other.layout()])
    }
}

/// Adds to `bound` one argument for each parameter. `infer_types` has accepted `args`.
#[inline]
pub fn bind<'a>(
    kernel: &Checked,
    declared: &[Declared],
    args: &'a [Arg],
    device: &Device,
    bound: &mut PerParam<Bound<'a>>,
) -> Result<()> {
    for (at, (param, declared)) in kernel.params.iter().zip(declared).enumerate() {
        let named = Named { kernel, param };
        let value = arg::value_at(args, at);
        bound.push(match (value, param.ty, declared.default) {
            (&Value::Scalar(number, _), ty, _) | (Value::Omitted, ty, Some(number)) if ty.rank() == 0 => {
                Bound::Scalar(scalar::convert(number, ty.dtype()).map_err(|misfit| named.misfit(number, misfit))?)
            }
            (Value::Host(view), ty, _) if ty == view.layout.param_type() => {
                named.check_array(&view.layout, view.writable)?;
                Bound::Host(view)
            }
            (&Value::Device { storage, writable }, ty, _) if ty == storage.layout.param_type() => {
                named.check_array(&storage.layout, writable)?;
                if storage.device != *device {
                    let home = &storage.device;
                    return Err(error!(Value, "{named} was given an array on {home}, but the launch is on {device}"));
                }
                Bound::Device(storage)
            }
            (&Value::Local(elements), ParamType::Local(_), _) => Bound::Local(elements),
            _ => return Err(named.mismatch(value)),
        });
    }
    writes::note(
        bound.iter().zip(&kernel.params).filter(|(_, param)| param.written).map(|(array, _)| array.footprint()),
    );
    Ok(())
}

/// `number` as the scalar parameter at this place holds it.
pub fn convert_scalar(kernel: &Checked, at: usize, number: Number) -> Result<Number> {
    let param = &kernel.params[at];
    scalar::convert(number, param.ty.dtype()).map_err(|misfit| Named { kernel, param }.misfit(number, misfit))
}

/// Displays as "parameter `x` of kernel `f`".
struct Named<'a> {
    kernel: &'a Checked,
    param: &'a Param,
}

impl std::fmt::Display for Named<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = if self.kernel.in_function { "function" } else { "kernel" };
        write!(f, "parameter `{}` of {kind} `{}`", self.param.name, self.kernel.name)
    }
}

impl Named<'_> {
    #[inline]
    fn check_array(&self, layout: &Layout, writable: bool) -> Result<()> {
        // Generated code relies on this. Only a broadcast or an empty array can break it.
        if layout.shape().iter().map(|&extent| extent.max(1)).product::<usize>() > MAX_WORK_ITEMS as usize {
            let shape = layout.shape();
            return Err(error!(
                Value,
                "{self} was given the shape {shape:?}, past the limit of {MAX_WORK_ITEMS} elements"
            ));
        }
        // Generated code indexes these axes with no check.
        if !self.param.element_shape.is_empty() && !layout.shape().ends_with(&self.param.element_shape) {
            return Err(self.misshapen(layout.shape()));
        }
        if self.param.written && !writable {
            return Err(error!(Value, "{self} is written, but was given a read-only array"));
        }
        Ok(())
    }

    #[cold]
    fn misshapen(&self, shape: &[usize]) -> Error {
        let Param { ty, element_shape, .. } = self.param;
        let ty = leaf_type_name(*ty, element_shape);
        error!(Type, "{self} takes {ty}, whose shape ends in {element_shape:?}, but was given the shape {shape:?}")
    }

    #[cold]
    fn misfit(&self, number: Number, misfit: Misfit) -> Error {
        let (ty, number) = (self.param.ty, Shown(number));
        match (misfit, ty.dtype().limits()) {
            (Misfit::Kind, _) => error!(Type, "{self} takes {ty}, but was given {number}"),
            (Misfit::Range, None) => error!(Value, "{self} takes {ty}, and {number} does not fit"),
            (Misfit::Range, Some((least, greatest))) => {
                error!(Value, "{self} takes {ty}, and {number} does not fit: the range is {least} to {greatest}")
            }
        }
    }

    #[cold]
    fn mismatch(&self, value: &Value) -> Error {
        let is_flat = |dtype| value.layout().is_some_and(|own| own.param_type() == ParamType::Array { dtype, rank: 1 });
        let help = match self.param.ty {
            ParamType::Array { dtype, rank: 2.. } if is_flat(dtype) => {
                "\n  = help: give it a shape: by `reshape`, which in Rust is `HostArray`'s, or to the command as in `zeros:3,4`"
            }
            ParamType::Array { .. } if matches!(value, Value::Compound(Compound::Copied { .. })) => {
                "\n  = help: pass a reference to an array"
            }
            ParamType::Local(_) => {
                "\n  = help: pass `LocalMem` with the elements for each work-item, or `local:K` to the command"
            }
            _ => "",
        };
        let ty = leaf_type_name(self.param.ty, &self.param.element_shape);
        error!(Type, "{self} takes {ty}, but was given {value}{help}")
    }
}

/// Whether each element that may be written belongs to one argument, at one index.
#[inline]
pub fn disjoint(params: &[Param], bound: &[Bound]) -> bool {
    (0..bound.len()).filter(|&at| params[at].written).all(|at| {
        let own = bound[at].footprint();
        let shares = |other: &Bound| overlap(&own, &other.footprint()) && bound[at].may_share(other);
        !bound[at].layout().is_some_and(Layout::may_overlap_itself)
            && (0..bound.len()).all(|other| other == at || !shares(&bound[other]))
    })
}

/// Whether an array that is written may share memory with one of another type.
#[cold]
pub fn aliases_across_types(params: &[Param], bound: &[Bound]) -> bool {
    let arguments = || params.iter().zip(bound);
    arguments().filter(|(param, _)| param.written).any(|(written, own)| {
        arguments().any(|(param, other)| param.ty.dtype() != written.ty.dtype() && own.may_share(other))
    })
}
