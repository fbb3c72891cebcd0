//! compyle's words and its names for types, with the C names that its users leave unimported.

mod annotate;
mod declare;
mod externs;
mod pointers;

use std::f64::consts;

use crate::dtype::DType;
use crate::dtype::DType::*;
use crate::front::library::vocabulary::{Builtin, Flavour, Namespace, Table, Word, add, functions, sized};
use crate::ir::{Query, math};
use crate::limits::MAX_AXES;
use crate::signature::ParamType;

const C_TYPES: [(&str, DType); 11] = [
    ("char", I8),
    ("short", I16),
    ("int", I32),
    ("long", I64),
    ("uchar", U8),
    ("ushort", U16),
    ("uint", U32),
    ("ulong", U64),
    ("float", F32),
    ("double", F64),
    ("size_t", U64),
];

/// A type as compyle writes it in a string: `int`, `unsigned long`, `gdoublep`, `LOCAL_MEM float*`.
pub fn type_named(text: &str) -> Option<ParamType> {
    let words: Vec<_> = text.split_whitespace().filter(|&word| word != "GLOBAL_MEM" && word != "const").collect();
    let (local, words) = words.strip_prefix(&["LOCAL_MEM"]).map_or((false, &words[..]), |rest| (true, rest));
    let name = words.concat().replace("unsigned", "u").replace("longlong", "long");
    let scalar = |name: &str| match name {
        "u" => Some(U32),
        "bool" | "bint" => Some(Bool),
        _ => C_TYPES.iter().find(|(known, _)| *known == name).map(|&(_, dtype)| dtype),
    };
    let Some(element) = name.strip_suffix(['p', '*']) else { return scalar(&name).map(ParamType::Sized) };
    let array = |dtype| ParamType::Array { dtype, rank: 1 };
    let unprefixed = scalar(element).map(if local { ParamType::Local } else { array });
    unprefixed
        .or_else(|| element.strip_prefix('g').and_then(scalar).map(array))
        .or_else(|| element.strip_prefix('l').and_then(scalar).map(ParamType::Local))
}

pub fn words() -> Table {
    let mut table = functions([
        ("atomic_inc", Builtin::AtomicStep(1)),
        ("atomic_dec", Builtin::AtomicStep(-1)),
        ("declare", Builtin::Declare),
        ("cast", Builtin::Cast),
        ("address", Builtin::Address),
        ("printf", Builtin::Printf),
        ("nogil", Builtin::CythonBlock),
        ("annotate", Builtin::Annotate),
        ("KnownType", Builtin::KnownType),
        ("fmin", Builtin::Math(&math::FMIN, Flavour::Python)),
        ("fmax", Builtin::Math(&math::FMAX, Flavour::Python)),
        ("rint", Builtin::Math(&math::RINT, Flavour::Python)),
        ("tgamma", Builtin::Math(&math::TGAMMA, Flavour::Python)),
    ]);
    let scalars = [("int_", I32), ("long_", I64), ("float_", F32), ("double", F64), ("uint", U32), ("ulong", U64)];
    add(&mut table, sized, scalars);
    let modules = ["compyle", "api", "types", "low_level", "parallel"].map(|name| (name, Namespace::Pykern));
    add(&mut table, Word::Module, modules.into_iter().chain([("math", Namespace::Math)]));
    for (name, dtype) in C_TYPES {
        table.insert(format!("l{name}p"), Word::Type(ParamType::Local(dtype)));
        for prefix in ["", "g"] {
            table.insert(format!("{prefix}{name}p"), Word::Type(ParamType::Array { dtype, rank: 1 }));
        }
    }
    for axis in 0..MAX_AXES {
        let queries = [Query::LocalId(axis), Query::LocalSize(axis), Query::GroupId(axis), Query::NumGroups(axis)];
        for (name, query) in ["LID", "LDIM", "GID", "GDIM"].into_iter().zip(queries) {
            table.insert(format!("{name}_{axis}"), Word::Query(query));
        }
    }
    let constants = [
        ("M_E", consts::E),
        ("M_LOG2E", consts::LOG2_E),
        ("M_LOG10E", consts::LOG10_E),
        ("M_LN2", consts::LN_2),
        ("M_LN10", consts::LN_10),
        ("M_PI", consts::PI),
        ("M_PI_2", consts::FRAC_PI_2),
        ("M_PI_4", consts::FRAC_PI_4),
        ("M_1_PI", consts::FRAC_1_PI),
        ("M_2_PI", consts::FRAC_2_PI),
        ("M_2_SQRTPI", consts::FRAC_2_SQRT_PI),
        ("M_SQRT2", consts::SQRT_2),
        ("M_SQRT1_2", consts::FRAC_1_SQRT_2),
        ("INFINITY", f64::INFINITY),
        ("HUGE_VAL", f64::INFINITY),
        ("HUGE_VALF", f64::INFINITY),
        ("MAXFLOAT", f32::MAX.into()),
        ("NAN", f64::NAN),
    ];
    add(&mut table, Word::Float, constants);
    table
}
