//! Writes as C's plain `for` what is not one yet.

use crate::dtype::DType;
use crate::ir::*;

/// Rewrites the loops that C's `for` cannot run as loops over how many turns they take.
pub fn count_turns(function: &mut Function, mut range_length: impl FnMut(Vec<Expr>) -> Expr) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |mut stmt, out| {
        if let StmtKind::For(range) = &mut stmt.kind
            && !range.simple
        {
            let (start, step) = (function.save("start", range.start.take(), out), range.step.take());
            let turns = range_length(vec![start.clone(), range.stop.take(), step.clone()]);
            let turn = function.add_var("turn", DType::I64);
            let value = Expr::binary(BinaryOp::Add, start, Expr::binary(BinaryOp::Multiply, function.read(turn), step));
            range.body.insert(0, Stmt::assign(range.counter, value));
            (range.counter, range.start, range.step) = (turn, Expr::zero(DType::I64), Expr::int(1, DType::I64));
            (range.stop, range.simple) = (function.save("turns", turns, out), true);
        }
        out.push(stmt);
    });
    function.body = body;
}

/// Writes `Clear` as loops.
pub fn expand_clears(function: &mut Function, block: &mut Block, mut chosen: impl FnMut(ArrayId) -> bool) {
    rewrite(block, &mut |stmt, out| match stmt.kind {
        StmtKind::Clear(array) if chosen(array) => {
            let Array { shape, dtype, .. } = function.arrays[array.0].clone();
            let counters: Vec<_> = shape.iter().map(|_| function.add_var("at", DType::I64)).collect();
            counters.iter().for_each(|counter| function.vars[counter.0].fits_i32 = true);
            let place = Place { array, indices: counters.iter().map(|&counter| function.read(counter)).collect() };
            let fill = counters.iter().enumerate().rev().fold(
                StmtKind::Store(place, Expr::zero(dtype)).into(),
                |inner, (axis, &counter)| {
                    Stmt::count(counter, Expr::zero(DType::I64), function.extent(array, axis), 1, vec![inner])
                },
            );
            out.push(fill);
        }
        _ => out.push(stmt),
    });
}

/// Works out once a loop's bound that has become a call.
pub fn hoist_bounds(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |mut stmt, out| {
        if let StmtKind::For(range) = &mut stmt.kind
            && (range.stop.may_fault() || range.stop.size() > 8)
        {
            range.stop = function.save(&format!("{}_end", function.vars[range.counter.0].name), range.stop.take(), out);
        }
        out.push(stmt);
    });
    function.body = body;
}
