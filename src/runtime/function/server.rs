//! Serves the requests of a function with array code while it runs. See [`crate::abi::heap`].

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};

use smallvec::SmallVec;

use super::arguments::{self, Given};
use super::execute::{Executor, execute, kernel_to_fill};
use super::heap::{Heap, HeapView};
use super::operands::{Received, as_arguments, receive};
use super::returns::ReturnedArray;
use crate::abi::heap::{self, BLOCKS_MADE, CALL, FIRST_OPERAND, Request, SERVER, Service};
use crate::compile::{Checked, HeapPlan};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::limits::MAX_RANK;
use crate::runtime::arrays::any_array::AnyArray;
use crate::runtime::arrays::arg::{Arg, PerParam, Value};
use crate::runtime::arrays::element;
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::devices::device::Device;
use crate::runtime::dispatch::copy::copy;
use crate::runtime::kernels::kernel::Kernel;
use crate::signature::Number;

/// Fills the first array from the second, sorted along its last axis, or with the indices that would sort it.
pub type Sorter = fn(device: &Device, out: &Arg, keys: &Arg, gives_indices: bool) -> Result<()>;

/// The stack that a launch may need, if it must compile.
const STACK_FOR_A_LAUNCH: usize = 1 << 20;

/// One call of such a function.
pub struct Server<'a> {
    function: &'a Checked,
    plan: &'a HeapPlan,
    kernels: &'a [Kernel],
    sort: Sorter,
    pub heap: RefCell<Heap>,
    given: Vec<Given>,
    words: Box<[Cell<i64>]>,
    /// Why the function had to stop.
    failure: Cell<Option<Result<Error, Box<dyn Any + Send>>>>,
}

impl<'a> Server<'a> {
    pub fn new(
        function: &'a Checked,
        plan: &'a HeapPlan,
        kernels: &'a [Kernel],
        sort: Sorter,
        args: &[Arg],
        device: Device,
    ) -> Result<Self> {
        let mut heap = Heap::new(device);
        let given = arguments::lend_to(&mut heap, args, &function.params)?;
        let mut words =
            Vec::from_iter([0; FIRST_OPERAND].into_iter().chain(given.iter().flat_map(|given| given.view.words())));
        words.resize(words.len().max(plan.words), 0);
        words[BLOCKS_MADE] = heap.made as i64;
        let words = words.into_iter().map(Cell::new).collect();
        Ok(Server { function, plan, kernels, sort, heap: heap.into(), given, words, failure: Cell::new(None) })
    }

    /// What the function's kernel takes before its buffers, in place of these arguments. The server must then stay where it is.
    pub fn kernel_arguments<'b>(&self, args: &[Arg<'b>], count: usize) -> Vec<Arg<'b>> {
        self.words[SERVER].set(serve as heap::Server as usize as i64);
        self.words[CALL].set(std::ptr::from_ref(self).expose_provenance() as i64);
        let row = |origin, dtype, length| {
            Arg::new(Value::Host(View {
                origin,
                layout: Layout::row(dtype, length),
                writable: true,
                holds_rust_bools: false,
            }))
        };
        let words = row(self.words.as_ptr().cast_mut().cast(), DType::I64, self.words.len());
        // An empty array is passed as address 0, from which the heap's offsets count.
        let heap = self.function.params[args.len() + 1..count]
            .iter()
            .map(|param| row(std::ptr::null_mut(), param.ty.dtype(), 0));
        args.iter().map(arguments::stand_in).chain([words]).chain(heap).collect()
    }

    /// The words as they are now.
    pub fn words(&self) -> impl Iterator<Item = i64> {
        self.words.iter().map(Cell::get)
    }

    /// An error if a request has failed since it was last asked.
    pub fn outcome(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), |failure| Err(failure.unwrap_or_else(|panic| panic::resume_unwind(panic))))
    }

    pub fn give_back(&self, args: &[Arg]) -> Result<()> {
        arguments::give_back(&self.heap.borrow(), args, &self.function.params, &self.given)
    }

    /// An array among the function's results.
    pub fn returned(&self, view: &HeapView, args: &[Arg]) -> Result<ReturnedArray> {
        let heap = self.heap.borrow();
        let sharers = || self.given.iter().filter(|given| given.view.block == view.block);
        let itself = sharers().find(|given| given.view.layout() == view.layout() && given.view.offset == view.offset);
        let viewed = itself.or(sharers().find(|given| !given.is_copied)).map(|given| given.position);
        let writable = viewed.is_none_or(|position| arguments::is_writable(&args[position]));
        let array = match heap.storage(view)? {
            Some(storage) => AnyArray { storage, writable },
            None => {
                let (origin, layout) = ((view.block as u64).wrapping_add_signed(view.shift() as i64), view.layout()?);
                // SAFETY: these are elements of the argument, which whoever gets the result knows to keep.
                unsafe {
                    AnyArray::foreign(
                        &heap.device,
                        origin,
                        view.dtype,
                        (layout.shape(), layout.strides()),
                        writable,
                        Box::new(()),
                    )
                }?
            }
        };
        Ok(ReturnedArray { array, viewed, is_argument: itself.is_some() })
    }

    fn serve(&self, request: &Request) -> Result<()> {
        let heap = &mut *self.heap.borrow_mut();
        let mut words = request.read(|at| self.words[at].get());
        if let Service::Allocate { dtype, zeroed } = request.service {
            let shape = SmallVec::<[_; MAX_RANK]>::from_iter(
                words.by_ref().take(request.operands.len()).map(|length| length as usize),
            );
            let [older, count] =
                [words.next(), words.next()].map(|word| word.expect("the plan counts the words") as usize);
            heap.collect(older, &PerParam::from_iter(words.take(count)));
            self.answer([heap.allocate(dtype, &shape, zeroed)?.block]);
            self.words[BLOCKS_MADE].set(heap.made as i64);
            return Ok(());
        }
        let mut operands = PerParam::new();
        receive(request, &mut words, |block, dtype| heap.whole(block, dtype), &mut operands);
        match request.service {
            Service::Launch { .. } | Service::Assign { .. } | Service::Reshape => {
                self.answer(execute(&mut Running { heap, kernels: self.kernels }, request.service, &mut operands)?)
            }
            Service::Sort { gives_indices } => {
                let (out, keys) = (heap.elements(operands[0].view())?, heap.elements(operands[1].view())?);
                with_stack(|| (self.sort)(&heap.device, &out.arg(), &keys.arg(), gives_indices))?
            }
            Service::Read => match read_element(heap, operands[0].view())? {
                Number::Bool(value) => self.answer([value.into()]),
                Number::Int(value) => self.answer([value as i64]),
                Number::Float(value) => self.answer([value.to_bits() as i64]),
                Number::Complex(re, im) => self.answer([re, im].map(|part| part.to_bits() as i64)),
            },
            Service::Allocate { .. } => unreachable!("it has been served"),
        }
        Ok(())
    }

    fn answer(&self, results: impl IntoIterator<Item = i64>) {
        self.words[FIRST_OPERAND..].iter().zip(results).for_each(|(word, result)| word.set(result));
    }
}

/// The heap and the kernels of a call that is running.
struct Running<'a> {
    heap: &'a mut Heap,
    kernels: &'a [Kernel],
}

impl Executor for Running<'_> {
    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<HeapView> {
        self.heap.allocate(dtype, shape, false)
    }

    fn release(&mut self, block: i64) {
        self.heap.release(block);
    }

    fn copy(&mut self, to: &HeapView, from: &HeapView) -> Result<()> {
        let kernel = kernel_to_fill(to).filter(|_| self.heap.is_on_host());
        let (to, from) = (self.heap.elements(to)?, self.heap.elements(from)?);
        with_stack(|| match kernel {
            Some(kernel) => kernel?.on(&self.heap.device).launch(&[to.arg(), from.arg()]),
            None => copy(&to.arg(), &from.arg()),
        })
    }

    fn launch(&mut self, kernel: usize, size: &[usize], operands: &[Received]) -> Result<()> {
        let launch = self.kernels[kernel].on(&self.heap.device).global_size(size);
        // SAFETY: whoever called the function without checks has promised that it does not fault.
        let run = |args: &[Arg]| with_stack(|| unsafe { launch.launch_as_asked(args) });
        as_arguments(operands, |view| self.heap.elements(view), run)
    }
}

pub(super) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_FOR_A_LAUNCH, 2 * STACK_FOR_A_LAUNCH, work)
}

fn read_element(heap: &Heap, view: &HeapView) -> Result<Number> {
    let (mut bytes, layout) = (0_u128, Layout::row(view.dtype, 1));
    let from = heap.elements(&HeapView::of(&layout, view.block, view.offset))?;
    let to = View { origin: (&raw mut bytes).cast(), layout, writable: true, holds_rust_bools: false };
    with_stack(|| copy(&Arg::new(Value::Host(to)), &from.arg()))?;
    Ok(element::decode(view.dtype, &bytes.to_le_bytes()[..view.dtype.size()]))
}

/// # Safety
/// `words` are those of a live [`Server`] on this thread, which has not moved since it gave them out.
unsafe extern "C" fn serve(words: *mut i64, request: i64) -> bool {
    // SAFETY: the caller's promise.
    let server = unsafe { &*std::ptr::with_exposed_provenance::<Server>(words.add(CALL).read() as usize) };
    let request = &server.plan.requests[request as usize];
    let failure = match panic::catch_unwind(AssertUnwindSafe(|| server.serve(request))) {
        Ok(Ok(())) => return false,
        // A fault names its own line.
        Ok(Err(error @ (Error::Backend(_) | Error::Value(_)))) => {
            Ok(error.noted(format_args!("for the array code at {}", server.function.place_of(request.span))))
        }
        Ok(Err(error)) => Ok(error),
        Err(panic) => Err(panic),
    };
    server.failure.set(Some(failure));
    true
}
