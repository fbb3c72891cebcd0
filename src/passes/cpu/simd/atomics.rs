//! Atomics, whose operands are worked out in vectors and which are then made lane by lane.

use super::transpose::{fewest_columns, tile_columns};
use super::{Vectoriser, splat};
use crate::analysis::lanes::Shape;
use crate::analysis::subscripts::Subscript;
use crate::ir::*;

/// Gives a variable to each operand that is worth working out for all lanes at once.
pub fn name_operands(function: &mut Function, items: &mut Block) {
    rewrite(items, &mut |mut stmt, out| {
        if let StmtKind::Atomic { operands, .. } = &mut stmt.kind {
            // A load stays with its lane, and is then no gather.
            for operand in operands.iter_mut().filter(|operand| !operand.is_atom() && operand.is_harmless()) {
                *operand = function.save("operand", operand.take(), out);
            }
        }
        out.push(stmt);
    });
}

impl Vectoriser<'_> {
    /// The place and the term of an addition that no other thread can come between, and whose result is not used.
    fn private_addition<'s>(&self, stmt: &'s Stmt) -> Option<(&'s Place, &'s Expr)> {
        let StmtKind::Atomic { op: AtomicOp::Add, place, operands, result: None } = &stmt.kind else { return None };
        self.function.arrays[place.array.0].is_exclusive.then(|| (place, &operands[0]))
    }

    pub fn atomic(&mut self, stmt: &Stmt) {
        match self.private_addition(stmt) {
            Some((place, term)) if self.shapes.of(place.offset()) == Shape::Linear(1) => {
                let old = Expr::new(ExprKind::Load(place.clone()), term.ty);
                self.store(place, &Expr::binary(BinaryOp::Add, old, term.clone()))
            }
            _ => self.lane_by_lane(stmt),
        }
    }

    /// Makes the additions to neighbouring elements that start the block, as in `grid[cell] += v`, a row at a time. Gives
    /// how many statements that was.
    pub fn add_to_rows(&mut self, block: &[Stmt]) -> Option<usize> {
        let (first, Expr { ty, .. }) = self.private_addition(&block[0])?;
        let (offset, start) = (first.offset(), Subscript::of(first.offset()));
        if ty.size() < 4 || !offset.facts.fits_i32 || !offset.is_harmless() || self.shapes.of(offset) == Shape::Uniform
        {
            return None;
        }
        let (mut terms, mut length) = (Vec::new(), 0);
        for (position, stmt) in block.iter().enumerate() {
            let is_next = |place: &Place| {
                place.array == first.array
                    && Subscript::of(place.offset()).distance_from(&start) == Some(terms.len() as i128)
            };
            match (&stmt.kind, self.private_addition(stmt)) {
                (_, Some((place, term))) if is_next(place) && terms.len() < tile_columns(*ty) => {
                    terms.push(term);
                    length = position + 1;
                }
                (StmtKind::Assign(var, _), _) if !offset.reads(*var) && !terms.iter().any(|term| term.reads(*var)) => {}
                _ => break,
            }
        }
        if terms.len() < fewest_columns(*ty) {
            return None;
        }
        block[..length].iter().filter(|stmt| !stmt.assigned().is_empty()).for_each(|stmt| self.statement(stmt));
        for copy in 0..self.vectors.copies {
            let origin = Expr::new(ExprKind::Address(Place::at_offset(first.array, number(0))), *ty);
            let mask = self.mask(copy).unwrap_or_else(|| splat(Expr::bool(true)));
            let mut operands = vec![origin, self.offsets(offset, copy, true), mask];
            operands.extend(terms.iter().map(|term| self.vector(term, copy)));
            let overload = Intrinsic::AddToRows.of(*ty).with(Suffix::Stride(terms.len() as u8));
            self.out.push(Stmt::perform(overload, operands));
        }
        Some(length)
    }
}
