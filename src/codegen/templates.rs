//! The text with holes: file shells, and the intrinsics that are written for each type. The only user of Tera.

use std::sync::OnceLock;

use serde::Serialize;
use tera::{Context, Tera};

use super::dialect::Dialect;
use super::printer::{File, guarded};
use crate::dtype::DType::{Bool, F32, F64, I32, I64, U32, U64};
use crate::ir::intrinsic::Home;
use crate::ir::{Comparison, Intrinsic, Overload, Reducer, Suffix, lane_type};
use crate::options::Backend;

/// Each is parsed when it is first needed.
pub struct Template(&'static str, OnceLock<Tera>);

macro_rules! templates {
    ($($name:ident $file:literal)*) => {
        $(pub static $name: Template = Template(include_str!(concat!("../../templates/", $file)), OnceLock::new());)*
    };
}
templates! {
    PLAIN "plain.tera"
    HEADER "header.tera"
    LIBRARY "library.tera"
    PAGE "page.tera"
    LAUNCHED_CPU "launched_cpu.tera"
    LAUNCHED_GPU "launched_gpu.tera"
    SCALAR "scalar_intrinsics.tera"
    COLLECTIVE "collectives.tera"
    VECTOR "vector_intrinsics.tera"
}

pub const HOST_SIZE: &str = include_str!("../../templates/host_size.h");
pub const HOST_GRID: &str = include_str!("../../templates/host_grid.h");
pub const LIBRARY_RUNTIME: &str = include_str!("../../templates/library_runtime.c");
pub const SANITISER: &str = include_str!("../../templates/sanitiser.c");

impl Template {
    pub fn render(&self, values: &impl Serialize) -> String {
        let tera = self.1.get_or_init(|| {
            let mut tera = Tera::new();
            tera.add_raw_template("template", self.0).expect("our templates parse");
            tera
        });
        let context = Context::from_serialize(values).expect("the values are a struct");
        tera.render("template", &context).expect("our templates are given all that they name")
    }
}

/// Whether the launch's state is passed ahead of its operands.
pub fn takes_state(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic.properties().home, Home::State | Home::Sanitiser)
}

pub fn identifier(overload: Overload) -> String {
    format!("pk_{}", overload.name())
}

/// The intrinsics that the template's code for this one calls.
fn needs(overload: Overload) -> Vec<Overload> {
    use Intrinsic::*;
    let (ty, offsets) = (overload.ty.unwrap_or(Bool), overload.suffix.ty().unwrap_or(I32));
    let like = |intrinsic| Overload { intrinsic, ..overload };
    let add = Combine.of(ty).with(Suffix::Reducer(Reducer::Sum));
    let are_apart = Compare.of(offsets).with(Suffix::Comparison(Comparison::NotEqual));
    match overload.intrinsic {
        GatherNear => vec![like(Gather), LoadMasked.of(ty), Ramp.of(offsets), are_apart],
        ScatterNear => vec![like(Scatter), StoreMasked.of(ty), Ramp.of(offsets), are_apart],
        LoadMasked => vec![Load.of(ty)],
        LoadStrided => vec![Load.of(ty), WithPiece.of(ty)],
        LoadStridedMasked => vec![like(LoadStrided), Gather.of(ty).with(Suffix::Type(I32)), Ramp.of(I32)],
        StoreMasked | StoreNonTemporal => vec![Store.of(ty)],
        Lesser | Greater | Absolute => vec![Compare.of(ty).with(Suffix::Comparison(Comparison::Less)), Select.of(ty)],
        AtomicAdd | AtomicReplace if ty.is_complex() => vec![Overload { ty: Some(ty.part()), ..overload }],
        TransposeIn => vec![TransposeSquares.of(lane_type(ty)), WithPiece.of(ty), Store.of(offsets)],
        TransposeOut => vec![TransposeSquares.of(lane_type(ty)), Load.of(offsets)],
        AddToRows => vec![TransposeSquares.of(ty)],
        Interleave => vec![Load.of(lane_type(ty))],
        Count => vec![Select.of(ty)],
        FoldRuns | Total => vec![like(Combine)],
        ScanRun => vec![add],
        SubgroupFold => vec![Item.into(), like(Combine)],
        GroupFold => vec![like(SubgroupFold)],
        GroupScan => vec![Item.into(), add],
        GroupBroadcast => vec![Item.into()],
        MathLibmvec | ScalarLibmvec => vec![like(ImportLibmvec)],
        _ => Vec::new(),
    }
}

/// What a template knows of an intrinsic.
#[derive(Serialize)]
pub struct Described {
    id: String,
    name: &'static str,
    suffix: String,
    /// The type's own name, and its name in C.
    ty: &'static str,
    c: &'static str,
    bits: u32,
    float: bool,
    complex: bool,
    signed: bool,
    /// The type of the lanes that hold it, and their size.
    lane: &'static str,
    lane_bits: u32,
    /// The unsigned integer of its size, or of a complex number's parts, in C.
    word: &'static str,
    /// The type that the suffix names, or that of a complex number's parts, in C.
    other: &'static str,
    other_bits: u32,
    /// The same intrinsic for that type.
    other_id: String,
    /// The names of a math function's operands.
    operands: &'static [&'static str],
}

/// The intrinsics and all that they need: each after what it needs, and otherwise by name.
pub fn describe(overloads: impl IntoIterator<Item = Overload>, dialect: &Dialect) -> Vec<Described> {
    fn visit(overload: Overload, order: &mut Vec<Overload>) {
        if !order.contains(&overload) {
            needs(overload).into_iter().for_each(|needed| visit(needed, order));
            order.push(overload);
        }
    }
    let (mut overloads, mut order) = (Vec::from_iter(overloads), Vec::new());
    overloads.sort_by_cached_key(|overload| (overload.properties().name, overload.ty, overload.suffix.word()));
    overloads.into_iter().for_each(|overload| visit(overload, &mut order));
    let one = |overload: Overload| {
        let ty = overload.ty.unwrap_or(Bool);
        let (lane, other) = (lane_type(ty), overload.suffix.ty().unwrap_or(ty.part()));
        let arity = if let Suffix::Math(function) = overload.suffix { function.arity() } else { 0 };
        Described {
            id: identifier(overload),
            name: overload.properties().name,
            suffix: overload.suffix.word(),
            ty: ty.name(),
            c: dialect.scalar(ty),
            bits: ty.bits(),
            float: matches!(ty, F32 | F64),
            complex: ty.is_complex(),
            signed: matches!(lane, I32 | I64) && !ty.is_unsigned(),
            lane: lane.name(),
            lane_bits: lane.bits(),
            word: dialect.scalar(if ty.part().size() == 8 { U64 } else { U32 }),
            other: dialect.scalar(other),
            other_bits: other.bits(),
            other_id: identifier(Overload { ty: Some(other), ..overload }),
            operands: &["a", "b", "c"][..arity],
        }
    };
    order.into_iter().map(one).collect()
}

/// The types and intrinsics that scalar code needs, each with its name.
fn scalar_definitions(file: &File) -> Vec<(String, String)> {
    #[derive(Serialize)]
    struct Values<'a> {
        dialect: &'static str,
        inline: &'static str,
        complex: &'a [Described],
        intrinsics: &'a [Described],
    }
    let render = |template: &Template, complex: &[Described], intrinsics: &[Described]| {
        let values = Values { dialect: file.dialect.id, inline: file.dialect.inline, complex, intrinsics };
        template.render(&values).trim().to_owned()
    };
    let complex = file.types.iter().filter(|ty| ty.is_complex()).map(|&ty| Intrinsic::MakeComplex.of(ty));
    let complex = describe(complex, file.dialect);
    let mut all = Vec::from_iter(complex.chunks(1).map(|own| (own[0].c.to_owned(), render(&SCALAR, own, &[]))));
    for (home, template) in [(Home::Scalars, &SCALAR), (Home::Collectives, &COLLECTIVE)] {
        let intrinsics = describe(file.intrinsics_in(home), file.dialect);
        all.extend(intrinsics.chunks(1).map(|own| (own[0].id.clone(), render(template, &[], own))));
    }
    all
}

pub fn scalar_support(file: &File) -> String {
    Vec::from_iter(scalar_definitions(file).into_iter().map(|(_, text)| text)).join("\n\n")
}

/// The same, for a file that may be included beside others.
pub fn shared_support(file: &File) -> Vec<String> {
    let has_halves = file.uses(Intrinsic::HalfToFloat) || file.uses(Intrinsic::FloatToHalf);
    let half = (has_halves && file.dialect.backend == Backend::C).then(|| HALF.to_owned());
    half.into_iter().chain(scalar_definitions(file).iter().map(|(name, text)| guarded(name, text))).collect()
}

const HALF: &str = "\
#if defined(__clang__) && !defined(__FLT16_MAX__)
typedef __fp16 pk_half;
#else
typedef _Float16 pk_half;
#endif";
