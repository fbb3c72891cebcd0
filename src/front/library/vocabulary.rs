//! The names that kernels find in `builtins`, `math` and `numpy`, and in the package of each spelling.

use std::f64::consts;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::arrays::ArrayFunction;
use super::cmath;
use super::collections::Collecting;
use super::creation::Creation;
use super::integers::{self, OfIntegers};
use super::operators::{self, Operator};
use super::type_queries::{self, Category, TypeQuery};
use crate::dtype::DType;
use crate::dtype::DType::*;
use crate::front::spellings;
use crate::front::types::value::ClassKind;
use crate::ir::math::{self, Math};
use crate::ir::{AtomicOp, BarrierKind, BinaryOp, Collective, Query, Space, Team};
use crate::signature::ParamType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Builtins,
    /// The words of `pykern`, and of the spellings that share its names.
    Pykern,
    Math,
    Cmath,
    Itertools,
    Operator,
    /// What `np.finfo` or `np.iinfo` gives.
    Limits(DType),
    Numpy,
    Linalg,
    /// One of Numba's modules, or what is used as one, by its path.
    Numba(&'static str),
    /// Operations with C's meaning, for our own library alone.
    Native,
}

impl Namespace {
    /// As a message names it.
    pub fn path(self) -> String {
        match self {
            Namespace::Linalg => "numpy.linalg".into(),
            Namespace::Numba(path) => path.into(),
            _ => format!("{self:?}").to_lowercase(),
        }
    }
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
    Tensor(DType, &'static [usize]),
    /// What has this name in one of the files of `kernels/std`.
    Standard(&'static str),
    None,
    Float(f64),
    Count(usize),
    Query(Query),
    Module(Namespace),
    Function(Builtin),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    /// `global_id` and its kin, by the query along axis 0.
    Query(Query),
    Barrier(BarrierKind),
    Atomic(AtomicOp),
    /// `atomic_inc` and `atomic_dec`.
    AtomicStep(i8),
    NewArray(Space),
    /// `cuda.shared.array`
    SharedArray,
    /// `cuda.grid` and `cuda.gridsize`.
    Grid {
        gives_size: bool,
    },
    Declare,
    Cast,
    Address,
    Print,
    Printf,
    Range,
    Prange,
    /// `nogil`. `parallel` is the name of a module too, and stands for that.
    CythonBlock,
    Iterator(Looping),
    Fold(Fold),
    /// A method of a number, by its name.
    OfNumber(&'static str),
    Operator(Operator),
    OfIntegers(OfIntegers),
    /// A function of `cmath`, by its name.
    Cmath(&'static str),
    TypeQuery(TypeQuery),
    Category(Category),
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
    /// Numba's `jit`, `njit` and `vectorize`.
    Jit,
    CudaJit,
    Elementwise,
    Serial,
    /// An extern, by its binding.
    Foreign(crate::front::types::value::FunctionRef),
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
    MemoryFence,
    /// An element of a line that is known to have it.
    At,
    /// Refuses, with this message, the call that led here.
    Refuse,
    /// Calls a function with the leaves of its arguments, and gives those of its result.
    CallByLeaves,
    Array(ArrayFunction),
    Primitive(super::primitives::Primitive),
    Create(Creation),
    Collect(Collecting),
    /// `.conjugate()`
    Conjugate,
    /// `_replace` and `dataclasses.replace`
    Replace,
    OfClasses(ClassWord),
}

/// What has a meaning only in a `class` statement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClassWord {
    Base(ClassKind),
    Dataclass,
    Field,
    Auto,
    Unique,
    Property,
    StaticMethod,
    ClassMethod,
}

impl Builtin {
    /// Whether, given arrays, it applies to each of their elements.
    pub fn is_elementwise(self) -> bool {
        use Builtin::*;
        matches!(self, Abs(_) | Round(_) | Pow | Ufunc(_) | Math(..) | ToInt(_) | Library(..) | Conjugate)
            || matches!(self, Operator(operator) if operator.is_numpys())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Looping {
    Enumerate,
    Zip,
    Map,
    Reversed,
    Product,
    NdIndex,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    Sum,
    Product,
    /// `min` or `max` of one iterable.
    Extreme(BinaryOp),
    Any,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operands {
    /// They are of one type already, which may be Python's.
    AsGiven,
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
    let package = dotted.split('.').next()?;
    match dotted {
        "builtins" => Some(Namespace::Builtins),
        "math" => Some(Namespace::Math),
        "cmath" => Some(Namespace::Cmath),
        "itertools" => Some(Namespace::Itertools),
        "operator" => Some(Namespace::Operator),
        "numpy" => Some(Namespace::Numpy),
        "numpy.linalg" => Some(Namespace::Linalg),
        _ if let path = dotted.strip_prefix("pykern.").unwrap_or(dotted)
            && let Some(inner) =
                path.strip_prefix("numba").filter(|inner| inner.is_empty() || inner.starts_with('.')) =>
        {
            let within = |outer, name| if let Word::Module(inner) = lookup(outer, name)? { Some(inner) } else { None };
            inner.split('.').skip(1).try_fold(spellings::numba::ROOT, within)
        }
        _ => spellings::ALL.iter().find(|spelling| spelling.package == package).map(|spelling| spelling.namespace),
    }
}

/// A name from one of the other modules of Python's library, most of whose names no kernel has a use for.
pub fn of_module(module: &str, name: &str) -> Option<Builtin> {
    Some(Builtin::OfClasses(match (module, name) {
        ("functools", "partial") => return Some(Builtin::Collect(Collecting::Partial)),
        ("dataclasses", "replace") => return Some(Builtin::Replace),
        ("dataclasses", "dataclass") => ClassWord::Dataclass,
        ("dataclasses", "field") => ClassWord::Field,
        ("typing", "NamedTuple") => ClassWord::Base(ClassKind::NamedTuple),
        ("enum", "Enum") => ClassWord::Base(ClassKind::Enum),
        ("enum", "IntEnum") => ClassWord::Base(ClassKind::IntEnum { is_flag: false }),
        ("enum", "IntFlag") => ClassWord::Base(ClassKind::IntEnum { is_flag: true }),
        ("enum", "auto") => ClassWord::Auto,
        ("enum", "unique") => ClassWord::Unique,
        _ => return None,
    }))
}

pub type Table = FxHashMap<String, Word>;

static WORDS: LazyLock<FxHashMap<Namespace, Table>> = LazyLock::new(|| {
    use Namespace::*;
    let mut words = FxHashMap::from_iter([
        (Builtins, builtins()),
        (Math, math()),
        (Numpy, numpy()),
        (Linalg, super::array_words::linalg()),
        (Native, native()),
    ]);
    let itertools = functions([("product", Builtin::Iterator(Looping::Product))]);
    words.extend([(Cmath, cmath::words()), (Itertools, itertools), (Operator, operators::words())]);
    words.extend(spellings::numba::modules());
    for spelling in spellings::ALL {
        words.entry(spelling.namespace).or_default().extend((spelling.words)());
    }
    words
});

pub fn functions<const N: usize>(entries: [(&str, Builtin); N]) -> Table {
    entries.into_iter().map(|(name, builtin)| (name.to_owned(), Word::Function(builtin))).collect()
}

pub fn add<T>(table: &mut Table, word: impl Fn(T) -> Word, entries: impl IntoIterator<Item = (&'static str, T)>) {
    table.extend(
        entries.into_iter().filter(|(name, _)| !name.is_empty()).map(|(name, value)| (name.into(), word(value))),
    );
}

pub fn sized(dtype: DType) -> Word {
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
        ("enumerate", Builtin::Iterator(Looping::Enumerate)),
        ("zip", Builtin::Iterator(Looping::Zip)),
        ("reversed", Builtin::Iterator(Looping::Reversed)),
        ("sum", Builtin::Fold(Fold::Sum)),
        ("any", Builtin::Fold(Fold::Any)),
        ("all", Builtin::Fold(Fold::All)),
        ("map", Builtin::Iterator(Looping::Map)),
        ("isinstance", Builtin::TypeQuery(TypeQuery::IsInstance)),
        ("str", Builtin::Category(Category::Text)),
        ("print", Builtin::Print),
        ("type", Builtin::TypeOf),
        ("tuple", Builtin::Collect(Collecting::Sequence { is_list: false })),
        ("list", Builtin::Collect(Collecting::Sequence { is_list: true })),
        ("dict", Builtin::Collect(Collecting::Dict)),
        ("property", Builtin::OfClasses(ClassWord::Property)),
        ("staticmethod", Builtin::OfClasses(ClassWord::StaticMethod)),
        ("classmethod", Builtin::OfClasses(ClassWord::ClassMethod)),
    ]);
    let types = [("bool", Bool), ("int", I64), ("float", F64), ("complex", C128)];
    add(&mut table, |dtype| Word::Type(ParamType::Python(dtype)), types);
    table
}

pub const NUMPY_TYPES: [(&str, DType); 14] = [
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
    let frexp = if flavour == Flavour::Numpy { "numpy_frexp" } else { "frexp" };
    add(&mut table, library, [("frexp", (frexp, Operands::Floats)), ("ldexp", ("ldexp", Operands::FirstFloat))]);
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
        ("prod", Builtin::Fold(Fold::Product)),
    ]));
    table.extend(integers::words());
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
    add(&mut table, library(Operands::Floats), [("rad2deg", "degrees"), ("deg2rad", "radians")]);
    add(&mut table, library(Operands::Floats), ["signbit", "heaviside", "logaddexp"].map(|name| (name, name)));
    add(&mut table, library(Operands::Alike), ["sign", "square", "minimum", "maximum"].map(|name| (name, name)));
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
    table.extend(super::array_words::numpy());
    table.extend(functions([("ndindex", Builtin::Iterator(Looping::NdIndex))]));
    table.extend(operators::numpy_words().into_iter().chain(type_queries::numpy_words()));
    add(&mut table, sized, NUMPY_TYPES);
    add(&mut table, sized, [("bool", Bool), ("byte", I8), ("short", I16), ("intc", I32), ("int_", I64), ("intp", I64)]);
    add(&mut table, sized, [("ubyte", U8), ("ushort", U16), ("uintc", U32), ("uint", U64), ("uintp", U64)]);
    add(&mut table, sized, [("half", F16), ("single", F32), ("double", F64), ("csingle", C64), ("cdouble", C128)]);
    add(&mut table, Word::Float, [("euler_gamma", 0.577_215_664_901_532_9)]);
    table
}

fn native() -> Table {
    let mut table = functions([
        ("shuffle", Builtin::Barrier(BarrierKind::strict(Team::Subgroup, Collective::Pick))),
        ("ballot", Builtin::Barrier(BarrierKind::strict(Team::Subgroup, Collective::Vote))),
        ("count", Builtin::Barrier(BarrierKind::strict(Team::Group, Collective::Vote))),
        ("shuffle_among", Builtin::Barrier(BarrierKind::lenient(Team::Subgroup, Collective::Pick))),
        ("ballot_among", Builtin::Barrier(BarrierKind::lenient(Team::Subgroup, Collective::Vote))),
        ("barrier_among", Builtin::Barrier(BarrierKind::lenient(Team::Subgroup, Collective::Order))),
        ("barrier_for_those_here", Builtin::Barrier(BarrierKind::lenient(Team::Group, Collective::Order))),
        ("count_those_here", Builtin::Barrier(BarrierKind::lenient(Team::Group, Collective::Vote))),
        ("replace_bits", Builtin::Atomic(AtomicOp::Replace)),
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
        ("at", Builtin::At),
        ("refuse", Builtin::Refuse),
        ("call_by_leaves", Builtin::CallByLeaves),
    ]);
    table.extend(super::primitives::natives());
    let queries =
        [("local_index", Query::LocalIndex), ("lane", Query::SubgroupLane), ("group_items", Query::GroupItems)];
    add(&mut table, Word::Query, queries);
    table
}
