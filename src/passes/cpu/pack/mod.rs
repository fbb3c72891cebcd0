//! Copies into a private array the row or column that a work-item's ids pick, as `b[j, :]` of `b[j, k]`.
//!
//! The vectoriser lays private arrays out across lanes, and transposes whole tiles to fill them. So what would have been
//! gathered at every use is then a plain load. A copy that rows of the launch share is made once for a tile of them.
//! Stores go to both arrays, unless the elements that will be stored are known: those are copied back at the end.

mod stores;

use std::ops::Range;

use super::interior;
use super::simd::fewest_columns;
use crate::analysis::lanes::{Shape, Shapes};
use crate::analysis::magnitudes::Magnitudes;
use crate::analysis::subscripts::{Definitions, each_place};
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::limits::MAX_RANK;
use crate::passes::queries::Geometry;
use crate::tuning;

pub struct Packing<'a> {
    pub magnitudes: &'a Magnitudes,
    pub geometry: Geometry,
    /// Whatever can be packed is, whether or not that should pay.
    pub is_forced: bool,
}

#[derive(Default)]
pub struct Packed {
    pub count: usize,
    /// The copies that rows of the launch share. The statements that fill them come first.
    pub shared: Vec<ArrayId>,
}

/// For each axis of an array, the axis of the launch whose id is its index. The others are free.
type Ids = [Option<usize>; MAX_RANK];

/// The part of an array that some ids pick, and how the kernel uses it.
struct Slice {
    array: ArrayId,
    ids: Ids,
    /// How often a work-item loads from it in all, and at its busiest place, with an index that lanes share.
    loads: f64,
    busiest: f64,
    stores: f64,
    is_read: bool,
    is_written: bool,
}

/// A slice as a private array.
struct Copy {
    slice: Slice,
    private: ArrayId,
    /// For each free axis, the elements between neighbours along it.
    strides: Vec<(usize, usize)>,
    length: Expr,
    capacity: usize,
}

impl Packing<'_> {
    /// The kernel has no helpers and no groups, its checks have been placed, and its arrays do not overlap.
    pub fn run(&self, kernel: &mut Function) -> Packed {
        let (original, mut body, mut packed) = (kernel.clone(), std::mem::take(&mut kernel.body), Packed::default());
        let shapes = Shapes::along(&original, self.geometry.order[0]);
        if let Some(Stmt { kind: StmtKind::Items(items), .. }) = body.last_mut() {
            let (mut shared, mut own) = (Block::new(), Block::new());
            let may_share = self.geometry.axes > 1 && interior::margins(items).is_none();
            for slice in self.slices(kernel, items, &shapes) {
                let is_shared = may_share && self.is_shared(&slice);
                let Some(copy) = self.copy_of(kernel, slice, is_shared) else { continue };
                copy.adopt(kernel, items, if is_shared { &mut shared } else { &mut own });
                packed.count += 1;
                packed.shared.extend(is_shared.then_some(copy.private));
            }
            items.splice(0..0, shared.into_iter().chain(own));
        }
        kernel.body = body;
        packed
    }

    /// Those that differ from lane to lane, and can be told apart from the rest of their arrays.
    fn slices(&self, kernel: &Function, items: &mut Block, shapes: &Shapes) -> Vec<Slice> {
        let (mut slices, mut is_barred) = (Vec::<Slice>::new(), vec![false; kernel.arrays.len()]);
        Definitions::walk(items, &mut |stmt, definitions, frequency| {
            each_place(stmt, &mut |place, writes, is_plain| {
                let (array, ids) = (place.array, ids_of(place, definitions));
                is_barred[array.0] |= writes && !is_plain;
                let at =
                    slices.iter().position(|known| (known.array, known.ids) == (array, ids)).unwrap_or_else(|| {
                        let (loads, busiest, stores, is_read, is_written) = Default::default();
                        slices.push(Slice { array, ids, loads, busiest, stores, is_read, is_written });
                        slices.len() - 1
                    });
                let is_alike =
                    place.indices.iter().zip(ids).all(|(at, id)| id.is_some() || shapes.of(at) == Shape::Uniform);
                let (slice, runs) = (&mut slices[at], if is_alike { frequency.runs } else { 0.0 });
                if writes {
                    (slice.stores, slice.is_written) = (slice.stores + runs, true);
                } else {
                    (slice.loads, slice.busiest, slice.is_read) = (slice.loads + runs, slice.busiest.max(runs), true);
                }
            })
        });
        for slice in slices.iter().filter(|slice| slice.is_written) {
            is_barred[slice.array.0] |= slices.iter().filter(|other| other.array == slice.array).count() > 1;
        }
        slices.retain(|Slice { array, ids, .. }| {
            let covers = self.magnitudes.of(kernel, Holder::Array(*array)).covers;
            let is_inside = ids.iter().zip(covers).all(|(id, covers)| id.is_none_or(|axis| covers[axis]));
            !is_barred[array.0] && ids.contains(&Some(self.geometry.order[0])) && is_inside
        });
        slices
    }

    fn is_shared(&self, slice: &Slice) -> bool {
        let across = self.geometry.order[1];
        let has_rows = self.magnitudes.launch[across].typical().is_some_and(|rows| rows >= tuning::MIN_SHARING_ROWS);
        !slice.is_written && !slice.ids.contains(&Some(across)) && (has_rows || self.is_forced)
    }

    /// `None` if its free axes are not one run of elements, or it would not pay.
    fn copy_of(&self, kernel: &mut Function, slice: Slice, is_shared: bool) -> Option<Copy> {
        let Array { name, dtype, shape, .. } = kernel.arrays[slice.array.0].clone();
        let free: Vec<usize> = (0..shape.len()).filter(|&axis| slice.ids[axis].is_none()).collect();
        let (&first, rest) = free.split_first()?;
        let (mut strides, mut inner) = (Vec::new(), 1);
        for &axis in rest.iter().rev() {
            let Dim::Fixed(extent) = shape[axis] else { return None };
            strides.push((axis, inner));
            inner *= extent as usize;
        }
        strides.push((first, inner));
        let is_trailing = first + free.len() == shape.len();
        let size = self.magnitudes.of(kernel, Holder::Array(slice.array)).sizes[first];
        let capacity = size.bound()? * inner;

        let (length, bytes) = (capacity as f64, capacity * dtype.size());
        let is_gathered = slice.ids[shape.len() - 1] != Some(self.geometry.order[0]);
        let pays = match size.exact() {
            _ if is_shared => {
                let is_long = capacity >= tuning::MIN_PACKED_COLUMN;
                slice.loads >= length / 4.0 && (is_gathered || is_long) && bytes <= tuning::MAX_SHARED_PACKED_BYTES
            }
            _ if !is_gathered || bytes > tuning::MAX_PACKED_BYTES => false,
            // Shuffles load so short a row as well as a tile would, so all that is gained is to load it once.
            Some(_) if capacity < fewest_columns(dtype) || capacity <= 3 && !slice.is_written => slice.busiest > length,
            Some(_) if capacity <= tuning::MAX_WHOLE_ROW => slice.loads + slice.stores >= length / 2.0,
            _ => slice.busiest >= length * tuning::MIN_PACKED_REUSE,
        };
        let may_be =
            !dtype.is_complex() && (is_trailing || rest.is_empty()) && bytes <= tuning::MAX_SHARED_PACKED_BYTES;
        if !may_be || !(pays || self.is_forced) {
            return None;
        }
        let length = size.exact().map_or_else(|| kernel.extent(slice.array, first), number).times(number(inner));
        let private = kernel.add_array(Array::new(name, dtype, Space::Private, vec![Dim::Fixed(capacity as i64)]));
        Some(Copy { slice, private, strides, length: known_in_bounds(length), capacity })
    }
}

fn ids_of(place: &Place, definitions: &Definitions) -> Ids {
    std::array::from_fn(|axis| definitions.subscript(place.indices.get(axis)?).as_id())
}

/// For an offset in a copy, whose index has been checked against an extent that the copy has room for.
fn known_in_bounds(expr: Expr) -> Expr {
    Expr { facts: Facts { fits_i32: true, non_negative: true, ..expr.facts }, ..expr }
}

impl Copy {
    /// Has `items` use the copy, which `before` fills.
    fn adopt(&self, kernel: &mut Function, items: &mut Block, before: &mut Block) {
        let Slice { array, ids, is_read, is_written, .. } = self.slice;
        let stored = (is_written && self.length.is_literal())
            .then(|| stores::certain_runs(items, array, self.capacity, |place| self.offset(place)))
            .flatten();
        if stored.is_none() {
            self.store_twice(kernel, items);
        }
        Definitions::walk(items, &mut |stmt, definitions, _| {
            let redirect = |place: &mut Place| {
                if place.array == array && ids_of(place, definitions) == ids {
                    *place = Place::at_offset(self.private, self.offset(place));
                }
            };
            stmt.each_node_mut(&mut |expr| {
                if let ExprKind::Load(place) = &mut expr.kind {
                    redirect(place);
                }
            });
            if let (StmtKind::Store(place, _), Some(_)) = (&mut stmt.kind, &stored) {
                redirect(place);
            }
        });
        if is_read {
            let fill = self.transfer(kernel, [number(0), self.length.clone()], false);
            before.extend(fill.into_iter().map(|stmt| stmt.lasting(self.capacity as f64)));
        }
        for Range { start, end } in stored.into_iter().flatten() {
            items.extend(self.transfer(kernel, [start, end].map(number), true));
        }
    }

    fn store_twice(&self, kernel: &mut Function, items: &mut Block) {
        rewrite(items, &mut |mut stmt, out| {
            if let StmtKind::Store(place, value) = &mut stmt.kind
                && place.array == self.slice.array
                && self.slice.is_read
            {
                *value = kernel.save_unless_atom("stored", value.take(), out);
                place.indices.iter_mut().for_each(|index| *index = kernel.save_unless_atom("at", index.take(), out));
                out.push(StmtKind::Store(Place::at_offset(self.private, self.offset(place)), value.clone()).into());
            }
            out.push(stmt);
        });
    }

    fn offset(&self, place: &Place) -> Expr {
        let part = |&(axis, stride): &(usize, usize)| {
            known_in_bounds(known_in_bounds(place.indices[axis].clone().to(I64)).times(number(stride)))
        };
        self.strides.iter().rev().map(part).fold(number(0), |sum, part| known_in_bounds(sum.plus(part)))
    }

    /// Copies these elements in, or `back`. Too few for a tile get a statement each.
    fn transfer(&self, kernel: &mut Function, [start, end]: [Expr; 2], back: bool) -> Block {
        let Array { dtype, shape, .. } = kernel.arrays[self.slice.array.0].clone();
        let one = |at: Expr| {
            // The free axes are dense, so the last of them can count through them all.
            let index = |axis: usize| match self.slice.ids[axis] {
                Some(id) => Expr::query(Query::GlobalId(id)),
                None if axis == self.strides[0].0 => at.clone(),
                None => number(0),
            };
            let source = Place { array: self.slice.array, indices: (0..shape.len()).map(index).collect() };
            let private = Place::at_offset(self.private, at.clone());
            let (to, from) = if back { (source, private) } else { (private, source) };
            Stmt::from(StmtKind::Store(to, Expr::new(ExprKind::Load(from), dtype)))
        };
        if let (Some(start), Some(end)) = (start.as_int(), end.as_int())
            && end - start < fewest_columns(dtype) as i128
        {
            return (start..end).map(|at| one(Expr::int(at, I64))).collect();
        }
        let at = kernel.add_var_for("at", &known_in_bounds(number(0)));
        vec![Stmt::count(at, start, end, 1, vec![one(known_in_bounds(kernel.read(at)))])]
    }
}
