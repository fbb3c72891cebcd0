//! Copy coalescing: removes the temporaries that lowering leaves between a value and its variable.

use rustc_hash::FxHashSet;

use crate::dtype::DType;
use crate::ir::*;

/// Has calls, atomics and loops write straight to the variable that their own is then copied to.
pub fn coalesce(function: &mut Function) {
    coalesce_into(function, &|_| true);
}

/// The same, but it leaves the numbers of a vector or a record to be assigned in order.
pub fn coalesce_numbers(function: &mut Function) {
    let groupings = function.groupings.clone();
    coalesce_into(function, &|var| !groupings.has_leaf(&var.name));
}

fn coalesce_into(function: &mut Function, is_target: &dyn Fn(&Var) -> bool) {
    let (reads, assignments) = (function.read_counts(), function.assignment_counts());
    let vars = &function.vars;
    let visit = |block: &mut Block| {
        for at in (0..block.len()).rev() {
            if matches!(block[at].kind, StmtKind::Call { .. } | StmtKind::Atomic { .. }) {
                take_copies(block, at, &reads, vars, is_target);
            } else {
                assign_directly(block, at, &reads, &assignments, vars, is_target);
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
fn assign_directly(
    block: &mut Block,
    at: usize,
    reads: &[usize],
    assignments: &[usize],
    vars: &[Var],
    is_target: &dyn Fn(&Var) -> bool,
) {
    let is_temporary = |var: &VarId| !vars[var.0].split && (reads[var.0], assignments[var.0]) == (1, 1);
    let (StmtKind::Assign(temporary, _), mut names) = (&block[at].kind, FxHashSet::default()) else { return };
    for (offset, copy) in block[at + 1..].iter().enumerate().take_while(|_| is_temporary(temporary)) {
        let StmtKind::Assign(target, value) = &copy.kind else { return };
        if !is_target(&vars[target.0]) {
            return;
        }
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

fn take_copies(block: &mut Block, at: usize, reads: &[usize], vars: &[Var], is_target: &dyn Fn(&Var) -> bool) {
    let mut taken = FxHashSet::default();
    while let Some(Stmt { kind: StmtKind::Assign(target, value), .. }) = block.get(at + 1) {
        let (target, source) = (*target, value.as_var().filter(|source| reads[source.0] == 1 && !vars[source.0].split));
        // `a, a = f()` would have both results written to one place, in no known order.
        match block[at].assigned_mut().iter_mut().find(|result| Some(**result) == source) {
            Some(result) if is_target(&vars[target.0]) && taken.insert(&vars[target.0].name) => *result = target,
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
    let bounds_read_name = [&range.stop, &range.step]
        .iter()
        .any(|bound| bound.any(&mut |expr| expr.as_var().is_some_and(|other| vars[other.0].name == vars[var.0].name)));
    if !(narrows || value.as_var() == Some(counter))
        || assignments[var.0] != 1
        || count_reads(&range.body, var) != reads[var.0]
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
