//! Removes the needless jumps and scopes that lowering and inlining leave.

use crate::ir::*;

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
