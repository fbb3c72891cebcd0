//! Asks early for the vectors that a loop loads from one row after another, which the processor does not foresee.

use crate::dtype::DType::I64;
use crate::ir::*;
use crate::tuning;

pub fn prefetch_rows(function: &Function, gang: &mut Block, lanes: usize) {
    each_stmt_mut(gang, &mut |stmt| {
        if stmt.blocks().any(|body| any_stmt(body, &mut Stmt::is_loop)) {
            return;
        }
        match &mut stmt.kind {
            StmtKind::For(range) if range.step.as_int() == Some(1) => for_later_turns(function, range, lanes),
            StmtKind::While { body, .. } => for_later_gangs(function, body),
            _ => {}
        }
    });
}

fn for_later_turns(function: &Function, range: &mut For, lanes: usize) {
    let (counter, assigned, mut loads) = (range.counter, assigned_in(&range.body), Vec::new());
    each_expr(&range.body, &mut |expr| {
        if let Some((array, address)) = global_load(function, expr, Intrinsic::Load)
            && address.any(&mut |part| is_row(part, &[counter]))
            && !assigned.iter().any(|&var| address.reads(var))
            && !loads.contains(&(array, address.clone()))
        {
            loads.push((array, address.clone()));
        }
    });
    let mut last_array = None;
    for (array, mut address) in loads.into_iter().take(tuning::MAX_PREFETCHES) {
        // Vectors side by side may start and end inside cache lines, so all but the first ask for their last lane.
        if last_array.replace(array) == Some(array) {
            advance(&mut address, lanes - 1);
        }
        address.each_mut(&mut |part| {
            if part.as_var() == Some(counter) {
                let ty = part.ty;
                *part = part.take().to(I64).plus(Expr::int(tuning::PREFETCH_TURNS, I64)).to(ty);
            }
        });
        range.body.insert(0, Stmt::perform(Intrinsic::Prefetch, vec![address]));
    }
}

/// Where lanes stop at different rows, as in a padded table of lists, the rows further down may never be wanted. So this
/// asks for what a later gang will load from the same row.
fn for_later_gangs(function: &Function, body: &mut Block) {
    let (assigned, mut rows, mut arrays) = (assigned_in(body), Vec::new(), Vec::new());
    let picks_a_row = |expr: &Expr, rows: &[VarId]| {
        expr.any(&mut |part| is_row(part, &assigned) || part.as_var().is_some_and(|var| rows.contains(&var)))
    };
    each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign(var, value) if !value.wide && picks_a_row(value, &rows) => rows.push(*var),
        _ => {}
    });
    rewrite(body, &mut |stmt, out| {
        stmt.each_node(&mut |expr| {
            if let Some((array, address)) = global_load(function, expr, Intrinsic::LoadMasked)
                && picks_a_row(address, &rows)
                && !arrays.contains(&array)
                && arrays.len() < tuning::MAX_PREFETCHES
            {
                let (mut address, ahead) = (address.clone(), tuning::PREFETCH_BYTES / address.ty.size());
                advance(&mut address, ahead);
                out.push(Stmt::perform(Intrinsic::Prefetch, vec![address]));
                arrays.push(array);
            }
        });
        out.push(stmt);
    });
}

fn advance(address: &mut Expr, elements: usize) {
    address.each_child_mut(&mut |index| *index = index.take().to(I64).plus(number(elements)));
}

/// The array and the address, if `expr` calls this intrinsic on global memory and its index can do no harm.
fn global_load<'a>(function: &Function, expr: &'a Expr, load: Intrinsic) -> Option<(ArrayId, &'a Expr)> {
    let address = expr.operands_of(load)?.first()?;
    let ExprKind::Address(Place { array, .. }) = address.kind else { return None };
    (function.arrays[array.0].space == Space::Global && address.is_harmless()).then_some((array, address))
}

/// Whether it is a stride times something that one of the variables changes.
fn is_row(expr: &Expr, changing: &[VarId]) -> bool {
    let ExprKind::Binary(BinaryOp::Multiply, pair) = &expr.kind else { return false };
    !pair.iter().any(Expr::is_literal) && changing.iter().any(|&var| expr.reads(var))
}
