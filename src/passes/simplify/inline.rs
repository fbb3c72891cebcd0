//! Writes helpers out where they are called.

use rustc_hash::FxHashMap;

use crate::ir::*;
use crate::passes::hoist::hoist;
use crate::tuning;

fn can_inline(function: &Function) -> bool {
    !function.recursive && function.foreign.is_none()
}

/// How much the kernel would grow if the `chosen` helpers were inlined. Private arrays are copied too, so they count.
pub fn growth(program: &Program, chosen: impl Fn(FuncId) -> bool) -> usize {
    let chosen = |callee: FuncId| chosen(callee) && can_inline(&program.functions[callee.0]);
    let mut sizes = vec![0_usize; program.functions.len()];
    for id in program.callees_first() {
        let function = &program.functions[id.0];
        let mut total = 0_usize;
        function
            .each_call(&mut |callee, _| total = total.saturating_add(if chosen(callee) { sizes[callee.0] } else { 0 }));
        if id != program.entry {
            let own_arrays =
                (0..function.arrays.len()).filter(|&array| !function.is_param(Holder::Array(ArrayId(array))));
            let bytes: usize = own_arrays.map(|array| function.arrays[array].fixed_bytes()).sum();
            total = total.saturating_add(size(&function.body) + bytes / tuning::PRIVATE_BYTES_PER_NODE);
        }
        sizes[id.0] = total;
    }
    // A recursive helper stays, and grows too.
    let stays = |id: &FuncId| *id == program.entry || program.functions[id.0].recursive;
    program.callees_first().into_iter().filter(stays).fold(0, |total, id| sizes[id.0].saturating_add(total))
}

/// Inlines the `chosen` helpers. The body of each becomes a scope that has the span of the call.
pub fn inline(program: &mut Program, chosen: impl Fn(FuncId) -> bool) {
    let possible: Vec<_> = program.functions.iter().map(can_inline).collect();
    let chosen = |callee: FuncId| chosen(callee) && possible[callee.0];
    for id in program.callees_first() {
        let mut function = std::mem::take(&mut program.functions[id.0]);
        let is_chosen = |expr: &Expr| matches!(expr.kind, ExprKind::Call(callee, _) if chosen(callee));
        hoist(&mut function, is_chosen, |function, expr, out| {
            let result = function.add_var_for("result", expr);
            if let ExprKind::Call(callee, args) = std::mem::replace(&mut expr.kind, ExprKind::Var(result)) {
                out.push(StmtKind::Call { callee, args, results: vec![result] }.into());
            }
        });
        let mut body = std::mem::take(&mut function.body);
        rewrite(&mut body, &mut |stmt, out| match stmt.kind {
            StmtKind::Call { callee, args, results } if chosen(callee) => {
                let scope = expand(&mut function, &program.functions[callee.0], args, &results, out);
                out.push(Stmt { kind: scope, span: stmt.span });
            }
            _ => out.push(stmt),
        });
        function.body = body;
        program.functions[id.0] = function;
    }
}

/// What an array of the callee is in the caller.
struct View {
    array: ArrayId,
    rows: Vec<Expr>,
    start: Option<Expr>,
}

fn expand(caller: &mut Function, callee: &Function, args: Vec<Arg>, results: &[VarId], out: &mut Block) -> StmtKind {
    let first_var = caller.vars.len();
    caller.vars.extend(callee.vars.iter().map(|var| Var { split: false, ..var.clone() }));
    callee.groupings.named.iter().for_each(|grouping| caller.groupings.note(grouping.clone()));
    let (first_label, assignments) = (caller.labels, callee.assignment_counts());
    caller.labels += callee.labels;
    let end = caller.add_label();

    let (mut substitutes, mut views) = (FxHashMap::default(), FxHashMap::default());
    for (param, arg) in callee.params.iter().zip(args) {
        let is_tail = matches!(arg, Arg::Tail(_));
        match (param.holder, arg) {
            (Holder::Var(var), Arg::Value(value))
                if assignments[var.0] == 1 && value.is_atom() && !results.iter().any(|&result| value.reads(result)) =>
            {
                substitutes.insert(VarId(first_var + var.0), value);
            }
            (Holder::Var(var), Arg::Value(value)) => {
                caller.vars[first_var + var.0].fits_i32 |= assignments[var.0] == 1 && value.facts.fits_i32;
                out.push(Stmt::assign(VarId(first_var + var.0), value));
            }
            (Holder::Array(array), Arg::Array(place) | Arg::Tail(place)) => {
                let mut rows: Vec<_> =
                    place.indices.into_iter().map(|index| caller.save_unless_atom("row", index, out)).collect();
                let start = if is_tail { rows.pop() } else { None };
                views.insert(array, View { array: place.array, rows, start });
            }
            _ => unreachable!("arguments match parameters"),
        }
    }
    for (id, array) in callee.arrays.iter().enumerate() {
        views.entry(ArrayId(id)).or_insert_with(|| View {
            array: caller.add_array(array.clone()),
            rows: Vec::new(),
            start: None,
        });
    }

    let mut body = callee.body.clone();
    rewrite(&mut body, &mut |mut stmt, out| {
        stmt.rename(&mut |var| VarId(first_var + var.0));
        stmt.each_node_mut(&mut |expr| match expr.kind {
            ExprKind::Var(var) if let Some(value) = substitutes.get(&var) => *expr = value.clone(),
            ExprKind::Extent(array, axis) => {
                let view = &views[&array];
                *expr = view.start.iter().cloned().fold(caller.extent(view.array, view.rows.len() + axis), Expr::minus);
            }
            _ => {}
        });
        stmt.each_call_mut(&mut |_, args| {
            for arg in args {
                if let Arg::Array(place) = arg
                    && views[&place.array].start.is_some()
                {
                    *arg = Arg::Tail(Place { array: place.array, indices: vec![Expr::zero(crate::dtype::DType::I64)] });
                }
            }
        });
        stmt.each_place_mut(&mut |place| {
            let view = &views[&place.array];
            if let (Some(start), Some(index)) = (&view.start, place.indices.first_mut()) {
                *index = start.clone().plus(index.take());
            }
            place.indices.splice(0..0, view.rows.iter().cloned());
            place.array = view.array;
        });
        match &mut stmt.kind {
            StmtKind::Clear(array) | StmtKind::Declare(array, _) => *array = views[array].array,
            StmtKind::Scope(label, _) | StmtKind::Leave(label) => label.0 += first_label,
            StmtKind::Return(values) => {
                out.extend(
                    results
                        .iter()
                        .zip(values.drain(..))
                        .map(|(&result, value)| Stmt::assign(result, value).at(stmt.span)),
                );
                stmt.kind = StmtKind::Leave(end);
            }
            _ => {}
        }
        out.push(stmt);
    });
    StmtKind::Scope(end, body)
}
