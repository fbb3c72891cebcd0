//! Counts the arguments of a launch or a call, and finds the types that they give to untyped parameters.

use super::leaves::Leaves;
use crate::error::{Result, error};
use crate::runtime::arrays::arg::{self, Arg, PerParam, Value};
use crate::runtime::arrays::scalar;
use crate::signature::{Declared, ParamType};

/// Checks the number of arguments, and adds to `types` the types of those whose parameters declare none.
#[inline]
pub fn infer_types(
    kernel: &str,
    params: &[Declared],
    leaves: &Leaves,
    args: &[Arg],
    types: &mut PerParam<ParamType>,
) -> Result<()> {
    if args.len() > params.len() {
        let problem = format!("kernel `{kernel}` was given {} arguments, but takes {}", args.len(), params.len());
        return Err(leaves.wrong_count(problem, params));
    }
    for (at, param) in params.iter().enumerate() {
        let ty = match (arg::value_at(args, at), param.default) {
            (Value::Omitted, None) => {
                let name = leaves.name_of_missing(at, param);
                let problem = format!("kernel `{kernel}` was given no argument for parameter `{name}`");
                let may_be_index = at == 0 && param.ty.is_none_or(|ty| ty.rank() == 0 && ty.dtype().is_integer());
                let help = if may_be_index {
                    "\n  = help: if it is the work-item's index, make the kernel elementwise (`--elementwise` in the command)"
                } else {
                    ""
                };
                return Err(leaves.wrong_count(problem + help, params));
            }
            _ if param.ty.is_some() => continue,
            (Value::Omitted, Some(default)) => scalar::python_type(default),
            (Value::Scalar(_, ty), _) => *ty,
            (Value::Host(view), _) => view.layout.param_type(),
            (Value::Device { storage, .. }, _) => storage.layout.param_type(),
            (given @ Value::Compound(_), _) => {
                return Err(error!(
                    Type,
                    "parameter `{}` of `{kernel}` has no type, and cannot take one from {given}\n  = help: annotate it",
                    param.name
                ));
            }
            (Value::Local(_), _) => {
                return Err(error!(
                    Type,
                    "parameter `{0}` of kernel `{kernel}` has no type, and local memory has none to give it\n  \
                     = help: annotate it, as in `{0}: Local[f32]`",
                    param.name
                ));
            }
        };
        types.push(ty);
    }
    leaves.check_siblings(params, args)
}
