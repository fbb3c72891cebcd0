//! Assignments to each part of a value in turn become one assignment, where none reads what an earlier one wrote.

use super::access::{as_part, as_write, depends_on, is_same, variable_of, write};
use super::variables::Wholes;
use crate::ir::*;
use crate::structure::Structure;

pub fn gather(function: &mut Function, wholes: &Wholes) {
    let mut body = std::mem::take(&mut function.body);
    let visit = |block: &mut Block| while gather_once(function, wholes, block) {};
    visit(&mut body);
    each_stmt_mut(&mut body, &mut |stmt| stmt.blocks_mut().for_each(visit));
    function.body = body;
}

/// Where a temporary is last read to be copied to a variable, has that variable hold the value from the start.
pub fn adopt_names(function: &mut Function) {
    let (reads, assignments, vars) = (function.read_counts(), function.assignment_counts(), &function.vars);
    let visit = |block: &mut Block| {
        for at in (0..block.len()).rev() {
            let StmtKind::Assign(named, value) = &block[at].kind else { continue };
            let is_temporary =
                |var: &VarId| vars[var.0].is_temporary && assignments[var.0] == 1 && vars[var.0].structure.is_some();
            let (named, Some(temporary)) = (*named, value.as_var().filter(is_temporary)) else { continue };
            let Some(first) = block[..at].iter().rposition(|stmt| stmt.assigned() == [temporary]) else { continue };
            let mut is_mentioned = false;
            each_stmt(&block[first..at], &mut |stmt| {
                is_mentioned |= stmt.is_jump();
                stmt.each_mention(&mut |holder| {
                    is_mentioned |= matches!(holder, Holder::Var(var) if vars[var.0].name == vars[named.0].name)
                })
            });
            if !is_mentioned && count_reads(&block[first..=at], temporary) == reads[temporary.0] {
                block.remove(at);
                let mut renamed = |var: VarId| if var == temporary { named } else { var };
                each_stmt_mut(&mut block[first..at], &mut |stmt| stmt.rename(&mut renamed));
            }
        }
    };
    visit(&mut function.body);
    each_stmt_mut(&mut function.body, &mut |stmt| stmt.blocks_mut().for_each(visit));
}

/// Removes the assignments of a value to itself.
pub fn drop_idle(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |stmt, out| {
        let is_idle = |(target, value): (Expr, &Expr)| variable_of(&target).is_some() && is_same(&target, value);
        if !as_write(function, &stmt).is_some_and(is_idle) {
            out.push(stmt);
        }
    });
    function.body = body;
}

/// Gives whether it found any. A row that it assigns whole may then be gathered with the other rows.
fn gather_once(function: &Function, wholes: &Wholes, block: &mut Block) -> bool {
    let (mut rest, mut found) = (std::mem::take(block).into_iter(), false);
    while !rest.as_slice().is_empty() {
        let gathered = gathered(function, wholes, rest.as_slice());
        found |= gathered.is_some();
        match gathered {
            Some((count, kind)) => block.extend(rest.nth(count - 1).map(|last| Stmt { kind, ..last })),
            None => block.extend(rest.next()),
        }
    }
    found
}

/// The one statement that does the work of the first few, and how many those are.
fn gathered(function: &Function, wholes: &Wholes, block: &[Stmt]) -> Option<(usize, StmtKind)> {
    let (whole, structure, _) = as_part(function, &as_write(function, &block[0])?.0)?;
    let (mut parts, mut written) = (vec![None; structure.part_count()], Vec::<Expr>::new());
    for (target, value) in block.iter().map_while(|stmt| as_write(function, stmt)) {
        let Some((_, _, at)) = as_part(function, &target).filter(|part| is_same(&part.0, &whole)) else { break };
        let is_stale = |earlier: &Expr| [value, &target].iter().any(|read| depends_on(function, read, earlier));
        if parts[at].is_some() || written.iter().any(is_stale) {
            break;
        }
        parts[at] = Some(value.clone());
        written.push(target);
    }
    let complete = |(at, part): (usize, Option<Expr>)| part.or_else(|| unused(wholes, &whole, &structure, at));
    let parts = parts.into_iter().enumerate().map(complete).collect::<Option<_>>()?;
    Some((written.len(), write(whole, Expr::compound(Compound::Build(structure), parts, WHOLE))))
}

/// A value for a part of a variable, if nothing reads that part.
fn unused(wholes: &Wholes, whole: &Expr, structure: &Structure, at: usize) -> Option<Expr> {
    let (var, part, mut outer, mut path) = (variable_of(whole)?, structure.part(at), whole, vec![at]);
    while let ExprKind::Compound(Compound::Part(_, at), next) = &outer.kind {
        path.insert(0, *at);
        outer = &next[0];
    }
    let leaf = |(within, ty): (Vec<usize>, _)| {
        wholes.is_unused(var, [&path[..], &within].concat()).then(|| Expr::compound(Compound::Unused, Vec::new(), ty))
    };
    let leaves = part.paths().into_iter().map(leaf).collect::<Option<Vec<_>>>()?;
    Some(Expr::build(&part, &mut leaves.into_iter()))
}
