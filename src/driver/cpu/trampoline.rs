//! A C function of any prototype that hands its arguments to Rust.

use std::fmt::Write;

use libloading::os::unix::Library;

use super::compiler::Compiler;
use super::library;
use crate::driver::{DriverError, Result};
use crate::dtype::DType;

/// Each argument is widened to a word, and so is the result. A float travels as the bits of an `f64`.
pub type Handler = unsafe extern "C" fn(context: usize, words: *const u64) -> u64;

/// The type of a C function's parameter.
#[derive(Clone, Copy, Debug)]
pub enum CType {
    /// A real number of 64 bits at most.
    Number(DType),
    /// Any address.
    Pointer,
}

pub struct Trampoline {
    pub address: usize,
    _library: Library,
}

impl Trampoline {
    pub fn new(params: &[CType], result: Option<DType>, handler: Handler, context: usize) -> Result<Trampoline> {
        let bytes = Compiler::find()?.compile_glue(&source(params, result, handler as usize, context))?;
        // SAFETY: the compiler has just built it from our source.
        let library = unsafe { library::load(&bytes) }?;
        // SAFETY: only the symbol's address is taken.
        let symbol = unsafe { library.get::<unsafe extern "C" fn()>(b"pk_trampoline") };
        let address = *symbol.map_err(|error| DriverError(format!("cannot load the C function: {error}")))? as usize;
        Ok(Trampoline { address, _library: library })
    }
}

fn source(params: &[CType], result: Option<DType>, handler: usize, context: usize) -> String {
    let (mut declared, mut words) = (Vec::new(), String::new());
    for (at, param) in params.iter().enumerate() {
        let (ty, word) = match *param {
            CType::Number(dtype) => (spelling(dtype), format!(".{} = arg_{at}", member(dtype))),
            CType::Pointer => ("void *".into(), format!(".bits = (uintptr_t)arg_{at}")),
        };
        declared.push(format!("{ty} arg_{at}"));
        _ = write!(words, "{{{word}}}, ");
    }
    let declared = if params.is_empty() { "void".into() } else { declared.join(", ") };
    let ending = result.map_or(String::new(), |dtype| format!("return result.{};", member(dtype)));
    format!(
        "#include <stdint.h>\n\
         typedef union {{ uint64_t bits; double real; }} word;\n\
         {} pk_trampoline({declared})\n{{\n    word words[] = {{{words}{{0}}}};\n    \
         word result = {{((uint64_t (*)(uintptr_t, word *)){handler:#x})({context:#x}, words)}};\n    {ending}\n}}\n",
        result.map_or("void".into(), spelling),
    )
}

fn member(dtype: DType) -> &'static str {
    if dtype.is_float() { "real" } else { "bits" }
}

fn spelling(dtype: DType) -> String {
    match dtype {
        DType::Bool => "_Bool".into(),
        DType::F32 => "float".into(),
        DType::F64 => "double".into(),
        _ => format!("{}int{}_t", if dtype.is_signed() { "" } else { "u" }, 8 * dtype.size()),
    }
}
