//! All that `pykern compile` makes of a file's kernels, for programs that do without pykern.

use serde::Serialize;

use crate::codegen::{Listing, Style};
use crate::compile::{self, Checked, Library};
use crate::driver::cpu::{compiler::Compiler, processor::Processor};
use crate::driver::cuda::nvrtc;
use crate::error::{Result, error};
use crate::options::Backend;
use crate::runtime::kernels::kernel::Kernel;
use crate::runtime::launch::size::Size;
use crate::runtime::output::warn;

/// What is made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Product {
    /// Readable source.
    Source,
    /// That, inside a C header that launches its kernels.
    Header,
    /// That, on a web page beside the Python.
    Html,
    /// The launched code for the CPU, as a shared library.
    Library,
    /// The C header for that.
    LibraryHeader,
    /// Readable CUDA C, compiled to PTX for this architecture.
    Ptx(u16),
    /// The same, compiled to machine code.
    Cubin(u16),
}

/// How it is made.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    /// What is made.
    pub product: Product,
    /// The language of the source.
    pub backend: Backend,
    /// Starts the names in a header that are not any one kernel's.
    pub unit: &'a str,
    /// The size of a group, for the kernels that run whole groups.
    pub local_size: Option<Size>,
    /// No index and no operand of a division is negative, and no signed arithmetic overflows.
    pub trusts_integers: bool,
    /// The source has `#line` directives.
    pub has_line_directives: bool,
}

/// The bytes of the product. The kernels are all from one module.
pub fn emit(kernels: &[Kernel], request: &Request) -> Result<Vec<u8>> {
    let checked = checked(kernels)?;
    let (mut listing, source) = listing(&checked, request)?;
    let for_gpu = |arch: u16, makes_ptx| nvrtc::compile_for(arch.into(), makes_ptx, &source, listing.options);
    Ok(match request.product {
        Product::Source => source.into(),
        Product::Header => listing.header(request.unit, &source).into(),
        Product::Html => listing.page().into(),
        Product::Ptx(arch) => for_gpu(arch, true)?,
        Product::Cubin(arch) => for_gpu(arch, false)?,
        Product::LibraryHeader => {
            listing.kernels.iter_mut().for_each(|kernel| _ = kernel.fix_local_size());
            listing.library_header(request.unit).into()
        }
        Product::Library => {
            let processors = Processor::for_libraries();
            let targets = Vec::from_iter(processors.iter().map(Processor::target));
            let Library { glue, parts } = Library::of(request.unit, &checked, &mut listing, &targets)?;
            let parts = parts.iter().map(|(artifact, at, entry)| (artifact, &processors[*at], entry.as_str()));
            Compiler::find()?.link_library(&glue, parts)?
        }
    })
}

/// The source, and how to launch its kernels. The caller writes it as JSON: `serde_json`, once linked, would change how
/// comparisons of integers are inferred in every crate that uses this one.
pub fn describe(kernels: &[Kernel], request: &Request) -> Result<impl Serialize + use<>> {
    let (listing, source) = listing(&checked(kernels)?, request)?;
    Ok(listing.description(source))
}

fn checked(kernels: &[Kernel]) -> Result<Vec<&Checked>> {
    kernels.iter().map(|kernel| Ok(&**kernel.checked()?)).collect()
}

fn listing(kernels: &[&Checked], request: &Request) -> Result<(Listing, String)> {
    let sizes = kernels.iter().map(|kernel| request.local_size.map(|size| size.as_group(kernel.axes)).transpose());
    let local_sizes = sizes.collect::<Result<Vec<_>>>()?;
    let style = Style {
        trusts_integers: request.trusts_integers,
        local_sizes: &local_sizes,
        is_traced: request.has_line_directives || request.product == Product::Html,
        is_inline: request.product == Product::Header,
    };
    let listing = compile::listing(kernels, request.backend, style);
    for ((kernel, convention), given) in kernels.iter().zip(&listing.kernels).zip(local_sizes) {
        let name = &kernel.name;
        if let Some(rule) = given.and_then(|size| convention.rule_against(size)) {
            return Err(error!(Value, "kernel `{name}` cannot take that local size\n  = note: {rule}"));
        }
        // A launch function hides the kernel's own name.
        let shows_symbol = !matches!(request.product, Product::Header | Product::Library | Product::LibraryHeader);
        if convention.symbol != *name && shows_symbol {
            let symbol = &convention.symbol;
            warn(&format!(
                "warning: kernel `{name}` is called `{symbol}` in the source, since its own name cannot be used there"
            ));
        }
        if kernel.runs_once() {
            warn(&format!(
                "warning: kernel `{name}` asks for no id, so every work-item would do the same\n  \
                 = help: if its first parameter is the index, add `--elementwise`"
            ));
        }
    }
    let source = if request.has_line_directives { listing.source_with_line_directives() } else { listing.source() };
    Ok((listing, source))
}
