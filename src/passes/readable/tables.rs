//! Constant tables. The front end picks an item of a tuple by a tree of choices, which suits vectors but not readers.

use std::sync::Arc;

use crate::dtype::DType::{self, I32, I64};
use crate::ir::*;
use crate::limits;

/// A choice between two numbers reads well as it is.
const SHORTEST: usize = 3;

/// Looks up in a table each value that is picked from among literals.
pub fn find_tables(function: &mut Function) {
    let vars = &function.vars;
    each_stmt_mut(&mut function.body, &mut |stmt| {
        let own = stmt.assigned().first().map(|var| &vars[var.0]).filter(|var| !var.is_temporary);
        let own = own.and_then(|var| var.name.rsplit('.').next());
        stmt.each_operand_mut(&mut |operand| search(operand, own));
    });
}

/// Has each vector, matrix or record that is a named constant go by its name.
pub fn name_wholes(function: &mut Function) {
    each_expr_mut(&mut function.body, &mut |expr| {
        if !is_built(expr) {
            return;
        }
        let mut leaves = Vec::new();
        expr.each(&mut |node| leaves.extend((!is_built(node)).then_some(node)));
        if let Some((name, true)) = origin(&leaves) {
            let table = Table { name, shape: Vec::new(), values: vec![expr.take()] };
            *expr = Expr::compound(Compound::Lookup(table.into()), Vec::new(), WHOLE);
        }
    });
}

fn is_built(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Compound(Compound::Build(_), _))
}

/// The constant that these are all items of, and whether they are the whole of it, in order.
fn origin(values: &[&Expr]) -> Option<(Name, bool)> {
    let (mut name, mut is_whole) = (None, true);
    for (at, value) in values.iter().enumerate() {
        let Formula::Item { of, position, count } = value.formula()? else { return None };
        is_whole &= (*position, *count) == (at, values.len());
        (*name.get_or_insert(&of.name) == &of.name).then_some(())?;
    }
    Some((name?.clone(), is_whole))
}

/// One step of a pick.
struct Choice<'a> {
    position: &'a Expr,
    comparison: Comparison,
    against: usize,
    /// Of the sequence, at least.
    length: usize,
    arms: &'a [Expr],
}

impl Choice<'_> {
    fn of(expr: &Expr) -> Option<Choice<'_>> {
        let ExprKind::Select(parts) = &expr.kind else { return None };
        let ExprKind::Compare(comparison, sides) = &parts[0].kind else { return None };
        let &Formula::Position(length) = sides[1].formula()? else { return None };
        let against = sides[1].as_int()? as usize;
        Some(Choice { position: &sides[0], comparison: *comparison, against, length, arms: &parts[1..] })
    }
}

/// `own` is the name of the variable that takes the value.
fn search(expr: &mut Expr, own: Option<&str>) {
    let (ty, facts) = (expr.ty, expr.facts);
    let pick = if let ExprKind::Convert(inner) = &expr.kind { inner } else { &*expr };
    match lookup(pick, ty, own) {
        Some(found) if found.ty == ty => *expr = Expr { facts, ..found },
        Some(found) => *expr = found.to(ty),
        None => search_inside(expr),
    }
}

/// A part of a pick is not a table, though its arms may hold some.
fn search_inside(expr: &mut Expr) {
    let position = Choice::of(expr).map(|choice| choice.position.clone());
    expr.each_child_mut(&mut |child| match Choice::of(child) {
        Some(choice) if position.as_ref().is_some_and(|own| own.kind == choice.position.kind) => search_inside(child),
        _ => search(child, None),
    });
}

/// The positions that a pick compares, each with the length of its sequence. Gives whether all of its arms are literals.
fn survey<'a>(expr: &'a Expr, axes: &mut Vec<(&'a Expr, usize)>) -> bool {
    let Some(Choice { position, length, arms, .. }) = Choice::of(expr) else { return expr.as_literal().is_some() };
    match axes.iter_mut().find(|(known, _)| known.kind == position.kind) {
        Some((_, longest)) => *longest = length.max(*longest),
        None => axes.push((position, length)),
    }
    arms.iter().all(|arm| survey(arm, axes))
}

fn lookup(pick: &Expr, ty: DType, own: Option<&str>) -> Option<Expr> {
    let mut axes = Vec::new();
    survey(pick, &mut axes).then_some(())?;
    let count = axes.iter().try_fold(1_usize, |count, (_, length)| count.checked_mul(*length))?;
    (SHORTEST..=limits::TENSOR).contains(&count).then_some(())?;
    let item = |axes: &[(&Expr, usize)], at: usize| {
        let mut value = pick;
        while let Some(choice) = Choice::of(value) {
            let mut outer = axes.iter().skip_while(|(position, _)| position.kind != choice.position.kind);
            let length = outer.next().expect("every position was surveyed").1;
            let index = at / outer.map(|(_, length)| length).product::<usize>() % length;
            value = &choice.arms[usize::from(!choice.comparison.holds(Some(index.cmp(&choice.against))))];
        }
        value
    };
    let items = |axes: &[(&Expr, usize)]| Vec::from_iter((0..count).map(|at| item(axes, at)));
    // A tuple of tuples is picked from by its last index first, and an array by its first.
    if origin(&items(&axes)).is_none_or(|(_, is_whole)| !is_whole) {
        axes.reverse();
    }
    let items = items(&axes);
    let name = match (origin(&items), own, items[0].formula()) {
        (Some((name, true)), ..) => name,
        (Some((name, false)), Some(own), _) => format!("{name}_{own}").into(),
        (Some((name, false)), None, Some(Formula::Item { position, .. })) => format!("{name}_{position}").into(),
        (_, Some(own), _) => format!("{own}_table").into(),
        _ => "table".into(),
    };
    let values = Vec::from_iter(items.into_iter().map(|item| item.clone().to(ty)));
    let ty = if ty == I64 && values.iter().all(|value| value.facts.fits_i32) { I32 } else { ty };
    let values = values.into_iter().map(|value| value.to(ty)).collect();
    let table = Arc::new(Table { name, shape: axes.iter().map(|axis| axis.1).collect(), values });
    Some(Expr::compound(Compound::Lookup(table), axes.iter().map(|axis| axis.0.clone()).collect(), ty))
}
