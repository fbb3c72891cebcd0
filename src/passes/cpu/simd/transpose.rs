//! Copies between each lane's row and a private array a tile at a time: 16 bytes of each row, transposed in registers.

use rustc_hash::FxHashMap;

use super::Vectoriser;
use super::memory::Spread;
use super::values::{any, both, with_active_lanes_only};
use crate::analysis::lanes::Shape;
use crate::analysis::subscripts::{Subscript, substituted};
use crate::dtype::DType::{self, I32, I64};
use crate::ir::*;
use crate::passes::queries::{less, lesser};

/// The elements of each row in a tile.
pub fn tile_columns(dtype: DType) -> usize {
    16 / lane_type(dtype).size().clamp(4, 8)
}

/// The same in a tile that is not full, and yet beats gathers.
pub fn fewest_columns(dtype: DType) -> usize {
    if dtype.size() == 4 { 3 } else { tile_columns(dtype) }
}

/// The length that rows must have to touch, where the lanes' offsets have this shape and that is too short for a tile.
pub fn touching_rows(shape: Shape) -> Option<i128> {
    if let Shape::Linear(stride @ 2..=3) = shape { Some(stride.into()) } else { None }
}

/// A loop of the compiler's own that only copies neighbouring elements to or from a private array.
pub struct RowCopy<'a> {
    row: &'a Place,
    private: &'a Place,
    is_back: bool,
}

impl<'a> RowCopy<'a> {
    pub fn of(function: &Function, range: &'a For) -> Option<RowCopy<'a>> {
        let [Stmt { kind: StmtKind::Store(to, value), .. }] = &range.body[..] else { return None };
        let loaded = match &value.kind {
            ExprKind::Convert(inner) => inner,
            _ => value,
        };
        let ExprKind::Load(from) = &loaded.kind else { return None };
        let copy = match [to, from].map(|place| function.arrays[place.array.0].space) {
            [Space::Private, Space::Global | Space::Local] => RowCopy { row: from, private: to, is_back: false },
            [Space::Global | Space::Local, Space::Private] => RowCopy { row: to, private: from, is_back: true },
            _ => return None,
        };
        // The only conversion that a tile makes is between an element and the lane that holds it.
        let [element, held] = [copy.row, copy.private].map(|place| function.arrays[place.array.0].dtype);
        let is_plain = held == element || held == lane_type(element);
        let walks = |place: &Place| Subscript::of(place.offset()).step_along(range.counter, &[]) == Some(1);
        (is_plain && range.origin == Origin::Compiler && range.step.as_int() == Some(1) && walks(to) && walks(from))
            .then_some(copy)
    }
}

impl Vectoriser<'_> {
    /// Whether its lanes would gather or scatter, and can move tiles instead.
    pub fn can_transpose(&self, stmt: &Stmt, copy: &RowCopy) -> bool {
        let row = copy.row.offset();
        // These have shuffles of their own.
        let is_strided = !copy.is_back && touching_rows(self.shapes.of(row)).is_some() && self.mask(0).is_none();
        !is_strided
            && !self.uniformity.operands_vary(stmt)
            && self.shapes.of(copy.private.offset()) == Shape::Uniform
            && self.shapes.of(row).is_scattered()
            && row.facts.fits_i32
    }

    /// The loop as it is written serves where the row is shorter than a tile, and to copy back where lanes are missing.
    pub fn transpose(&mut self, stmt: &Stmt, range: &For, copy: &RowCopy) {
        let dtype = self.function.arrays[copy.row.array.0].dtype;
        let length = self.scalar(&range.stop).to(I64).minus(self.scalar(&range.start).to(I64));
        let length = self.function.save_unless_atom("length", length, &mut self.out);
        let touching = touching_rows(self.shapes.of(copy.row.offset()));
        let is_in_lanes = self.function.arrays[copy.private.array.0].dtype == lane_type(dtype);
        let touching = touching.filter(|&stride| copy.is_back && is_in_lanes && length.as_int() == Some(stride));
        let mut condition = match length.as_int() {
            Some(length) => Expr::bool(length >= fewest_columns(dtype) as i128 || touching.is_some()),
            None => less(&length, &number(tile_columns(dtype))).negated(),
        };
        if let Some(all) =
            (0..self.vectors.copies).filter_map(|copy| self.mask(copy)).reduce(both).filter(|_| copy.is_back)
        {
            condition = condition.and(Expr::intrinsic(Intrinsic::All, vec![all]));
        }
        let then = self.capture(|this| {
            for vector in 0..this.vectors.copies {
                let mask = this.mask(vector).filter(|_| !copy.is_back);
                let tiles = this.capture(|this| match touching {
                    Some(stride) => this.interleave_rows(range, copy, stride, vector),
                    None => this.tiles(range, copy, &length, vector, mask.clone()),
                });
                match mask {
                    Some(mask) => this.out.push(Stmt::when(any(mask), tiles)),
                    None => this.out.extend(tiles),
                }
            }
        });
        self.prefetch_next_gang(range, copy);
        if condition.as_int() == Some(1) {
            return self.out.extend(then);
        }
        let mut otherwise = self.capture(|this| this.repeat(stmt, &range.body));
        each_stmt_mut(&mut otherwise, &mut |stmt| {
            if let StmtKind::For(range) = &mut stmt.kind {
                range.is_fallback = true;
            }
        });
        self.out.push(StmtKind::If { condition, then, otherwise }.into());
    }

    /// Asks for this strip of the next gang's rows, so that memory is busy while this gang computes. The loops that go
    /// through one array share its rows out.
    fn prefetch_next_gang(&mut self, range: &For, copy: &RowCopy) {
        let (array, width) = (copy.row.array, self.vectors.width());
        let offset = substituted(copy.row.offset(), range.counter, &range.start);
        let is_whole_strip = self.loops > 0 && !range.is_fallback;
        let is_gathered =
            offset.any(&mut |part| part.as_var().is_some_and(|var| self.shapes.of_var(var) == Shape::Varying));
        let Some((seen, count)) = self.passes_over.get_mut(&array).filter(|_| is_whole_strip && !is_gathered) else {
            return;
        };
        let (first, step) = (*seen, *count);
        // A single pass keeps memory busy by itself.
        if step == 1 {
            return;
        }
        *seen += 1;
        let item = self.function.add_var("item", I64);
        let offset = self.in_lane(&offset, self.vectors.copies, &self.function.read(item));
        let address =
            Expr::new(ExprKind::Address(Place::at_offset(array, offset)), self.function.arrays[array.0].dtype);
        let prefetch = Stmt::perform(Intrinsic::Prefetch, vec![address]);
        self.out.push(Stmt::count(item, number(first), number(width), step as i128, vec![prefetch]));
    }

    fn interleave_rows(&mut self, range: &For, copy: &RowCopy, stride: i128, vector: usize) {
        let [dtype, held] = [copy.row, copy.private].map(|place| self.function.arrays[place.array.0].dtype);
        let (Spread::Scattered(row, ..), Spread::Consecutive(private)) =
            (self.access(&at_start(copy.row, range), vector), self.access(&at_start(copy.private, range), vector))
        else {
            unreachable!("the rows are apart, and the private array's index is uniform")
        };
        let [from, to] = [(private, held), (row, dtype)].map(|(place, ty)| Expr::new(ExprKind::Address(place), ty));
        let overload = Intrinsic::Interleave.of(dtype).with(Suffix::Stride(stride as u8));
        self.out.push(Stmt::perform(overload, vec![from, number(self.vectors.width()), to]));
    }

    /// The last tile overlaps the one before it, so as to end with the row. A lane that the mask leaves out reads the
    /// row of one that it does not.
    fn tiles(&mut self, range: &For, copy: &RowCopy, length: &Expr, vector: usize, mask: Option<Expr>) {
        let [dtype, held] = [copy.row, copy.private].map(|place| self.function.arrays[place.array.0].dtype);
        // What lanes share goes into the pointer, so that their offsets are the same for every strip.
        let (mut row, mut shared) = (at_start(copy.row, range), number(0));
        row.indices[0] = without_widening(row.offset()).clone();
        while let ExprKind::Binary(BinaryOp::Add, pair) = &row.offset().kind
            && row.offset().facts.proven
            && pair[0].facts.fits_i32
            && self.shapes.of(&pair[1]) == Shape::Uniform
            && self.shapes.of(&pair[0]).is_scattered()
        {
            (row, shared) = (Place::at_offset(row.array, pair[0].clone()), shared.plus(self.scalar(&pair[1]).to(I64)));
        }
        let (Spread::Scattered(row, offsets, _), Spread::Consecutive(private)) =
            (self.access(&row, vector), self.access(&at_start(copy.private, range), vector))
        else {
            unreachable!("the rows are apart, and the private array's index is uniform")
        };
        debug_assert_eq!(offsets.ty, I32);
        let mut offsets = self.function.save("rows", offsets, &mut self.out);
        if let Some(mask) = mask {
            offsets = self.function.save("rows", with_active_lanes_only(offsets, mask), &mut self.out);
        }

        let columns = length.as_int().map_or(tile_columns(dtype), |length| tile_columns(dtype).min(length as usize));
        let width = number(self.vectors.width());
        let (counter, mut body) = (self.function.add_var("column", I64), Block::new());
        let column = lesser(&self.function.read(counter), &length.clone().minus(number(columns)));
        let column = self.function.save("column", column, &mut body);
        let address = |first: Place, past: Expr, ty| {
            Expr::new(ExprKind::Address(Place::at_offset(first.array, first.offset().clone().to(I64).plus(past))), ty)
        };
        let operands = vec![
            address(private, column.clone().times(width.clone()), held),
            width,
            address(row, shared.plus(column), dtype),
            offsets,
            number(columns),
        ];
        let intrinsic = if copy.is_back { Intrinsic::TransposeOut } else { Intrinsic::TransposeIn };
        body.push(Stmt::perform(intrinsic.of(dtype).with(Suffix::Type(held)), operands));
        let tiles = range.turns.unwrap_or(0.0) / columns as f64;
        let bounds = [number(0), length.clone(), number(columns)];
        let each = For { turns: Some(tiles), ..For::new(counter, bounds, body, Origin::Compiler) };
        self.out.push(For { simple: true, short: true, is_fallback: range.is_fallback, ..each }.into());
    }
}

fn at_start(place: &Place, range: &For) -> Place {
    Place::at_offset(place.array, substituted(place.offset(), range.counter, &range.start))
}

fn without_widening(offset: &Expr) -> &Expr {
    match &offset.kind {
        ExprKind::Convert(inner) if inner.ty == I32 && inner.facts.fits_i32 => inner,
        _ => offset,
    }
}

/// By array: zero, and how many loops copy strips of it.
pub fn count_passes(function: &Function, items: &[Stmt]) -> FxHashMap<ArrayId, (usize, usize)> {
    let mut passes = FxHashMap::<_, (usize, usize)>::default();
    each_stmt(items, &mut |stmt| {
        let StmtKind::For(strips) = &stmt.kind else { return };
        for inner in strips.body.iter().filter(|_| stmt.is_source_loop() && strips.step.as_int() > Some(1)) {
            if let StmtKind::For(range) = &inner.kind
                && let Some(copy) = RowCopy::of(function, range)
            {
                passes.entry(copy.row.array).or_default().1 += 1;
            }
        }
    });
    passes
}
