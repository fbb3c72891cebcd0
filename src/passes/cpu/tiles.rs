//! A launch in tiles: a block is one gang wide and many rows deep, and the gang itself loops down its rows.
//!
//! What the rows share is then packed once for all of them, a few rows run in step to share each load of it, and a
//! lane that walks down a row of an array, as in a transposition, gets strips.

use super::gangs::{BlockRange, launch_size};
use super::schedule::{Choice, LastGang, Schedule, Vectors};
use super::unroll_and_jam::Jam;
use super::{interior, retrace};
use crate::analysis::lanes::{Shape, Shapes, each_access};
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::passes::queries::{answer, less, lesser};
use crate::tuning;

impl Schedule<'_> {
    /// The rows in a tile, if the kernel is better run in tiles.
    pub(super) fn tile_height(&self, kernel: &Function) -> Option<usize> {
        let [along, across, _] = self.geometry.order;
        let (rows, [low, tall]) = (self.magnitudes.launch[across].typical()?, tuning::TILE_ROWS);
        let may_tile = self.freedom.may_restructure
            && self.geometry.axes > 1
            && (rows >= tuning::MIN_SHARING_ROWS || self.freedom.is_forced)
            && (self.is_repeatable || !retrace::any_can_overtake(&kernel.body, low))
            && interior::margins(&kernel.body).is_none();
        let transposes = || {
            let (by_lane, by_row, mut found) = (Shapes::along(kernel, along), Shapes::along(kernel, across), false);
            each_stmt(&kernel.body, &mut |stmt| {
                each_access(stmt, &mut |at| {
                    found |= by_lane.of_place(at).is_scattered() && by_row.of_place(at) == Shape::Linear(1)
                })
            });
            found && !any_stmt(&kernel.body, &mut Stmt::is_loop)
        };
        (may_tile && (!self.shared_packs.is_empty() || transposes())).then_some(if rows >= 4.0 * tall as f64 {
            tall
        } else {
            low
        })
    }

    /// The statements that fill what rows share, and the rest.
    fn packing_and_work<'b>(&self, items: &'b [Stmt]) -> (&'b [Stmt], &'b [Stmt]) {
        let fills = |stmt: &Stmt| {
            stmt.any(
                &mut |inner| matches!(&inner.kind, StmtKind::Store(at, _) if self.shared_packs.contains(&at.array)),
            )
        };
        items.split_at(items.iter().rposition(fills).map_or(0, |last| last + 1))
    }

    /// Has as many rows run in step as there are registers for, if they share a load.
    pub(super) fn with_tile_rows(&self, kernel: &Function, body: &[Stmt], vectors: Vectors) -> Vectors {
        let items = self.shared_and_own(body.to_vec()).1;
        let jam = Jam::of(kernel, self.packing_and_work(&items).1, Query::GlobalId(self.geometry.order[1]));
        match jam.filter(|jam| jam.shares_a_load && jam.carried > 0) {
            Some(jam) => vectors.for_tile(self.cpu, jam.carried),
            None => vectors,
        }
    }

    /// What one lane does for the rows from `top` to `bottom`, which are about `height` apart.
    pub(super) fn down_rows(
        &self,
        kernel: &mut Function,
        items: &[Stmt],
        [top, bottom]: [&Expr; 2],
        height: usize,
        in_step: usize,
    ) -> Block {
        let ((packing, work), across) = (self.packing_and_work(items), Query::GlobalId(self.geometry.order[1]));
        let (mut out, mut first) = (packing.to_vec(), top.clone());
        // These loops can be long, so they are to look for a call to stop as the user's do.
        let down = |row, first, end, step, body, turns| {
            let range = For::new(row, [first, end, number(step)], body, Origin::User);
            Stmt::from(For { simple: true, short: true, turns: Some(turns), ..range })
        };
        if let Some(jam) = Jam::of(kernel, work, across).filter(|_| in_step > 1) {
            let whole = Expr::binary(BinaryOp::Divide, bottom.clone().minus(top.clone()), number(in_step)).proven();
            first = kernel.save("rest", top.clone().plus(whole.times(number(in_step))), &mut out);
            let row = kernel.add_var("row", I64);
            let jammed = jam.run(kernel, &kernel.read(row), in_step);
            out.push(down(row, top.clone(), first.clone(), in_step, jammed, (height / in_step) as f64));
        }
        let (row, mut work) = (kernel.add_var("row", I64), work.to_vec());
        answer(&mut work, |query| (query == across).then(|| kernel.read(row)));
        out.push(down(row, first, bottom.clone(), 1, work, height as f64));
        out
    }

    /// Fills in the rest of the `choice`, given its vectors.
    pub(super) fn tiles(
        &self,
        kernel: &mut Function,
        body: Block,
        vectors: Vectors,
        height: usize,
        choice: &mut Choice,
    ) -> Block {
        let ((mut out, items), width) = (self.shared_and_own(body), vectors.width());
        let BlockRange { first, end, top, .. } = self.block_range(kernel, width, height, &mut out);
        choice.block = [width as u32, height as u32, 1];
        let bottom = lesser(&top.clone().plus(number(height)), &launch_size(self.geometry.order[1]));
        let bottom = kernel.save("bottom", bottom, &mut out);

        let whole = Expr::binary(BinaryOp::Divide, end.clone().minus(first.clone()), number(width)).proven();
        let mut to = first.clone().plus(whole.times(number(width)));
        if self.may_overlap {
            to = Expr::select(less(&end, &number(width)), to, end.clone());
        }
        let to = kernel.save("to", to, &mut out);
        let jammed = self.down_rows(kernel, &items, [&top, &bottom], height, vectors.rows);
        out.push(self.in_gangs(kernel, &jammed, [first, to.clone()], vectors, self.last_gang()));
        let plain = self.down_rows(kernel, &items, [&top, &bottom], height, 1);
        out.push(self.in_gangs(kernel, &plain, [to, end], Vectors { copies: 1, ..vectors }, LastGang::Ragged));
        out
    }
}
