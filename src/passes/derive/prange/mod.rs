//! Turns a CPU function into kernels: one for each `prange` loop, and one, with a single work-item, for all the rest.
//!
//! At a `prange`, the serial kernel saves its variables in buffers, says which loop it has reached, and returns. The
//! runtime launches that loop's kernel with the saved values as arguments, and then the serial kernel again, which goes
//! on from there. So a loop gets vectors, threads and proofs of its checks just as any other launch does.

mod alike;
mod assignment;
mod data_flow;
mod outline;
mod resume;
mod selection;
mod speculation;
mod turn;
mod updates;
mod verdict;

use self::data_flow::Survey;
use self::speculation::TurnFlags;
use self::verdict::Obstacle;
pub use self::verdict::Verdict;
use crate::abi::function::{BufferShape, Loop, Plan, Word};
use crate::analysis::effects::effects;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::ir::*;
use crate::limits;
use crate::passes::lower::loops;
use crate::passes::simplify::{inline, unused};

pub struct Split {
    /// Takes the function's arguments, and then the buffers.
    pub serial: Function,
    /// Each takes its loop's inputs.
    pub loops: Vec<Function>,
    pub plan: Plan,
    pub verdicts: Vec<Verdict>,
}

/// The serial kernel while it is being built.
struct Serial {
    function: Function,
    /// How many parameters the user's function has.
    arguments: usize,
    buffers: Vec<BufferShape>,
    /// For each type, the buffer that holds its words.
    frames: Vec<(DType, usize)>,
}

/// Makes every `prange` a plain loop.
pub fn make_serial(function: &mut Function) {
    each_stmt_mut(&mut function.body, &mut |stmt| {
        if let StmtKind::For(range) = &mut stmt.kind {
            range.parallel = false;
        }
    });
}

/// `program`'s entry is the function. The kernels call its helpers.
pub fn split(program: &mut Program, span: Span) -> Result<Split, Vec<Diagnostic>> {
    let results = call_from_a_kernel(program);
    name_updates(program);
    split_kernel(program, results, span)
}

/// Writes each reduction in the form that is looked for.
pub fn name_updates(program: &mut Program) {
    program.each_function_mut(|function| {
        updates::join_updates(function);
        updates::expand_choices(function);
        updates::name_extremes(function);
    });
}

/// Makes a plain loop of each `prange` in the entry that has array code in it, and with `all_doubtful` of any other that
/// might not be launched. Gives the verdicts on those.
pub fn keep_in_order(
    program: &mut Program,
    has_array_code: impl Fn(&Program, &Stmt) -> bool,
    all_doubtful: bool,
) -> Result<Vec<Verdict>, Vec<Diagnostic>> {
    let (mut verdicts, mut stay) = (Vec::new(), Vec::new());
    each_stmt(&program.kernel().body, &mut |stmt| stay.extend(stmt.is_prange().then(|| has_array_code(program, stmt))));
    let mut keep = |program: &mut Program, stay: Vec<Option<Verdict>>| {
        let mut stay = stay.into_iter();
        each_stmt_mut(&mut program.kernel_mut().body, &mut |stmt| {
            if let (true, StmtKind::For(range)) = (stmt.is_prange(), &mut stmt.kind)
                && let Some(verdict) = stay.next().flatten()
            {
                range.parallel = false;
                let obstruction = verdict
                    .obstruction
                    .map(|(place, obstacle)| (if place == Span::default() { stmt.span } else { place }, obstacle));
                verdicts.push(Verdict { span: stmt.span, kernel: None, obstruction });
            }
        });
    };
    let verdict =
        || Verdict { span: Span::default(), kernel: None, obstruction: Some((Span::default(), Obstacle::ArrayCode)) };
    keep(program, stay.into_iter().map(|stays| stays.then(verdict)).collect());
    if all_doubtful {
        let mut surveyed = program.clone();
        let flags = TurnFlags::add_to(surveyed.kernel_mut());
        let found = Survey::of(&surveyed, &effects(&surveyed), &flags)?.verdicts;
        keep(program, found.into_iter().map(|verdict| verdict.obstruction.is_some().then_some(verdict)).collect());
    }
    Ok(verdicts)
}

/// As [`split`], of an entry that leaves its results in these variables.
pub fn split_kernel(program: &mut Program, results: Vec<VarId>, span: Span) -> Result<Split, Vec<Diagnostic>> {
    let mut has_loops = vec![false; program.functions.len()];
    for id in program.callees_first() {
        let function = &program.functions[id.0];
        let mut found = any_stmt(&function.body, &mut Stmt::is_prange);
        function.each_call(&mut |callee, _| found |= has_loops[callee.0]);
        has_loops[id.0] = found && !function.recursive;
    }
    if inline::growth(program, |callee| has_loops[callee.0]) > limits::BARRIER_EXPANSION {
        let limit = limits::BARRIER_EXPANSION;
        let message =
            format!("writing out the helpers that hold a `prange` would pass the limit of {limit} operations");
        return Err(vec![Diagnostic::new(span, message).help("call them from a loop")]);
    }
    inline::inline(program, |callee| has_loops[callee.0]);
    if has_loops[program.entry.0] {
        unused::strip_trivia(program.kernel_mut());
        // Saved variables are all live at once.
        program.kernel_mut().vars.iter_mut().for_each(|var| var.split = false);
    }

    let flags = TurnFlags::add_to(program.kernel_mut());
    let survey = Survey::of(program, &effects(program), &flags)?;
    let function = std::mem::take(program.kernel_mut());
    let mut serial = Serial { arguments: function.params.len(), function, buffers: Vec::new(), frames: Vec::new() };
    let (reached, sharers) = (serial.word(DType::I64), serial.word(DType::I64));
    let mut body = std::mem::take(&mut serial.function.body);
    let mut loops = Vec::new();
    if survey.loops.iter().any(Option::is_some) {
        serial.share_private_arrays(&mut body, &survey.outer_arrays);
        (body, loops) = resume::make_resumable(&mut serial, body, survey.loops, [reached, sharers]);
    }
    let results: Vec<_> = results.into_iter().map(|var| serial.save(serial.function.read(var), &mut body)).collect();
    serial.function.body = body;

    let (kernels, loops): (Vec<Function>, Vec<Loop>) = loops.into_iter().unzip();
    if kernels.iter().chain([&serial.function]).any(|kernel| kernel.params.len() > limits::PARAMETERS) {
        let message = format!("its `prange` loops share more values than the limit of {}", limits::PARAMETERS);
        return Err(vec![Diagnostic::new(span, message)]);
    }
    let plan = Plan { buffers: serial.buffers, reached, sharers, loops, results };
    Ok(Split { serial: serial.function, loops: kernels, plan, verdicts: survey.verdicts })
}

/// Makes the entry a kernel that calls the function. Gives the variables that receive its results.
fn call_from_a_kernel(program: &mut Program) -> Vec<VarId> {
    let callee = program.kernel();
    let (mut kernel, mut args) = (Function { name: callee.name.clone(), ..Function::default() }, Vec::new());
    kernel.groupings.named.clone_from(&callee.groupings.named);
    for param in &callee.params {
        let (holder, arg) = match param.holder {
            Holder::Var(var) => {
                let own = kernel.add_var(&callee.vars[var.0].name, callee.vars[var.0].ty);
                (Holder::Var(own), Arg::Value(kernel.read(own)))
            }
            Holder::Array(array) => {
                let own = kernel.add_array(callee.arrays[array.0].clone());
                (Holder::Array(own), Arg::Array(Place { array: own, indices: Vec::new() }))
            }
        };
        kernel.params.push(Param { holder, ..*param });
        args.push(arg);
    }
    let results: Vec<_> = callee.results.iter().map(|&ty| kernel.add_var("result", ty)).collect();
    kernel.body.push(StmtKind::Call { callee: program.entry, args, results: results.clone() }.into());
    program.entry = FuncId(program.functions.len());
    program.functions.push(kernel);
    results
}

fn add_param(function: &mut Function, holder: Holder) {
    function.params.push(Param { holder, meaning: Meaning::Argument(function.params.len()) });
}

impl Serial {
    /// Makes `array` a parameter, for which the runtime passes a new buffer.
    fn pass_buffer(&mut self, array: ArrayId, shape: Vec<usize>) {
        let own = &mut self.function.arrays[array.0];
        (own.space, own.shape) = (Space::Global, vec![Dim::Passed; shape.len()]);
        self.buffers.push(BufferShape { dtype: own.dtype, shape });
        add_param(&mut self.function, Holder::Array(array));
    }

    fn new_buffer(&mut self, name: &str, dtype: DType, length: usize) -> ArrayId {
        let array = self.function.add_array(Array::new(name, dtype, Space::Global, Vec::new()));
        self.pass_buffer(array, vec![length]);
        array
    }

    /// A new place for one value that must outlast a launch.
    fn word(&mut self, dtype: DType) -> Word {
        let known = self.frames.iter().find(|frame| frame.0 == dtype).map(|frame| frame.1);
        let buffer = known.unwrap_or_else(|| {
            self.frames.push((dtype, self.buffers.len()));
            self.new_buffer(&format!("saved_{dtype}"), dtype, 0);
            self.buffers.len() - 1
        });
        self.buffers[buffer].shape[0] += 1;
        Word { buffer, index: self.buffers[buffer].shape[0] - 1 }
    }

    fn place(&self, word: Word) -> Place {
        let Holder::Array(array) = self.function.params[self.arguments + word.buffer].holder else {
            unreachable!("a buffer is an array")
        };
        Place { array, indices: vec![Expr::int(word.index as i128, DType::I64)] }
    }

    fn load(&self, word: Word) -> Expr {
        Expr::new(ExprKind::Load(self.place(word)), self.buffers[word.buffer].dtype)
    }

    fn store(&self, word: Word, value: Expr) -> Stmt {
        StmtKind::Store(self.place(word), value).into()
    }

    /// Stores `value` in a new word at the end of `block`.
    fn save(&mut self, value: Expr, block: &mut Block) -> Word {
        let word = self.word(value.ty);
        block.push(self.store(word, value));
        word
    }

    /// Moves to buffers the private arrays that must outlast a launch.
    fn share_private_arrays(&mut self, body: &mut Block, arrays: &[ArrayId]) {
        loops::expand_clears(&mut self.function, body, |array| arrays.contains(&array));
        for &array in arrays {
            let extent = |axis| self.function.extent(array, axis).as_int().expect("a private array is fixed") as usize;
            let shape = (0..self.function.arrays[array.0].shape.len()).map(extent).collect();
            self.pass_buffer(array, shape);
        }
    }
}
