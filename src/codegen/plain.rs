//! Source for people: self-contained, unchecked, and shaped like the Python.

use serde::Serialize;

use super::printer::{File, Printer, Restrict, Shell};
use super::{convention, templates};
use crate::dtype::DType;
use crate::ir::*;
use crate::options::{Backend, Fp};

pub struct PlainKernel<'a> {
    pub program: Program,
    pub sites: &'a [Site],
    /// The type of each argument as the source has it.
    pub types: Vec<DType>,
    pub axes: usize,
    pub whole_groups: bool,
    pub fp: Fp,
    /// What the code takes for granted, a sentence each.
    pub assumptions: Vec<&'static str>,
    /// It only calls a CPU function, which is printed without it.
    pub is_hidden: bool,
}

#[derive(Serialize)]
struct Values<'a> {
    dialect: &'static str,
    title: &'static str,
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

pub fn plain(kernels: &[PlainKernel], backend: Backend) -> String {
    let mut file = File::new(backend, false);
    let names: Vec<_> =
        kernels.iter().map(|kernel| (!kernel.is_hidden).then(|| file.name_kernel(&kernel.program))).collect();
    kernels.iter().for_each(|kernel| file.name_constants(&kernel.program));
    kernels.iter().for_each(|kernel| file.name_structs(&kernel.program));
    for (kernel, name) in kernels.iter().zip(names) {
        file.add(&kernel.program, kernel.sites, |printer| {
            (name.map(|name| print_kernel(printer, kernel, name)).unwrap_or_default(), ())
        });
    }
    let support = templates::scalar_support(&file);
    let constants: Vec<_> = file.constants.iter().map(|(_, name, text)| format!("#define {name} {text}")).collect();
    let constants = constants.join("\n");
    let (structs, functions) = (file.struct_definitions(), || file.operations.iter().chain(&file.functions));
    let parts = [&support, &constants, &structs].into_iter().chain(functions());
    let parts = parts.map(String::as_str).filter(|part| !part.is_empty());
    templates::PLAIN.render(&Values {
        dialect: file.dialect.id,
        title: file.dialect.title,
        rounds_products: needs_numpys_bits(kernels, |expr| {
            matches!(expr.kind, ExprKind::Binary(BinaryOp::Multiply, _))
        }),
        rounds_quotients: needs_numpys_bits(kernels, |expr| {
            let is_root = matches!(expr.kind, ExprKind::Math(function, _) if *function == math::SQRT);
            expr.ty == DType::F32 && (is_root || matches!(expr.kind, ExprKind::Binary(BinaryOp::Divide, _)))
        }),
        uses_math: file.uses_math
            && (backend == Backend::C
                || functions().chain([&constants]).any(|text| text.contains("INFINITY") || text.contains("NAN"))),
        uses_printf: file.uses_printf,
        uses_bool: file.types.contains(&DType::Bool),
        uses_f64: file.uses_f64(),
        uses_64_bit_atomics: file.uses_64_bit_atomics,
        parts: parts.collect(),
    })
}

/// Whether a kernel that may not fuse has a float operation that passes the test.
fn needs_numpys_bits(kernels: &[PlainKernel], test: impl Fn(&Expr) -> bool) -> bool {
    let mut test = |expr: &Expr| expr.ty.is_float() && test(expr);
    kernels.iter().filter(|kernel| !kernel.fp.fuses()).any(|PlainKernel { program, .. }| {
        let mut bodies = program.callees_first().into_iter().map(|id| &program.functions[id.0].body);
        bodies.any(|body| any_stmt(body, &mut |stmt| stmt.any_node(&mut test)))
    })
}

fn print_kernel(printer: &mut Printer, kernel: &PlainKernel, name: String) -> String {
    let shell = Shell { prefix: format!("{} ", printer.file.dialect.kernel), name, restrict: Restrict::None };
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
    let notes = convention::notes(kernel, printer, &offsets);
    printer.definition(&shell, &params, &notes, &prologue)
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
