//! Lowers faults, stops and prints to the intrinsics that tell the host.

use crate::dtype::DType::{self, F32, F64, I32, U32, U64};
use crate::ir::*;

/// Replaces each fault and stop by its report, followed by `exit`, which is told whether it was a fault.
pub fn exit_by(block: &mut Block, mut exit: impl FnMut(bool) -> Block) {
    rewrite(block, &mut |stmt, out| match stmt.kind {
        StmtKind::Fault(site, mut details) => {
            details.insert(0, Expr::int(site.0 as i128, I32));
            out.push(Stmt::perform(Intrinsic::Fault, details));
            out.extend(exit(true));
        }
        StmtKind::Stop => {
            out.push(Stmt::perform(Intrinsic::Stop, Vec::new()));
            out.extend(exit(false));
        }
        _ => out.push(stmt),
    });
}

/// The faults and stops that are left return from the function.
pub fn exit_by_return(function: &mut Function) {
    let zeros: Vec<_> = function.results.iter().map(|&ty| Expr::zero(ty)).collect();
    exit_by(&mut function.body, |_| vec![StmtKind::Return(zeros.clone()).into()]);
}

/// Tells the C compiler that counting an index from the end is rare. That branch ends in a check of its own.
pub fn mark_rare_branches(function: &mut Function) {
    fn ends_in_check(block: &[Stmt]) -> bool {
        block
            .last()
            .is_some_and(|last| matches!(last.kind, StmtKind::Fault(..)) || last.blocks().any(|b| ends_in_check(b)))
    }
    each_stmt_mut(&mut function.body, &mut |stmt| {
        if let StmtKind::If { condition, then, otherwise } = &mut stmt.kind
            && otherwise.is_empty()
            && ends_in_check(then)
        {
            *condition = condition.take().rarely();
        }
    });
}

/// Sends the site and each value as a 64-bit word.
pub fn lower_prints(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |stmt, out| match stmt.kind {
        StmtKind::Print(site, values) => {
            let count = values.len() + 1;
            let words = Array::new("words", U64, Space::Private, vec![Dim::Fixed(count as i64)]);
            let array = function.add_array(Array { is_flat: true, ..words });
            let word = |at: usize| Place::at_offset(array, number(at));
            let words = std::iter::once(Expr::int(site.0 as i128, U64)).chain(values.into_iter().map(as_word));
            out.extend(words.enumerate().map(|(at, value)| Stmt::from(StmtKind::Store(word(at), value))));
            let operands = vec![Expr::new(ExprKind::Address(word(0)), U64), Expr::int(count as i128, I32)];
            out.push(Stmt::perform(Intrinsic::Print, operands));
        }
        _ => out.push(stmt),
    });
    function.body = body;
}

fn as_word(value: Expr) -> Expr {
    match value.ty {
        F32 => value.reinterpret(U32).to(U64),
        F64 => value.reinterpret(U64),
        _ => value.to(U64),
    }
}

/// The number that [`lower_prints`] sent for a value of this type, or for one part of it.
pub fn from_word(word: u64, dtype: DType) -> Literal {
    match dtype.part() {
        F64 => Literal::Float(f64::from_bits(word)),
        part if part.is_float() => Literal::Float(f32::from_bits(word as u32).into()),
        part => Literal::Int(word.into()).converted(part),
    }
}
