//! Runs a loop for one lane after another: to lay vectors along it, or to finish it once few lanes are left in it.

use std::collections::BTreeSet;

use super::along::vectorise_along;
use super::values::{compare, convert};
use super::{Vectoriser, splat};
use crate::analysis::lanes::Shape;
use crate::dtype::DType::{Bool, I32, I64};
use crate::ir::*;
use crate::passes::duplicate::Duplicate;
use crate::passes::queries::{answer, less};

impl Vectoriser<'_> {
    /// The loop is the only statement of a region. Its sums are the only variables that it changes for later.
    pub fn along_each_lane(&mut self, stmt: &Stmt) {
        let sums = self.along[&stmt.assigned()[0]].clone();
        // Each lane's sum must go back into a vector.
        if sums.iter().any(|&sum| self.shapes.of_var(sum) != Shape::Varying) {
            return self.block(std::slice::from_ref(stmt), false);
        }
        self.in_each_lane(stmt, |this, alone, own| {
            let StmtKind::For(range) = alone.kind else { unreachable!("only a counted loop has vectors along it") };
            let sums: Vec<_> = sums.iter().map(|&sum| own.name_of(sum)).collect();
            vectorise_along(this.function, *range, &sums, this.vectors, this.effects)
        });
    }

    /// For the top of a turn of a loop that lanes leave one by one. Every so often this counts them, and if at most one is
    /// left for each two vectors, it finishes the loop for each. `before` gets what must precede the loop.
    pub fn finish_stragglers(&mut self, stmt: &Stmt, before: &mut Block) {
        let stays_inside = !self.outlives_faults
            && !stmt.any(&mut |inner| matches!(inner.kind, StmtKind::Items(_)))
            && !stmt.may_jump_out();
        let is_kept = |var: &VarId| self.liveness.around(stmt).after.contains(*var);
        let is_wide = |var: VarId| !matches!(self.shapes.of_var(var), Shape::Uniform | Shape::Linear(_));
        let may_finish =
            stays_inside && assigned_in(std::slice::from_ref(stmt)).into_iter().filter(is_kept).all(is_wide);
        if !(self.may_finish_alone && may_finish && stmt.origin() == Some(Origin::User)) {
            return;
        }
        let turns = self.function.add_var("turns", I64);
        before.push(Stmt::assign(turns, number(0)));
        self.out.push(Stmt::assign(turns, self.function.read(turns).plus(number(1))));
        let mut finish = self.capture(|this| {
            this.in_each_lane(stmt, |this, mut alone, _| {
                if let StmtKind::For(range) = &mut alone.kind {
                    let next = this.function.add_twin(range.counter);
                    range.start = this.function.read(next);
                    return vec![Stmt::assign(next, this.function.read(range.counter)), alone];
                }
                vec![alone]
            })
        });
        finish.push(StmtKind::Break.into());
        let count = |copy| Expr::intrinsic(Intrinsic::CountLanes, self.mask(copy).into_iter().collect());
        let active = (0..self.vectors.copies).map(count).fold(number(0), Expr::plus);
        let are_few = less(&active, &number(self.vectors.copies.div_ceil(2) + 1));
        let is_time = Expr::intrinsic(Intrinsic::Periodically, vec![self.function.read(turns), number(self.patience)]);
        self.out.push(Stmt::when(is_time, vec![Stmt::when(are_few, finish)]));
    }

    /// Runs what `lower` makes of a scalar copy of the loop, for each active lane.
    fn in_each_lane(&mut self, stmt: &Stmt, lower: impl FnOnce(&mut Self, Stmt, &Duplicate) -> Block) {
        let (item, around) = (self.function.add_var("item", I64), self.liveness.around(stmt));
        let (own, mut names, mut body) = (assigned_in(std::slice::from_ref(stmt)), BTreeSet::new(), Block::new());
        each_expr(std::slice::from_ref(stmt), &mut |expr| names.extend(expr.as_var()));
        names.extend(&own);
        let (mut duplicate, mut results) = (Duplicate::default(), Vec::new());
        for var in names.into_iter().filter(|var| self.assigned[var.0]).collect::<Vec<_>>() {
            let scalar = self.function.add_twin(var);
            duplicate.rename(var, scalar);
            let (is_result, is_counter) = (own.contains(&var) && around.after.contains(var), stmt.assigned() == [var]);
            // A loop that is under way has a counter.
            if is_result || if is_counter { self.homes.contains_key(&var) } else { around.inside.contains(var) } {
                let (value, lanes) = self.in_item(var, self.function.read(item));
                body.push(Stmt::assign(scalar, value));
                results.extend(lanes.filter(|_| is_result).map(|lanes| (var, scalar, lanes)));
            }
        }
        let (mut alone, item_now) = ([duplicate.of(self.function, stmt)], self.function.read(item));
        answer(&mut alone, |query| (query == Query::GangLane).then(|| item_now.clone()));
        each_stmt_mut(&mut alone, &mut |inner| {
            inner.each_place_mut(&mut |place| self.interleave(place, item_now.clone()))
        });
        let [alone] = alone;
        body.extend(lower(self, alone, &duplicate));
        for &(_, scalar, lanes) in &results {
            let value = self.function.read(scalar).to(self.function.arrays[lanes.0].dtype);
            body.push(StmtKind::Store(Place::at_offset(lanes, item_now.clone()), value).into());
        }
        if self.mask(0).is_some() {
            let active = self.spill("active", |this, copy| this.mask(copy).expect("each vector has a mask"));
            body = vec![Stmt::when(Expr::load(active, vec![item_now], I32).truth(), body)];
        }
        self.out.push(Stmt::count(item, number(0), number(self.vectors.width()), 1, body));
        for (var, _, lanes) in results {
            for (copy, home) in self.home(var).into_iter().enumerate() {
                let first = self.address_in(lanes, copy);
                let mut value = Expr::intrinsic(Intrinsic::Load.of(first.ty), vec![first]);
                if self.function.vars[var.0].ty == Bool {
                    value = compare(Comparison::NotEqual, value, splat(Expr::zero(I32)));
                }
                self.out.push(Stmt::assign(home, value));
            }
        }
    }

    /// A variable's value in one work-item, and the array that holds it for each if it varies.
    fn in_item(&mut self, var: VarId, item: Expr) -> (Expr, Option<ArrayId>) {
        let Var { name, ty, .. } = self.function.vars[var.0].clone();
        let read = self.function.read(var);
        if matches!(self.shapes.of_var(var), Shape::Uniform | Shape::Linear(_)) {
            return (self.in_lane(&read, 0, &item), None);
        }
        // It may not have been assigned yet.
        let homes = self.home(var);
        self.blended.extend(homes);
        let lanes = self.spill(&name, |this, copy| this.vector(&read, copy));
        (Expr::load(lanes, vec![item], self.function.arrays[lanes.0].dtype).to(ty), Some(lanes))
    }

    /// An array of the gang's lanes. A mask becomes ones and zeros.
    fn spill(&mut self, name: &str, mut vector: impl FnMut(&mut Self, usize) -> Expr) -> ArrayId {
        let as_numbers = |value: Expr| if value.ty == Bool { convert(value, I32, true) } else { value };
        let values: Vec<_> = (0..self.vectors.copies).map(|copy| as_numbers(vector(self, copy))).collect();
        let lanes = Array::new(name, values[0].ty, Space::Local, vec![Dim::Fixed(self.vectors.width() as i64)]);
        let lanes = self.function.add_array(Array { is_flat: true, ..lanes });
        for (copy, value) in values.into_iter().enumerate() {
            self.out.push(Stmt::perform(Intrinsic::Store.of(value.ty), vec![self.address_in(lanes, copy), value]));
        }
        lanes
    }

    fn address_in(&self, lanes: ArrayId, copy: usize) -> Expr {
        let first = Place::at_offset(lanes, number(copy * self.vectors.lanes));
        Expr::new(ExprKind::Address(first), self.function.arrays[lanes.0].dtype)
    }
}
