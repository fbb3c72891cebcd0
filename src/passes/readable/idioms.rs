//! Rewrites that change no result, and that a person would make.

use crate::dtype::DType;
use crate::ir::*;
use crate::passes::support::{Instantiate, Support};
use crate::structure::Structure;

/// Divides by a power of two with a shift in a `while` loop. A compiler seldom knows the sign of what such a loop carries,
/// so each turn would wait for the correction that `/` needs.
pub fn shift_in_loops(function: &mut Function) {
    each_stmt_mut(&mut function.body, &mut |stmt| {
        let StmtKind::While { body, .. } = &mut stmt.kind else { return };
        each_expr_mut(body, &mut |expr| {
            let ExprKind::Binary(op, pair) = &mut expr.kind else { return };
            let divisor = pair[1].as_bare_int().filter(|&own| own > 1 && own.count_ones() == 1);
            let (new, operand) = match (*op, divisor.filter(|_| expr.ty.is_signed())) {
                (BinaryOp::FloorDivide, Some(divisor)) => (BinaryOp::ShiftRight, divisor.trailing_zeros().into()),
                (BinaryOp::Modulo, Some(divisor)) => (BinaryOp::BitAnd, divisor - 1),
                _ => return,
            };
            (*op, pair[1]) = (new, Expr::int(operand, expr.ty));
        });
    });
}

/// Lets a variable be forwarded if it only copies another and only indexes, as the one behind `row = x[i]` does.
pub fn release_row_indices(function: &mut Function) {
    let (mut other_reads, mut copies) = (function.read_counts(), Vec::new());
    each_stmt_mut(&mut function.body, &mut |stmt| {
        stmt.each_place_mut(&mut |place| {
            place.indices.iter().filter_map(Expr::as_var).for_each(|var| other_reads[var.0] -= 1)
        });
        if let StmtKind::Assign(var, Expr { kind: ExprKind::Var(_), .. }) = stmt.kind {
            copies.push(var);
        }
    });
    for var in copies.into_iter().filter(|var| other_reads[var.0] == 0) {
        function.vars[var.0].is_temporary |= !function.groupings.has_leaf(&function.vars[var.0].name);
    }
}

/// Tidies a kernel that was inlined from our library. A value that closures have captured keeps only its own name, tuples
/// stay in pieces, and a variable that only copies another may be forwarded.
pub fn hide_library_calls(kernel: &mut Function) {
    kernel.groupings.named.retain(|grouping| !matches!(grouping.structure, Structure::Record { name: None, .. }));
    let own_name = |path: &str| {
        let mut dots = path.rmatch_indices('.').map(|(at, _)| at + 1);
        dots.find(|&at| path[at..].starts_with(char::is_alphabetic)).map(|at| Name::from(&path[at..]))
    };
    for array in &mut kernel.arrays {
        array.name = own_name(&array.name).unwrap_or(array.name.clone());
    }
    let mut is_copy = vec![false; kernel.vars.len()];
    each_stmt(&kernel.body, &mut |stmt| {
        if let StmtKind::Assign(var, Expr { kind: ExprKind::Var(_), .. }) = stmt.kind {
            is_copy[var.0] = true;
        }
    });
    let assignments = kernel.assignment_counts();
    for (id, var) in kernel.vars.iter_mut().enumerate().filter(|(_, var)| !kernel.groupings.has_leaf(&var.name)) {
        var.is_temporary |= is_copy[id] && assignments[id] == 1;
        if let Some(name) = own_name(&var.name) {
            (var.name, var.split) = (name, false);
        }
    }
}

/// A loop's bounds that are loaded have temporaries. This puts the start in the loop, and names the stop after the counter.
pub fn tidy_loaded_bounds(function: &mut Function) {
    let (reads, vars) = (function.read_counts(), &mut function.vars);
    rewrite(&mut function.body, &mut |mut stmt, out| {
        if let StmtKind::For(range) = &mut stmt.kind {
            let own = |bound: &Expr| bound.as_var().filter(|var| vars[var.0].is_temporary && reads[var.0] == 1);
            let (start, stop) = (own(&range.start), own(&range.stop));
            let has_stop =
                out.last().is_some_and(|last| matches!(last.kind, StmtKind::Assign(var, _) if Some(var) == stop));
            if let Some(at) = out.len().checked_sub(1 + usize::from(has_stop))
                && let StmtKind::Assign(var, value) = &mut out[at].kind
                && Some(*var) == start
            {
                range.start = value.take();
                out.remove(at);
            }
            let name = &vars[range.counter.0].name;
            let is_nested =
                any_stmt(&range.body, &mut |inner| inner.assigned().iter().any(|var| vars[var.0].name == *name));
            if let Some(stop) = stop.filter(|_| has_stop && !is_nested) {
                // Loops that follow one another can share it, and no variable of the Python's can, since it has a space.
                (vars[stop.0].name, vars[stop.0].split) = (format!("{name} end").into(), true);
            }
        }
        out.push(stmt);
    });
}

/// On one thread, an atomic addition is a `+=`.
pub fn add_plainly(function: &mut Function) {
    rewrite(&mut function.body, &mut |mut stmt, out| {
        let reads = |var: VarId| stmt.any_node(&mut |expr| expr.as_var() == Some(var));
        let reads_its_result = stmt.assigned().iter().copied().any(reads);
        if let StmtKind::Atomic { op: AtomicOp::Add, place, operands, result } = &mut stmt.kind
            && let [value] = &mut operands[..]
            && (value.ty.is_integer() || matches!(value.ty, DType::F32 | DType::F64))
            && !reads_its_result
        {
            let old = Expr::new(ExprKind::Load(place.clone()), value.ty);
            out.extend(result.map(|var| Stmt { span: stmt.span, ..Stmt::assign(var, old.clone()) }));
            stmt.kind = StmtKind::Store(place.clone(), Expr::binary(BinaryOp::Add, old, value.take()));
        }
        out.push(stmt);
    });
}

/// Squares with a call, where `** 2` has given its operand a temporary.
pub fn call_square(program: &mut Program, instantiate: Instantiate) {
    let mut support = Support::new(program, instantiate);
    for id in support.program.callees_first() {
        support.rewrite(id, |function, support| {
            let (reads, assignments) = (function.read_counts(), function.assignment_counts());
            let (mut is_operand, mut squared) = (vec![false; reads.len()], Vec::new());
            each_stmt(&function.body, &mut |stmt| {
                if let StmtKind::Assign(var, _) = stmt.kind {
                    is_operand[var.0] =
                        function.vars[var.0].is_temporary && (reads[var.0], assignments[var.0]) == (2, 1);
                }
            });
            each_expr_mut(&mut function.body, &mut |expr| {
                if let ExprKind::Binary(BinaryOp::Multiply, pair) = &mut expr.kind
                    && let Some(var) = pair[0].as_var().filter(|&var| pair[1].as_var() == Some(var))
                    && matches!(expr.ty, DType::F32 | DType::F64)
                    && is_operand[var.0]
                {
                    squared.push(var);
                    *expr = pair[0].take();
                }
            });
            each_stmt_mut(&mut function.body, &mut |stmt| {
                if let StmtKind::Assign(var, value) = &mut stmt.kind
                    && squared.contains(var)
                {
                    *value = support.call("square", vec![value.take()]);
                }
            });
        });
    }
}

/// A number that crosses a barrier in C has an element for each work-item. This works on the element itself, in place of a
/// variable that is copied from it or to it.
pub fn use_spilled_elements(function: &mut Function) {
    let (reads, assignments) = (function.read_counts(), function.assignment_counts());
    let mut body = std::mem::take(&mut function.body);
    let is_home = |place: &Place| matches!(function.arrays[place.array.0].shape[..], [Dim::Var(_)]);
    let copy = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Assign(var, Expr { kind: ExprKind::Load(place), .. }) if is_home(place) => {
            Some((*var, place.clone()))
        }
        StmtKind::Store(place, value) if is_home(place) => Some((value.as_var()?, place.clone())),
        _ => None,
    };
    each_stmt_mut(&mut body, &mut |stmt| {
        let StmtKind::Items(region) = &mut stmt.kind else { return };
        for (var, home) in Vec::from_iter(region.iter().filter_map(copy)) {
            let mut assigned = 0;
            each_stmt(region, &mut |stmt| {
                assigned += usize::from(matches!(stmt.kind, StmtKind::Assign(own, _) if own == var))
            });
            let is_confined = (count_reads(region, var), assigned) == (reads[var.0], assignments[var.0]);
            if !is_confined || function.groupings.has_leaf(&function.vars[var.0].name) || bounds_a_loop(region, var) {
                continue;
            }
            region.retain(|stmt| copy(stmt).is_none_or(|(own, _)| own != var));
            each_stmt_mut(region, &mut |stmt| {
                stmt.each_node_mut(&mut |expr| {
                    if expr.as_var() == Some(var) {
                        expr.kind = ExprKind::Load(home.clone());
                    }
                });
                if let StmtKind::Assign(own, value) = &mut stmt.kind
                    && *own == var
                {
                    stmt.kind = StmtKind::Store(home.clone(), value.take());
                }
            });
        }
    });
    function.body = body;
}

fn bounds_a_loop(block: &[Stmt], var: VarId) -> bool {
    any_stmt(block, &mut |stmt| {
        matches!(stmt.kind, StmtKind::For(_)) && stmt.any_node(&mut |expr| expr.as_var() == Some(var))
    })
}

/// Has arrays take their length straight from a parameter that it only copies.
pub fn forward_lengths(kernel: &mut Function) {
    if let Some(Stmt { kind: StmtKind::Assign(length, value), .. }) = kernel.body.first()
        && let Some(param) = value.as_var()
    {
        let dims = kernel.arrays.iter_mut().flat_map(|array| &mut array.shape);
        dims.filter(|dim| **dim == Dim::Var(*length)).for_each(|dim| *dim = Dim::Var(param));
    }
}
