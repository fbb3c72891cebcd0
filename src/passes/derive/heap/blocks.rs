//! Turns places on the heap into places in ordinary arrays.

use std::collections::BTreeMap;

use super::origins::Origins;
use crate::dtype::DType::{self, I64};
use crate::ir::*;
use crate::passes::simplify::unused::drop_unused;

/// For code on the host, where a block is an address. Each of the heap's arrays then has one axis, and starts at address 0.
pub fn address_directly(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    each_stmt_mut(&mut body, &mut |stmt| {
        stmt.each_place_mut(&mut |place| {
            if function.is_on_heap(place) && !place.indices.is_empty() {
                let shift = number(function.arrays[place.array.0].dtype.size().ilog2() as usize);
                let start = Expr::binary(BinaryOp::ShiftRight, place.indices.remove(0), shift).proven();
                place.indices[0] = start.plus(place.indices[0].take());
            }
        });
    });
    function.body = body;
    function.arrays.iter_mut().filter(|array| array.is_heap).for_each(|array| array.shape = vec![Dim::Passed]);
}

/// For a kernel, which gets a parameter for each block that it is given and each type that it finds there. It loses the
/// numbers that it no longer reads. For each parameter, gives the position of the one that it comes from, and if it is a
/// block, its type.
pub fn take_blocks(kernel: &mut Function) -> Vec<(usize, Option<DType>)> {
    // The blocks that it is given must stay known when their variables get others.
    let assignments = kernel.assignment_counts();
    for at in 0..kernel.params.len() {
        if let Holder::Var(var) = kernel.params[at].holder
            && assignments[var.0] > 1
        {
            let given = kernel.add_twin(var);
            kernel.params[at].holder = Holder::Var(given);
            kernel.body.insert(0, Stmt::assign(var, kernel.read(given)));
        }
    }
    let (origins, mut body) = (Origins::of_parameters(kernel, &[]), std::mem::take(&mut kernel.body));
    let mut taker = Taker { kernel, origins, arrays: BTreeMap::new() };
    rewrite(&mut body, &mut |stmt, out| out.push(taker.by_origin(stmt)));
    each_expr_mut(&mut body, &mut |expr| taker.choose_load(expr));
    each_stmt_mut(&mut body, &mut |stmt| stmt.each_place_mut(&mut |place| taker.resolve(place)));
    let Taker { kernel, arrays, .. } = taker;
    kernel.body = body;
    drop_unused(kernel);

    let (old, reads, mut sources) = (std::mem::take(&mut kernel.params), kernel.read_counts(), Vec::new());
    for (at, param) in old.iter().enumerate() {
        let is_used = match param.holder {
            Holder::Var(var) => reads[var.0] > 0,
            Holder::Array(array) => !kernel.arrays[array.0].is_heap,
        };
        let blocks = arrays.iter().filter(|((block, _), _)| param.holder == Holder::Var(*block));
        let blocks = blocks.map(|(&(_, dtype), &array)| (Holder::Array(array), Some(DType::ALL[dtype])));
        for (holder, block) in is_used.then_some((param.holder, None)).into_iter().chain(blocks) {
            kernel.take(holder);
            sources.push((at, block));
        }
    }
    kernel.arrays.iter_mut().for_each(|array| array.is_heap = false);
    sources
}

struct Taker<'a> {
    kernel: &'a mut Function,
    origins: Origins,
    arrays: BTreeMap<(VarId, usize), ArrayId>,
}

impl Taker<'_> {
    /// Each parameter that a place's block may be, with the test that it is. There are none if only one can be.
    fn options(&self, place: &Place) -> Vec<(Expr, Expr)> {
        let origins =
            if self.kernel.is_on_heap(place) { self.origins.of_block(&place.indices[0]) } else { Default::default() };
        let option = |origin: &VarId| {
            (Expr::compare(Comparison::Equal, place.indices[0].clone(), self.given(*origin)), self.given(*origin))
        };
        origins.iter().filter(|_| origins.len() > 1).map(option).collect()
    }

    fn given(&self, origin: VarId) -> Expr {
        Expr::new(ExprKind::Var(origin), I64)
    }

    /// A write to one of several blocks becomes a branch for each.
    fn by_origin(&self, stmt: Stmt) -> Stmt {
        let (StmtKind::Store(place, _) | StmtKind::Atomic { place, .. }) = &stmt.kind else { return stmt };
        let branch = |(is_it, given): (Expr, Expr)| {
            let mut own = stmt.clone();
            own.each_place_mut(&mut |other| {
                other
                    .indices
                    .iter_mut()
                    .take(1)
                    .filter(|block| **block == place.indices[0])
                    .for_each(|block| *block = given.clone())
            });
            (is_it, own)
        };
        let either = |(_, later): (Expr, Stmt), (condition, own): (Expr, Stmt)| {
            (
                Expr::bool(true),
                Stmt::from(StmtKind::If { condition, then: vec![own], otherwise: vec![later] }).at(stmt.span),
            )
        };
        self.options(place)
            .into_iter()
            .map(branch)
            .rev()
            .reduce(either)
            .map_or_else(|| stmt.clone(), |(_, chain)| chain)
    }

    fn choose_load(&self, expr: &mut Expr) {
        let ExprKind::Load(place) = &expr.kind else { return };
        let load = |(is_it, given): (Expr, Expr)| {
            (is_it, Expr::load(place.array, vec![given, place.indices[1].clone()], expr.ty))
        };
        let either =
            |(_, later): (Expr, Expr), (is_it, own): (Expr, Expr)| (Expr::bool(true), Expr::select(is_it, own, later));
        if let Some((_, chosen)) = self.options(place).into_iter().map(load).rev().reduce(either) {
            *expr = chosen;
        }
    }

    fn resolve(&mut self, place: &mut Place) {
        if self.kernel.is_on_heap(place) {
            let (origins, dtype) =
                (self.origins.of_block(&place.indices.remove(0)), self.kernel.arrays[place.array.0].dtype);
            let &origin = origins.first().expect("a kernel makes no block");
            place.array = *self.arrays.entry((origin, dtype as usize)).or_insert_with(|| {
                let name = self.kernel.vars[origin.0].name.clone();
                self.kernel.add_array(Array::new(name, dtype, Space::Global, vec![Dim::Passed]))
            });
        }
    }
}
