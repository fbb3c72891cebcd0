//! Gives a kernel a second body for the work-items that are far from the launch's edges.
//!
//! There a stencil's guards, clamps and wrapped indices all have known outcomes, so its loads are plain ones.

use crate::analysis::ranges::{self, Bounds};
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::passes::duplicate::Duplicate;
use crate::passes::simplify::fold;
use crate::tuning;

/// `program` is `unannotated` with its ranges found. Gives the margin along each axis, which is 0 if nothing is gained.
pub fn add(program: &mut Program, unannotated: &Program, bounds: &Bounds) -> [u8; MAX_AXES] {
    let everywhere = if program.has_helpers() || size(&program.kernel().body) > tuning::MAX_INTERIOR_NODES {
        0
    } else {
        doubts(program.kernel())
    };
    let within = |margin: u8| {
        let margins = bounds.global_size.map(|size| (size.low / 4).min(margin.into()) as u8);
        let mut narrowed = unannotated.clone();
        ranges::annotate(&mut narrowed, &Bounds { margins, ..bounds.clone() });
        (margins, doubts(narrowed.kernel()), narrowed)
    };
    let [narrower @ .., widest] = tuning::INTERIOR_MARGINS;
    let Some(widest) = (everywhere > 0).then(|| within(widest)).filter(|widest| widest.1 < everywhere) else {
        return [0; MAX_AXES];
    };
    let (margins, _, narrowed) = narrower.into_iter().map(within).find(|found| found.1 <= widest.1).unwrap_or(widest);

    let (kernel, inner) = (program.kernel_mut(), narrowed.kernel());
    let mut duplicate = Duplicate::default();
    for (id, var) in inner.vars.iter().enumerate().filter(|(id, _)| !inner.is_param(Holder::Var(VarId(*id)))) {
        duplicate.rename(VarId(id), VarId(kernel.vars.len()));
        kernel.vars.push(var.clone());
    }
    let then = duplicate.of_block(kernel, &inner.body);
    let condition = Expr::compare(Comparison::NotEqual, Expr::query(Query::Interior(margins)), Expr::zero(I64));
    kernel.body = vec![StmtKind::If { condition, then, otherwise: std::mem::take(&mut kernel.body) }.into()];
    margins
}

/// How many choices about integers are left to be made at run time.
fn doubts(kernel: &Function) -> usize {
    use BinaryOp::{Max, Min, Modulo};
    let (mut kernel, mut count) = (kernel.clone(), 0);
    fold::apply_ranges(&mut kernel);
    fold::fold_branches(&mut kernel);
    each_expr(&kernel.body, &mut |expr| {
        count += match &expr.kind {
            ExprKind::Compare(_, pair) | ExprKind::Binary(Min | Max | Modulo, pair) => {
                usize::from(pair[0].ty.is_integer())
            }
            ExprKind::Index(site, pair) => usize::from(site.is_some()) + usize::from(!pair[0].facts.non_negative),
            _ => 0,
        }
    });
    count
}

/// The margins of a block that has two bodies.
pub fn margins(block: &[Stmt]) -> Option<[u8; MAX_AXES]> {
    let mut found = None;
    each_expr(block, &mut |expr| {
        if let ExprKind::Query(Query::Interior(margins)) = expr.kind {
            found = Some(margins);
        }
    });
    found
}

/// The block with only the body for the interior, or only the one that is right everywhere.
pub fn pick(block: &[Stmt], is_interior: bool) -> Block {
    let mut block = block.to_vec();
    let asks = |expr: &Expr| matches!(expr.kind, ExprKind::Query(Query::Interior(_)));
    rewrite(&mut block, &mut |stmt, out| match stmt.kind {
        // Tidying may have turned the test round.
        StmtKind::If { condition, then, otherwise } if condition.any(&mut { asks }) => {
            let is_direct = matches!(condition.kind, ExprKind::Compare(Comparison::NotEqual, _));
            out.extend(if is_direct == is_interior { then } else { otherwise })
        }
        _ => out.push(stmt),
    });
    block
}
