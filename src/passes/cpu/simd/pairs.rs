//! Joins the gathers of two neighbouring elements, as interpolation makes, into one load for each lane.
//!
//! Which gathers are neighbours is a guess, since a negative index wraps. The code tests it, and so is right anyway.

use rustc_hash::FxHashMap;

use super::values::{any, both, compare, with_active_lanes_only};
use super::{splat, wide};
use crate::ir::*;

/// Keeps the search linear: the most nodes in an index, and the most statements from one gather to its neighbour.
const LARGEST_INDEX: usize = 60;
const FURTHEST: usize = 24;

/// An integer as some expression plus a constant, if no rare branch is taken.
#[derive(Clone)]
struct Guess {
    rest: Expr,
    constant: i128,
}

struct Gather {
    whole: Expr,
    address: Expr,
    offsets: Expr,
    mask: Expr,
    guess: Guess,
    /// Of its statement in the block.
    position: usize,
}

impl Gather {
    /// A join replaces every gather that equals one of its two.
    fn is_in(&self, block: &[Stmt]) -> bool {
        block[self.position].any_node(&mut |expr| *expr == self.whole)
    }
}

pub fn join_pairs(function: &mut Function, block: &mut Block) {
    Joiner { function, guesses: FxHashMap::default() }.block(block);
}

struct Joiner<'a> {
    function: &'a mut Function,
    guesses: FxHashMap<VarId, Guess>,
}

impl Joiner<'_> {
    fn block(&mut self, block: &mut Block) {
        let (mut waiting, mut guessed) = (Vec::<Gather>::new(), Vec::new());
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().for_each(|inner| self.block(inner));
            let gathers = self.gathers(&stmt, block.len());
            if let StmtKind::Assign(var, value) = &stmt.kind {
                let guess = Some(self.guess(value)).filter(|guess| guess.rest.size() <= LARGEST_INDEX);
                guessed.push((*var, guess.and_then(|guess| self.guesses.insert(*var, guess))));
            }
            block.push(stmt);
            for mut later in gathers {
                later.position = block.len() - 1;
                waiting.retain(|earlier| later.position - earlier.position <= FURTHEST && earlier.is_in(block));
                if !later.is_in(block) {
                    continue;
                }
                match waiting.iter().position(|earlier| are_neighbours(earlier, &later) && can_wait(block, earlier)) {
                    Some(at) => self.join(block, waiting.remove(at), later, &mut waiting),
                    None => waiting.push(later),
                }
            }
        }
        // What a branch assigns is not the usual case.
        for (var, before) in guessed.into_iter().rev() {
            match before {
                Some(guess) => self.guesses.insert(var, guess),
                None => self.guesses.remove(&var),
            };
        }
    }

    fn gathers(&self, stmt: &Stmt, position: usize) -> Vec<Gather> {
        let mut found: Vec<Gather> = Vec::new();
        if !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Perform(..)) {
            return found;
        }
        stmt.each_node(&mut |expr| {
            if let ExprKind::Intrinsic(Overload { intrinsic: Intrinsic::Gather, ty: Some(ty), .. }, operands) =
                &expr.kind
                && let [address, offsets, mask] = &operands[..]
                && ty.size() >= 4
                && !offsets.any(&mut is_gather)
                && !found.iter().any(|gather| gather.whole == *expr)
            {
                let (whole, address, guess) = (expr.clone(), address.clone(), self.guess(offsets));
                found.push(Gather { whole, address, offsets: offsets.clone(), mask: mask.clone(), guess, position });
            }
        });
        found
    }

    fn guess(&self, expr: &Expr) -> Guess {
        match &expr.kind {
            ExprKind::Var(var) if let Some(guess) = self.guesses.get(var) => guess.clone(),
            ExprKind::Convert(inner) if inner.ty.is_integer() => self.guess(inner),
            // With checks off, a negative index is wrapped without a branch.
            _ if let Some([mask, _, index]) = expr.operands_of(Intrinsic::Select)
                && *mask == compare(Comparison::Less, index.clone(), splat(Expr::zero(index.ty))) =>
            {
                self.guess(index)
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), pair)
                if let Some(step) = constant(&pair[1]) =>
            {
                let Guess { rest, constant } = self.guess(&pair[0]);
                Guess { rest, constant: if *op == BinaryOp::Add { constant + step } else { constant - step } }
            }
            ExprKind::Binary(BinaryOp::Add, pair) => {
                let (a, b) = (self.guess(&pair[0]), self.guess(&pair[1]));
                Guess { rest: Expr::binary(BinaryOp::Add, a.rest, b.rest), constant: a.constant + b.constant }
            }
            ExprKind::Binary(BinaryOp::Multiply, pair) => {
                let [a, b] = [&pair[0], &pair[1]].map(|factor| {
                    let Guess { rest, constant } = self.guess(factor);
                    Expr::binary(BinaryOp::Add, rest, Expr::int(constant, factor.ty))
                });
                Guess { rest: Expr::binary(BinaryOp::Multiply, a, b), constant: 0 }
            }
            _ => Guess { rest: expr.clone(), constant: 0 },
        }
    }

    /// Loads both just before the last statement of the block, and moves the earlier one's statement down to there.
    fn join(&mut self, block: &mut Block, earlier: Gather, later: Gather, waiting: &mut [Gather]) {
        let mut users = block.split_off(later.position);
        if earlier.position < later.position {
            users.insert(0, block.remove(earlier.position));
        }
        let (moved, last) = (earlier.position, later.position);

        let mut pair = [earlier, later];
        pair.sort_by_key(|gather| gather.guess.constant);
        let ty = pair[0].whole.ty;
        let offsets =
            pair.each_ref().map(|gather| self.function.save_unless_atom("offsets", gather.offsets.clone(), block));
        let results = pair.each_ref().map(|gather| self.function.add_var_for("element", &gather.whole));
        let apart = results.iter().zip(&pair).map(|(&var, gather)| Stmt::assign(var, gather.whole.clone())).collect();

        let (mut together, mask, mut firsts) = (Block::new(), pair[0].mask.clone(), offsets[0].clone());
        let is_masked = mask != splat(Expr::bool(true));
        if is_masked {
            firsts = self.function.save("offsets", with_active_lanes_only(firsts, mask.clone()), &mut together);
        }
        let halves = [Intrinsic::LowPairs, Intrinsic::HighPairs].map(|half| {
            let overload = half.of(ty).with(Suffix::Type(offsets[0].ty));
            let loaded = Expr::intrinsic(overload, vec![pair[0].address.clone(), firsts.clone()]);
            self.function.save("pairs", loaded, &mut together)
        });
        for (var, pick) in results.into_iter().zip([Intrinsic::Firsts, Intrinsic::Seconds]) {
            together.push(Stmt::assign(var, Expr::intrinsic(pick.of(ty), halves.to_vec())));
        }

        // The offsets are within an array, so the sum cannot wrap round to one.
        let [low, high] = offsets;
        let next = wide(Expr::binary(BinaryOp::Add, low, splat(Expr::int(1, high.ty))));
        let differ = compare(Comparison::NotEqual, next, high);
        let condition =
            if is_masked { any(both(mask.clone(), differ)).or(any(mask).negated()) } else { any(differ) }.rarely();
        block.push(StmtKind::If { condition, then: apart, otherwise: together }.into());
        each_expr_mut(&mut users, &mut |expr| {
            if let Some(at) = pair.iter().position(|gather| gather.whole == *expr) {
                *expr = self.function.read(results[at]);
            }
        });
        block.append(&mut users);
        for Gather { position, .. } in waiting {
            *position = match *position {
                at if at == last => block.len() - 1,
                at if at == moved => block.len() - 2,
                at => at - usize::from(at > moved),
            };
        }
    }
}

fn is_gather(expr: &Expr) -> bool {
    expr.calls(Intrinsic::Gather)
}

fn constant(expr: &Expr) -> Option<i128> {
    expr.operands_of(Intrinsic::Splat)?[0].as_int()
}

fn are_neighbours(a: &Gather, b: &Gather) -> bool {
    a.address == b.address
        && a.mask == b.mask
        && a.offsets.ty == b.offsets.ty
        && a.guess.rest == b.guess.rest
        && a.guess.constant.abs_diff(b.guess.constant) == 1
}

/// Whether the gather's statement could as well come just before the last of the block, and after its gathers.
fn can_wait(block: &[Stmt], gather: &Gather) -> bool {
    let (own, [between @ .., last]) = (&block[gather.position], &block[gather.position + 1..]) else { return true };
    let StmtKind::Assign(result, value) = &own.kind else { return false };
    let is_left = has_escaping_jump(between);
    let interferes = |stmt: &Stmt| {
        use StmtKind::*;
        !matches!(stmt.kind, Assign(..) | If { .. } | Scope(..) | Leave(_) | Fault(..))
            || stmt.assigned().iter().any(|&var| var == *result || value.reads(var))
            || stmt.any_node(&mut |expr| expr.as_var() == Some(*result))
    };
    let is_an_index = last.any_node(&mut |expr| is_gather(expr) && expr.reads(*result));
    !is_left && !is_an_index && !any_stmt(between, &mut { interferes })
}
