//! Applies a function to the elements of arrays, which broadcast as NumPy's do.

use std::cmp::Reverse;

use super::arguments::{self, type_of};
use super::array::{Array, Axis, device_for, join};
use super::compound::with_numbers;
use super::operands::{Named, Operands, Step};
use crate::dtype::DType;
use crate::error::{Error, Result, error};
use crate::limits::MAX_AXES;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::devices::device::Device;
use crate::runtime::function::handle::Function;
use crate::runtime::scope::call_site::Caller;
use crate::signature::ParamType;
use crate::structure::{SourceParam, Structure};

/// Sets each element of `out` to `function` of the elements of `operands`, which are arrays or scalars and broadcast to
/// its shape. `out` has one array for each value that the function returns. Elements may be vectors, matrices or records.
///
/// ```
/// # use pykern::{Module, args};
/// let axpb = Module::new("def axpb(a, x, b): return a * x + b")?.function("axpb")?;
/// let mut y = [0.0; 2];
/// pykern::vectorize(&axpb, args![&mut y], args![2.0, &[1.0, 2.0], 0.5])?;
/// assert_eq!(y, [2.5, 4.5]);
/// # Ok::<(), pykern::Error>(())
/// ```
#[track_caller]
pub fn vectorize(function: &Function, out: &[Arg<'_>], operands: &[Arg<'_>]) -> Result<()> {
    let _caller = Caller::enter();
    let (name, params) = (function.name(), &function.definition().leaves.sources.params);
    if operands.len() > params.len() {
        return Err(error!(Type, "`{name}` takes {} arguments, but is given {}", params.len(), operands.len()));
    }
    with_numbers(name, params, operands, |operands| {
        let results = match mapped(function, operands)?.structure {
            Some(Structure::Record { name: None, fields }) => fields.into_iter().map(|(_, item)| Some(item)).collect(),
            whole => vec![whole],
        };
        if out.len() != results.len() {
            return Err(wrong_count(function, results.len(), out.len()));
        }
        let outs = Vec::from_iter(results.into_iter().map(|structure| SourceParam { name: "out".into(), structure }));
        with_numbers(name, &outs, out, |out| vectorize_on(None, function, out, operands))
    })
}

fn wrong_count(function: &Function, results: usize, outs: usize) -> Error {
    error!(Type, "`{}` returns {results} values, but `out` has {outs}", function.name())
}

/// What [`vectorize`] makes of some operands.
pub struct Mapped {
    /// The shape that they broadcast to.
    pub shape: Vec<usize>,
    /// The types of the function's values.
    pub dtypes: Vec<DType>,
    /// What they are the leaves of.
    pub structure: Option<Structure>,
}

/// A table that the function has captured, or an array within one of its arguments, is not taken by element.
fn is_whole(named: &Named) -> bool {
    named.declared.is_some_and(|ty| ty.rank() > 0)
}

fn by_element<'a>(named: &Named<'a>) -> Option<Array<'a>> {
    Array::of(&named.arg).filter(|_| !is_whole(named))
}

/// Checks `function` for these operands.
pub fn mapped(function: &Function, operands: &[Arg]) -> Result<Mapped> {
    let operands = arguments::matched(function, 0, operands)?;
    let own = &function.declared()[..function.declared().len() - function.definition().leaves.captured];
    if let Some(param) = own.iter().find(|param| param.ty.is_some_and(|ty| ty.rank() > 0) && !param.name.contains('.'))
    {
        return Err(error!(
            Type,
            "parameter `{}` of `{}` is an array, but a vectorized function takes numbers",
            param.name,
            function.name()
        ));
    }
    let element = |named: &Named| match type_of(&named.arg) {
        ParamType::Array { dtype, .. } if !is_whole(named) => ParamType::Sized(dtype),
        other => other,
    };
    let summary = function.summary(&operands.iter().map(element).collect::<Vec<_>>())?;
    if summary.results.is_empty() {
        return Err(error!(Type, "`{}` returns nothing, so it cannot be vectorized", function.name()));
    }
    let mut shape = Vec::new();
    for (name, array) in operands.iter().filter_map(|named| Some((named.name, by_element(named)?))) {
        shape = broadcast(&shape, array.shape()).ok_or_else(|| {
            error!(Value, "`{name}` has the shape {:?}, which cannot be broadcast with {shape:?}", array.shape())
        })?;
    }
    Ok(Mapped {
        shape,
        dtypes: summary.results.iter().map(|ty| ty.dtype()).collect(),
        structure: summary.structure.clone(),
    })
}

fn broadcast(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let extent = |shape: &[usize], from_end: usize| shape.iter().rev().nth(from_end).copied().unwrap_or(1);
    let both = |from_end| match (extent(a, from_end), extent(b, from_end)) {
        (1, other) | (other, 1) => Some(other),
        (a, b) => (a == b).then_some(a),
    };
    (0..a.len().max(b.len())).rev().map(both).collect()
}

/// As [`vectorize`], with an array or a scalar for each number, on a device that the arrays need not name.
pub fn vectorize_on(device: Option<&Device>, function: &Function, out: &[Arg], operands: &[Arg]) -> Result<()> {
    let device =
        &device_for(device, arguments::by_name(function, 0, operands).chain(out.iter().map(|out| ("out", out))))?;
    let Mapped { shape, dtypes, .. } = mapped(function, operands)?;
    let out = outputs(function, out, &shape, &dtypes)?;
    let (shape, operands) = (out[0].shape().to_vec(), arguments::matched(function, 0, operands)?);
    if out[0].len() == 0 {
        return Ok(());
    }

    let mut arrays = out.clone();
    for array in operands.iter().filter_map(by_element) {
        arrays.push(array.apart_from(&out, device)?);
    }
    let overlaps_out =
        |named: &&Named| Array::of(&named.arg).is_some_and(|own| out.iter().any(|out| own.overlaps(out)));
    if let Some(Named { name, .. }) = operands.iter().filter(|named| is_whole(named)).find(overlaps_out) {
        return Err(error!(Value, "`out` overlaps `{name}`, any element of which `{}` may read", function.name()));
    }
    let axes = common_axes(&shape, &arrays);
    let (size, indices, unravel) = spread(&Vec::from_iter(axes.iter().map(|axis| axis[0].0)));
    // An array leaves out the axes that it is broadcast along, so that the compiler sees what stays the same.
    let views = arrays.iter().enumerate().map(|(position, array)| {
        let own = axes
            .iter()
            .map(|axis| axis[position])
            .zip(indices.iter().map(String::as_str))
            .filter(|(axis, _)| axis.1 != 0);
        let (axes, indices): (Vec<_>, Vec<_>) = own.unzip();
        if axes.is_empty() {
            (array.along(&[(1, 0)]), "0".to_owned())
        } else {
            (array.along(&axes), indices.join(", "))
        }
    });
    let views: Vec<_> = views.collect();

    let (mut args, mut elements, mut next) = (Vec::new(), Vec::new(), views.iter());
    let out_names: Vec<_> = (0..out.len()).map(|position| format!("pk_out_{position}")).collect();
    for named in out_names
        .iter()
        .zip(&out)
        .map(|(name, out)| Named::new(name, out.arg()))
        .chain(operands.iter().map(Named::again))
    {
        let (arg, element) = match by_element(&named).and_then(|_| next.next()) {
            Some((view, indices)) => (Named::new(named.name, view.arg()), format!("args[{}][{indices}]", args.len())),
            None => (named, format!("args[{}]", args.len())),
        };
        args.push(arg);
        elements.push(element);
    }
    let mut program = Operands::default();
    let (targets, values) = elements.split_at(out.len());
    let call = program.call_by_leaves(function, &values[..values.len() - function.definition().leaves.captured]);
    let statement = format!("{unravel}{}, = {call}", targets.join(", "));
    launch(function.name(), device, program, &statement, &size, &args)
}

/// The size of a launch over `shape`, which is that of `args[0]`; the index along each axis; and the lines that find those.
fn spread(shape: &[usize]) -> (Vec<usize>, Vec<String>, String) {
    let (outer, inner) = shape.split_at(1 + shape.len().saturating_sub(MAX_AXES));
    let size = [&[outer.iter().product()], inner].concat();
    let found = (1..outer.len()).map(|axis| format!("i{axis}"));
    let indices = ["i".to_owned()].into_iter().chain(found).chain(["j", "k"].map(str::to_owned)).collect();
    let line = |axis| format!("i, i{axis} = divmod(i, args[0].shape[{axis}])\n    ");
    (size, indices, (1..outer.len()).rev().map(line).collect())
}

fn outputs<'a>(function: &Function, out: &[Arg<'a>], shape: &[usize], dtypes: &[DType]) -> Result<Vec<Array<'a>>> {
    if out.len() != dtypes.len() {
        return Err(wrong_count(function, dtypes.len(), out.len()));
    }
    let out = out.iter().map(|out| Array::output(out, "out")).collect::<Result<Vec<_>>>()?;
    let kind = |dtype: DType| [dtype.is_integer(), dtype.is_float(), dtype.is_complex()].iter().position(|&is| is);
    for (array, &dtype) in out.iter().zip(dtypes) {
        array.expect_shape("out", &broadcast(shape, out[0].shape()).unwrap_or_else(|| shape.to_vec()))?;
        if kind(array.dtype()) < kind(dtype) {
            return Err(error!(
                Type,
                "`{}` returns {dtype}, which `out` cannot hold as {}",
                function.name(),
                array.dtype()
            ));
        }
    }
    Ok(out)
}

/// The fewest axes that walk every array in step, the first array's innermost last. Each has an item for each array.
fn common_axes(shape: &[usize], arrays: &[Array]) -> Vec<Vec<Axis>> {
    let along = |axis: usize| {
        let own = |array: &Array| array.axes().into_iter().rev().nth(shape.len() - 1 - axis).filter(|own| own.0 > 1);
        arrays.iter().map(|array| (shape[axis], own(array).map_or(0, |own| own.1))).collect::<Vec<_>>()
    };
    let mut axes: Vec<_> = (0..shape.len()).map(along).collect();
    axes.sort_by_key(|axis| Reverse(axis[0].1.unsigned_abs()));
    let mut common = vec![vec![(1, 0); arrays.len()]];
    for inner in axes {
        let last = common.len() - 1;
        match common[last].iter().zip(&inner).map(|(&outer, &inner)| join(outer, inner)).collect() {
            Some(joined) => common[last] = joined,
            None => common.push(inner),
        }
    }
    common
}

/// Runs `statement`, which can use `i`, `j`, `k` and `args`, for each index within `size`.
pub fn launch(
    name: &str,
    device: &Device,
    mut operands: Operands,
    statement: &str,
    size: &[usize],
    args: &[Named],
) -> Result<()> {
    operands.constant("AXES", size.len()).define("apply(i, j, k, args)", statement);
    operands.launch(Step { name, entry: "map.map_elements", device, lanes: None }, size, &[], args)
}
