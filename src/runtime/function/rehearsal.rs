//! Goes through a call on the host without touching memory, to learn which launches it is likely to make.

use super::execute::{Executor, execute, kernel_to_fill};
use super::heap::HeapView;
use super::operands::{Received, receive};
use crate::abi::heap::{FIRST_OPERAND, Request, Service};
use crate::compile::{ArgFacts, Checked, HeapPlan};
use crate::dtype::DType;
use crate::error::Result;
use crate::runtime::arrays::arg::{Arg, PerParam, Value};
use crate::runtime::arrays::layout::Layout;
use crate::runtime::kernels::kernel::Kernel;
use crate::signature::Number;

/// The launches of one kernel, each with its size and its operands. Their blocks may be addresses that hold nothing.
pub struct Expected {
    pub kernel: Kernel,
    pub launches: Vec<(Vec<usize>, Vec<Received>)>,
}

/// In the order of their first launches. `words` are those that the call starts with.
pub fn rehearse(
    function: &Checked,
    (plan, kernels): &(HeapPlan, Vec<Kernel>),
    args: &[Arg],
    words: impl Iterator<Item = i64>,
) -> Vec<Expected> {
    /// Past the address of any argument.
    const FIRST_BLOCK: i64 = 1 << 60;
    let facts = |arg: &Arg| match (arg.value.layout(), &arg.value) {
        (Some(layout), _) => layout.facts(),
        (_, Value::Scalar(Number::Int(value), _)) => ArgFacts::Int(*value),
        (_, Value::Scalar(Number::Bool(value), _)) => ArgFacts::Int((*value).into()),
        _ => ArgFacts::Other,
    };
    let mut rehearsal = Rehearsal { kernels, expected: Vec::new(), next_block: FIRST_BLOCK };
    function.forecast(&Vec::from_iter(args.iter().map(facts)), words.map(Some).collect(), &mut |request, words| {
        let mut answers = rehearsal.serve(&plan.requests[request], words).into_iter().flatten();
        words[FIRST_OPERAND..].fill_with(|| answers.next());
    });
    rehearsal.expected
}

struct Rehearsal<'a> {
    kernels: &'a [Kernel],
    expected: Vec<Expected>,
    next_block: i64,
}

impl Rehearsal<'_> {
    /// The answers, unless they cannot be known. The call itself will report any error.
    fn serve(&mut self, request: &Request, words: &[Option<i64>]) -> Option<Vec<i64>> {
        let numbers = request.read(|at| words[at]);
        match request.service {
            Service::Allocate { dtype, .. } => {
                let shape = numbers.take(request.operands.len()).map(|length| usize::try_from(length?).ok());
                Some(vec![self.allocate(dtype, &shape.collect::<Option<Vec<_>>>()?).ok()?.block])
            }
            Service::Sort { .. } | Service::Read => None,
            Service::Launch { .. } | Service::Assign { .. } | Service::Reshape => {
                let (mut numbers, mut operands) = (numbers.collect::<Option<Vec<_>>>()?.into_iter(), PerParam::new());
                receive(
                    request,
                    &mut numbers,
                    |_, _| unreachable!("only a device is given whole blocks"),
                    &mut operands,
                );
                // A wrong guess may have led past a check of the function's own.
                let is_sound = |operand: &Received| match operand {
                    Received::View { view, .. } => view.axes.iter().all(|axis| axis[1] >= 0) && view.layout().is_ok(),
                    Received::Number(..) => true,
                };
                operands
                    .iter()
                    .all(is_sound)
                    .then(|| execute(self, request.service, &mut operands).ok())?
                    .map(|answers| answers.to_vec())
            }
        }
    }

    fn expect(&mut self, kernel: &Kernel, size: &[usize], operands: &[Received]) {
        let launch = (size.to_vec(), operands.to_vec());
        match self.expected.iter_mut().find(|known| known.kernel.is(kernel)) {
            Some(known) => known.launches.push(launch),
            None => self.expected.push(Expected { kernel: kernel.clone(), launches: vec![launch] }),
        }
    }
}

impl Executor for Rehearsal<'_> {
    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<HeapView> {
        const ALIGNMENT: usize = 64;
        let (layout, block) = (Layout::c_order(dtype, shape)?, self.next_block);
        self.next_block = block.wrapping_add((layout.bytes() + 1).next_multiple_of(ALIGNMENT) as i64);
        Ok(HeapView::of(&layout, block, 0))
    }

    fn release(&mut self, _: i64) {}

    fn copy(&mut self, to: &HeapView, from: &HeapView) -> Result<()> {
        if let Some(kernel) = kernel_to_fill(to) {
            let operands = [to, from].map(|view| Received::View { view: view.clone(), is_in_step: true });
            self.expect(&kernel?, &to.shape(), &operands);
        }
        Ok(())
    }

    fn launch(&mut self, kernel: usize, size: &[usize], operands: &[Received]) -> Result<()> {
        let kernels = self.kernels;
        self.expect(&kernels[kernel], size, operands);
        Ok(())
    }
}
