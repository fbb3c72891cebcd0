//! Answers a kernel's queries from the hardware of an OpenCL or CUDA device.

use crate::dtype::DType::{self, I32, I64, U32, U64};
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::options::Backend;
use crate::passes::queries::{Geometry, answer, expand_global, naming};

pub fn hardware(query: HardwareQuery, hardware_axis: usize, backend: Backend) -> Expr {
    Expr::new(ExprKind::Hardware(query, hardware_axis), if backend == Backend::Cuda { U32 } else { U64 })
}

/// How readable source asks the hardware. `None` makes a parameter of the query.
fn asked_directly(query: Query, backend: Backend, geometry: Geometry) -> Option<Expr> {
    use Query::*;
    let (query, axis) = match query {
        // CUDA rounds every launch up to whole blocks.
        GlobalSize(_) if backend == Backend::Cuda => return None,
        GlobalSize(axis) => (HardwareQuery::GlobalSize, axis),
        GlobalId(axis) => (HardwareQuery::GlobalId, axis),
        LocalSize(axis) => (HardwareQuery::LocalSize, axis),
        LocalId(axis) => (HardwareQuery::LocalId, axis),
        NumGroups(axis) => (HardwareQuery::NumGroups, axis),
        GroupId(axis) => (HardwareQuery::GroupId, axis),
        LocalIndex | SubgroupLane | GroupItems => unreachable!("they were written in terms of the others"),
        RequestedSize(_) | FirstBlock(_) | EndBlock | GangLane | Interior(_) => return None,
    };
    Some(hardware(query, geometry.hardware_axis(axis), backend).to(I64))
}

/// For readable source: each function asks the hardware in its own idiom.
pub fn plain(program: &mut Program, backend: Backend, geometry: Geometry) {
    if backend == Backend::Cuda && !geometry.whole_groups {
        let kernel = program.kernel_mut();
        let assignments = kernel.assignment_counts();
        let (mut at, mut is_surplus) = (0, Expr::bool(false));
        for axis in 0..geometry.axes {
            let named = naming(&kernel.body, Query::GlobalId(axis), &assignments, &kernel.vars);
            at = at.max(named.map_or(0, |(at, _)| at + 1));
            let id = named.map_or(Expr::query(Query::GlobalId(axis)), |(_, var)| kernel.read(var));
            is_surplus =
                is_surplus.or(Expr::compare(Comparison::GreaterEqual, id, Expr::query(Query::GlobalSize(axis))));
        }
        at += usize::from(kernel.body.get(at).is_some_and(Stmt::is_trailing_comment));
        kernel.body.insert(at, Stmt::when(is_surplus, vec![StmtKind::Return(Vec::new()).into()]));
    }
    program.each_function_mut(|function| {
        if backend == Backend::Cuda {
            expand_global(&mut function.body, geometry.whole_groups);
        }
        answer(&mut function.body, |query| asked_directly(query, backend, geometry));
    });
}

/// For a launch. `block` is given where the launch is of whole ones. With `small`, every size is far below 2^31.
pub fn launched(
    kernel: &mut Function,
    backend: Backend,
    geometry: Geometry,
    block: Option<[u32; MAX_AXES]>,
    small: bool,
    can_fault: bool,
) {
    let ty: DType = if small { I32 } else { I64 };
    let own = |query: HardwareQuery, axis: usize| hardware(query, geometry.hardware_axis(axis), backend).to(ty);
    // A driver cuts up a launch that is too large for the hardware, or that would run on for long after a fault.
    let first_block = |axis: usize| {
        let along = geometry.hardware_axis(axis);
        let is_cut = if backend == Backend::Cuda { along > 0 || !small } else { can_fault };
        if is_cut { Expr::query(Query::FirstBlock(along)).to(ty) } else { Expr::zero(ty) }
    };
    let group = |axis: usize| own(HardwareQuery::GroupId, axis).plus(first_block(axis));
    let local_size = |axis: usize| block.map(|block| Expr::int(block[geometry.hardware_axis(axis)].into(), I64));
    let mut prologue = Block::new();
    let mut ids = Vec::new();
    for axis in 0..geometry.axes {
        let size = local_size(axis).map_or_else(|| own(HardwareQuery::LocalSize, axis), |size| size.to(ty));
        let id = if backend == Backend::Cuda {
            group(axis).times(size).plus(own(HardwareQuery::LocalId, axis))
        } else {
            own(HardwareQuery::GlobalId, axis).plus(first_block(axis).times(size))
        };
        ids.push(kernel.save(&Query::GlobalId(axis).name(), id, &mut prologue));
    }
    if block.is_none() {
        let beyond = |(axis, id): (usize, &Expr)| {
            Expr::compare(Comparison::GreaterEqual, id.clone(), Expr::query(Query::GlobalSize(axis)).to(ty))
        };
        let is_surplus = ids.iter().enumerate().map(beyond).fold(Expr::bool(false), Expr::or);
        prologue.push(Stmt::when(is_surplus, vec![StmtKind::Return(Vec::new()).into()]));
    }
    answer(&mut kernel.body, |query| match query {
        Query::GlobalId(axis) => Some(ids[axis].clone().to(I64)),
        Query::GroupId(axis) => Some(group(axis).to(I64)),
        Query::LocalId(axis) => Some(own(HardwareQuery::LocalId, axis).to(I64)),
        Query::LocalSize(axis) => local_size(axis),
        _ => None,
    });
    kernel.body.splice(0..0, prologue);
}
