//! The verifier catches each kind of mistake that a pass can make, and the runner names the pass.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;
use crate::compile::{Module, Settings, SourceFile};
use crate::dtype::DType::{F32, F64};
use crate::ir::*;

const KERNEL: &str = "
def halved(v):
    return v / 2

def sample(a: Array[f32], m: Array2D[f32], n: int):
    i = global_id(0)
    for k in range(n):
        if a[k] < 0:
            break
        a[i] = halved(m[i * n // 3, k])
";

/// Applies `change` to each statement of the kernel.
fn statements(kernel: &mut Function, mut change: impl FnMut(&mut StmtKind)) {
    each_stmt_mut(&mut kernel.body, &mut |stmt| change(&mut stmt.kind));
}

fn complaint(pass: Pass<()>) -> Option<String> {
    let module = Module::parse(SourceFile { name: "sample.py".into(), bytes: KERNEL.into() }, None).unwrap();
    let mut program = module.check("sample", &Settings::default()).unwrap().program.clone();
    let passes = [on_kernel("before", |_| {}), pass, on_kernel("after", |_| {})];
    let outcome = catch_unwind(AssertUnwindSafe(|| run(&passes, &mut (), &mut program, &mut Dump::off())));
    outcome.err().map(|message| *message.downcast::<String>().unwrap())
}

#[track_caller]
fn assert_blamed(pass: Pass<()>, rule: &str) {
    let message = complaint(pass).unwrap_or_else(|| panic!("nothing said that {rule}"));
    assert!(message.starts_with(&format!("the pass `faulty` broke the IR: {rule}")), "{message}");
}

#[test]
fn a_pass_that_changes_nothing_is_not_blamed() {
    assert_eq!(complaint(on_kernel("harmless", |_| {})), None);
}

#[test]
fn a_pass_that_breaks_a_rule_is_named() {
    type Mistake = fn(&mut Function);
    let mistakes: [(&str, Mistake); 12] = [
        ("a variable is read before anything assigns it", |kernel| _ = kernel.body.remove(0)),
        ("a variable does not exist", |kernel| kernel.body.push(Stmt::assign(VarId(99), number(0)))),
        ("a variable is given a value of another type", |kernel| {
            statements(kernel, |stmt| stmt_value(stmt).into_iter().for_each(|value| *value = Expr::zero(F64)))
        }),
        ("a node's type does not follow", |kernel| {
            kernel.body.push(StmtKind::Eval(Expr::binary(BinaryOp::Add, number(1), Expr::zero(F32))).into())
        }),
        ("an element has the wrong number of indices", |kernel| kernel.arrays[1].shape.push(Dim::Passed)),
        ("an array has too many indices", |kernel| kernel.arrays[1].is_flat = true),
        ("a jump has no loop", |kernel| kernel.body.push(StmtKind::Break.into())),
        ("a jump has no scope", |kernel| kernel.body.push(StmtKind::Leave(Label(0)).into())),
        ("two scopes have one label", |kernel| {
            let scope = Stmt::from(StmtKind::Scope(kernel.add_label(), Block::new()));
            kernel.body.extend([scope.clone(), scope]);
        }),
        ("a loop's body assigns its counter", |kernel| {
            statements(kernel, |stmt| {
                if let StmtKind::For(range) = stmt {
                    range.body.push(Stmt::assign(range.counter, number(0)));
                }
            })
        }),
        ("a call has the wrong number of arguments", |kernel| {
            each_stmt_mut(&mut kernel.body, &mut |stmt| stmt.each_call_mut(&mut |_, args| args.clear()))
        }),
        ("an intrinsic's operand is not of the type", |kernel| {
            kernel.body.push(Stmt::perform(Intrinsic::Deepen, vec![number(1)]))
        }),
    ];
    mistakes.into_iter().for_each(|(rule, mistake)| assert_blamed(on_kernel("faulty", mistake), rule));
}

fn stmt_value(stmt: &mut StmtKind) -> Option<&mut Expr> {
    if let StmtKind::Assign(_, value) = stmt { Some(value) } else { None }
}

#[test]
fn a_pass_that_does_not_reach_its_stage_is_named() {
    use Invariant::*;
    let claims = [
        (MarksResolved, "a mark still asks for a check"),
        (SimpleLoops, "a loop is not simple"),
        (ChecksPlaced, "a check is not placed"),
        (Flat, "an array is not flat"),
        (Legal, "C has no such operation"),
        (Scheduled, "a query is left after scheduling"),
        (Printable, "a size is not a parameter"),
    ];
    claims.into_iter().for_each(|(claim, rule)| assert_blamed(on_kernel("faulty", |_| {}).establishes(claim), rule));
}
