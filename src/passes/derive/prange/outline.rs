//! The kernel for one `prange`, and the code with which the serial kernel gathers what it leaves.
//!
//! A loop with no outputs has a work-item for each turn. In any other, each group takes a stretch of turns, a row at a
//! time, and each work-item leaves its share of every output in a buffer.

use std::collections::BTreeSet;

use super::alike::substituted;
use super::data_flow::{Output, Sharing};
use super::selection::Selection;
use super::{Serial, add_param};
use crate::abi::function::{Input, MOST_SHARERS, Word};
use crate::diagnostic::Span;
use crate::dtype::DType::{self, I32, I64};
use crate::ir::*;
use crate::passes::duplicate::Duplicate;

pub struct Outlined {
    pub kernel: Function,
    pub inputs: Vec<Input>,
    /// Runs in the serial kernel once the loop has ended.
    pub gather: Block,
}

/// One of the loop's outputs, and the buffers for the work-items' shares of it.
struct Shares {
    var: VarId,
    output: Output,
    values: ArrayId,
    /// For [`Output::Latest`] and [`Output::Key`], the turn in which each value was assigned. For [`Output::Forgetful`], 1 if it has been
    /// NaN and else 0. It is -1 where nothing was assigned.
    turns: Option<ArrayId>,
    /// That of an update which is tested for overflow, as folding the shares may be the first to do.
    overflow: Mark,
}

/// `saved` gives the word that holds a variable, and `bounds` those that hold the range's start, stop and step.
pub fn outline(
    serial: &mut Serial,
    (range, span): (&For, Span),
    sharing: &Sharing,
    saved: impl Fn(VarId) -> Word,
    (bounds, sharers): ([Word; 3], Word),
) -> Outlined {
    let new_shares = |&(var, output): &(VarId, Output)| {
        let Var { name, ty, .. } = serial.function.vars[var.0].clone();
        let turns = (!matches!(output, Output::Reduced(_) | Output::Companion))
            .then(|| serial.new_buffer(&format!("{name}_turns"), I32, 2 * MOST_SHARERS));
        let mut overflow = Mark::None;
        each_expr(&range.body, &mut |update| {
            let is_alike = matches!(update.kind, ExprKind::Binary(op, _) if output == Output::Reduced(op))
                || matches!(
                    (&update.kind, output),
                    (ExprKind::Binary(BinaryOp::Subtract, _), Output::Reduced(BinaryOp::Add))
                );
            if update.mark.check().is_some() && is_alike && update.ty == ty && update.reads(var) {
                overflow = update.mark;
            }
        });
        Shares { var, output, values: serial.new_buffer(&format!("{name}_shares"), ty, MOST_SHARERS), turns, overflow }
    };
    let shares: Vec<_> = sharing.outputs.iter().map(new_shares).collect();
    let Function { name, vars, arrays, labels, .. } = serial.function.clone();
    let mut outliner =
        Outliner { kernel: Function { name, vars, arrays, labels, ..Function::default() }, inputs: Vec::new() };
    sharing.inputs.iter().for_each(|&var| outliner.receive(Holder::Var(var), Input::Saved(saved(var))));
    let [start, step] = [(&range.start, bounds[0]), (&range.step, bounds[2])].map(|(bound, word)| {
        if bound.is_literal() { bound.clone() } else { outliner.value("bound", I64, Input::Saved(word)) }
    });

    let (turn, next) = (outliner.kernel.add_var("turn", I64), outliner.kernel.add_label());
    let mut body = sharing.body.clone();
    replace_escaping_jumps(&mut body, &mut |_, out| out.push(StmtKind::Leave(next).into()));
    let mut counter = outliner.kernel.read(turn).marked(Mark::Turn);
    if step.as_int() != Some(1) {
        counter = Expr::binary(BinaryOp::Multiply, counter, step);
    }
    if start.as_int() != Some(0) {
        counter = Expr::binary(BinaryOp::Add, counter, start);
    }
    // A C compiler cannot see that these are assigned before they are read.
    let scratch = sharing.scratch.iter().map(|&var| Stmt::assign(var, Expr::zero(outliner.kernel.vars[var.0].ty)));
    let mut body: Block =
        scratch.chain([Stmt::assign(range.counter, counter), StmtKind::Scope(next, body).into()]).collect();
    if shares.is_empty() {
        body.insert(0, Stmt::assign(turn, Expr::query(Query::GlobalId(0))));
    } else {
        body = outliner.in_rows(body, (turn, span), &shares, saved);
    }

    let mut mentioned = BTreeSet::new();
    each_stmt(&body, &mut |stmt| {
        stmt.each_mention(&mut |holder| _ = mentioned.insert(holder));
        stmt.each_node(&mut |expr| {
            if let ExprKind::Extent(array, _) = expr.kind {
                mentioned.insert(Holder::Array(array));
            }
        });
    });
    for (position, param) in serial.function.params.iter().enumerate() {
        if matches!(param.holder, Holder::Array(_)) && mentioned.contains(&param.holder) {
            outliner.receive(param.holder, Input::Argument(position));
        }
    }
    outliner.kernel.body = body;
    let unselected = shares.iter().filter(|shares| !matches!(shares.output, Output::Key | Output::Companion));
    let mut gather: Block = unselected.flat_map(|shares| gather(serial, shares, sharers)).collect();
    gather.extend(sharing.selections.iter().flat_map(|selection| select(serial, selection, &shares, sharers)));
    Outlined { kernel: outliner.kernel, inputs: outliner.inputs, gather }
}

struct Outliner {
    kernel: Function,
    inputs: Vec<Input>,
}

impl Outliner {
    fn receive(&mut self, holder: Holder, input: Input) {
        add_param(&mut self.kernel, holder);
        self.inputs.push(input);
    }

    fn value(&mut self, name: &str, ty: DType, input: Input) -> Expr {
        let var = self.kernel.add_var(name, ty);
        self.receive(Holder::Var(var), input);
        self.kernel.read(var)
    }

    /// Runs `body` for each turn of the group's stretch. The barrier keeps the rows in order, for the cache's sake.
    fn in_rows(
        &mut self,
        mut body: Block,
        (turn, span): (VarId, Span),
        shares: &[Shares],
        saved: impl Fn(VarId) -> Word,
    ) -> Block {
        let (mut out, mut closing) = (Block::new(), Block::new());
        let own = |array| Place { array, indices: vec![Expr::query(Query::GlobalId(0))] };
        for &Shares { var, output, values, turns, .. } in shares {
            let ty = self.kernel.vars[var.0].ty;
            let first = match output {
                Output::Reduced(BinaryOp::Add) if ty.is_float() => Expr::float(-0.0, ty),
                Output::Reduced(BinaryOp::Add | BinaryOp::BitXor) | Output::Latest | Output::Companion => {
                    Expr::zero(ty)
                }
                Output::Reduced(BinaryOp::Multiply) => Expr::int(1, ty),
                Output::Forgetful(op) => {
                    Expr::float(if op == BinaryOp::Min { f64::INFINITY } else { -f64::INFINITY }, ty)
                }
                // With these, taking a value twice changes nothing.
                Output::Reduced(_) | Output::Key => self.value("before", ty, Input::Saved(saved(var))),
            };
            out.push(Stmt::assign(var, first));
            closing.push(StmtKind::Store(own(values), self.kernel.read(var)).into());
            if let Some(turns) = turns {
                let latest = self.kernel.add_var("latest", I64);
                out.push(Stmt::assign(latest, Expr::int(-1, I64)));
                closing.extend(store_turn(turns, self.kernel.read(latest)));
                let noted = match output {
                    Output::Latest | Output::Key => self.kernel.read(turn),
                    _ => {
                        let is_nan = Expr::math(&math::ISNAN, vec![self.kernel.read(var)]);
                        Expr::binary(BinaryOp::Max, self.kernel.read(latest), is_nan.to(I64))
                    }
                };
                rewrite(&mut body, &mut |stmt, out| {
                    let assigns = stmt.assigned().contains(&var);
                    out.push(stmt);
                    out.extend(assigns.then(|| Stmt::assign(latest, noted.clone())));
                });
            }
        }

        let (count, stretch) = (self.value("turns", I64, Input::Turns), self.value("stretch", I64, Input::Stretch));
        let [lane, lanes] = [Query::LocalId(0), Query::LocalSize(0)].map(Expr::query);
        let (add, subtract) = (|a, b| Expr::binary(BinaryOp::Add, a, b), |a, b| Expr::binary(BinaryOp::Subtract, a, b));
        let kernel = &mut self.kernel;
        let start = kernel.save(
            "start",
            Expr::binary(BinaryOp::Multiply, Expr::query(Query::GroupId(0)), stretch.clone()),
            &mut out,
        );
        let end = kernel.save("end", Expr::binary(BinaryOp::Min, add(start.clone(), stretch), count), &mut out);
        let stop = kernel.save("stop", add(subtract(end.clone(), lanes.clone()), Expr::int(1, I64)), &mut out);
        let row = kernel.add_var("row", I64);
        let mut whole_row = vec![Stmt::assign(turn, add(kernel.read(row), lane.clone()))];
        whole_row.extend(Duplicate::default().of_block(kernel, &body));
        whole_row.push(Stmt::barrier(BarrierKind::PLAIN));
        out.push(Stmt::from(For::new(row, [start, stop, lanes.clone()], whole_row, Origin::User)).at(span));

        let last_row = subtract(end.clone(), Expr::binary(BinaryOp::Modulo, end.clone(), lanes));
        out.push(Stmt::assign(turn, Expr::binary(BinaryOp::Max, add(last_row, lane), Expr::zero(I64))));
        out.push(Stmt::when(Expr::compare(Comparison::Less, kernel.read(turn), end), body));
        out.extend(closing);
        out
    }
}

/// A turn is stored as two `i32`s, since a single vector of `i64` would halve the lanes of the whole kernel.
const LOW_BITS: i128 = 31;

fn halves(sharer: Expr) -> [Expr; 2] {
    [sharer.clone(), Expr::binary(BinaryOp::Add, sharer, number(MOST_SHARERS))]
}

fn store_turn(turns: ArrayId, turn: Expr) -> Block {
    let low = Expr::binary(BinaryOp::BitAnd, turn.clone(), Expr::int((1 << LOW_BITS) - 1, I64));
    let high = Expr::binary(BinaryOp::ShiftRight, turn, Expr::int(LOW_BITS, I64));
    let store =
        |(at, half): (Expr, Expr)| StmtKind::Store(Place { array: turns, indices: vec![at] }, half.to(I32)).into();
    halves(Expr::query(Query::GlobalId(0))).into_iter().zip([low, high]).map(store).collect()
}

fn load_turn(turns: ArrayId, sharer: Expr) -> Expr {
    let [low, high] = halves(sharer).map(|at| Expr::load(turns, vec![at], I32).to(I64));
    Expr::binary(BinaryOp::BitOr, Expr::binary(BinaryOp::ShiftLeft, high, Expr::int(LOW_BITS, I64)), low)
}

/// Folds the work-items' shares into the variable, in their order.
fn gather(serial: &mut Serial, &Shares { var, output, values, turns, overflow }: &Shares, sharers: Word) -> Block {
    let (mut out, count) = (Block::new(), serial.load(sharers));
    let function = &mut serial.function;
    let (count, sharer) = (function.save("sharers", count, &mut out), function.add_var("sharer", I64));
    let value = Expr::load(values, vec![function.read(sharer)], function.vars[var.0].ty);
    let noted = turns.map(|turns| load_turn(turns, function.read(sharer)));
    let step = match (output, noted) {
        (Output::Forgetful(op), Some(noted)) => {
            let is = |comparison| Expr::compare(comparison, noted.clone(), Expr::zero(I64));
            let folded =
                Expr::select(is(Comparison::Greater), value.clone(), Expr::binary(op, value, function.read(var)));
            Stmt::when(is(Comparison::GreaterEqual), vec![Stmt::assign(var, folded)])
        }
        (Output::Reduced(op), _) => Stmt::assign(var, Expr::binary(op, function.read(var), value).marked(overflow)),
        (_, turn) => {
            let latest = function.add_var("latest", I64);
            out.push(Stmt::assign(latest, Expr::int(-1, I64)));
            let turn = turn.expect("it has a buffer of turns");
            let is_later = Expr::compare(Comparison::Greater, turn.clone(), function.read(latest));
            Stmt::when(is_later, vec![Stmt::assign(latest, turn), Stmt::assign(var, value)])
        }
    };
    out.push(Stmt::count(sharer, Expr::zero(I64), count, 1, vec![step]));
    out
}

/// Takes the key and its companions from the work-item with the best find. Among equals, the turns decide.
fn select(serial: &mut Serial, selection: &Selection, shares: &[Shares], sharers: Word) -> Block {
    use Comparison::*;
    let Selection { key, rank, comparison, companions, .. } = selection;
    let (mut out, count) = (Block::new(), serial.load(sharers));
    let function = &mut serial.function;
    let count = function.save("sharers", count, &mut out);
    let [sharer, best_turn] = ["sharer", "best_turn"].map(|name| function.add_var(name, I64));
    let shares_of = |var| shares.iter().find(|shares| shares.var == var).expect("it is an output");
    let share = |var: VarId| Expr::load(shares_of(var).values, vec![function.read(sharer)], function.vars[var.0].ty);
    let turn = load_turn(shares_of(*key).turns.expect("it has a buffer of turns"), function.read(sharer));

    let ranks = |comparison| Expr::compare(comparison, substituted(rank, *key, &share(*key)), rank.clone());
    let better = if matches!(comparison, Less | LessEqual) { Less } else { Greater };
    let preferred = if *comparison == better { Less } else { Greater };
    let wins_tie = ranks(Equal).and(Expr::compare(preferred, turn.clone(), function.read(best_turn)));
    let is_first = Expr::compare(Less, function.read(best_turn), Expr::zero(I64));
    let wins = Expr::compare(GreaterEqual, turn.clone(), Expr::zero(I64)).and(is_first.or(ranks(better)).or(wins_tie));
    let mut take = vec![Stmt::assign(best_turn, turn)];
    take.extend(companions.iter().chain([key]).map(|&var| Stmt::assign(var, share(var))));
    out.push(Stmt::assign(best_turn, Expr::int(-1, I64)));
    out.push(Stmt::count(sharer, Expr::zero(I64), count, 1, vec![Stmt::when(wins, take)]));
    out
}
