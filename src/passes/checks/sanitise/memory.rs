//! Tells the watcher which arrays there are, which work-item is running, and each element that it touches.

use std::collections::BTreeSet;

use crate::diagnostic::Span;
use crate::dtype::DType::I64;
use crate::fault::AccessKind;
use crate::ir::*;
use crate::limits::MAX_RANK;
use crate::signature::ParamType;

/// Gives a site to each access of global or local memory. It goes on the last index, which inlining keeps.
pub fn mark_accesses(function: &mut Function, sites: &mut Vec<Site>) {
    let arrays = &function.arrays;
    let mut mark = |place: &mut Place, statement: Span, is_sum: bool| {
        let (array, Some(index)) = (&arrays[place.array.0], place.indices.last_mut()) else { return };
        if array.space == Space::Private {
            return;
        }
        // The index's own check knows where the subscript was written.
        let checked = if let ExprKind::Binary(BinaryOp::Add, pair) = &index.kind { &pair[1] } else { &*index };
        let span = if let ExprKind::Index(Some(site), _) = checked.kind { sites[site.0].span } else { statement };
        let mut require = |requirement, kind| {
            sites.push(Site { span, kind });
            *index = index.take().requiring(requirement, SiteId(sites.len() - 1));
        };
        require(Requirement::Watched, SiteKind::Access(array.name.clone()));
        if is_sum && array.dtype.is_signed() {
            let (operation, ty) = (Operation::Binary(BinaryOp::Add), ParamType::Sized(array.dtype));
            require(Requirement::RoomToAdd, SiteKind::Overflow { operation, ty });
        }
    };
    each_stmt_mut(&mut function.body, &mut |stmt| {
        let span = stmt.span;
        stmt.each_node_mut(&mut |expr| {
            if let ExprKind::Load(place) = &mut expr.kind {
                mark(place, span, false);
            }
        });
        match &mut stmt.kind {
            StmtKind::Store(place, _) => mark(place, span, false),
            StmtKind::Atomic { place, op, .. } => mark(place, span, *op == AtomicOp::Add),
            _ => {}
        }
    });
}

pub fn is_marked(place: &Place) -> bool {
    let is_mark = |expr: &Expr| matches!(expr.kind, ExprKind::Require(Requirement::Watched, ..));
    place.indices.iter().any(|index| index.any(&mut |expr| is_mark(expr)))
}

/// The loads within the indices have lost their own marks by now.
fn take_mark(place: &mut Place, wanted: Requirement) -> Option<SiteId> {
    let mut found = None;
    place.indices.last_mut()?.each_mut(&mut |expr| match &mut expr.kind {
        ExprKind::Require(requirement, site, index) if *requirement == wanted => {
            found = Some(*site);
            *expr = index.take();
        }
        _ => {}
    });
    found
}

pub fn watch_load(function: &mut Function, place: &mut Place, is_watched: bool, out: &mut Block) {
    if let Some(site) = take_mark(place, Requirement::Watched).filter(|_| is_watched) {
        save_indices(function, place, out);
        out.push(access(function, place, site, AccessKind::Read));
    }
}

pub fn watch_writes(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |mut stmt, out| {
        match &mut stmt.kind {
            StmtKind::Store(place, value) => {
                if let Some(site) = take_mark(place, Requirement::Watched) {
                    *value = function.save_unless_atom("stored", value.take(), out);
                    save_indices(function, place, out);
                    out.push(access(function, place, site, AccessKind::Write));
                }
            }
            StmtKind::Atomic { op, place, operands, result } => {
                let [site, sum] = [Requirement::Watched, Requirement::RoomToAdd].map(|mark| take_mark(place, mark));
                save_indices(function, place, out);
                operands
                    .iter_mut()
                    .for_each(|operand| *operand = function.save_unless_atom("operand", operand.take(), out));
                let only_writes = *op == AtomicOp::Exchange && result.is_none();
                let kind = if only_writes { AccessKind::AtomicWrite } else { AccessKind::Atomic };
                out.extend(site.map(|site| access(function, place, site, kind)));
                if let Some(site) = sum {
                    let old = Expr::new(ExprKind::Load(place.clone()), operands[0].ty);
                    let sum = Expr::binary(BinaryOp::Add, old, operands[0].clone());
                    out.push(StmtKind::Eval(sum.requiring(Requirement::NoOverflow, site)).into());
                }
            }
            _ => {}
        }
        out.push(stmt);
    });
    function.body = body;
}

fn save_indices(function: &mut Function, place: &mut Place, out: &mut Block) {
    place.indices.iter_mut().for_each(|index| *index = function.save_unless_atom("index", index.take(), out));
}

fn stop_if(test: Intrinsic, operands: Vec<Expr>) -> Stmt {
    Stmt::when(Expr::intrinsic(test, operands), vec![StmtKind::Stop.into()])
}

fn access(function: &Function, place: &Place, site: SiteId, kind: AccessKind) -> Stmt {
    let dtype = function.arrays[place.array.0].dtype;
    let element = Expr::new(ExprKind::Address(place.clone()), dtype);
    stop_if(Intrinsic::WatchAccess, vec![element, number(dtype.size()), number(site.0), number(kind as usize)])
}

/// `item` is the work-item's number in its group; or in the launch, where there are no groups.
pub fn follow_work_items(kernel: &mut Function, watched: &BTreeSet<ArrayId>, item: &Expr, whole_groups: bool) {
    rewrite(&mut kernel.body, &mut |mut stmt, out| match &mut stmt.kind {
        StmtKind::Barrier(Barrier { kind: BarrierKind { team, collective: Collective::Order, .. }, .. }) => {
            let watch = if *team == Team::Group { Intrinsic::WatchBarrier } else { Intrinsic::WatchSubgroupBarrier };
            out.extend([Stmt::perform(watch, Vec::new()), stmt]);
        }
        StmtKind::Items(items) => {
            items.insert(0, Stmt::perform(Intrinsic::WatchItem, vec![item.clone()]));
            out.extend([stmt, stop_if(Intrinsic::WatchRegionEnd, Vec::new())]);
        }
        _ => out.push(stmt),
    });
    let arrays = watched.iter().map(|&array| Stmt::perform(Intrinsic::WatchArray, description(kernel, array)));
    let start: Block = arrays.chain(whole_groups.then(|| Stmt::perform(Intrinsic::WatchGroup, Vec::new()))).collect();
    kernel.body.splice(0..0, start);
}

/// The operands of `pk_watch_array`.
fn description(kernel: &Function, id: ArrayId) -> Vec<Expr> {
    let array = &kernel.arrays[id.0];
    let rank = array.shape.len();
    let origin = Expr::new(ExprKind::Address(Place { array: id, indices: vec![number(0); rank] }), array.dtype);
    let stride = |axis: usize| match array.fixed_len() {
        Some(_) => (axis + 1..rank).fold(number(1), |stride, inner| stride.times(kernel.extent(id, inner))),
        None => Expr::new(ExprKind::Stride(id, axis), I64),
    };
    let mut operands = vec![number(id.0), origin, number(array.dtype.size()), Expr::bool(array.space == Space::Local)];
    operands.extend((0..MAX_RANK).map(|axis| if axis < rank { kernel.extent(id, axis) } else { number(1) }));
    operands.extend((0..MAX_RANK).map(|axis| if axis < rank { stride(axis) } else { number(0) }));
    operands
}
