//! NumPy's names for what is done with whole arrays, and the methods that values have.

use super::arrays::ArrayFunction::{self, *};
use super::collections::Collecting;
use super::creation::{Creation, Joining};
use super::vocabulary::{Builtin, Namespace, Table, Word, add, lookup};
use super::whole;
use crate::front::types::object::{Form, Reduction};
use crate::front::types::value::Value;

/// These are methods too.
const STATISTICS: [(&str, ArrayFunction); 11] = [
    ("sum", Reduce(Reduction::Sum)),
    ("prod", Reduce(Reduction::Product)),
    ("min", Reduce(Reduction::Min)),
    ("max", Reduce(Reduction::Max)),
    ("any", Reduce(Reduction::Any)),
    ("all", Reduce(Reduction::All)),
    ("argmin", Reduce(Reduction::ArgMin)),
    ("argmax", Reduce(Reduction::ArgMax)),
    ("mean", Mean),
    ("var", Variance { is_root: false }),
    ("std", Variance { is_root: true }),
];

const STANDARD: [&str; 11] =
    ["allclose", "count_nonzero", "ptp", "inner", "flip", "diff", "roll", "cumsum", "sort", "searchsorted", "interp"];

fn array(function: ArrayFunction) -> Word {
    Word::Function(Builtin::Array(function))
}

fn create(creation: Creation) -> Word {
    Word::Function(Builtin::Create(creation))
}

pub fn numpy() -> Table {
    let mut table = Table::default();
    add(&mut table, array, STATISTICS);
    add(&mut table, array, [("amin", Reduce(Reduction::Min)), ("amax", Reduce(Reduction::Max))]);
    add(&mut table, array, [("dot", Dot), ("matmul", Matmul), ("cross", Cross), ("outer", Outer), ("trace", Trace)]);
    add(&mut table, array, [("transpose", Transpose), ("where", Where), ("array_equal", Equal), ("shape", Shape)]);
    add(&mut table, array, [("astype", AsType), ("copy", Copy), ("clip", Clip), ("ndim", Rank)]);
    add(&mut table, array, STANDARD.map(|name| (name, Standard(name))));
    let fillings = [
        ("zeros", "zeros_like", Some(0)),
        ("empty", "empty_like", Some(0)),
        ("ones", "ones_like", Some(1)),
        ("full", "full_like", None),
    ];
    for (plain, like, value) in fillings {
        add(
            &mut table,
            create,
            [plain, like].map(|name| (name, Creation::Filled { name, value, is_like: name == like })),
        );
    }
    add(&mut table, |copies| create(Creation::Array { copies }), [("array", true), ("asarray", false)]);
    add(&mut table, create, ["eye", "identity"].map(|name| (name, Creation::Eye { name })));
    add(&mut table, create, ["diag", "diagonal"].map(|name| (name, Creation::Diagonal { name })));
    add(&mut table, create, [("arange", Creation::Range), ("dtype", Creation::DType)]);
    add(&mut table, create, [("reshape", Creation::Reshape), ("ravel", Creation::Flatten { copies: false })]);
    let joinings = [
        ("concatenate", Joining::Concatenate),
        ("stack", Joining::Stack),
        ("vstack", Joining::Rows),
        ("hstack", Joining::Horizontal),
        ("column_stack", Joining::Columns),
    ];
    add(&mut table, |joining| create(Creation::Join(joining)), joinings);
    add(&mut table, Word::Module, [("linalg", Namespace::Linalg)]);
    add(&mut table, |()| Word::None, [("newaxis", ())]);
    whole::add_words(&mut table);
    table
}

pub fn statistic_name(function: ArrayFunction) -> Option<&'static str> {
    STATISTICS.iter().find(|(_, known)| *known == function).map(|&(name, _)| name)
}

pub fn linalg() -> Table {
    let mut table = Table::default();
    add(&mut table, array, [("norm", Norm), ("cross", Cross), ("outer", Outer), ("matmul", Matmul), ("trace", Trace)]);
    add(
        &mut table,
        array,
        ["det", "inv", "solve", "svd", "svdvals", "eigh", "eigvalsh"].map(|name| (name, Linalg(name))),
    );
    table
}

/// The built-in that a method of `owner` is, once `owner` is its first argument.
pub fn method(owner: &Value, name: &str) -> Option<Builtin> {
    const AS_FUNCTIONS: [&str; 18] = [
        "argsort",
        "cumprod",
        "nonzero",
        "repeat",
        "squeeze",
        "swapaxes",
        "take",
        "cumsum",
        "diagonal",
        "searchsorted",
        "dot",
        "trace",
        "transpose",
        "reshape",
        "ravel",
        "clip",
        "round",
        "astype",
    ];
    let is_array = owner.is_numeric_array();
    Some(match (name, owner.form()) {
        ("conjugate" | "conj", _) if is_array || matches!(owner, Value::Scalar(_)) => Builtin::Conjugate,
        ("copy", Some(Form::List | Form::Dict(_))) => Builtin::Array(Copy),
        ("append", Some(Form::List)) => Builtin::Collect(Collecting::Append),
        ("extend", Some(Form::List)) => Builtin::Collect(Collecting::Extend),
        ("get", Some(Form::Dict(_))) => Builtin::Collect(Collecting::Get),
        ("keys", Some(Form::Dict(_))) => Builtin::Collect(Collecting::Keys),
        ("values", Some(Form::Dict(_))) => Builtin::Collect(Collecting::Values),
        ("items", Some(Form::Dict(_))) => Builtin::Collect(Collecting::Items),
        _ if let (Value::Scalar(_), Some(name)) =
            (owner, super::methods::OF_NUMBERS.into_iter().find(|own| *own == name)) =>
        {
            Builtin::OfNumber(name)
        }
        ("outer", _)
            if let Value::Builtin(ufunc) = owner
                && ufunc.is_elementwise() =>
        {
            Builtin::Array(Whole("ufunc_outer"))
        }
        ("at", _)
            if let Value::Builtin(ufunc) = owner
                && ufunc.is_elementwise() =>
        {
            Builtin::Array(Whole("ufunc_at"))
        }
        _ if !is_array => return None,
        ("copy", _) => Builtin::Array(Copy),
        ("sort", _) if !owner.is_tensor() => Builtin::Array(Whole("sort_in_place")),
        ("view", _) => Builtin::Array(View),
        ("fill", _) => Builtin::Array(Fill),
        ("flatten", _) => Builtin::Create(Creation::Flatten { copies: true }),
        ("tolist", _) => Builtin::Collect(Collecting::ToList),
        _ if AS_FUNCTIONS.contains(&name) || STATISTICS.iter().any(|(known, _)| *known == name) => {
            let Word::Function(function) = lookup(Namespace::Numpy, name)? else { return None };
            function
        }
        _ => return None,
    })
}
