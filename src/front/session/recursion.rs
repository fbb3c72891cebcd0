//! Helpers of a CPU function that call themselves, directly or not.
//!
//! The type of such a call is what the function returns, which may depend on it. So the function is first lowered with
//! its recursive calls left out, and then again with what that returned, until the two agree.

use std::rc::Rc;

use super::Session;
use super::signature::Signature;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::front::lower::arrays::overlap::Apart;
use crate::front::lower::function::{self, Instance, Role};
use crate::front::lower::lowerer::{Fail, Lowerer};
use crate::front::lower::passing::Passed;
use crate::front::lower::results::Returned;
use crate::front::source::syntax;
use crate::front::types::ty::Class;
use crate::front::types::value::FunctionRef;
use crate::ir::*;

/// Far more than the steps from `bool` up to the widest type.
const MOST_ROUNDS: usize = 12;

#[derive(Default)]
pub struct Recursion {
    /// The helpers being lowered, outermost first.
    open: Vec<Open>,
    /// How many calls have been left out for want of a type.
    pub left_out: usize,
    /// The function of each instance, in the order in which they were made.
    pub made: Vec<FunctionRef>,
    pub is_used: bool,
}

struct Open {
    function: FunctionRef,
    passed: Vec<Passed>,
    /// Taken at the first recursive call.
    id: Option<FuncId>,
    result: Guess,
    /// As far as earlier rounds have found.
    apart: Vec<Apart>,
}

#[derive(Clone, PartialEq)]
enum Guess {
    Unknown,
    Gives(Option<Returned>),
}

impl Session<'_> {
    /// If a call is of a helper that is being lowered for these very arguments, what is assumed of that.
    pub fn reentry(&mut self, function: FunctionRef, passed: &mut [Passed]) -> Option<Result<Rc<Instance>, Fail>> {
        self.recursion.open.iter().find(|open| open.function == function)?;
        // The type in which a helper takes a constant is known only once it has been lowered.
        let mut scalars = Vec::new();
        passed.iter_mut().for_each(|passed| at_run_time(passed, &mut scalars));
        let open = self.recursion.open.iter_mut().find(|open| open.function == function && open.passed == passed)?;
        let id = *open.id.get_or_insert_with(|| {
            self.functions.push(Function::default());
            FuncId(self.functions.len() - 1)
        });
        let Guess::Gives(result) = open.result.clone() else {
            self.recursion.left_out += 1;
            return Some(Err(Fail(Vec::new())));
        };
        let apart = open.apart.clone();
        self.recursion.is_used = true;
        let mut written = Vec::new();
        for passed in passed {
            passed.each_mut(&mut |passed| {
                written.extend(if let Passed::Array { frame } = passed { Some(frame.id) } else { None })
            });
        }
        Some(Ok(Rc::new(Instance {
            id,
            scalars,
            result,
            written,
            apart,
            has_effects: true,
            closes_a_cycle: true,
            ..Instance::default()
        })))
    }

    /// Lowers a helper that may turn out to be recursive.
    pub fn lower_reentrant(
        &mut self,
        function: FunctionRef,
        signature: &Signature,
        passed: &[Passed],
    ) -> Result<Instance, Vec<Diagnostic>> {
        let file = self.files.get(function.file);
        let def = self.inner.get(&function).map(|def| &**def).or_else(|| file.function(function.binding)?.ok());
        let returns = def.is_some_and(syntax::returns_a_value);
        let mut guess = match signature.result.as_ref().and_then(Returned::declared) {
            None if returns => Guess::Unknown,
            declared => Guess::Gives(declared.filter(|_| returns)),
        };
        // Where every `return` holds a recursive call: `return sort(a, n - 1)`, or `return n == 0 or odd(n - 1)`.
        let mut fallbacks = [None, Some(Returned::Scalar(Class::python(DType::Bool)))].into_iter().map(Guess::Gives);
        let (mut id, mut first_errors, mut is_founded) = (None, Vec::new(), guess != Guess::Unknown);
        let mut apart = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let (made, left_out) = (self.recursion.made.len(), self.recursion.left_out);
            self.recursion.open.push(Open {
                function,
                passed: passed.to_vec(),
                id,
                result: guess.clone(),
                apart: apart.clone(),
            });
            let lowered = function::lower(self, function, signature, passed, Role::Helper);
            id = self.recursion.open.pop().and_then(|open| open.id);
            let lacks_a_type = self.recursion.left_out > left_out && returns;
            guess = match (lowered, id) {
                (Ok((_, Instance { result: None, .. })), None) if lacks_a_type => return Err(Vec::new()),
                (Ok((lowered, instance)), None) => {
                    return Ok(Instance { id: self.intern(function, lowered), ..instance });
                }
                (Ok((_, instance)), Some(_)) if instance.changes.is_some() => {
                    let message = "a recursive function cannot change a vector or a record that it is given";
                    return Err(vec![Diagnostic::new(signature.span, message).help("return the new value")]);
                }
                (Ok((_, instance)), Some(_)) if instance.apart.len() > apart.len() => {
                    apart = instance.apart;
                    guess
                }
                (Ok((lowered, instance)), Some(id)) if guess == Guess::Gives(instance.result.clone()) => {
                    self.functions[id.0] = lowered;
                    return Ok(Instance { id, ..instance });
                }
                (Ok((_, Instance { result: result @ Some(_), .. })), _) => {
                    is_founded = true;
                    Guess::Gives(result)
                }
                (Err(errors), _) if id.is_none() || is_founded => return Err(errors),
                (outcome, _) => {
                    let errors = outcome.err().unwrap_or_default();
                    if guess == Guess::Unknown {
                        first_errors.clone_from(&errors);
                    }
                    match fallbacks.next() {
                        Some(fallback) => fallback,
                        None if !first_errors.is_empty() => return Err(first_errors),
                        None if !errors.is_empty() => return Err(errors),
                        None => break,
                    }
                }
            };
            // What was made in this round rests on its guess.
            for stale in self.recursion.made.split_off(made) {
                self.instances.get_mut(&stale).and_then(Vec::pop);
            }
        }
        let error = Diagnostic::new(signature.span, format!("cannot tell what type `{}` returns", signature.name));
        Err(vec![error.help("annotate its result, as in `-> int`")])
    }
}

fn at_run_time(passed: &mut Passed, scalars: &mut Vec<DType>) {
    passed.each_mut(&mut |passed| match passed {
        Passed::Scalar(class) => {
            *class = class.at_run_time();
            scalars.push(class.dtype);
        }
        Passed::Array { frame } => scalars.extend(frame.unknowns().iter().map(|_| DType::I64)),
        _ => {}
    });
}

impl Lowerer<'_, '_> {
    /// Emits a call that closes a cycle, after a check that the stack has room for it.
    pub fn emit_counted(&mut self, call: StmtKind, span: Span) {
        let site = self.site(span, SiteKind::TooDeep);
        let too_deep = Expr::intrinsic(Intrinsic::TooDeep, Vec::new());
        let deepen = |levels| StmtKind::Perform(Intrinsic::Deepen.into(), vec![Expr::int(levels, DType::I32)]);
        self.emit(Stmt::when(too_deep, vec![StmtKind::Fault(site, Vec::new()).into()]).kind);
        [deepen(1), call, deepen(-1)].into_iter().for_each(|stmt| self.emit(stmt));
    }
}

/// Sets [`Function::recursive`].
pub fn mark_cycles(program: &mut Program) {
    let callees = |function: &Function| {
        let mut all = Vec::new();
        function.each_call(&mut |callee, _| all.push(callee.0));
        all.sort_unstable();
        all.dedup();
        all
    };
    let calls: Vec<_> = program.functions.iter().map(callees).collect();
    for FuncId(id) in program.callees_first() {
        let (mut reached, mut pending) = (vec![false; calls.len()], calls[id].clone());
        while let Some(next) = pending.pop() {
            if !std::mem::replace(&mut reached[next], true) {
                pending.extend(&calls[next]);
            }
        }
        program.functions[id].recursive = reached[id];
    }
}
