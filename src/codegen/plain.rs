//! Source for people: self-contained, unchecked, and shaped like the Python.

use std::sync::Arc;

use serde::Serialize;

use super::convention::{Convention, Premise};
use super::listing::Listing;
use super::printer::{File, Printer, Restrict, Shell};
use super::{literal, templates};
use crate::analysis::group_size::GroupSize;
use crate::diagnostic::Source;
use crate::dtype::DType;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::options::{Backend, Fp};
use crate::signature;

pub struct PlainKernel<'a> {
    pub program: Program,
    pub sites: &'a [Site],
    pub sources: &'a [Arc<Source>],
    /// As the source has them.
    pub params: &'a [signature::Param],
    /// The kernel's axis that each of the hardware's runs along, for as many as it names.
    pub order: Vec<usize>,
    pub whole_groups: bool,
    pub group_size: GroupSize,
    /// What the length of a group along axis 0 must be a multiple of.
    pub row_multiple: u32,
    pub fp: Fp,
    /// What the code takes for granted, a sentence each.
    pub assumptions: Vec<String>,
    /// Those of them that a launch can test.
    pub premises: Vec<Premise>,
    /// It only calls a CPU function, which is printed without it.
    pub is_hidden: bool,
}

/// How a readable source is made.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style<'a> {
    /// No index and no operand of a division is negative, and no signed arithmetic overflows.
    pub trusts_integers: bool,
    /// By kernel, the size of a group if one has been chosen.
    pub local_sizes: &'a [Option<[u32; MAX_AXES]>],
    /// Each line is traced to its place in the Python.
    pub is_traced: bool,
    /// In C, the kernels are for a header to hold.
    pub is_inline: bool,
}

#[derive(Serialize)]
struct Values<'a> {
    dialect: &'static str,
    heading: String,
    trusts_integers: bool,
    /// The compiler must be told not to fuse.
    rounds_products: bool,
    /// OpenCL must be told to round `/` and `sqrt` correctly.
    rounds_quotients: bool,
    uses_math: bool,
    uses_printf: bool,
    uses_bool: bool,
    uses_f64: bool,
    uses_64_bit_atomics: bool,
    /// Paragraphs of code, in order.
    parts: Vec<&'a str>,
}

pub fn plain(kernels: &[PlainKernel], backend: Backend, style: Style) -> Listing {
    let sources = kernels.iter().map(|kernel| kernel.sources).max_by_key(|all| all.len()).unwrap_or_default();
    let main = kernels.first().map_or(0, |kernel| kernel.program.kernel().span.file as usize);
    let python = sources.get(main).and_then(|source| source.file_name());
    let mut file = File::new(backend, false);
    file.is_traced = style.is_traced;
    let names: Vec<_> =
        kernels.iter().map(|kernel| (!kernel.is_hidden).then(|| file.name_kernel(&kernel.program))).collect();
    file.prefix = match kernels {
        _ if kernels.iter().any(|kernel| kernel.is_hidden) => "",
        [_, _, ..] if let Some(name) = python => name.split('.').next().unwrap_or_default(),
        _ => kernels.first().map_or("", |kernel| &kernel.program.kernel().name),
    }
    .into();
    file.constants.define(&Vec::from_iter(kernels.iter().flat_map(literals)), &mut file.globals);
    kernels.iter().for_each(|kernel| file.name_structs(&kernel.program));
    let mut conventions = Vec::new();
    for (kernel, name) in kernels.iter().zip(names) {
        conventions.extend(file.add(&kernel.program, kernel.sites, |printer| match name {
            Some(name) => print_kernel(printer, kernel, name, style),
            None => Default::default(),
        }));
    }
    let rounds_quotients = needs_numpys_bits(kernels, |expr| {
        let is_root = matches!(expr.kind, ExprKind::Math(function, _) if *function == math::SQRT);
        expr.ty == DType::F32 && (is_root || matches!(expr.kind, ExprKind::Binary(BinaryOp::Divide, _)))
    });
    let rounds_products =
        needs_numpys_bits(kernels, |expr| matches!(expr.kind, ExprKind::Binary(BinaryOp::Multiply, _)));
    let reads = Vec::from_iter(kernels.iter().flat_map(|kernel| kernel.program.constant_reads.iter()));
    let (support, constants) = (templates::shared_support(&file), file.constants.definitions(&reads));
    let (structs, functions) =
        (file.struct_definitions(file.dialect, |_| true), || file.shared.iter().chain(&file.functions));
    // Another file may give these names other values.
    let ending = Vec::from_iter(file.constants.names().map(|name| format!("#undef {name}"))).join("\n");
    let parts = [&constants].into_iter().chain(&support).chain([&structs]).chain(functions()).chain([&ending]);
    let mentions = |word: &str| functions().chain([&constants]).any(|text| text.contains(word));
    let text = templates::PLAIN.render(&Values {
        dialect: file.dialect.id,
        heading: literal::heading(file.dialect.title, python),
        trusts_integers: style.trusts_integers,
        rounds_products,
        rounds_quotients,
        uses_math: match backend {
            Backend::C => file.uses_math || mentions("sqrt("),
            _ => file.uses_math && (mentions("INFINITY") || mentions("NAN")),
        },
        uses_printf: file.uses_printf,
        uses_bool: file.types.contains(&DType::Bool),
        uses_f64: file.uses_f64(),
        uses_64_bit_atomics: file.uses_64_bit_atomics,
        parts: parts.map(String::as_str).filter(|part| !part.is_empty()).collect(),
    });
    let options = match backend {
        Backend::OpenCl if rounds_quotients => "-cl-fp32-correctly-rounded-divide-sqrt",
        Backend::Cuda if rounds_products => "--fmad=false",
        _ => "",
    };
    Listing {
        backend,
        text,
        sources: sources.into(),
        main,
        options,
        host_types: file.host_types(&conventions),
        kernels: conventions,
    }
}

/// Those that may have formulas.
fn literals<'a>(kernel: &'a PlainKernel) -> Vec<&'a Expr> {
    fn add<'a>(node: &'a Expr, literals: &mut Vec<&'a Expr>) {
        literals.extend(node.formula().map(|_| node));
        let values = node.as_table().into_iter().flat_map(|table| &table.values);
        values.for_each(|value| value.each(&mut |inner| add(inner, literals)));
    }
    let mut literals = Vec::from_iter(kernel.group_size.exactly.iter().flatten());
    for id in kernel.program.callees_first() {
        let function = &kernel.program.functions[id.0];
        if !function.support {
            each_expr(&function.body, &mut |node| add(node, &mut literals));
        }
    }
    literals
}

/// Whether a kernel that may not fuse has a float operation that passes the test.
fn needs_numpys_bits(kernels: &[PlainKernel], test: impl Fn(&Expr) -> bool) -> bool {
    let mut test = |expr: &Expr| expr.ty.is_float() && test(expr);
    kernels.iter().filter(|kernel| !kernel.fp.fuses()).any(|PlainKernel { program, .. }| {
        let mut bodies = program.callees_first().into_iter().map(|id| &program.functions[id.0].body);
        bodies.any(|body| any_stmt(body, &mut |stmt| stmt.any_node(&mut test)))
    })
}

fn print_kernel(
    printer: &mut Printer,
    kernel: &PlainKernel,
    name: String,
    style: Style,
) -> (String, Option<Convention>) {
    let shell = Shell { prefix: prefix(printer, kernel, style), name, restrict: restriction(printer) };
    let (mut params, mut prologue, mut offsets) = (Vec::new(), Vec::new(), Vec::new());
    for param in &printer.function.params {
        let declaration = printer.parameter(param.holder, Some(&shell));
        match printer.dynamic_shared(param.holder) {
            Some(_) if prologue.is_empty() => prologue.extend([SHARED.to_owned(), carve(&declaration, "pk_shared")]),
            Some(array) => {
                let offset = printer.new_name(&format!("{}_offset", printer.function.arrays[array.0].name));
                prologue.push(carve(&declaration, &format!("(pk_shared + {offset})")));
                params.push(format!("int {offset}"));
                offsets.push((array, offset));
            }
            None => params.push(declaration),
        }
    }
    printer.fences_global = shares_global_memory(printer);
    let convention = Convention::of(kernel, printer, &shell, &offsets);
    (printer.definition(&shell, &params, &convention.notes(), &prologue), Some(convention))
}

/// All that comes before a kernel's name.
fn prefix(printer: &mut Printer, kernel: &PlainKernel, style: Style) -> String {
    let own = printer.file.dialect.kernel;
    let size = kernel.order.iter().map(|&axis| Some(printer.operand(kernel.group_size.exactly[axis].as_ref()?)));
    match (size.collect::<Option<Vec<_>>>(), printer.file.dialect.backend) {
        (_, Backend::C) if style.is_inline => format!("static inline {own} "),
        (None, _) | (_, Backend::C) => format!("{own} "),
        (Some(size), Backend::OpenCl) => {
            let lengths =
                size.into_iter().map(|length| length.code).chain(std::iter::repeat("1".into())).take(MAX_AXES);
            format!("__attribute__((reqd_work_group_size({})))\n{own} ", Vec::from_iter(lengths).join(", "))
        }
        (Some(size), Backend::Cuda) => {
            let lengths = size.into_iter().map(|length| length.at_least(super::expr::Binding::Prefix));
            format!("{own} __launch_bounds__({}) ", Vec::from_iter(lengths).join(" * "))
        }
    }
}

/// The kernel's own arrays in global memory, each with whether it is written.
fn global_arrays<'a>(printer: &'a Printer) -> impl Iterator<Item = (ArrayId, bool)> + 'a {
    let arrays = printer.function.arrays.iter().enumerate().filter(|(_, array)| array.space == Space::Global);
    let arrays = arrays.map(|(id, _)| (ArrayId(id), printer.effects.writes[id]));
    arrays.filter(|&(id, _)| printer.function.is_param(Holder::Array(id)))
}

/// `restrict` says something only where one array is written beside another.
fn restriction(printer: &Printer) -> Restrict {
    let written = Vec::from_iter(global_arrays(printer).map(|(_, is_written)| is_written));
    match Restrict::allowed(printer) {
        _ if written.len() < 2 || !written.contains(&true) => Restrict::None,
        Restrict::ReadOnly if !written.contains(&false) => Restrict::None,
        allowed => allowed,
    }
}

/// Whether a barrier may stand between two accesses to global memory, one of which is a write.
fn shares_global_memory(printer: &Printer) -> bool {
    let (body, mut shares) = (&printer.function.body, false);
    let mut has_barrier = |stmt: &Stmt| {
        let mut calls = false;
        stmt.each_call(&mut |callee, _| calls |= !printer.program.functions[callee.0].support);
        calls || stmt.is_barrier()
    };
    let end = body.iter().rposition(|stmt| stmt.any(&mut has_barrier)).map_or(0, |last| last + 1);
    each_stmt(&body[..end], &mut |stmt| {
        stmt.each_mention(&mut |holder| {
            shares |= global_arrays(printer).any(|(id, is_written)| is_written && holder == Holder::Array(id))
        })
    });
    shares
}

pub const SHARED: &str = "extern __shared__ __align__(16) unsigned char pk_shared[];";

/// Declares a pointer to the bytes at `start`.
pub fn carve(declaration: &str, start: &str) -> String {
    let pointer = declaration.split_inclusive('*').next().unwrap_or_default();
    format!("{declaration} = ({pointer}){start};")
}

impl Printer<'_> {
    /// The array, if this is a local argument, which CUDA takes from one block of shared memory.
    pub fn dynamic_shared(&self, holder: Holder) -> Option<ArrayId> {
        let Holder::Array(array) = holder else { return None };
        (self.file.dialect.backend == Backend::Cuda && self.function.arrays[array.0].space == Space::Local)
            .then_some(array)
    }
}
