//! Turns parts of expressions into statements, keeping the order and the conditions of their evaluation.

use crate::ir::*;

/// Calls `lower` on each node that is `wanted`, operands first. It may push statements, and rewrites the node. Where
/// such a node is evaluated only sometimes, the `and`, `or` or conditional expression around it becomes an `if`.
pub fn hoist(
    function: &mut Function,
    wanted: impl Fn(&Expr) -> bool,
    lower: impl FnMut(&mut Function, &mut Expr, &mut Block),
) {
    let mut body = std::mem::take(&mut function.body);
    hoist_in(function, &mut body, wanted, lower);
    function.body = body;
}

/// As [`hoist`], in a block that is not part of the function's body at the moment.
pub fn hoist_in(
    function: &mut Function,
    block: &mut Block,
    wanted: impl Fn(&Expr) -> bool,
    lower: impl FnMut(&mut Function, &mut Expr, &mut Block),
) {
    let mut hoister = Hoister { function, wanted, lower };
    rewrite(block, &mut |mut stmt, out| {
        let mut before = Block::new();
        stmt.each_operand_mut(&mut |operand| hoister.expr(operand, &mut before));
        before
            .iter_mut()
            .filter(|hoisted| hoisted.span == Default::default())
            .for_each(|hoisted| hoisted.span = stmt.span);
        match stmt.kind {
            StmtKind::While { condition, body, origin } => {
                out.push(Stmt::repeat(before, condition, body, origin).at(stmt.span))
            }
            _ => out.extend(before.into_iter().chain([stmt])),
        }
    });
}

struct Hoister<'a, W, L> {
    function: &'a mut Function,
    wanted: W,
    lower: L,
}

impl<W: Fn(&Expr) -> bool, L: FnMut(&mut Function, &mut Expr, &mut Block)> Hoister<'_, W, L> {
    fn expr(&mut self, expr: &mut Expr, out: &mut Block) {
        let is_or = matches!(expr.kind, ExprKind::Or(_));
        let holds_wanted = |arms: &[Expr]| arms.iter().any(|arm| arm.any(&mut |expr| (self.wanted)(expr)));
        let result = Expr { kind: ExprKind::Var(VarId(0)), ..*expr };
        match &mut expr.kind {
            ExprKind::And(pair) | ExprKind::Or(pair) if holds_wanted(&pair[1..]) => {
                let var = self.function.add_var_for("holds", &result);
                out.extend(self.assignment(var, pair[0].take()));
                let then = self.assignment(var, pair[1].take());
                *expr = self.function.read(var);
                out.push(Stmt::when(if is_or { expr.clone().negated() } else { expr.clone() }, then));
            }
            ExprKind::Select(parts) if holds_wanted(&parts[1..]) => {
                let var = self.function.add_var_for("chosen", &result);
                self.expr(&mut parts[0], out);
                let (then, otherwise) = (self.assignment(var, parts[1].take()), self.assignment(var, parts[2].take()));
                out.push(StmtKind::If { condition: parts[0].take(), then, otherwise }.into());
                expr.kind = ExprKind::Var(var);
            }
            _ => {
                expr.each_child_mut(&mut |child| self.expr(child, out));
                if (self.wanted)(expr) {
                    (self.lower)(self.function, expr, out);
                }
            }
        }
    }

    fn assignment(&mut self, var: VarId, mut value: Expr) -> Block {
        let mut block = Block::new();
        self.expr(&mut value, &mut block);
        block.push(Stmt::assign(var, value));
        block
    }
}
