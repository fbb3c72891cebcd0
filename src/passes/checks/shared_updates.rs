//! Makes atomic each `a[k] += v` whose element other work-items may update too, so that none of them is lost.

use std::collections::BTreeSet;

use crate::dtype::DType::{Bool, F16, F32, F64, U8, U16, U32, U64};
use crate::ir::*;
use crate::passes::support::{Instantiate, Support};

/// The updates that still have their marks.
pub fn marked_sites(program: &Program) -> BTreeSet<SiteId> {
    let mut sites = BTreeSet::new();
    for id in program.callees_first() {
        each_expr(&program.functions[id.0].body, &mut |expr| {
            if let Mark::Updated(site) = expr.mark {
                sites.insert(site);
            }
        });
    }
    sites
}

/// Leaves plain every update but these.
pub fn keep_marks(program: &mut Program, sites: &BTreeSet<SiteId>) {
    program.each_function_mut(|function| {
        each_expr_mut(&mut function.body, &mut |expr| {
            if matches!(expr.mark, Mark::Updated(site) if !sites.contains(&site)) {
                expr.mark = Mark::None;
            }
        })
    });
}

/// Protects the updates at these `sites` that still have their marks. Unless floats must be `exact`, a wider one is rounded to the
/// element's type before it is added.
pub fn protect(program: &mut Program, sites: &BTreeSet<SiteId>, exact: bool, instantiate: Instantiate) {
    let mut is_chosen = |expr: &Expr| matches!(expr.mark, Mark::Updated(site) if sites.contains(&site));
    let order = program.callees_first();
    // An addition to each part would not respect the lock that replacing a complex number takes.
    let mut takes_lock = |stmt: &Stmt| {
        matches!(&stmt.kind, StmtKind::Store(_, value)
            if value.ty.is_complex() && !is_element(value) && value.any(&mut is_chosen) && addend(value, exact).is_none())
    };
    let has_locks = order.iter().any(|id| any_stmt(&program.functions[id.0].body, &mut takes_lock));
    let mut support = Support::new(program, instantiate);
    for id in order {
        support.rewrite(id, |function, support| {
            let mut body = std::mem::take(&mut function.body);
            rewrite(&mut body, &mut |stmt, out| match stmt.kind {
                // This stands for an update that no atomic can make.
                StmtKind::Store(_, Expr { mark: Mark::Updated(site), .. }) => out
                    .extend(sites.contains(&site).then(|| Stmt::from(StmtKind::Fault(site, Vec::new())).at(stmt.span))),
                StmtKind::Store(place, value) if value.any(&mut is_chosen) => {
                    let first = out.len();
                    match addend(&value, exact).filter(|_| !(has_locks && value.ty.is_complex())) {
                        Some(addend) => out.push(atomic(AtomicOp::Add, place, vec![addend], None)),
                        None => retry(function, support, place, value, out),
                    }
                    out[first..].iter_mut().filter(|made| !made.is_loop()).for_each(|made| made.span = stmt.span);
                }
                _ => out.push(stmt),
            });
            function.body = body;
        });
    }
}

fn is_element(expr: &Expr) -> bool {
    matches!(expr.mark, Mark::Updated(_))
}

fn atomic(op: AtomicOp, place: Place, operands: Vec<Expr>, result: Option<VarId>) -> Stmt {
    StmtKind::Atomic { op, place, operands, result }.into()
}

/// What the update adds to its element, if an atomic addition can stand for it.
fn addend(value: &Expr, exact: bool) -> Option<Expr> {
    let ty = value.ty;
    let sum = match &value.kind {
        _ if matches!(ty, Bool | F16) => return None,
        ExprKind::Convert(sum) if ty.is_integer() && sum.ty.is_integer() && value.mark.check().is_none() => sum,
        ExprKind::Convert(sum) if ty.is_complex() || ty.is_float() && !exact => sum,
        _ => value,
    };
    let addend = match &sum.kind {
        ExprKind::Binary(BinaryOp::Add, pair) => pair[1].clone(),
        ExprKind::Binary(BinaryOp::Subtract, pair) => match pair[1].kind {
            ExprKind::Literal(Literal::Int(step), Written(None)) => Expr::int(-step, sum.ty),
            ExprKind::Literal(Literal::Float(step), Written(None)) => Expr::float(-step, sum.ty),
            _ => Expr::unary(UnaryOp::Negate, pair[1].clone()),
        },
        ExprKind::Math(function, operands) if **function == math::FMA => {
            Expr::binary(BinaryOp::Multiply, operands[0].clone(), operands[1].clone())
        }
        _ => return None,
    };
    Some(addend.to(ty))
}

/// Works out the new value from the old one, again and again until no other work-item has come between.
fn retry(function: &mut Function, support: &mut Support, mut place: Place, mut value: Expr, out: &mut Block) {
    fn save_operands(function: &mut Function, expr: &mut Expr, out: &mut Block) {
        match expr.any(&mut is_element) {
            _ if is_element(expr) => {}
            true => expr.each_child_mut(&mut |operand| save_operands(function, operand, out)),
            false => *expr = function.save_unless_atom("operand", expr.take(), out),
        }
    }
    place.indices.iter_mut().for_each(|index| *index = function.save_unless_atom("at", index.take(), out));
    save_operands(function, &mut value, out);

    let ty = value.ty;
    let stored = if ty == Bool {
        U8
    } else if ty == F16 {
        U16
    } else {
        ty
    };
    let [old, found] = ["old", "found"].map(|name| function.add_var(name, stored));
    let (expected, seen) = (function.read(old), function.read(found));
    value.each_mut(&mut |expr| match ty {
        _ if !is_element(expr) => {}
        F16 => *expr = support.call("half_to_float", vec![expected.clone()]).to(F16),
        _ => *expr = expected.clone().to(ty),
    });
    let next = if ty == F16 { support.call("half_bits", vec![value.to(F32)]) } else { value.to(stored) };
    let is_done = have_same_bits(seen.clone(), expected.clone());
    // Replacing zero by zero is an atomic load.
    out.push(atomic(AtomicOp::Replace, place.clone(), vec![Expr::zero(stored); 2], Some(old)));
    let body = vec![
        atomic(AtomicOp::Replace, place, vec![expected, next], Some(found)),
        Stmt::when(is_done, vec![StmtKind::Break.into()]),
        Stmt::assign(old, seen),
    ];
    if ty.is_complex() {
        // It may wait for another work-item's lock, as a user's loop may, so it needs polls and cannot use vectors.
        out.push(StmtKind::While { condition: Expr::bool(true), body, origin: Origin::User }.into());
    } else {
        out.push(Stmt::forever(body));
    }
}

fn have_same_bits(a: Expr, b: Expr) -> Expr {
    if a.ty.is_complex() {
        let same = |part| have_same_bits(Expr::unary(part, a.clone()), Expr::unary(part, b.clone()));
        return same(UnaryOp::Real).and(same(UnaryOp::Imaginary));
    }
    Expr::compare(Comparison::Equal, bits(a), bits(b))
}

fn bits(value: Expr) -> Expr {
    match value.ty {
        F32 => value.reinterpret(U32),
        F64 => value.reinterpret(U64),
        _ => value,
    }
}
