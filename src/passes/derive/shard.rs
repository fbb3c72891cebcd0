//! Makes a kernel run a shard of a launch on parts of its arrays, while it sees the ids and indices of the whole.
//!
//! Where the shard and the parts lie are new integer parameters. Range analysis therefore removes the new checks as it
//! does any others, and shards of one [`Placement`] run the same code.

use crate::diagnostic::Span;
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::passes::hoist::hoist;

/// What the code depends on about a shard.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    /// Along each axis, the step between the shard's ids, unless it has them all.
    pub id_steps: [Option<i64>; MAX_AXES],
    /// By parameter and axis.
    pub windows: Vec<Vec<WindowPlacement>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WindowPlacement {
    /// The step between the indices that the argument holds, unless it holds them all.
    pub held_step: Option<i64>,
    /// They run past the array's end, and on from its start.
    pub wraps: bool,
    /// The step between those that may be written, unless all may.
    pub writable_step: Option<i64>,
}

/// What a new parameter must be given. `At` is a parameter's number and an axis of its array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needed {
    FirstId(usize),
    WholeSize(usize),
    WholeExtent(At),
    FirstHeld(At),
    FirstWritable(At),
    WritableCount(At),
    /// Where in the argument the first writable element is.
    WritableOffset(At),
}

pub type At = (usize, usize);

/// `kernel` calls no helper. Gives its new parameters, in order.
///
/// The index in a fault at one of the new sites is a position in the window, which may be negative. Where the window
/// has a step, a negative one is instead the bitwise inverse of the whole array's index.
pub fn confine(kernel: &mut Function, sites: &mut Vec<Site>, placement: &Placement, whole_groups: bool) -> Vec<Needed> {
    let mut param_of = vec![None; kernel.arrays.len()];
    for (at, param) in kernel.params.iter().enumerate() {
        if let Holder::Array(array) = param.holder {
            param_of[array.0] = Some(at);
        }
    }
    let mut body = std::mem::take(&mut kernel.body);
    let first_site = sites.len();
    let mut pass = Confiner { kernel, sites, placement, whole_groups, param_of, needed: Vec::new() };
    each_expr_mut(&mut body, &mut |expr| pass.widen(expr));
    each_stmt_mut(&mut body, &mut |stmt| pass.confine_accesses(stmt));
    let Confiner { needed, .. } = pass;
    kernel.body = body;
    spell_out(kernel, sites, first_site, placement, &needed);
    needed.into_iter().map(|(needed, _)| needed).collect()
}

struct Confiner<'a> {
    kernel: &'a mut Function,
    sites: &'a mut Vec<Site>,
    placement: &'a Placement,
    whole_groups: bool,
    param_of: Vec<Option<usize>>,
    needed: Vec<(Needed, VarId)>,
}

impl Confiner<'_> {
    fn parameter(&mut self, needed: Needed) -> Expr {
        let known = self.needed.iter().find(|known| known.0 == needed).map(|known| known.1);
        let var = known.unwrap_or_else(|| {
            let var = self.kernel.add_var(&self.name(needed), I64);
            let meaning = Meaning::Argument(self.kernel.params.len());
            self.kernel.params.push(Param { holder: Holder::Var(var), meaning });
            self.needed.push((needed, var));
            var
        });
        self.kernel.read(var)
    }

    fn name(&self, needed: Needed) -> String {
        let (what, (param, axis)) = match needed {
            Needed::FirstId(axis) => return format!("first_id_{axis}"),
            Needed::WholeSize(axis) => return format!("whole_size_{axis}"),
            Needed::WholeExtent(at) => ("whole_extent", at),
            Needed::FirstHeld(at) => ("first_held", at),
            Needed::FirstWritable(at) => ("first_writable", at),
            Needed::WritableCount(at) => ("writable_count", at),
            Needed::WritableOffset(at) => ("writable_offset", at),
        };
        format!("{what}_{param}_{axis}")
    }

    fn window(&self, array: ArrayId, axis: usize) -> Option<(At, WindowPlacement)> {
        let param = self.param_of[array.0]?;
        Some(((param, axis), *self.placement.windows[param].get(axis)?))
    }

    /// Makes an id, a size or an extent that of the whole.
    fn widen(&mut self, expr: &mut Expr) {
        match expr.kind {
            ExprKind::Extent(array, axis) => {
                if let Some((at, WindowPlacement { held_step: Some(_), .. })) = self.window(array, axis) {
                    *expr = self.parameter(Needed::WholeExtent(at));
                }
            }
            ExprKind::Query(query) => {
                if let Some((axis, step)) = query.axis().and_then(|axis| Some((axis, self.placement.id_steps[axis]?))) {
                    *expr = self.answer(query, axis, step);
                }
            }
            _ => {}
        }
    }

    fn answer(&mut self, query: Query, axis: usize, step: i64) -> Expr {
        let (own, group) = (Expr::query(query), || Expr::query(Query::LocalSize(axis)));
        let in_groups = |items: Expr| Expr::binary(BinaryOp::FloorDivide, items, group());
        match query {
            Query::GlobalId(_) => add(self.parameter(Needed::FirstId(axis)), scaled(own, step)),
            Query::GroupId(_) => add(in_groups(self.parameter(Needed::FirstId(axis))), own),
            Query::NumGroups(_) => in_groups(add(self.parameter(Needed::WholeSize(axis)), add(group(), number(-1)))),
            Query::GlobalSize(_) if self.whole_groups => {
                Expr::binary(BinaryOp::Multiply, self.answer(Query::NumGroups(axis), axis, step), group())
            }
            Query::GlobalSize(_) => self.parameter(Needed::WholeSize(axis)),
            _ => own,
        }
    }

    fn confine_accesses(&mut self, stmt: &mut Stmt) {
        let span = stmt.span;
        stmt.each_node_mut(&mut |expr| {
            if let ExprKind::Load(place) = &mut expr.kind {
                self.confine_place(place, false, span);
            }
        });
        if let StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } = &mut stmt.kind {
            self.confine_place(place, true, span);
        }
    }

    fn confine_place(&mut self, place: &mut Place, writes: bool, statement: Span) {
        for (axis, index) in place.indices.iter_mut().enumerate() {
            let Some((at, window)) = self.window(place.array, axis) else { return };
            let writable_step = window.writable_step.filter(|_| writes);
            if writable_step.or(window.held_step).is_none() {
                continue;
            }
            let index = under_marks(index);
            let span =
                if let ExprKind::Index(Some(site), _) = index.kind { self.sites[site.0].span } else { statement };
            self.sites.push(Site { span, kind: SiteKind::Window { param: at.0, axis, writes } });
            let site = SiteId(self.sites.len() - 1);
            let within =
                |position: Expr, count: Expr| Expr::new(ExprKind::Index(Some(site), Box::new([position, count])), I64);
            // `Index` alone would count a negative position from the end.
            let mut offset = |first: Needed| {
                Expr::binary(BinaryOp::Subtract, index.take(), self.parameter(first))
                    .requiring(Requirement::NonNegative, site)
            };
            let position = match writable_step {
                Some(step) => {
                    let offset = offset(Needed::FirstWritable(at));
                    let position = within(offset, self.parameter(Needed::WritableCount(at)));
                    let stride = step / window.held_step.unwrap_or(1);
                    add(self.parameter(Needed::WritableOffset(at)), scaled(position, stride))
                }
                None => offset(Needed::FirstHeld(at)),
            };
            if window.wraps {
                self.parameter(Needed::WholeExtent(at));
            }
            // The argument's own extent has the last word, so memory is safe whatever the parameters are given.
            *index = within(position, self.kernel.extent(place.array, axis));
        }
    }
}

/// Turns an offset into a position where the window wraps or has a step. That reads it twice, so it needs a variable.
fn spell_out(
    kernel: &mut Function,
    sites: &[Site],
    first_site: usize,
    placement: &Placement,
    needed: &[(Needed, VarId)],
) {
    let unusual = |expr: &Expr| {
        let ExprKind::Require(_, site, _) = expr.kind else { return None };
        let SiteKind::Window { param, axis, writes } = sites[first_site..].get(site.0.checked_sub(first_site)?)?.kind
        else {
            return None;
        };
        let window = placement.windows[param][axis];
        let step = if writes { window.writable_step } else { window.held_step }?;
        (step > 1 || window.wraps && !writes).then_some(((param, axis), step))
    };
    hoist(
        kernel,
        |expr| unusual(expr).is_some(),
        |kernel, expr, out| {
            let (Some((at, step)), ExprKind::Require(_, _, position)) = (unusual(expr), &mut expr.kind) else { return };
            let ExprKind::Binary(_, pair) = &mut position.kind else { unreachable!("an offset is a difference") };
            let index = kernel.save_unless_atom("index", pair[0].take(), out);
            let offset = kernel.save("offset", Expr::binary(BinaryOp::Subtract, index.clone(), pair[1].take()), out);
            let is_past_the_first = Expr::compare(Comparison::GreaterEqual, offset.clone(), number(0));
            **position = if step > 1 {
                let by_step = |op| Expr::binary(op, offset.clone(), number(step));
                let is_held =
                    is_past_the_first.and(Expr::compare(Comparison::Equal, by_step(BinaryOp::Modulo), number(0)));
                Expr::select(is_held, by_step(BinaryOp::FloorDivide), Expr::unary(UnaryOp::Invert, index))
            } else {
                let extent = needed.iter().find(|known| known.0 == Needed::WholeExtent(at)).expect("it was added").1;
                Expr::select(is_past_the_first, offset.clone(), add(offset, kernel.read(extent)))
            };
        },
    );
}

/// An index without the sanitiser's marks, which must stay in their place. Inlining may have added a start to them.
fn under_marks(index: &mut Expr) -> &mut Expr {
    let is_mark =
        |expr: &Expr| matches!(expr.kind, ExprKind::Require(Requirement::Watched | Requirement::RoomToAdd, ..));
    if let ExprKind::Binary(BinaryOp::Add, pair) = &mut index.kind {
        under_marks(&mut pair[1]);
        if is_mark(&pair[1]) {
            let (start, mut marked) = (pair[0].take(), pair[1].take());
            let inner = under_marks(&mut marked);
            *inner = start.plus(inner.take());
            *index = marked;
        }
    }
    if !is_mark(index) {
        return index;
    }
    let ExprKind::Require(_, _, inner) = &mut index.kind else { unreachable!("it is a mark") };
    under_marks(inner)
}

fn number(value: i64) -> Expr {
    Expr::int(value.into(), I64)
}

fn add(left: Expr, right: Expr) -> Expr {
    Expr::binary(BinaryOp::Add, left, right)
}

fn scaled(value: Expr, factor: i64) -> Expr {
    if factor == 1 { value } else { Expr::binary(BinaryOp::Multiply, value, number(factor)) }
}
