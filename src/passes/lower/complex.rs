//! Takes complex numbers apart, where they cannot travel whole: into a launch, and through vector lanes.

use rustc_hash::FxHashMap;

use crate::dtype::DType::I64;
use crate::ir::*;

/// Has each complex parameter of the kernel arrive as two floats.
pub fn split_parameters(kernel: &mut Function) {
    for at in 0..kernel.params.len() {
        let Param { holder: Holder::Var(var), meaning: Meaning::Argument(position) } = kernel.params[at] else {
            continue;
        };
        let Var { name, ty, .. } = kernel.vars[var.0].clone();
        if ty.is_complex() {
            let [real, imaginary] = ["real", "imag"].map(|part| kernel.add_var(&format!("{name}_{part}"), ty.part()));
            kernel.params[at].holder = Holder::Var(real);
            kernel.params.push(Param { holder: Holder::Var(imaginary), meaning: Meaning::Imaginary(position) });
            kernel.body.insert(0, Stmt::assign(var, Expr::complex(kernel.read(real), kernel.read(imaginary))));
        }
    }
}

/// Leaves no complex value in a legalised function that makes no calls, and whose arrays are flat.
pub fn split_values(function: &mut Function) {
    let mut parts = FxHashMap::default();
    for (id, Var { name, ty, .. }) in
        function.vars.clone().into_iter().enumerate().filter(|(_, var)| var.ty.is_complex())
    {
        parts.insert(VarId(id), ["real", "imag"].map(|part| function.add_var(&format!("{name}_{part}"), ty.part())));
    }
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |mut stmt, out| {
        stmt.each_node_mut(&mut |expr| {
            if let ExprKind::Unary(op @ (UnaryOp::Real | UnaryOp::Imaginary), operand) = &expr.kind {
                *expr = part(operand, usize::from(*op == UnaryOp::Imaginary), &parts);
            }
        });
        match &stmt.kind {
            // Both parts are worked out before either is written.
            StmtKind::Assign(var, value) if value.ty.is_complex() => {
                let real = function.save("real", part(value, 0, &parts), out);
                out.extend([Stmt::assign(parts[var][1], part(value, 1, &parts)), Stmt::assign(parts[var][0], real)]);
            }
            StmtKind::Store(place, value) if value.ty.is_complex() => {
                let values = [0, 1].map(|which| function.save("part", part(value, which, &parts), out));
                let place = Place::at_offset(place.array, function.save_unless_atom("at", place.offset().clone(), out));
                out.extend(
                    values
                        .into_iter()
                        .enumerate()
                        .map(|(which, value)| Stmt::from(StmtKind::Store(half_of(&place, which), value))),
                );
            }
            StmtKind::Atomic { op, place, operands, .. } if operands[0].ty.is_complex() => {
                let place = Place::at_offset(place.array, function.save_unless_atom("at", place.offset().clone(), out));
                for (which, value) in
                    [0, 1].map(|which| (which, function.save("part", part(&operands[0], which, &parts), out)))
                {
                    let (place, operands) = (half_of(&place, which), vec![value]);
                    out.push(StmtKind::Atomic { op: *op, place, operands, result: None }.into());
                }
            }
            StmtKind::Eval(_) => {}
            _ => out.push(stmt),
        }
    });
    function.body = body;
    for array in function.arrays.iter_mut().filter(|array| array.dtype.is_complex()) {
        array.dtype = array.dtype.part();
        array.shape = array.fixed_len().map_or(array.shape.clone(), |len| vec![Dim::Fixed(2 * len as i64)]);
    }
}

fn half_of(place: &Place, which: usize) -> Place {
    let offset = place.offset().clone().to(I64).times(Expr::int(2, I64)).plus(Expr::int(which as i128, I64));
    Place::at_offset(place.array, offset)
}

fn part(value: &Expr, which: usize, parts: &FxHashMap<VarId, [VarId; 2]>) -> Expr {
    let kind = match &value.kind {
        ExprKind::Complex(pair) => return pair[which].clone(),
        ExprKind::Var(var) => ExprKind::Var(parts[var][which]),
        ExprKind::Load(place) => ExprKind::Load(half_of(place, which)),
        ExprKind::Select(choice) => {
            return Expr::select(choice[0].clone(), part(&choice[1], which, parts), part(&choice[2], which, parts));
        }
        _ => unreachable!("legalising leaves no other complex operation"),
    };
    Expr::new(kind, value.ty.part())
}
