//! A CPU function with array code, as a kernel that turns its arguments into views of the heap and calls it.

use super::Session;
use super::entry::{LoweredFunction, Request};
use crate::abi::heap::{FIRST_OPERAND, Residence, Steps};
use crate::diagnostic::Diagnostic;
use crate::dtype::DType::{self, I64};
use crate::front::lower::heap::Level;
use crate::front::lower::passing::Passed;
use crate::front::lower::results::Returned;
use crate::front::types::view::{Frame, View};
use crate::ir::*;

/// What the passes for the heap need to know of that kernel, which ends by returning every number of its results.
pub struct HeapEntry {
    /// The array through which it talks to the runtime. It is not yet a parameter, and nor is the heap.
    pub words: ArrayId,
    /// The position of each array among the arguments, and the variable that holds its block.
    pub blocks: Vec<(usize, VarId)>,
}

impl Session<'_> {
    pub fn lower_array_function(
        mut self,
        request: &Request,
        residence: Residence,
    ) -> Result<(LoweredFunction, HeapEntry), Vec<Diagnostic>> {
        self.residence = residence;
        let (mut leaves, mut arguments) = (Vec::new(), Vec::new());
        let (mut function, result) = self.lower_called(request, true, |passed| {
            for passed in passed.iter_mut() {
                passed.each_mut(&mut |passed| match passed {
                    Passed::Scalar(_) => leaves.push(None),
                    Passed::Array { frame } => {
                        let array = frame.array.clone();
                        *frame = on_heap(frame, residence);
                        leaves.push(Some((array, frame.clone())));
                    }
                    _ => {}
                });
            }
            passed.push(Passed::Heap(Level::Host));
        })?;

        let program = &mut function.lowered.program;
        let mut kernel = Function { name: program.kernel().name.clone(), ..Function::default() };
        for dtype in DType::ALL {
            arguments.push(Arg::Array(Place { array: kernel.add_array(Array::heap(dtype)), indices: Vec::new() }));
        }
        let words = kernel.add_array(Array::new("words", I64, Space::Global, vec![Dim::Passed]));
        let (mut blocks, mut first_word) = (Vec::new(), FIRST_OPERAND);
        for (position, (leaf, (name, ty))) in leaves.into_iter().zip(&function.lowered.params).enumerate() {
            let Some((array, frame)) = leaf else {
                let var = kernel.take_number(name, ty.dtype());
                arguments.push(Arg::Value(kernel.read(var)));
                continue;
            };
            // The parameter is there so that a call is checked as a launch is. Only its lengths are read.
            let array = kernel.add_array(Array { name: name.as_str().into(), ..array });
            kernel.take(Holder::Array(array));
            let word = |at: usize| Expr::load(words, vec![number(first_word + at)], I64);
            for at in frame.unknowns() {
                let length = |axis: usize| kernel.extent(array, axis);
                let value = match at {
                    0 | 1 => word(at),
                    _ if !frame.is_step(at) => length(at / 2 - 1),
                    _ if residence.steps == Steps::InCOrder => {
                        (at / 2..frame.axes.len()).map(length).fold(number(1), Expr::times)
                    }
                    _ => word(at),
                };
                let var = kernel.add_var(&format!("{name}{}", frame.suffix(at)), I64);
                kernel.body.push(Stmt::assign(var, value));
                blocks.extend((at == 0).then_some((position, var)));
                arguments.push(Arg::Value(kernel.read(var)));
            }
            first_word += frame.known.len();
        }
        let results = Vec::from_iter(program.kernel().results.iter().map(|&ty| kernel.add_var("result", ty)));
        let mut numbers = Vec::new();
        let mut unknowns = results.iter().map(|&result| kernel.read(result));
        result.iter().for_each(|result| all_numbers(result, &mut unknowns, &mut numbers));
        kernel.results = numbers.iter().map(|number| number.ty).collect();
        kernel.body.push(StmtKind::Call { callee: program.entry, args: arguments, results }.into());
        kernel.body.push(StmtKind::Return(numbers).into());
        program.entry = FuncId(program.functions.len());
        program.functions.push(kernel);
        Ok((function, HeapEntry { words, blocks }))
    }
}

/// The frame of any view of the heap that an argument with this frame may be.
fn on_heap(frame: &Frame, residence: Residence) -> Frame {
    let (unknown, whole) = (Expr::new(ExprKind::Var(VarId(0)), I64), frame.clone().filled(Vec::new()));
    let rank = frame.axes.len();
    let axis = |(axis, length)| {
        [if axis + 1 == rank && residence.steps != Steps::Any { number(1) } else { unknown.clone() }, length]
    };
    let axes = whole.shape().into_iter().enumerate().map(axis).collect();
    let view = View::on_heap(frame.array.dtype, [unknown.clone(), unknown.clone()], axes);
    View { element_rank: frame.element_rank, ..view }.frame()
}

/// With those of its views that are constants.
fn all_numbers(result: &Returned, unknowns: &mut dyn Iterator<Item = Expr>, numbers: &mut Vec<Expr>) {
    match result {
        Returned::Scalar(_) => numbers.extend(unknowns.next()),
        Returned::Array(frame) => {
            numbers.extend(frame.clone().filled(unknowns.take(frame.unknowns().len()).collect()).numbers())
        }
        Returned::Tuple(items) | Returned::Object(_, items, _) => {
            items.iter().for_each(|item| all_numbers(item, unknowns, numbers))
        }
        Returned::Fixed(_) => {}
    }
}
