//! The arguments of a user's function that an algorithm applies, matched to its parameters.

use super::array::Array;
use super::operands::Named;
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::scalar;
use crate::runtime::function::handle::Function;
use crate::signature::{Declared, ParamType};

pub const INDEX: ParamType = ParamType::Python(DType::I64);

/// `args` for the parameters of `function` after the first `skipped`. Those at the end may be left to their defaults.
pub fn matched<'a>(function: &'a Function, skipped: usize, args: &[Arg<'a>]) -> Result<Vec<Named<'a>>> {
    let params = function.declared().get(skipped..).unwrap_or_default();
    function.check_given(skipped + args.len(), |_| true)?;
    let given = args.iter().rposition(|arg| !matches!(arg.value, Value::Omitted)).map_or(0, |last| last + 1);
    params.iter().zip(&args[..given]).map(|(param, arg)| named(function, param, arg)).collect()
}

/// The same with their parameters' names, unchecked.
pub fn by_name<'a, 'b>(
    function: &'b Function,
    skipped: usize,
    args: &'b [Arg<'a>],
) -> impl Iterator<Item = (&'b str, &'b Arg<'a>)> {
    function.declared().iter().skip(skipped).map(|param| param.name.as_str()).zip(args)
}

pub fn named<'a>(function: &Function, param: &'a Declared, arg: &Arg<'a>) -> Result<Named<'a>> {
    let arg = match (arg.value, param.default) {
        (Value::Omitted, Some(default)) => Arg::new(Value::Scalar(default, scalar::python_type(default))),
        (Value::Omitted, None) => {
            return Err(error!(Type, "`{}` was given no argument for parameter `{}`", function.name(), param.name));
        }
        (Value::Local(_), _) => return Err(error!(Type, "local memory is only for kernels")),
        (given @ Value::Compound(_), _) => {
            return Err(error!(
                Type,
                "an algorithm takes numbers and arrays of them, but `{}` was given {given}", param.name
            ));
        }
        _ => arg.again(),
    };
    Ok(Named { name: &param.name, declared: param.ty, arg })
}

pub fn type_of(arg: &Arg) -> ParamType {
    match (Array::of(arg), arg.value) {
        (Some(array), _) => array.layout().param_type(),
        (_, Value::Scalar(_, ty)) => ty,
        _ => unreachable!("`named` has refused the others"),
    }
}

/// The length of the first array.
pub fn length(args: &[Named]) -> Result<usize> {
    let first = args.iter().find_map(|named| Array::of(&named.arg)?.shape().first().copied());
    first.ok_or_else(|| error!(Type, "there is no array among the arguments to take the length from"))
}

/// The type of `function(i, args...)`.
pub fn value_type(function: &Function, args: &[Named]) -> Result<DType> {
    function.scalar_result(&Vec::from_iter([INDEX].into_iter().chain(args.iter().map(|named| type_of(&named.arg)))))
}

/// The type of `map(i, args...)`.
pub fn map_type(map: &Function, args: &[Arg]) -> Result<DType> {
    value_type(map, &matched(map, 1, args)?)
}
