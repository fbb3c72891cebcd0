//! The names that kernels find in `builtins`, `pykern`, `compyle`, `math` and `numpy`.

use std::f64::consts;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::dtype::DType::{self, *};
use crate::ir::math::{self, Math};
use crate::ir::{AtomicOp, BinaryOp, Query, Space};
use crate::limits::MAX_AXES;
use crate::signature::ParamType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Builtins,
    /// Both spellings, and the C names that compyle's users leave unimported.
    Pykern,
    Math,
    Numpy,
    /// Operations with C's meaning, for our own library alone.
    Native,
}

/// Whether a function gives the types that `math` does, or those of NumPy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flavour {
    Python,
    Numpy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    Type(ParamType),
    /// `Array`, which needs an element type; with no rank, `Local`.
    Generic(Option<usize>),
    Float(f64),
    Query(Query),
    Module(Namespace),
    Function(Builtin),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    /// `global_id` and its kin, by the query along axis 0.
    Query(Query),
    Barrier,
    Atomic(AtomicOp),
    /// `atomic_inc` and `atomic_dec`.
    AtomicStep(i8),
    NewArray(Space),
    Declare,
    Cast,
    Address,
    Print,
    Printf,
    Range,
    Prange,
    /// `nogil`. `parallel` is the name of a module too, and stands for that.
    CythonBlock,
    Enumerate,
    Len,
    TypeOf,
    Abs(Flavour),
    MinMax(BinaryOp),
    Round(Flavour),
    Divmod,
    Pow,
    /// An operator by its NumPy name.
    Ufunc(BinaryOp),
    Math(&'static Math, Flavour),
    /// `math.floor` and its kin, which round with this function and give an `int`.
    ToInt(&'static Math),
    /// A function of the support library, with how its operands are prepared.
    Library(&'static str, Operands, Flavour),
    Kernel,
    Function,
    Annotate,
    Elementwise,
    Serial,
    /// An extern, by its binding.
    Foreign(super::value::FunctionRef),
    KnownType,
    /// An operator that the caller knows to be right in its plain C form.
    Native(BinaryOp),
    NativeCast,
    /// The greatest value of an integer type, or the least.
    Limit {
        greatest: bool,
    },
    Reinterpret,
    Prefetch,
    KeepApart,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operands {
    /// Promoted to one type.
    Alike,
    /// Promoted to one float type.
    Floats,
    /// The first becomes a float, and the rest stay as they are.
    FirstFloat,
}

pub fn lookup(namespace: Namespace, name: &str) -> Option<Word> {
    WORDS.get(&namespace)?.get(name).copied()
}

pub fn names(namespace: Namespace) -> Vec<&'static str> {
    let mut names: Vec<_> =
        WORDS[&namespace].keys().map(String::as_str).filter(|name| !name.starts_with('_')).collect();
    names.sort_unstable();
    names
}

/// Where a name that the file does not bind is looked for.
pub const FALLBACKS: [Namespace; 3] = [Namespace::Builtins, Namespace::Pykern, Namespace::Math];

pub fn namespace(dotted: &str) -> Option<Namespace> {
    match dotted.split('.').next()? {
        "pykern" | "compyle" => Some(Namespace::Pykern),
        _ => [("builtins", Namespace::Builtins), ("math", Namespace::Math), ("numpy", Namespace::Numpy)]
            .into_iter()
            .find_map(|(name, namespace)| (name == dotted).then_some(namespace)),
    }
}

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
pub fn compyle_type(text: &str) -> Option<ParamType> {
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

type Table = FxHashMap<String, Word>;

static WORDS: LazyLock<FxHashMap<Namespace, Table>> = LazyLock::new(|| {
    use Namespace::*;
    FxHashMap::from_iter([
        (Builtins, builtins()),
        (Pykern, pykern()),
        (Math, math()),
        (Numpy, numpy()),
        (Native, native()),
    ])
});

fn functions<const N: usize>(entries: [(&str, Builtin); N]) -> Table {
    entries.into_iter().map(|(name, builtin)| (name.to_owned(), Word::Function(builtin))).collect()
}

fn add<T>(table: &mut Table, word: impl Fn(T) -> Word, entries: impl IntoIterator<Item = (&'static str, T)>) {
    table.extend(
        entries.into_iter().filter(|(name, _)| !name.is_empty()).map(|(name, value)| (name.into(), word(value))),
    );
}

fn sized(dtype: DType) -> Word {
    Word::Type(ParamType::Sized(dtype))
}

fn builtins() -> Table {
    let mut table = functions([
        ("abs", Builtin::Abs(Flavour::Python)),
        ("min", Builtin::MinMax(BinaryOp::Min)),
        ("max", Builtin::MinMax(BinaryOp::Max)),
        ("round", Builtin::Round(Flavour::Python)),
        ("divmod", Builtin::Divmod),
        ("pow", Builtin::Pow),
        ("len", Builtin::Len),
        ("range", Builtin::Range),
        ("enumerate", Builtin::Enumerate),
        ("print", Builtin::Print),
        ("type", Builtin::TypeOf),
    ]);
    let types = [("bool", Bool), ("int", I64), ("float", F64), ("complex", C128)];
    add(&mut table, |dtype| Word::Type(ParamType::Python(dtype)), types);
    table
}

fn pykern() -> Table {
    let mut table = functions([
        ("global_id", Builtin::Query(Query::GlobalId(0))),
        ("global_size", Builtin::Query(Query::GlobalSize(0))),
        ("local_id", Builtin::Query(Query::LocalId(0))),
        ("local_size", Builtin::Query(Query::LocalSize(0))),
        ("group_id", Builtin::Query(Query::GroupId(0))),
        ("num_groups", Builtin::Query(Query::NumGroups(0))),
        ("local_barrier", Builtin::Barrier),
        ("atomic_add", Builtin::Atomic(AtomicOp::Add)),
        ("atomic_min", Builtin::Atomic(AtomicOp::Min)),
        ("atomic_max", Builtin::Atomic(AtomicOp::Max)),
        ("atomic_exchange", Builtin::Atomic(AtomicOp::Exchange)),
        ("atomic_cas", Builtin::Atomic(AtomicOp::CompareExchange)),
        ("atomic_inc", Builtin::AtomicStep(1)),
        ("atomic_dec", Builtin::AtomicStep(-1)),
        ("local_array", Builtin::NewArray(Space::Local)),
        ("private_array", Builtin::NewArray(Space::Private)),
        ("declare", Builtin::Declare),
        ("cast", Builtin::Cast),
        ("address", Builtin::Address),
        ("printf", Builtin::Printf),
        ("kernel", Builtin::Kernel),
        ("function", Builtin::Function),
        ("vectorize", Builtin::Function),
        ("prange", Builtin::Prange),
        ("nogil", Builtin::CythonBlock),
        ("annotate", Builtin::Annotate),
        ("elementwise", Builtin::Elementwise),
        ("serial", Builtin::Serial),
        ("KnownType", Builtin::KnownType),
        ("fmin", Builtin::Math(&math::FMIN, Flavour::Python)),
        ("fmax", Builtin::Math(&math::FMAX, Flavour::Python)),
        ("rint", Builtin::Math(&math::RINT, Flavour::Python)),
        ("tgamma", Builtin::Math(&math::TGAMMA, Flavour::Python)),
    ]);
    add(&mut table, sized, DType::ALL[1..].iter().map(|&dtype| (dtype.name(), dtype)));
    add(&mut table, sized, NUMPY_TYPES);
    add(
        &mut table,
        sized,
        [("int_", I32), ("long_", I64), ("float_", F32), ("double", F64), ("uint", U32), ("ulong", U64)],
    );
    // These are for the Python package, which writes a captured `IntEnum` as `_int_subclass(2)`.
    for (dtype, flag) in [(I64, false), (I64, true), (F64, false), (C128, false)] {
        let ty = ParamType::Subclass { dtype, flag };
        table.insert(ty.to_string(), Word::Type(ty));
    }
    add(&mut table, Word::Generic, [("Array", Some(1)), ("Array2D", Some(2)), ("Array3D", Some(3)), ("Local", None)]);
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

const NUMPY_TYPES: [(&str, DType); 14] = [
    ("bool_", Bool),
    ("int8", I8),
    ("int16", I16),
    ("int32", I32),
    ("int64", I64),
    ("uint8", U8),
    ("uint16", U16),
    ("uint32", U32),
    ("uint64", U64),
    ("float16", F16),
    ("float32", F32),
    ("float64", F64),
    ("complex64", C64),
    ("complex128", C128),
];

const CONSTANTS: [(&str, f64); 4] = [("pi", consts::PI), ("e", consts::E), ("inf", f64::INFINITY), ("nan", f64::NAN)];

/// What `math` and NumPy both take from the support library.
fn common_library(flavour: Flavour) -> Table {
    let mut table = Table::default();
    let library = |(name, operands)| Word::Function(Builtin::Library(name, operands, flavour));
    add(
        &mut table,
        library,
        ["isinf", "isfinite", "degrees", "radians", "modf"].map(|name| (name, (name, Operands::Floats))),
    );
    add(&mut table, library, [("frexp", ("frexp", Operands::Floats)), ("ldexp", ("ldexp", Operands::FirstFloat))]);
    add(&mut table, Word::Float, CONSTANTS);
    table
}

fn math() -> Table {
    let mut table = common_library(Flavour::Python);
    let library = |name, operands| Builtin::Library(name, operands, Flavour::Python);
    table.extend(functions([
        ("floor", Builtin::ToInt(&math::FLOOR)),
        ("ceil", Builtin::ToInt(&math::CEIL)),
        ("trunc", Builtin::ToInt(&math::TRUNC)),
        ("isclose", library("isclose", Operands::Floats)),
        ("ulp", library("ulp", Operands::Floats)),
    ]));
    add(&mut table, |f| Word::Function(Builtin::Math(f, Flavour::Python)), math::ALL.iter().map(|&f| (f.python, f)));
    add(&mut table, Word::Float, [("tau", consts::TAU)]);
    table
}

fn numpy() -> Table {
    use BinaryOp::*;
    let mut table = common_library(Flavour::Numpy);
    let function = |f| Word::Function(Builtin::Math(f, Flavour::Numpy));
    add(&mut table, function, math::ALL.iter().map(|&f| (f.numpy, f)));
    // NumPy 2 also knows the inverse functions by their C names.
    add(&mut table, function, math::ALL.iter().filter(|f| f.numpy.starts_with("arc")).map(|&f| (f.name, f)));
    table.extend(functions([("round", Builtin::Round(Flavour::Numpy))]));
    let library = |operands| move |name| Word::Function(Builtin::Library(name, operands, Flavour::Numpy));
    add(
        &mut table,
        library(Operands::Floats),
        [("rad2deg", "degrees"), ("deg2rad", "radians"), ("signbit", "signbit")],
    );
    add(
        &mut table,
        library(Operands::Alike),
        ["sign", "square", "minimum", "maximum", "clip"].map(|name| (name, name)),
    );
    add(&mut table, library(Operands::Alike), [("conj", "conjugate"), ("conjugate", "conjugate")]);
    let operators = [
        ("add", Add),
        ("subtract", Subtract),
        ("multiply", Multiply),
        ("divide", Divide),
        ("true_divide", Divide),
        ("floor_divide", FloorDivide),
        ("mod", Modulo),
        ("remainder", Modulo),
        ("power", Power),
        ("pow", Power),
    ];
    add(&mut table, |op| Word::Function(Builtin::Ufunc(op)), operators);
    table.extend(functions([("abs", Builtin::Abs(Flavour::Numpy)), ("absolute", Builtin::Abs(Flavour::Numpy))]));
    add(&mut table, sized, NUMPY_TYPES);
    add(&mut table, sized, [("bool", Bool), ("byte", I8), ("short", I16), ("intc", I32), ("int_", I64), ("intp", I64)]);
    add(&mut table, sized, [("ubyte", U8), ("ushort", U16), ("uintc", U32), ("uint", U64), ("uintp", U64)]);
    add(&mut table, sized, [("half", F16), ("single", F32), ("double", F64), ("csingle", C64), ("cdouble", C128)]);
    add(&mut table, Word::Float, [("euler_gamma", 0.577_215_664_901_532_9)]);
    table
}

fn native() -> Table {
    functions([
        ("divide", Builtin::Native(BinaryOp::Divide)),
        ("remainder", Builtin::Native(BinaryOp::Remainder)),
        ("shift_left", Builtin::Native(BinaryOp::ShiftLeft)),
        ("shift_right", Builtin::Native(BinaryOp::ShiftRight)),
        ("convert", Builtin::NativeCast),
        ("least", Builtin::Limit { greatest: false }),
        ("most", Builtin::Limit { greatest: true }),
        ("reinterpret", Builtin::Reinterpret),
        ("prefetch", Builtin::Prefetch),
        ("keep_apart", Builtin::KeepApart),
    ])
}
