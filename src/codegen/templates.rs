//! The text with holes: file shells, and the routines that are written for each type. The only user of Tera.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use serde::Serialize;
use tera::{Context, Tera};

use super::dialect::Dialect;
use crate::dtype::DType::{self, Bool, F32, F64, I32, I64, U32, U64};
use crate::ir::{Routine, math};

/// Each is parsed when it is first needed.
pub struct Template(&'static str, OnceLock<Tera>);

macro_rules! templates {
    ($($name:ident $file:literal)*) => {
        $(pub static $name: Template = Template(include_str!(concat!("../../templates/", $file)), OnceLock::new());)*
    };
}
templates! {
    PLAIN "plain.tera"
    LAUNCHED_CPU "launched_cpu.tera"
    LAUNCHED_GPU "launched_gpu.tera"
    SCALAR "scalar_routines.tera"
    VECTOR "vector_routines.tera"
}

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

/// The routines that the launched shells define, which work on the state of the launch.
pub fn takes_state(routine: Routine) -> bool {
    ["fault", "stop", "stopped", "halted", "cancelled", "print", "any_stopped", "broadcast", "watch"]
        .contains(&routine.name)
        || ["too_deep", "deepen", "in_order"].contains(&routine.name)
}

pub fn is_scalar(routine: Routine) -> bool {
    routine.name.starts_with("atomic")
        || ["bits", "make", "narrow", "opaque", "widen", "half_value", "nearest_half"].contains(&routine.name)
}

pub fn identifier(routine: Routine) -> String {
    let words = [Some("pk"), Some(routine.name), routine.variant, routine.ty.map(DType::name)];
    words.into_iter().flatten().collect::<Vec<_>>().join("_")
}

fn named_type(name: Option<&str>) -> Option<DType> {
    DType::ALL.into_iter().find(|dtype| Some(dtype.name()) == name)
}

/// The routines that one calls.
fn needs(routine: Routine) -> Vec<Routine> {
    let (ty, offsets) = (routine.ty.unwrap_or(Bool), named_type(routine.variant).unwrap_or(I32));
    let like = |name| Routine { name, ..routine };
    let consecutive = [Routine::of("ramp", offsets), Routine::of("compare", offsets).variant("ne")];
    match routine.name {
        "gather_near" => [like("gather"), Routine::of("load_masked", ty)].into_iter().chain(consecutive).collect(),
        "scatter_near" => [like("scatter"), Routine::of("store_masked", ty)].into_iter().chain(consecutive).collect(),
        "load_masked" | "load_every" => vec![Routine::of("load", ty)],
        "store_masked" | "stream" => vec![like("store")],
        "lesser" | "greater" | "absolute" => vec![like("compare").variant("lt"), like("select")],
        "atomic_add" if ty.is_complex() => vec![Routine { ty: Some(ty.part()), ..routine }],
        "count" => vec![like("select")],
        "libmvec" | "one" => vec![like("import")],
        _ => Vec::new(),
    }
}

/// What a template knows of a routine.
#[derive(Serialize)]
pub struct Described {
    id: String,
    name: &'static str,
    variant: &'static str,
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
    /// The unsigned integer of its size, in C.
    word: &'static str,
    /// The type that the variant names, or that of a complex number's parts, in C.
    other: &'static str,
    other_bits: u32,
    /// The same routine for that type.
    other_id: String,
    /// The names of a math function's operands.
    operands: &'static [&'static str],
}

/// The routines and all that they need, each after what it needs.
pub fn describe(routines: impl IntoIterator<Item = Routine>, dialect: &Dialect) -> Vec<Described> {
    fn visit(routine: Routine, seen: &mut BTreeSet<Routine>, order: &mut Vec<Routine>) {
        if seen.insert(routine) {
            needs(routine).into_iter().for_each(|needed| visit(needed, seen, order));
            order.push(routine);
        }
    }
    let (mut seen, mut order) = (BTreeSet::new(), Vec::new());
    routines.into_iter().for_each(|routine| visit(routine, &mut seen, &mut order));
    let one = |routine: Routine| {
        let ty = routine.ty.unwrap_or(Bool);
        let lane = if ty.is_integer() && ty.size() < 4 { I32 } else { ty };
        let other = named_type(routine.variant).unwrap_or(ty.part());
        let arity = math::ALL
            .iter()
            .find(|function| Some(function.name) == routine.variant)
            .map_or(0, |function| function.arity());
        Described {
            id: identifier(routine),
            name: routine.name,
            variant: routine.variant.unwrap_or(""),
            ty: ty.name(),
            c: dialect.scalar(ty),
            bits: ty.bits(),
            float: matches!(ty, F32 | F64),
            complex: ty.is_complex(),
            signed: matches!(lane, I32 | I64) && !ty.is_unsigned(),
            lane: lane.name(),
            lane_bits: lane.bits(),
            word: dialect.scalar(if ty.size() == 8 { U64 } else { U32 }),
            other: dialect.scalar(other),
            other_bits: other.bits(),
            other_id: identifier(Routine { ty: Some(other), ..routine }),
            operands: &["a", "b", "c"][..arity],
        }
    };
    order.into_iter().map(one).collect()
}

/// The types and routines that scalar code needs, if any.
pub fn scalar_support(file: &super::printer::File) -> String {
    #[derive(Serialize)]
    struct Values {
        dialect: &'static str,
        inline: &'static str,
        complex: Vec<Described>,
        routines: Vec<Described>,
    }
    let complex = file.types.iter().filter(|ty| ty.is_complex()).map(|&ty| Routine::of("type", ty));
    let routines = file.routines.iter().copied().filter(|&routine| is_scalar(routine));
    let (complex, routines) = (describe(complex, file.dialect), describe(routines, file.dialect));
    if complex.is_empty() && routines.is_empty() {
        return String::new();
    }
    SCALAR
        .render(&Values { dialect: file.dialect.id, inline: file.dialect.inline, complex, routines })
        .trim()
        .to_owned()
}
