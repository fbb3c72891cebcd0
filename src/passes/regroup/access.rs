//! Variables, elements and their parts as things that are read and written, and which of them may overlap.

use std::sync::Arc;

use crate::dtype::DType;
use crate::ir::*;
use crate::structure::Structure;

/// What a statement assigns or stores, and the value.
pub fn as_write<'s>(function: &Function, stmt: &'s Stmt) -> Option<(Expr, &'s Expr)> {
    match &stmt.kind {
        StmtKind::Assign(_, Expr { kind: ExprKind::Compound(Compound::Replace, pair), .. }) => {
            Some((pair[0].clone(), &pair[1]))
        }
        StmtKind::Assign(var, value) => Some((function.read(*var), value)),
        StmtKind::Store(place, value) => Some((Expr::new(ExprKind::Load(place.clone()), value.ty), value)),
        _ => None,
    }
}

/// The inverse of [`as_write`].
pub fn write(target: Expr, value: Expr) -> StmtKind {
    match target.kind {
        ExprKind::Var(var) => StmtKind::Assign(var, value),
        ExprKind::Load(place) => StmtKind::Store(place, value),
        _ => {
            let var = variable_of(&target).expect("only variables, elements and their parts are written");
            StmtKind::Assign(var, Expr::compound(Compound::Replace, vec![target, value], WHOLE))
        }
    }
}

/// The variable that an expression is, or is a part of.
pub fn variable_of(expr: &Expr) -> Option<VarId> {
    match &expr.kind {
        ExprKind::Compound(Compound::Part(..), whole) => variable_of(&whole[0]),
        _ => expr.as_var(),
    }
}

/// What an expression is a part of, the type of that, and the part's position.
pub fn as_part(function: &Function, expr: &Expr) -> Option<(Expr, Arc<Structure>, usize)> {
    match &expr.kind {
        ExprKind::Compound(Compound::Part(structure, at), whole) => Some((whole[0].clone(), structure.clone(), *at)),
        // A struct holds a `bool` as a byte already.
        ExprKind::Convert(inner) if (inner.ty, expr.ty) == (DType::Bool, DType::U8) => as_part(function, inner),
        ExprKind::Load(place) => {
            let (last, outer) = place.indices.split_last()?;
            let (at, whole) = (last.as_int()?, Place { array: place.array, indices: outer.into() });
            let structure = function.arrays[place.array.0].structure_at(&whole)?;
            Some((Expr::new(ExprKind::Load(whole), WHOLE), structure.into(), usize::try_from(at).ok()?))
        }
        _ => None,
    }
}

/// Whether two nodes do the same to operands of the same types, and print alike.
pub fn is_same_node(a: &Expr, b: &Expr) -> bool {
    a.is_same_node(b)
        && a.constant_name() == b.constant_name()
        && a.children().iter().map(|child| child.ty).eq(b.children().iter().map(|child| child.ty))
}

pub fn is_same(a: &Expr, b: &Expr) -> bool {
    a.is_same_by(b, &|a, b| a.constant_name() == b.constant_name())
}

/// A variable, an element, or a part of either. A position in it that is not a constant is `None`.
struct Access {
    holder: Holder,
    path: Vec<Option<i128>>,
}

impl Access {
    fn of(function: &Function, expr: &Expr) -> Option<Access> {
        match &expr.kind {
            ExprKind::Var(var) => Some(Access { holder: Holder::Var(*var), path: Vec::new() }),
            ExprKind::Load(place) | ExprKind::Address(place) => {
                let within = place.indices.iter().skip(function.arrays[place.array.0].indices());
                Some(Access { holder: Holder::Array(place.array), path: within.map(Expr::as_int).collect() })
            }
            ExprKind::Compound(Compound::Part(_, at), whole) if variable_of(expr).is_some() => {
                let mut access = Access::of(function, &whole[0])?;
                access.path.push(Some(*at as i128));
                Some(access)
            }
            _ => None,
        }
    }

    fn may_overlap(&self, other: &Access, function: &Function) -> bool {
        match (self.holder, other.holder) {
            (ours, theirs) if ours == theirs => {
                self.path.iter().zip(&other.path).all(|(a, b)| a.is_none() || b.is_none() || a == b)
            }
            // They may be printed as one.
            (Holder::Var(a), Holder::Var(b)) => {
                let (a, b) = (&function.vars[a.0], &function.vars[b.0]);
                a.split && b.split && a.name == b.name
            }
            (Holder::Array(_), Holder::Array(_)) => function.is_param(self.holder) && function.is_param(other.holder),
            _ => false,
        }
    }
}

/// Whether a write to `target` may change the value of `expr`.
pub fn depends_on(function: &Function, expr: &Expr, target: &Expr) -> bool {
    fn search(function: &Function, expr: &Expr, target: &Access) -> bool {
        let is_touched = match Access::of(function, expr) {
            Some(own @ Access { holder: Holder::Var(_), .. }) => return own.may_overlap(target, function),
            Some(own) => own.may_overlap(target, function),
            None => matches!(target.holder, Holder::Array(_)) && touches_memory(expr),
        };
        is_touched || expr.children().into_iter().any(|child| search(function, child, target))
    }
    Access::of(function, target).is_none_or(|target| search(function, expr, &target))
}

/// Of one node.
pub fn touches_memory(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Load(_) | ExprKind::Address(_) => true,
        ExprKind::Call(_, args) => args.iter().any(|arg| arg.place().is_some()),
        _ => false,
    }
}

/// By function, whether a call of it does more than give its results.
pub fn effectful_functions(program: &Program) -> Vec<bool> {
    let mut effectful = Vec::from_iter(program.functions.iter().map(|own| own.recursive || own.foreign.is_some()));
    for id in program.callees_first() {
        let function = &program.functions[id.0];
        let mut has_effects = any_stmt(&function.body, &mut |stmt| match &stmt.kind {
            StmtKind::Store(place, _) => function.is_param(Holder::Array(place.array)),
            kind => matches!(
                kind,
                StmtKind::Atomic { .. } | StmtKind::Barrier(_) | StmtKind::Print(..) | StmtKind::Perform(..)
            ),
        });
        function.each_call(&mut |callee, _| has_effects |= effectful[callee.0]);
        effectful[id.0] |= has_effects;
    }
    effectful
}
