//! A launch on OpenCL as a fixed number of the device's work-items, each of which runs a stretch of the kernel's.

use super::schedule::hardware;
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::options::Backend;
use crate::passes::queries::{Geometry, answer, greater, lesser, returning_to_next_group};
use crate::tuning;

/// The kernel has no groups and no helpers.
pub fn schedule(kernel: &mut Function, geometry: Geometry) {
    let divided = |op, a: &Expr, b: &Expr| Expr::binary(op, a.clone(), b.clone()).proven();
    let one = Expr::int(1, I64);
    let [width, height, depth] = geometry
        .order
        .map(|axis| if axis < geometry.axes { Expr::query(Query::GlobalSize(axis)) } else { one.clone() });

    let mut out = Block::new();
    let items = kernel.save("items", width.clone().times(height.clone()).times(depth), &mut out);
    let length = divided(BinaryOp::Divide, &items, &Expr::int(tuning::MIN_OPENCL_BLOCKS.into(), I64)).plus(one.clone());
    let length = kernel.save("length", length, &mut out);
    let first = kernel.save(
        "first",
        hardware(HardwareQuery::GroupId, 0, Backend::OpenCl).to(I64).times(length.clone()),
        &mut out,
    );
    let end = kernel.save("end", lesser(&first.clone().plus(length), &items), &mut out);

    let (row, column) = (kernel.add_var("row", I64), kernel.add_var("column", I64));
    let mut in_row = Block::new();
    let passed = kernel.read(row).times(width.clone());
    let from = kernel.save("from", greater(&first.clone().minus(passed.clone()), &Expr::zero(I64)), &mut in_row);
    let to = kernel.save("to", lesser(&end.clone().minus(passed), &width), &mut in_row);
    let [y, z] = [BinaryOp::Remainder, BinaryOp::Divide].map(|op| divided(op, &kernel.read(row), &height));
    let ids = [kernel.read(column), kernel.save("y", y, &mut in_row), kernel.save("z", z, &mut in_row)];

    let mut body = std::mem::take(&mut kernel.body);
    answer(&mut body, |query| match query {
        Query::GlobalId(axis) => Some(ids[geometry.hardware_axis(axis)].clone()),
        _ => None,
    });
    in_row.push(long_count(column, from, to, returning_to_next_group(kernel, body)));
    let end_row = kernel.save("end_row", divided(BinaryOp::Divide, &end, &width).plus(one), &mut out);
    out.push(long_count(row, divided(BinaryOp::Divide, &first, &width), end_row, in_row));
    kernel.body = out;
}

fn long_count(counter: VarId, start: Expr, stop: Expr, body: Block) -> Stmt {
    For { simple: true, ..For::new(counter, [start, stop, number(1)], body, Origin::Compiler) }.into()
}
