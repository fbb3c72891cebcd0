//! Traversals. Operands are visited in the order in which they are evaluated.

use super::*;

/// Defines a shared and a mutable traversal from one body.
macro_rules! children {
    ($each_child:ident, $each_operand:ident, $blocks:ident, $assigned:ident, $iter:ident, $from:ident $(, $mut:tt)?) => {
        impl Arg {
            fn $each_operand<'a>(&'a $($mut)? self, visit: &mut impl FnMut(&'a $($mut)? Expr)) {
                match self {
                    Arg::Value(value) => visit(value),
                    Arg::Array(place) | Arg::Tail(place) => place.indices.$iter().for_each(visit),
                }
            }
        }

        impl Expr {
            pub fn $each_child<'a>(&'a $($mut)? self, visit: &mut impl FnMut(&'a $($mut)? Expr)) {
                use ExprKind::*;
                match &$($mut)? self.kind {
                    Literal(..) | Var(_) | Extent(..) | Stride(..) | Query(_) | Hardware(..) => {}
                    Load(place) | Address(place) => place.indices.$iter().for_each(visit),
                    Unary(_, operand) | Convert(operand) | Reinterpret(operand) | Require(_, _, operand) => visit(operand),
                    Binary(_, pair) | Compare(_, pair) | Index(_, pair) => pair.$iter().for_each(visit),
                    And(pair) | Or(pair) | Complex(pair) => pair.$iter().for_each(visit),
                    Select(operands) => operands.$iter().for_each(visit),
                    Math(_, operands) | Intrinsic(_, operands) | Compound(_, operands) => operands.$iter().for_each(visit),
                    Call(_, args) => args.$iter().for_each(|arg| arg.$each_operand(visit)),
                }
            }
        }

        impl Stmt {
            /// Visits the statement's own expressions, not those of its blocks.
            pub fn $each_operand<'a>(&'a $($mut)? self, visit: &mut impl FnMut(&'a $($mut)? Expr)) {
                use StmtKind::*;
                match &$($mut)? self.kind {
                    Assign(_, value) | Eval(value) => visit(value),
                    If { condition, .. } | While { condition, .. } => visit(condition),
                    Store(place, value) => std::iter::once(value).chain(place.indices.$iter()).for_each(visit),
                    Atomic { place, operands, .. } => place.indices.$iter().chain(operands).for_each(visit),
                    Call { args, .. } => args.$iter().for_each(|arg| arg.$each_operand(visit)),
                    Print(_, values) | Fault(_, values) | Return(values) | Perform(_, values) | Declare(_, values) => values.$iter().for_each(visit),
                    For(range) => {
                        let super::For { start, stop, step, .. } = &$($mut)? **range;
                        [start, stop, step].into_iter().for_each(visit);
                    }
                    Barrier(barrier) => barrier.operands.$iter().for_each(visit),
                    Clear(_) | Stop | Break | Continue | Scope(..) | Leave(_) | Items(_) | Comment { .. } | Blank => {}
                }
            }

            pub fn $blocks(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Block> {
                use StmtKind::*;
                let blocks = match &$($mut)? self.kind {
                    If { then, otherwise, .. } => [Some(then), Some(otherwise)],
                    While { body, .. } | Scope(_, body) | Items(body) => [Some(body), None],
                    For(range) => [Some(&$($mut)? range.body), None],
                    Assign(..) | Store(..) | Eval(_) | Call { .. } | Atomic { .. } | Clear(_) | Barrier(_) | Print(..) => [None, None],
                    Fault(..) | Stop | Break | Continue | Return(_) | Leave(_) | Perform(..) => [None, None],
                    Comment { .. } | Blank | Declare(..) => [None, None],
                };
                blocks.into_iter().flatten()
            }

            /// The variables that the statement itself assigns.
            pub fn $assigned(&$($mut)? self) -> &$($mut)? [VarId] {
                use StmtKind::*;
                match &$($mut)? self.kind {
                    Assign(var, _) | Atomic { result: Some(var), .. } => std::slice::$from(var),
                    Barrier(super::Barrier { result: Some(var), .. }) => std::slice::$from(var),
                    Call { results, .. } => results,
                    For(range) => std::slice::$from(&$($mut)? range.counter),
                    Store(..) | Eval(_) | Atomic { result: None, .. } | Clear(_) | Barrier(_) | Print(..) | Fault(..) => &$($mut)? [],
                    Stop | If { .. } | While { .. } | Break | Continue | Return(_) | Scope(..) | Leave(_) => &$($mut)? [],
                    Items(_) | Perform(..) | Comment { .. } | Blank | Declare(..) => &$($mut)? [],
                }
            }
        }
    };
}
children!(each_child, each_operand, blocks, assigned, iter, from_ref);
children!(each_child_mut, each_operand_mut, blocks_mut, assigned_mut, iter_mut, from_mut, mut);

impl Expr {
    /// Visits every node, operands first.
    pub fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        self.each_child(&mut |child| child.each(visit));
        visit(self);
    }

    /// Visits every node, operands first.
    pub fn each_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        self.each_child_mut(&mut |child| child.each_mut(visit));
        visit(self);
    }

    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        let mut found = test(self);
        self.each_child(&mut |child| found = found || child.any(test));
        found
    }
}

impl Stmt {
    /// Visits every node of the statement's own expressions.
    pub fn each_node<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        self.each_operand(&mut |operand| operand.each(visit));
    }

    pub fn each_node_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        self.each_operand_mut(&mut |operand| operand.each_mut(visit));
    }

    pub fn any_node(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        let mut found = false;
        self.each_operand(&mut |operand| found = found || operand.any(test));
        found
    }

    /// Whether this statement, or one inside it, passes the test.
    pub fn any(&self, test: &mut impl FnMut(&Stmt) -> bool) -> bool {
        any_stmt(std::slice::from_ref(self), test)
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, StmtKind::While { .. } | StmtKind::For(_))
    }

    /// Who wrote it, if it is a loop.
    pub fn origin(&self) -> Option<Origin> {
        match &self.kind {
            StmtKind::While { origin, .. } => Some(*origin),
            StmtKind::For(range) => Some(range.origin),
            _ => None,
        }
    }

    /// Whether it is a loop of the source, rather than one that a pass made.
    pub fn is_source_loop(&self) -> bool {
        self.origin().is_some_and(|origin| origin != Origin::Compiler)
    }

    /// The condition of a statement that does nothing but fault if that holds, as an `assert` does.
    pub fn failed_test(&self) -> Option<&Expr> {
        let StmtKind::If { condition, then, otherwise } = &self.kind else { return None };
        matches!((&then[..], &otherwise[..]), ([Stmt { kind: StmtKind::Fault(..), .. }], [])).then_some(condition)
    }

    pub fn is_prange(&self) -> bool {
        matches!(&self.kind, StmtKind::For(range) if range.parallel)
    }

    pub fn is_jump(&self) -> bool {
        matches!(self.kind, StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) | StmtKind::Leave(_))
    }

    /// Whether it matters only to a reader.
    pub fn is_trivia(&self) -> bool {
        matches!(self.kind, StmtKind::Comment { .. } | StmtKind::Blank | StmtKind::Declare(..))
    }

    pub fn is_trailing_comment(&self) -> bool {
        matches!(self.kind, StmtKind::Comment { trailing: true, .. })
    }

    /// Visits the statement's own calls.
    pub fn each_call<'a>(&'a self, visit: &mut impl FnMut(FuncId, &'a [Arg])) {
        self.each_node(&mut |expr| {
            if let ExprKind::Call(callee, args) = &expr.kind {
                visit(*callee, args);
            }
        });
        if let StmtKind::Call { callee, args, .. } = &self.kind {
            visit(*callee, args);
        }
    }

    pub fn each_call_mut(&mut self, visit: &mut impl FnMut(&mut FuncId, &mut Vec<Arg>)) {
        self.each_node_mut(&mut |expr| {
            if let ExprKind::Call(callee, args) = &mut expr.kind {
                visit(callee, args);
            }
        });
        if let StmtKind::Call { callee, args, .. } = &mut self.kind {
            visit(callee, args);
        }
    }

    /// Visits the elements and rows that the statement itself names, those inside an index first.
    pub fn each_place_mut(&mut self, visit: &mut impl FnMut(&mut Place)) {
        fn of_args(args: &mut [Arg], visit: &mut impl FnMut(&mut Place)) {
            for arg in args {
                if let Arg::Array(place) | Arg::Tail(place) = arg {
                    visit(place);
                }
            }
        }
        self.each_node_mut(&mut |expr| match &mut expr.kind {
            ExprKind::Load(place) | ExprKind::Address(place) => visit(place),
            ExprKind::Call(_, args) => of_args(args, visit),
            _ => {}
        });
        match &mut self.kind {
            StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } => visit(place),
            StmtKind::Call { args, .. } => of_args(args, visit),
            _ => {}
        }
    }

    /// Visits the variables and arrays that the statement itself names.
    pub fn each_mention(&self, visit: &mut impl FnMut(Holder)) {
        self.each_node(&mut |expr| match &expr.kind {
            ExprKind::Var(var) => visit(Holder::Var(*var)),
            ExprKind::Load(place) | ExprKind::Address(place) => visit(Holder::Array(place.array)),
            _ => {}
        });
        self.each_call(&mut |_, args| {
            args.iter().filter_map(Arg::place).for_each(|place| visit(Holder::Array(place.array)))
        });
        match &self.kind {
            StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } => visit(Holder::Array(place.array)),
            StmtKind::Clear(array) | StmtKind::Declare(array, _) => visit(Holder::Array(*array)),
            _ => {}
        }
        self.assigned().iter().for_each(|&var| visit(Holder::Var(var)));
    }

    /// Replaces the variables that the statement itself names.
    pub fn rename(&mut self, renamed: &mut impl FnMut(VarId) -> VarId) {
        self.each_node_mut(&mut |expr| {
            if let ExprKind::Var(var) = &mut expr.kind {
                *var = renamed(*var);
            }
        });
        self.assigned_mut().iter_mut().for_each(|var| *var = renamed(*var));
    }
}

impl Function {
    pub fn each_call<'a>(&'a self, visit: &mut impl FnMut(FuncId, &'a [Arg])) {
        each_stmt(&self.body, &mut |stmt| stmt.each_call(visit));
    }
}

/// Visits every statement, each before those inside it.
pub fn each_stmt<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks().for_each(|inner| each_stmt(inner, visit));
    }
}

pub fn each_stmt_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks_mut().for_each(|inner| each_stmt_mut(inner, visit));
    }
}

pub fn any_stmt(block: &[Stmt], test: &mut impl FnMut(&Stmt) -> bool) -> bool {
    block.iter().any(|stmt| test(stmt) || stmt.blocks().any(|inner| any_stmt(inner, test)))
}

/// Visits every node of every expression, operands first.
pub fn each_expr<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Expr)) {
    each_stmt(block, &mut |stmt| stmt.each_node(visit));
}

pub fn count_reads(block: &[Stmt], var: VarId) -> usize {
    let mut count = 0;
    each_expr(block, &mut |expr| count += usize::from(expr.as_var() == Some(var)));
    count
}

pub fn each_expr_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Expr)) {
    each_stmt_mut(block, &mut |stmt| stmt.each_node_mut(visit));
}

/// Replaces each statement, inner ones first, by whatever `replace` pushes for it.
pub fn rewrite(block: &mut Block, replace: &mut impl FnMut(Stmt, &mut Block)) {
    let old = std::mem::take(block);
    block.reserve(old.len());
    for mut stmt in old {
        stmt.blocks_mut().for_each(|inner| rewrite(inner, replace));
        replace(stmt, block);
    }
}

/// The number of statements and expression nodes.
pub fn size(block: &[Stmt]) -> usize {
    let mut count = 0;
    each_stmt(block, &mut |stmt| {
        count += 1;
        stmt.each_node(&mut |_| count += 1);
    });
    count
}

/// Visits the jumps in `stmt` whose targets are outside it.
pub fn each_escaping_jump<'a>(stmt: &'a Stmt, visit: &mut impl FnMut(&'a Stmt)) {
    fn search<'a>(stmt: &'a Stmt, in_loop: bool, labels: &mut Vec<Label>, visit: &mut impl FnMut(&'a Stmt)) {
        match &stmt.kind {
            StmtKind::Break | StmtKind::Continue if in_loop => {}
            StmtKind::Leave(label) if labels.contains(label) => {}
            _ if stmt.is_jump() => visit(stmt),
            kind => {
                let open = labels.len();
                labels.extend(if let StmtKind::Scope(label, _) = kind { Some(*label) } else { None });
                stmt.blocks().flatten().for_each(|inner| search(inner, in_loop || stmt.is_loop(), labels, visit));
                labels.truncate(open);
            }
        }
    }
    search(stmt, false, &mut Vec::new(), visit);
}

/// Whether a jump leaves `block`.
pub fn has_escaping_jump(block: &[Stmt]) -> bool {
    block.iter().any(Stmt::may_jump_out)
}

impl Stmt {
    /// Whether `test` holds for a jump in it whose target is outside it.
    pub fn any_escaping_jump(&self, test: impl Fn(&Stmt) -> bool) -> bool {
        let mut found = false;
        each_escaping_jump(self, &mut |jump| found |= test(jump));
        found
    }

    pub fn may_jump_out(&self) -> bool {
        self.any_escaping_jump(|_| true)
    }
}

/// Replaces each jump that leaves `block` by what `replace` pushes for it.
pub fn replace_escaping_jumps(block: &mut Block, replace: &mut impl FnMut(Stmt, &mut Block)) {
    fn search(block: &mut Block, in_loop: bool, labels: &mut Vec<Label>, replace: &mut impl FnMut(Stmt, &mut Block)) {
        for mut stmt in std::mem::take(block) {
            let stays = match &stmt.kind {
                StmtKind::Break | StmtKind::Continue => in_loop,
                StmtKind::Leave(label) => labels.contains(label),
                _ => !stmt.is_jump(),
            };
            let (open, in_loop) = (labels.len(), in_loop || stmt.is_loop());
            labels.extend(if let StmtKind::Scope(label, _) = stmt.kind { Some(label) } else { None });
            stmt.blocks_mut().for_each(|inner| search(inner, in_loop, labels, replace));
            labels.truncate(open);
            if stays { block.push(stmt) } else { replace(stmt, block) }
        }
    }
    search(block, false, &mut Vec::new(), replace);
}

/// The variables that the block assigns, perhaps more than once each.
pub fn assigned_in(block: &[Stmt]) -> Vec<VarId> {
    let mut assigned = Vec::new();
    each_stmt(block, &mut |stmt| assigned.extend_from_slice(stmt.assigned()));
    assigned
}
