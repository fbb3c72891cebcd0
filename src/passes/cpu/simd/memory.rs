//! Loads and stores: of one element, of neighbouring ones, or gathered and scattered.

use super::values::{blend, both, compare, convert, ramp};
use super::{Vectoriser, splat, wide};
use crate::analysis::lanes::Shape;
use crate::dtype::DType::{self, I32, I64};
use crate::ir::*;
use crate::tuning;

/// Where the lanes of one vector go.
pub enum Spread {
    /// One after another from here.
    Consecutive(Place),
    /// At these offsets from here, which are probably consecutive if it says so.
    Scattered(Place, Expr, bool),
}

/// The intrinsics for one direction.
struct Transfers {
    whole: Intrinsic,
    masked: Intrinsic,
    scattered: Intrinsic,
    mostly_consecutive: Intrinsic,
}

const LOADS: Transfers = Transfers {
    whole: Intrinsic::Load,
    masked: Intrinsic::LoadMasked,
    scattered: Intrinsic::Gather,
    mostly_consecutive: Intrinsic::GatherNear,
};

const STORES: Transfers = Transfers {
    whole: Intrinsic::Store,
    masked: Intrinsic::StoreMasked,
    scattered: Intrinsic::Scatter,
    mostly_consecutive: Intrinsic::ScatterNear,
};

impl Vectoriser<'_> {
    /// Turns a place in a private array into that of one work-item in the gang's array.
    pub fn interleave(&mut self, place: &mut Place, item: Expr) {
        let array = &self.function.arrays[place.array.0];
        if array.space == Space::Private {
            let width = self.vectors.width();
            let whole = Array {
                shape: vec![Dim::Fixed((array.fixed_len().unwrap_or(0) * width) as i64)],
                space: Space::Local,
                ..array.clone()
            };
            place.array = *self.private.entry(place.array).or_insert_with(|| self.function.add_array(whole));
            place.indices[0] = place.offset().clone().to(I64).times(number(width)).plus(item);
        }
    }

    pub fn place_in_lane(&mut self, place: &Place, copy: usize, lane: &Expr) -> Place {
        let mut place = Place::at_offset(place.array, self.in_lane(place.offset(), copy, lane));
        self.interleave(&mut place, number(copy * self.vectors.lanes).plus(lane.clone()));
        place
    }

    pub fn access(&mut self, place: &Place, copy: usize) -> Spread {
        const LONGEST_STRIDE: i64 = 1 << 24;
        let index = place.offset();
        let at = |index: Expr| Place::at_offset(place.array, index);
        let shape = self.shapes.of(index);
        if self.function.arrays[place.array.0].space == Space::Private {
            let mut first = at(if shape == Shape::Uniform { self.scalar(index) } else { number(0) });
            self.interleave(&mut first, number(copy * self.vectors.lanes));
            if shape == Shape::Uniform {
                return Spread::Consecutive(first);
            }
            let rows = wide(Expr::binary(
                BinaryOp::Multiply,
                self.offsets(index, copy, true),
                splat(Expr::int(self.vectors.width() as i128, I32)),
            ));
            return Spread::Scattered(first, wide(Expr::binary(BinaryOp::Add, rows, ramp(Expr::zero(I32), 1))), false);
        }
        match shape {
            Shape::Linear(1) => Spread::Consecutive(at(self.base_of_copy(index, 1, copy))),
            Shape::Linear(stride) if stride.abs() <= LONGEST_STRIDE => {
                Spread::Scattered(at(self.base_of_copy(index, stride, copy)), ramp(Expr::zero(I32), stride), false)
            }
            _ => Spread::Scattered(
                at(number(0)),
                self.offsets(index, copy, index.facts.fits_i32),
                shape.is_consecutive(),
            ),
        }
    }

    fn is_private(&self, place: &Place) -> bool {
        self.function.arrays[place.array.0].space == Space::Private
    }

    /// An index in 32-bit lanes if it is known to fit, and else in 64.
    pub fn offsets(&mut self, index: &Expr, copy: usize, fits: bool) -> Expr {
        let narrow = if fits { index.clone().to(I32) } else { index.clone() };
        match &narrow.kind {
            ExprKind::Convert(inner) if lane_type(inner.ty) == I32 && narrow.ty == I64 => self.vector(inner, copy),
            _ => convert(self.vector(&narrow, copy), if fits { I32 } else { I64 }, true),
        }
    }

    /// The intrinsic for an access, and its operands but the value.
    fn transfer(&mut self, transfers: &Transfers, place: &Place, ty: DType, copy: usize) -> (Overload, Vec<Expr>) {
        let address = |place: Place| Expr::new(ExprKind::Address(place), ty);
        match (self.access(place, copy), self.mask(copy)) {
            // The other lanes' elements of a private array are the gang's own, and so may be read.
            (Spread::Consecutive(first), _) if self.is_private(place) => (transfers.whole.of(ty), vec![address(first)]),
            (Spread::Consecutive(first), None) => (transfers.whole.of(ty), vec![address(first)]),
            (Spread::Consecutive(first), Some(mask)) => (transfers.masked.of(ty), vec![address(first), mask]),
            (Spread::Scattered(first, offsets, near), mask) => {
                let intrinsic = if near { transfers.mostly_consecutive } else { transfers.scattered };
                let overload = intrinsic.of(ty).with(Suffix::Type(offsets.ty));
                (overload, vec![address(first), offsets, mask.unwrap_or_else(|| splat(Expr::bool(true)))])
            }
        }
    }

    pub fn load(&mut self, place: &Place, ty: DType, copy: usize) -> Expr {
        // One channel of neighbouring pixels, or one coordinate of points: a few whole vectors, shuffled.
        if let Shape::Linear(stride @ 2..=4) = self.shapes.of(place.offset())
            && !self.is_private(place)
        {
            let (first, mask) =
                (Place::at_offset(place.array, self.base_of_copy(place.offset(), stride, copy)), self.mask(copy));
            let intrinsic = if mask.is_some() { Intrinsic::LoadStridedMasked } else { Intrinsic::LoadStrided };
            let operands = [Expr::new(ExprKind::Address(first), ty)].into_iter().chain(mask).collect();
            return Expr::intrinsic(intrinsic.of(ty).with(Suffix::Stride(stride as u8)), operands);
        }
        let (overload, operands) = self.transfer(&LOADS, place, ty, copy);
        Expr::intrinsic(overload, operands)
    }

    pub fn store(&mut self, place: &Place, value: &Expr) {
        if !self.is_private(place)
            && self.shapes.of(place.offset()) == Shape::Uniform
            && self.shapes.of(value) == Shape::Uniform
        {
            let store = StmtKind::Store(self.place_in_lane(place, 0, &number(0)), self.scalar(value));
            return self.out.push(store.into());
        }
        // In a loop, each store may fill only part of a cache line.
        let ty = value.ty;
        let is_non_temporal = self.loops == 0 && self.non_temporal.contains(&place.array) && ty.size() >= 4;
        let stores = if is_non_temporal { Transfers { whole: Intrinsic::StoreNonTemporal, ..STORES } } else { STORES };
        // A load waits for any earlier store whose address has the same low bits, so every vector's loads go first.
        let loads_first = self.vectors.copies > 1 && value.any(&mut |part| matches!(part.kind, ExprKind::Load(_)));
        let mut values: Vec<_> = (0..self.vectors.copies).map(|copy| self.vector(value, copy)).collect();
        if loads_first {
            values.iter_mut().for_each(|value| *value = self.function.save("stored", value.take(), &mut self.out));
        }
        for (copy, value) in values.into_iter().enumerate() {
            if self.is_private(place) && self.blend_into(place, &value, copy) {
                continue;
            }
            // A store that is masked is never a load, a blend and a store: another thread may own the other elements.
            let (overload, mut operands) = self.transfer(&stores, place, ty, copy);
            operands.push(value);
            self.out.push(Stmt::perform(overload, operands));
        }
    }

    /// Stores into a private array by blends, if that needs no scatter. Gives whether it has.
    fn blend_into(&mut self, place: &Place, value: &Expr, copy: usize) -> bool {
        let Array { dtype, .. } = self.function.arrays[place.array.0];
        let length = self.function.arrays[place.array.0].fixed_len().unwrap_or(0);
        let blended = |this: &mut Self, index: Expr, mask: Expr, value: Expr| {
            let mut first = Place::at_offset(place.array, index);
            this.interleave(&mut first, number(copy * this.vectors.lanes));
            let first = Expr::new(ExprKind::Address(first), dtype);
            let old = Expr::intrinsic(Intrinsic::Load.of(dtype), vec![first.clone()]);
            Stmt::perform(Intrinsic::Store.of(dtype), vec![first, blend(mask, value, old)])
        };
        let store = match (self.shapes.of(place.offset()), self.mask(copy)) {
            (Shape::Uniform, None) => return false,
            (Shape::Uniform, Some(mask)) => {
                let index = self.scalar(place.offset());
                blended(self, index, mask, value.clone())
            }
            _ if length > tuning::MAX_BLENDED_ELEMENTS => return false,
            (_, mask) => {
                let wanted = self.offsets(place.offset(), copy, true);
                let [wanted, value] =
                    [wanted, value.clone()].map(|kept| self.function.save("stored", kept, &mut self.out));
                let at = self.function.add_var("at", I64);
                let is_here = compare(Comparison::Equal, wanted, splat(self.function.read(at).to(I32)));
                let one = blended(self, self.function.read(at), mask.into_iter().fold(is_here, both), value);
                Stmt::count(at, number(0), number(length), 1, vec![one])
            }
        };
        self.out.push(store);
        true
    }
}
