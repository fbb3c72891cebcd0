//! Removes what lowering leaves behind: needless jumps, copies and variables.

use rustc_hash::FxHashSet;

use crate::dtype::DType;
use crate::ir::*;

/// Drops comments, and lets no two variables share one in C, since passes may move their assignments.
pub fn strip_trivia(function: &mut Function) {
    function.doc = None;
    function.vars.iter_mut().for_each(|var| var.split = false);
    rewrite(&mut function.body, &mut |stmt, out| out.extend((!stmt.is_trivia()).then_some(stmt)));
}

/// Removes the jumps that go where control would go anyway, and the scopes that nothing leaves.
pub fn flatten_scopes(function: &mut Function) {
    flatten(function, 0);
    flatten(function, MOST_NESTED);
}

fn flatten(function: &mut Function, may_nest: usize) {
    if function.results.is_empty() {
        drop_final(&mut function.body, &StmtKind::Return(Vec::new()), 0);
    }
    rewrite(&mut function.body, &mut |mut stmt, out| {
        let is_loop = stmt.is_loop();
        match &mut stmt.kind {
            StmtKind::Scope(label, body) => {
                let leave = StmtKind::Leave(*label);
                drop_final(body, &leave, may_nest);
                if any_stmt(body, &mut |inner| inner.kind == leave) { out.push(stmt) } else { out.append(body) }
            }
            _ => {
                stmt.blocks_mut().filter(|_| is_loop).for_each(leave_by_continue);
                out.push(stmt);
            }
        }
    });
}

/// How many early exits in a row become nested `else` blocks.
const MOST_NESTED: usize = 4;

/// Removes `jump` where it ends the block. `if c: ...; jump` before the rest counts, as `if c: ... else: rest`.
fn drop_final(block: &mut Block, jump: &StmtKind, may_nest: usize) {
    let exits_early = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::If { then, otherwise, .. } if otherwise.is_empty() && then.last().is_some_and(|last| last.kind == *jump));
    let mut may_nest = may_nest;
    if let Some(at) = block.iter().position(exits_early).filter(|_| may_nest > 0) {
        let rest = block.split_off(at + 1);
        if let StmtKind::If { otherwise, .. } = &mut block[at].kind {
            *otherwise = rest;
        }
        may_nest -= 1;
    }
    let Some(last) = block.iter().rposition(|stmt| !stmt.is_trivia()) else { return };
    match &mut block[last].kind {
        kind if kind == jump => _ = block.remove(last),
        StmtKind::If { condition, then, otherwise } => {
            drop_final(then, jump, may_nest);
            drop_final(otherwise, jump, may_nest);
            if then.is_empty() && !otherwise.is_empty() {
                *condition = condition.take().negated();
                std::mem::swap(then, otherwise);
            }
        }
        _ => {}
    }
}

/// Leaving a scope that ends a loop's body is `continue`, unless an inner loop is in the way.
fn leave_by_continue(body: &mut Block) {
    let Some(Stmt { kind: StmtKind::Scope(label, inner), .. }) = body.last_mut() else { return };
    let leave = StmtKind::Leave(*label);
    if !any_stmt(inner, &mut |stmt| stmt.is_loop() && stmt.any(&mut |stmt| stmt.kind == leave)) {
        let mut inner = std::mem::take(inner);
        each_stmt_mut(&mut inner, &mut |stmt| {
            if stmt.kind == leave {
                stmt.kind = StmtKind::Continue;
            }
        });
        body.pop();
        body.append(&mut inner);
    }
}

/// Removes assignments that nothing reads, and what is left empty.
pub fn drop_unused(function: &mut Function) {
    const ROUNDS: usize = 4;
    for _ in 0..ROUNDS {
        let (mut reads, mut changed) = (function.read_counts(), false);
        for dim in function.arrays.iter().flat_map(|array| &array.shape) {
            if let Dim::Var(var) = dim {
                reads[var.0] += 1;
            }
        }
        rewrite(&mut function.body, &mut |mut stmt, out| {
            match &mut stmt.kind {
                StmtKind::Assign(var, value) if reads[var.0] == 0 || value.as_var() == Some(*var) => {
                    stmt.kind = StmtKind::Eval(value.take())
                }
                StmtKind::Atomic { result, .. } => *result = result.filter(|var| reads[var.0] > 0),
                StmtKind::If { condition, then, otherwise } if then.is_empty() && otherwise.is_empty() => {
                    stmt.kind = StmtKind::Eval(condition.take())
                }
                StmtKind::Items(body) if body.is_empty() => return,
                _ => {}
            }
            match &stmt.kind {
                StmtKind::Eval(value) if !value.may_raise() => changed = true,
                _ => out.push(stmt),
            }
        });
        if !changed {
            break;
        }
    }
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

/// Has calls, atomics and loops write straight to the variable that their own is then copied to.
pub fn coalesce(function: &mut Function) {
    let (reads, assignments) = (function.read_counts(), function.assignment_counts());
    let vars = &function.vars;
    let visit = |block: &mut Block| {
        for at in (0..block.len()).rev() {
            if matches!(block[at].kind, StmtKind::Call { .. } | StmtKind::Atomic { .. }) {
                take_copies(block, at, &reads, vars);
            } else {
                assign_directly(block, at, &reads, &assignments, vars);
            }
        }
    };
    visit(&mut function.body);
    each_stmt_mut(&mut function.body, &mut |stmt| {
        stmt.blocks_mut().for_each(visit);
        if let StmtKind::For(range) = &mut stmt.kind {
            adopt_loop_variable(range, &reads, &assignments, vars);
        }
    });
}

/// `t = e; x = s; y = t` becomes `y = e; x = s`, where `s` and `t` are the temporaries of a tuple assignment.
fn assign_directly(block: &mut Block, at: usize, reads: &[usize], assignments: &[usize], vars: &[Var]) {
    let is_temporary = |var: &VarId| !vars[var.0].split && (reads[var.0], assignments[var.0]) == (1, 1);
    let (StmtKind::Assign(temporary, _), mut names) = (&block[at].kind, FxHashSet::default()) else { return };
    for (offset, copy) in block[at + 1..].iter().enumerate().take_while(|_| is_temporary(temporary)) {
        let StmtKind::Assign(target, value) = &copy.kind else { return };
        let Some(source) =
            value.as_var().filter(is_temporary).filter(|_| vars[target.0].split && names.insert(&vars[target.0].name))
        else {
            return;
        };
        if source == *temporary {
            block[at].assigned_mut()[0] = *target;
            block.remove(at + 1 + offset);
            return;
        }
    }
}

fn take_copies(block: &mut Block, at: usize, reads: &[usize], vars: &[Var]) {
    let mut taken = FxHashSet::default();
    while let Some(Stmt { kind: StmtKind::Assign(target, value), .. }) = block.get(at + 1) {
        let (target, source) = (*target, value.as_var().filter(|source| reads[source.0] == 1 && !vars[source.0].split));
        // `a, a = f()` would have both results written to one place, in no known order.
        match block[at].assigned_mut().iter_mut().find(|result| Some(**result) == source) {
            Some(result) if taken.insert(&vars[target.0].name) => *result = target,
            _ => return,
        }
        block.remove(at + 1);
    }
}

/// `for counter: k = counter; ...` becomes `for k: ...`, if nothing else writes `k`. With one assignment, which comes
/// before every read, `k` cannot be read after the loop.
fn adopt_loop_variable(range: &mut For, reads: &[usize], assignments: &[usize], vars: &[Var]) {
    let Some(Stmt { kind: StmtKind::Assign(var, value), .. }) = range.body.first() else { return };
    let (var, counter) = (*var, range.counter);
    let narrows = matches!(&value.kind, ExprKind::Convert(inner) if inner.as_var() == Some(counter))
        && (value.ty, vars[counter.0].fits_i32, range.simple, reads[counter.0]) == (DType::I32, true, true, 1);
    let name_is_reassigned =
        |stmt: &Stmt| stmt.assigned().iter().any(|other| vars[other.0].split && vars[other.0].name == vars[var.0].name);
    let mut reads_inside = 0;
    each_expr(&range.body, &mut |expr| reads_inside += usize::from(expr.as_var() == Some(var)));
    let bounds_read_name = [&range.stop, &range.step]
        .iter()
        .any(|bound| bound.any(&mut |expr| expr.as_var().is_some_and(|other| vars[other.0].name == vars[var.0].name)));
    if !(narrows || value.as_var() == Some(counter))
        || assignments[var.0] != 1
        || reads_inside != reads[var.0]
        || bounds_read_name
        || any_stmt(&range.body[1..], &mut { name_is_reassigned })
    {
        return;
    }
    range.body.remove(0);
    each_stmt_mut(&mut range.body, &mut |stmt| stmt.rename(&mut |other| if other == counter { var } else { other }));
    range.counter = var;
    for bound in [&mut range.start, &mut range.stop, &mut range.step] {
        *bound = bound.take().to(vars[var.0].ty);
    }
}
