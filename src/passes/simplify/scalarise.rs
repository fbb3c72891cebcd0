//! Keeps small private arrays in variables, which analyses can follow and vectors can hold.

use crate::dtype::DType;
use crate::ir::*;
use crate::tuning;

/// Replaces each small private array whose indices are all constants by variables.
pub fn promote_arrays(function: &mut Function) {
    let is_candidate = |(id, array): (usize, &Array)| {
        array.space == Space::Private
            && array.fixed_len().is_some_and(|len| len <= tuning::MAX_SCALARISED_ELEMENTS)
            && !function.is_param(Holder::Array(ArrayId(id)))
    };
    let mut promoted: Vec<bool> = function.arrays.iter().enumerate().map(is_candidate).collect();
    each_stmt_mut(&mut function.body, &mut |stmt| {
        stmt.each_node_mut(&mut |expr| {
            if let ExprKind::Index(_, pair) = &expr.kind
                && let (Some(at), Some(extent)) = (pair[0].as_int(), pair[1].as_int())
                && (-extent..extent).contains(&at)
            {
                *expr = Expr::int(at.rem_euclid(extent), DType::I64);
            }
        });
        stmt.each_place_mut(&mut |place| {
            // An inlined `address` adds its start to each index.
            for index in &mut place.indices {
                if let ExprKind::Binary(BinaryOp::Add, pair) = &mut index.kind
                    && pair.iter().all(Expr::is_literal)
                {
                    *index = pair[0].take().plus(pair[1].take());
                }
            }
            promoted[place.array.0] &= place.indices.iter().all(Expr::is_literal);
        });
        stmt.each_call(&mut |_, args| {
            args.iter().filter_map(Arg::place).for_each(|place| promoted[place.array.0] = false)
        });
    });

    // Each starts at zero too, since an array's name can be used on a path that did not make it.
    let (mut start, mut elements) = (Block::new(), Vec::new());
    for (array, promoted) in function.arrays.clone().into_iter().zip(promoted) {
        let count = if promoted { array.fixed_len().unwrap_or(0) } else { 0 };
        elements.push(
            (0..count).map(|at| function.add_var(&format!("{}_{at}", array.name), array.dtype)).collect::<Vec<_>>(),
        );
    }
    let arrays = &function.arrays;
    let element = |place: &Place| {
        let axes = place.indices.iter().zip(&arrays[place.array.0].shape);
        let at = axes.fold(0, |at, (index, dim)| {
            if let Dim::Fixed(extent) = dim { at * *extent as usize + index.as_int().unwrap_or(0) as usize } else { at }
        });
        elements[place.array.0].get(at).copied()
    };
    let zeroes =
        |array: ArrayId| elements[array.0].iter().map(move |&var| Stmt::assign(var, Expr::zero(arrays[array.0].dtype)));
    start.extend((0..arrays.len()).map(ArrayId).flat_map(zeroes));
    rewrite(&mut function.body, &mut |mut stmt, out| {
        stmt.each_node_mut(&mut |expr| {
            if let ExprKind::Load(place) = &expr.kind
                && let Some(var) = element(place)
            {
                expr.kind = ExprKind::Var(var);
            }
        });
        match &mut stmt.kind {
            StmtKind::Store(place, value) if let Some(var) = element(place) => {
                out.push(Stmt::assign(var, value.take()))
            }
            StmtKind::Clear(array) if !elements[array.0].is_empty() => out.extend(zeroes(*array)),
            _ => out.push(stmt),
        }
    });
    function.body.splice(0..0, start);
}
