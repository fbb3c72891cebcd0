//! A launch without groups on the CPU. A block is a gang: as wide as its vectors, and perhaps a few rows deep.
//!
//! Whole gangs in the interior get the fastest code. What is left of each row gets code that is right anywhere.

use super::schedule::{Choice, LastGang, Schedule, Vectors};
use super::simd;
use super::unroll_and_jam::Jam;
use super::{interior, retrace};
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::passes::duplicate::Duplicate;
use crate::passes::queries::{answer, greater, less, lesser};
use crate::tuning;

/// The part of the launch that one call of the kernel runs.
pub struct BlockRange {
    /// Along the lanes.
    pub first: Expr,
    pub end: Expr,
    /// The first of its rows, and how many run in step.
    pub top: Expr,
    rows: usize,
    /// The work-items along the lanes in a gang.
    width: usize,
}

pub fn launch_size(axis: usize) -> Expr {
    Expr::query(Query::GlobalSize(axis))
}

impl Schedule<'_> {
    /// Fills in the rest of the `choice`, given its vectors.
    pub(super) fn gangs(&self, kernel: &mut Function, body: Block, choice: &mut Choice) -> Block {
        let vectors = choice.vectors;
        let ((mut out, items), along) = (self.shared_and_own(body), self.geometry.order[0]);
        let margins = interior::margins(&items).unwrap_or_default().map(usize::from);
        let mut anywhere = interior::pick(&items, false);
        let mut inner = Duplicate::default().of_block(kernel, &interior::pick(&items, true));
        if vectors.is_none() && self.may_vectorise {
            let most = if margins == [0; MAX_AXES] { &mut anywhere } else { &mut inner };
            choice.along = simd::vectorise_loops(kernel, most, &self.setting());
        }
        let may_jam =
            self.may_vectorise && choice.along.is_none() && (self.is_repeatable || !retrace::can_overtake(&inner));
        let scalars = (vectors.is_none() && may_jam && !choice.is_autovectorised)
            .then(|| Jam::of(kernel, &inner, Query::GlobalId(along)));
        let scalars = scalars.flatten().filter(|jam| jam.scalars() > 1);
        let width = vectors.map_or(scalars.as_ref().map_or(1, Jam::scalars), Vectors::width);
        let blocks = self.block_range(kernel, width, vectors.map_or(1, |vectors| vectors.rows), &mut out);
        (choice.block, choice.scalars) = ([width as u32, blocks.rows as u32, 1], width);
        if !vectors.map_or(width > 1 || margins != [0; MAX_AXES], |vectors| vectors.unmasked) {
            out.push(self.ragged(kernel, &anywhere, &blocks.top, [blocks.first, blocks.end], vectors));
            return out;
        }

        choice.margins = margins;
        let overlapping = vectors.filter(|_| self.may_overlap);
        let head =
            margins[along].next_multiple_of(vectors.filter(|_| !self.may_overlap).map_or(1, |vectors| vectors.lanes));
        let whole = self.whole_gangs(kernel, &blocks, margins, head, overlapping, &mut out);
        let fast = self.unmasked(kernel, &inner, &blocks, whole.clone(), vectors, scalars);
        let single = vectors.map(|vectors| Vectors { copies: 1, ..vectors });
        let ([from, to], BlockRange { first, end, .. }) = (whole, &blocks);
        if head == 0 {
            out.push(fast);
            self.in_each_row(kernel, &anywhere, &blocks, [to, end.clone()], single, &mut out);
            return out;
        }

        // One copy of the general code serves both ends, and work-items still run in order.
        let (side, mut turn) = (kernel.add_var("side", I64), Block::new());
        let is_head = Expr::compare(Comparison::Equal, kernel.read(side), number(0));
        let bounds = [(first.clone(), to), (from, end.clone())]
            .map(|(head, tail)| kernel.save("bound", Expr::select(is_head.clone(), head, tail), &mut turn));
        if overlapping.is_some() && head <= tuning::MAX_SCALAR_EDGE {
            let is_few = less(&bounds[1].clone().minus(bounds[0].clone()), &number(tuning::MAX_SCALAR_EDGE + 1));
            let (mut then, mut otherwise) = (Block::new(), Block::new());
            let copy = Duplicate::default().of_block(kernel, &anywhere);
            self.in_each_row(kernel, &copy, &blocks, bounds.clone(), None, &mut then);
            self.in_each_row(kernel, &anywhere, &blocks, bounds, single, &mut otherwise);
            turn.push(StmtKind::If { condition: is_few, then, otherwise }.into());
        } else {
            self.in_each_row(kernel, &anywhere, &blocks, bounds, single, &mut turn);
        }
        turn.push(Stmt::when(is_head, vec![fast]));
        out.push(Stmt::count(side, number(0), number(2), 1, turn));
        out
    }

    /// Runs the blocks of the `choice` one work-item after another.
    pub(super) fn in_order(&self, kernel: &mut Function, body: Block, choice: &Choice) -> Block {
        let (mut out, items) = self.shared_and_own(body);
        let blocks = self.block_range(kernel, choice.block[0] as usize, choice.block[1] as usize, &mut out);
        self.in_each_row(kernel, &items, &blocks, [blocks.first.clone(), blocks.end.clone()], None, &mut out);
        out
    }

    /// What runs once in a call, and what runs for each work-item.
    pub(super) fn shared_and_own(&self, body: Block) -> (Block, Block) {
        let (mut shared, mut items) = (Block::new(), Block::new());
        for stmt in body {
            if let StmtKind::Items(own) = stmt.kind { items.extend(own) } else { shared.push(stmt) }
        }
        let depth = self.geometry.order[2];
        answer(&mut items, |query| (query == Query::GlobalId(depth)).then(|| Expr::query(Query::FirstBlock(2))));
        (shared, items)
    }

    pub(super) fn block_range(&self, kernel: &mut Function, width: usize, rows: usize, out: &mut Block) -> BlockRange {
        let first = kernel.save("first", Expr::query(Query::FirstBlock(0)).times(number(width)), out);
        let end = kernel.save("end", Expr::query(Query::EndBlock).times(number(width)), out);
        let end = kernel.save("end", lesser(&end, &launch_size(self.geometry.order[0])), out);
        let top = kernel.save("top", Expr::query(Query::FirstBlock(1)).times(number(rows)), out);
        BlockRange { first, end, top, rows, width }
    }

    /// Where the whole gangs of the interior start and end. None starts before `head`. If they are `overlapping`, the
    /// last may reach back into the one before, where that saves more than one masked vector.
    fn whole_gangs(
        &self,
        kernel: &mut Function,
        BlockRange { first, end, top, rows, width }: &BlockRange,
        margins: [usize; MAX_AXES],
        head: usize,
        overlapping: Option<Vectors>,
        out: &mut Block,
    ) -> [Expr; 2] {
        let [along, across, depth] = self.geometry.order;
        let mut is_inside = Expr::bool(true);
        for (axis, low, count) in [(across, top.clone(), *rows), (depth, Expr::query(Query::FirstBlock(2)), 1)] {
            if margins[axis] > 0 || count > 1 {
                let beyond = low.clone().plus(number(count + margins[axis]));
                is_inside =
                    is_inside.and(less(&low, &number(margins[axis])).or(less(&launch_size(axis), &beyond)).negated());
            }
        }
        let from = if head == 0 { first.clone() } else { greater(first, &lesser(&number(head), end)) };
        let from = kernel.save_unless_atom("from", from, out);
        let limit =
            if head == 0 { end.clone() } else { lesser(end, &launch_size(along).minus(number(margins[along]))) };
        let limit = kernel.save_unless_atom("limit", limit, out);
        let room = Expr::select(is_inside.and(less(&from, &limit)), limit.clone().minus(from.clone()), number(0));
        let room = kernel.save("room", room, out);
        let mut length = Expr::binary(BinaryOp::Divide, room.clone(), number(*width)).proven().times(number(*width));
        if let Some(vectors) = overlapping {
            let least = if vectors.copies > 2 { vectors.lanes } else { 0 };
            let is_worth = less(&number(least), &room.clone().minus(length.clone()));
            length = Expr::select(is_worth.and(less(&limit, &number(head + width)).negated()), room, length);
        }
        let to = kernel.save("to", from.clone().plus(length), out);
        [from, to]
    }

    /// Runs whole gangs, in all of the blocks' rows at once.
    fn unmasked(
        &self,
        kernel: &mut Function,
        items: &[Stmt],
        BlockRange { top, rows, width, .. }: &BlockRange,
        [from, to]: [Expr; 2],
        vectors: Option<Vectors>,
        scalars: Option<Jam>,
    ) -> Stmt {
        match (vectors, scalars) {
            (Some(vectors), _) if *rows > 1 => {
                let jam = Jam::of(kernel, items, Query::GlobalId(self.geometry.order[1]));
                let items = jam.expect("rows run in step only where they share a loop").run(kernel, top, *rows);
                self.in_gangs(kernel, &items, [from, to], vectors, self.last_gang())
            }
            (Some(vectors), _) => {
                self.in_gangs(kernel, &self.in_row(items, top), [from, to], vectors, self.last_gang())
            }
            (None, Some(jam)) => {
                let counter = kernel.add_var("gang", I64);
                let items = jam.run(kernel, &kernel.read(counter), *width);
                Stmt::count(counter, from, to, *width as i128, self.in_row(&items, top))
            }
            (None, None) => self.one_by_one(kernel, self.in_row(items, top), from, to),
        }
    }

    /// Runs any number of work-items in one row after another.
    fn in_each_row(
        &self,
        kernel: &mut Function,
        items: &[Stmt],
        BlockRange { top, rows, .. }: &BlockRange,
        bounds: [Expr; 2],
        vectors: Option<Vectors>,
        out: &mut Block,
    ) {
        if *rows == 1 {
            return out.push(self.ragged(kernel, items, top, bounds, vectors));
        }
        let bottom = lesser(&top.clone().plus(number(*rows)), &launch_size(self.geometry.order[1]));
        let (bottom, row) = (kernel.save("bottom", bottom, out), kernel.add_var("row", I64));
        let in_row = self.ragged(kernel, items, &kernel.read(row), bounds, vectors);
        out.push(Stmt::count(row, top.clone(), bottom, 1, vec![in_row]));
    }

    /// Runs any number of work-items in one row.
    fn ragged(
        &self,
        kernel: &mut Function,
        items: &[Stmt],
        row: &Expr,
        [first, end]: [Expr; 2],
        vectors: Option<Vectors>,
    ) -> Stmt {
        match vectors {
            Some(vectors) => self.in_gangs(kernel, &self.in_row(items, row), [first, end], vectors, LastGang::Ragged),
            None => self.one_by_one(kernel, self.in_row(items, row), first, end),
        }
    }

    fn in_row(&self, items: &[Stmt], row: &Expr) -> Block {
        let mut items = items.to_vec();
        answer(&mut items, |query| (query == Query::GlobalId(self.geometry.order[1])).then(|| row.clone()));
        items
    }
}
