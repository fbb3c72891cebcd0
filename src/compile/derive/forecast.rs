//! Foretells the requests that a call of a function with array code will make, by following its integers.
//!
//! It reads no array, and so cannot know a number that comes from one. It skips a branch on such a number, and takes only the
//! first turns of a loop. What it says is a guess, on which only speed may rest.

use num_integer::Integer;

use crate::abi::heap::FIRST_OPERAND;
use crate::analysis::Interval;
use crate::compile::ArgFacts;
use crate::compile::checked::Checked;
use crate::ir::*;
use crate::stack::deep;
use crate::tuning;

/// Is given the number of a request, and the words. It leaves its answers there, as far as it knows them.
type Serve<'a> = &'a mut dyn FnMut(usize, &mut [Option<i64>]);

impl Checked {
    /// `args` are the function's own arguments, and `words` are as they are when the call starts.
    pub fn forecast(&self, args: &[ArgFacts], words: Vec<Option<i64>>, serve: Serve) {
        let function = self.program.kernel();
        let Holder::Array(words_array) = function.params[args.len()].holder else {
            unreachable!("the words follow the arguments")
        };
        let (mut values, mut arrays) = (vec![None; function.vars.len()], vec![ArgFacts::Other; function.arrays.len()]);
        for (param, &arg) in function.params.iter().zip(args) {
            match (param.holder, arg) {
                (Holder::Var(var), ArgFacts::Int(value)) => values[var.0] = Some(value),
                (Holder::Array(array), _) => arrays[array.0] = arg,
                (Holder::Var(_), _) => {}
            }
        }
        let mut forecast =
            Forecast { values, arrays, words_array, words, serve, statements_left: tuning::MAX_REHEARSED_STATEMENTS };
        deep(self.program.levels, || _ = forecast.block(&function.body));
    }
}

struct Forecast<'a> {
    /// By variable.
    values: Vec<Option<i128>>,
    arrays: Vec<ArgFacts>,
    words_array: ArrayId,
    words: Vec<Option<i64>>,
    serve: Serve<'a>,
    statements_left: usize,
}

/// How a block ends before its last statement.
enum Jump {
    Break,
    Continue,
    Leave(Label),
    End,
}

impl Forecast<'_> {
    fn block(&mut self, block: &[Stmt]) -> Result<(), Jump> {
        block.iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<(), Jump> {
        self.statements_left = self.statements_left.checked_sub(1).ok_or(Jump::End)?;
        match &stmt.kind {
            StmtKind::Assign(var, value) => self.values[var.0] = self.value(value),
            StmtKind::Store(place, value) => {
                if let Some(at) = self.word_at(place) {
                    self.words[at] = self.value(value).map(|value| value as i64);
                }
            }
            StmtKind::Call { results, .. } if let Some(request) = self.request_in(stmt) => {
                (self.serve)(request, &mut self.words);
                // It has not failed.
                self.values[results[0].0] = Some(0);
            }
            StmtKind::If { condition, then, otherwise } if let Some(truth) = self.value(condition) => {
                self.block(if truth != 0 { then } else { otherwise })?
            }
            StmtKind::While { .. } | StmtKind::For(_) if stmt.any(&mut |stmt| self.request_in(stmt).is_some()) => {
                self.first_turns(stmt)?
            }
            StmtKind::Scope(label, body) => match self.block(body) {
                Err(Jump::Leave(left)) if left == *label => {}
                outcome => outcome?,
            },
            StmtKind::Break => return Err(Jump::Break),
            StmtKind::Continue => return Err(Jump::Continue),
            StmtKind::Leave(label) => return Err(Jump::Leave(*label)),
            StmtKind::Return(_) | StmtKind::Stop | StmtKind::Fault(..) => return Err(Jump::End),
            _ => assigned_in(std::slice::from_ref(stmt)).into_iter().for_each(|var| self.values[var.0] = None),
        }
        Ok(())
    }

    fn first_turns(&mut self, stmt: &Stmt) -> Result<(), Jump> {
        for turn in 0..tuning::REHEARSED_TURNS as i128 {
            let goes_on = match &stmt.kind {
                StmtKind::While { condition, .. } => self.value(condition) != Some(0),
                StmtKind::For(range) => {
                    let [start, stop, step] = [&range.start, &range.stop, &range.step].map(|bound| self.value(bound));
                    let counter = start.zip(step).map(|(start, step)| start + turn * step);
                    self.values[range.counter.0] = counter;
                    counter
                        .zip(stop)
                        .zip(step)
                        .is_none_or(|((counter, stop), step)| (stop - counter) * step.signum() > 0)
                }
                _ => unreachable!("it is a loop"),
            };
            let outcome = if goes_on { stmt.blocks().try_for_each(|body| self.block(body)) } else { Err(Jump::Break) };
            match outcome {
                Ok(()) | Err(Jump::Continue) => {}
                Err(Jump::Break) => break,
                Err(jump @ (Jump::Leave(_) | Jump::End)) => return Err(jump),
            }
        }
        Ok(())
    }

    /// The number of the request that a statement makes. Only the server takes the words first.
    fn request_in(&self, stmt: &Stmt) -> Option<usize> {
        let StmtKind::Call { args, .. } = &stmt.kind else { return None };
        let [Arg::Array(words), Arg::Value(number)] = &args[..] else { return None };
        number.as_int().filter(|_| words.array == self.words_array).map(|number| number as usize)
    }

    fn word_at(&self, place: &Place) -> Option<usize> {
        let index = place.indices.first().filter(|_| place.array == self.words_array)?;
        index.as_int().map(|at| at as usize).filter(|&at| at >= FIRST_OPERAND)
    }

    /// Of an integer or a `bool`.
    fn value(&self, expr: &Expr) -> Option<i128> {
        let (low, high) = expr.ty.limits()?;
        let value = match &expr.kind {
            ExprKind::Literal(..) => expr.as_int(),
            ExprKind::Var(var) => self.values[var.0],
            ExprKind::Load(place) => self.words[self.word_at(place)?].map(i128::from),
            ExprKind::Extent(array, axis) => match self.arrays[array.0] {
                ArgFacts::Array { shape, .. } => Some(shape[*axis].into()),
                ArgFacts::Int(_) | ArgFacts::Other => None,
            },
            ExprKind::Unary(UnaryOp::Not, operand) => Some((self.value(operand)? == 0).into()),
            ExprKind::Unary(UnaryOp::Negate, operand) => Some(-self.value(operand)?),
            ExprKind::Unary(UnaryOp::Abs, operand) => Some(self.value(operand)?.abs()),
            ExprKind::Binary(op, pair) => {
                let (a, b) = (self.value(&pair[0])?, self.value(&pair[1])?);
                match op {
                    BinaryOp::Remainder => a.checked_rem(b),
                    BinaryOp::Modulo => (b != 0).then(|| a.mod_floor(&b)),
                    BinaryOp::BitAnd => Some(a & b),
                    BinaryOp::BitOr => Some(a | b),
                    _ => Some(Interval::binary(*op, Interval::exactly(a), Interval::exactly(b), expr.ty).0)
                        .filter(|range| range.is_single())
                        .map(|range| range.low),
                }
            }
            ExprKind::Compare(comparison, pair) => {
                Some(comparison.holds(Some(self.value(&pair[0])?.cmp(&self.value(&pair[1])?))).into())
            }
            ExprKind::And(pair) => {
                self.value(&pair[0]).and_then(|first| if first == 0 { Some(0) } else { self.value(&pair[1]) })
            }
            ExprKind::Or(pair) => {
                self.value(&pair[0]).and_then(|first| if first == 0 { self.value(&pair[1]) } else { Some(1) })
            }
            ExprKind::Select(parts) => self.value(&parts[if self.value(&parts[0])? != 0 { 1 } else { 2 }]),
            ExprKind::Convert(operand) | ExprKind::Require(_, _, operand) => self.value(operand),
            // These are the bits of a float, on which no kernel's code depends.
            ExprKind::Reinterpret(_) => Some(0),
            ExprKind::Index(_, pair) => {
                let index = self.value(&pair[0])?;
                Some(if index < 0 { index + self.value(&pair[1])? } else { index })
            }
            _ => None,
        };
        value.filter(|value| (low..=high).contains(value))
    }
}
