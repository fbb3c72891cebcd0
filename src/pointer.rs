//! A CPU function behind a C function pointer, for a library in another language to call.

use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;

use crate::calls;
use crate::driver::cpu::trampoline::{CType, Trampoline};
use crate::dtype::DType;
use crate::error::{Error, Result, error};
use crate::runtime::arrays::arg::{Arg, PerParam, Value};
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::scalar::{from_words, python_type};
use crate::runtime::function::handle::Function;
use crate::runtime::function::inspect::result_types;
use crate::runtime::function::repeat::RepeatedCall;
use crate::runtime::function::returns::Part;
use crate::signature::{Number, ParamType};

/// The length of one axis of an array that C passes.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    /// The prototype states it.
    Fixed(usize),
    /// It is the C argument at this position.
    Argument(usize),
}

/// A parameter of the C function.
#[derive(Clone, Debug)]
pub struct CParam {
    /// The type of the number, or of the array's elements. A pointer to anything else has none.
    pub dtype: Option<DType>,
    /// The shape of the array that it points to, in C order. A number has no axes.
    pub shape: Vec<Length>,
    /// Its elements must not be written.
    pub is_const: bool,
    /// C does not pass it, and it always has this word. Such parameters come last.
    pub fixed: Option<u64>,
}

/// How C calls a function.
#[derive(Clone, Debug)]
pub struct Prototype {
    /// Those of the C function.
    pub params: Vec<CParam>,
    /// For each of the function's parameters, the one of those that it takes.
    pub sources: Vec<Option<usize>>,
    /// The C function's result, which is `Some(None)` for `void`. With `None` it is the function's own.
    pub result: Option<Option<DType>>,
}

/// It can be called from any thread, for as long as this lives.
pub struct Pointer {
    trampoline: Trampoline,
    target: Box<Target>,
}

struct Target {
    function: Function,
    prototype: Prototype,
    report: fn(Error),
    /// It is settled by the first call that succeeds.
    shortcut: OnceLock<Option<Shortcut>>,
}

/// For the calls that differ from the first only in their floats, and in where their arrays lie.
struct Shortcut {
    call: RepeatedCall,
    /// The position and the value of each of C's arguments that must stay as it was.
    constants: Vec<(usize, u64)>,
    arrays: Vec<PassedArray>,
    /// For each of the function's parameters, the float or the address that it takes from C.
    sources: Vec<Option<usize>>,
}

struct PassedArray {
    /// Among the prototype's parameters.
    position: usize,
    bytes: u64,
    alignment: u64,
    is_written: bool,
}

impl Shortcut {
    fn new(target: &Target, words: &[u64], args: &[Arg]) -> Option<Shortcut> {
        let (call, Prototype { params, sources, .. }) = (target.function.for_repeats(args).ok()??, &target.prototype);
        let may_change = |at: usize| {
            let passed = &params[sources[at].filter(|&source| source < words.len())?];
            let is_float = passed.dtype.is_some_and(DType::is_float) && call.takes_any_float(at);
            sources[at].filter(|_| is_float || !passed.shape.is_empty())
        };
        let lengths = params.iter().flat_map(|param| &param.shape).filter_map(|length| match *length {
            Length::Argument(at) => Some(at),
            Length::Fixed(_) => None,
        });
        let constants =
            (0..sources.len()).filter(|&at| may_change(at).is_none()).filter_map(|at| sources[at]).chain(lengths);
        let array = |(at, (source, arg)): (usize, (&Option<usize>, &Arg))| {
            let (position, layout) = ((*source)?, arg.value.layout()?);
            let (bytes, alignment) = (layout.bytes() as u64, layout.dtype.size() as u64);
            Some(PassedArray { position, bytes, alignment, is_written: call.writes(at) })
        };
        Some(Shortcut {
            constants: constants.filter_map(|at| Some((at, *words.get(at)?))).collect(),
            arrays: sources.iter().zip(args).enumerate().filter_map(array).collect(),
            sources: (0..sources.len()).map(may_change).collect(),
            call,
        })
    }

    fn suits(&self, prototype: &Prototype, words: &[u64]) -> bool {
        let start =
            |array: &PassedArray| prototype.params[array.position].fixed.unwrap_or_else(|| words[array.position]);
        let lies_before = |a: &PassedArray, b: &PassedArray| start(a).saturating_add(a.bytes) <= start(b);
        let is_sound = |(at, own): (usize, &PassedArray)| {
            let is_apart = |other: &PassedArray| {
                !(own.is_written || other.is_written) || lies_before(own, other) || lies_before(other, own)
            };
            start(own) != 0 && start(own) & (own.alignment - 1) == 0 && self.arrays[..at].iter().all(is_apart)
        };
        self.constants.iter().all(|&(at, value)| words[at] == value) && self.arrays.iter().enumerate().all(is_sound)
    }
}

impl Target {
    /// # Safety
    /// The words suit the prototype. If the function has no checks, the call would not fault.
    unsafe fn call(&self, words: &[u64]) -> Result<Option<Number>> {
        if let Some(Some(shortcut)) = self.shortcut.get()
            && shortcut.suits(&self.prototype, words)
            // SAFETY: the lengths are those that were planned, and the arrays are aligned and lie apart.
            && let Some(outcome) = unsafe { shortcut.call.call(|at| (*shortcut.sources.get(at)?).map(|at| words[at])) }
        {
            return outcome;
        }
        let args = self.prototype.arguments(Some(words))?;
        // SAFETY: the caller's promise.
        let result = unsafe { calls::call(&self.function, &args) }?.values.pop();
        if self.shortcut.get().is_none() {
            _ = self.shortcut.set(Shortcut::new(self, words, &args));
        }
        Ok(if let Some(Part::Number(number, _)) = result { Some(number) } else { None })
    }
}

impl Pointer {
    /// A call that fails gives its error to `report`, and returns NaN or zero.
    pub fn new(function: &Function, mut prototype: Prototype, report: fn(Error)) -> Result<Pointer> {
        let name = function.name();
        let own = match result_types(function, &prototype.arguments(None)?)?[..] {
            [] => None,
            [ty] if ty.rank() == 0 && !ty.dtype().is_complex() => Some(ty.dtype()),
            _ => return Err(error!(Type, "`{name}` must return one real number or nothing, to be called from C")),
        };
        let result = *prototype.result.get_or_insert(own.map(|own| if own == DType::F16 { DType::F32 } else { own }));
        match (own, result) {
            (None, Some(_)) => return Err(error!(Type, "`{name}` returns nothing, but the prototype has a result")),
            (Some(own), Some(result)) if own.is_float() && !result.is_float() => {
                return Err(error!(Type, "`{name}` returns a float, but the prototype's result is an integer"));
            }
            _ => {}
        }
        let c_type =
            |param: &CParam| param.dtype.filter(|_| param.shape.is_empty()).map_or(CType::Pointer, CType::Number);
        let params = Vec::from_iter(prototype.passed().map(c_type));
        let target = Box::new(Target { function: function.clone(), prototype, report, shortcut: OnceLock::new() });
        let trampoline = Trampoline::new(&params, result, handle, std::ptr::from_ref(&*target).expose_provenance())?;
        Ok(Pointer { trampoline, target })
    }

    /// The address of the C function.
    pub fn address(&self) -> usize {
        self.trampoline.address
    }

    /// The type of its result.
    pub fn result(&self) -> Option<DType> {
        self.target.prototype.result.flatten()
    }
}

impl Prototype {
    fn passed(&self) -> impl Iterator<Item = &CParam> {
        self.params.iter().take_while(|param| param.fixed.is_none())
    }

    /// The function's arguments for a call with these words. With none, they only have the right types.
    fn arguments(&self, words: Option<&[u64]>) -> Result<PerParam<Arg<'static>>> {
        let word = |at: usize| self.params[at].fixed.unwrap_or_else(|| words.map_or(0, |words| words[at]));
        let argument = |at: usize| {
            let CParam { dtype, shape, is_const, .. } = &self.params[at];
            let dtype =
                dtype.ok_or_else(|| error!(Type, "a function cannot take a pointer that has no element type"))?;
            if shape.is_empty() {
                let number = from_words(dtype, || word(at));
                let is_sized = matches!(dtype, DType::F32 | DType::U64);
                return Ok(Value::Scalar(number, if is_sized { ParamType::Sized(dtype) } else { python_type(number) }));
            }
            let length = |length: &Length| match *length {
                Length::Fixed(length) => Ok(length),
                Length::Argument(at) => usize::try_from(word(at) as i64)
                    .map_err(|_| error!(Value, "an array from C cannot have {} elements", word(at) as i64)),
            };
            let layout = Layout::c_order(dtype, &shape.iter().map(length).collect::<Result<PerParam<_>>>()?)?;
            let origin = std::ptr::with_exposed_provenance_mut::<u8>(word(at) as usize);
            if words.is_some() && layout.len() > 0 && (origin.is_null() || !origin.addr().is_multiple_of(dtype.size()))
            {
                return Err(error!(Value, "C has passed a pointer that is null, or is not aligned for its elements"));
            }
            Ok(Value::Host(View { origin, layout, writable: !is_const, holds_rust_bools: false }))
        };
        self.sources.iter().map(|source| source.map_or(Ok(Value::Omitted), argument).map(Arg::new)).collect()
    }
}

/// # Safety
/// `context` is a live [`Target`], and the words are arguments that suit its prototype.
unsafe extern "C" fn handle(context: usize, words: *const u64) -> u64 {
    // SAFETY: the caller's promise.
    let target @ Target { function, prototype, report, .. } = unsafe { &*std::ptr::with_exposed_provenance(context) };
    // SAFETY: there is a word for each parameter.
    let words = unsafe { std::slice::from_raw_parts(words, prototype.passed().count()) };
    // SAFETY: whoever turned the checks off has promised that nothing faults.
    let call = || unsafe { target.call(words) };
    let outcome = panic::catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(error!(Backend, "a call of `{}` from C met a bug in pykern", function.name())));
    let number = outcome.map_err(report).ok().flatten();
    match (number, prototype.result.flatten().is_some_and(DType::is_float)) {
        (Some(Number::Float(value)), _) => value.to_bits(),
        (Some(Number::Int(value)), true) => (value as f64).to_bits(),
        (Some(Number::Int(value)), false) => value as u64,
        (Some(Number::Bool(value)), true) => f64::from(value).to_bits(),
        (Some(Number::Bool(value)), false) => value.into(),
        (_, true) => f64::NAN.to_bits(),
        (_, false) => 0,
    }
}
