//! Which variables hold blocks, and where each block may have come from.

use std::collections::BTreeSet;

use super::{copied_vars, lends_the_heap, operands_of};
use crate::abi::heap::{Operand, Service};
use crate::analysis::effects::effects;
use crate::dtype::DType::I64;
use crate::ir::*;

/// By variable, the variables that its block may first have been in. It is empty if the variable holds none.
pub struct Origins(Vec<BTreeSet<VarId>>);

impl Origins {
    /// `given` hold blocks from the start. So may any integer that a recursive helper gives.
    pub fn of(function: &Function, functions: &[Function], given: impl IntoIterator<Item = VarId>) -> Origins {
        let (mut origins, mut copies) = (vec![BTreeSet::new(); function.vars.len()], Vec::new());
        given.into_iter().for_each(|var| _ = origins[var.0].insert(var));
        each_stmt(&function.body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign(var, value) => copies.extend(copied_vars(value).into_iter().map(|from| (from, *var))),
            StmtKind::Call { callee, args, results } => {
                let request = functions[callee.0].request.as_ref();
                let allocates = request.is_some_and(|request| matches!(request.service, Service::Allocate { .. }));
                let passed = args
                    .iter()
                    .flat_map(|arg| if let Arg::Value(value) = arg { copied_vars(value) } else { Vec::new() });
                let is_integer = |result: &&VarId| function.vars[result.0].ty == I64;
                for &result in results.iter().filter(is_integer).filter(|_| allocates || lends_the_heap(function, stmt))
                {
                    origins[result.0].insert(result);
                    copies.extend(passed.clone().filter(|_| !allocates).map(|from| (from, result)));
                }
            }
            _ => {}
        });
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &(from, to) in &copies {
                let new = &origins[from.0] - &origins[to.0];
                has_grown |= !new.is_empty();
                origins[to.0].extend(new);
            }
        }
        Origins(origins)
    }

    /// A variable that was added later holds none.
    pub fn holds_a_block(&self, var: VarId) -> bool {
        self.0.get(var.0).is_some_and(|origins| !origins.is_empty())
    }

    pub fn of_block(&self, block: &Expr) -> BTreeSet<VarId> {
        copied_vars(block).into_iter().flat_map(|var| self.0[var.0].iter().copied()).collect()
    }

    /// Settles each test of whether two blocks are one, where they come from different allocations, or only one is `given`.
    pub fn tell_apart(&self, program: &mut Program, given: &[VarId]) {
        let mut made = BTreeSet::<VarId>::new();
        each_stmt(&program.kernel().body, &mut |stmt| {
            made.extend(program.request(stmt).map_or(&[][..], |_| stmt.assigned()))
        });
        // What a recursive helper gives may be any block, or no block at all.
        let classes = |block: &Expr| {
            let class = |origin: VarId| match origin {
                _ if given.contains(&origin) => Some(None),
                _ => made.contains(&origin).then_some(Some(origin)),
            };
            let origins = self.0.get(block.as_var()?.0).filter(|origins| !origins.is_empty())?;
            origins.iter().copied().map(class).collect::<Option<BTreeSet<_>>>()
        };
        each_expr_mut(&mut program.kernel_mut().body, &mut |expr| {
            if let ExprKind::Compare(Comparison::Equal, pair) = &expr.kind
                && let [Some(ours), Some(theirs)] = pair.each_ref().map(classes)
                && ours.is_disjoint(&theirs)
            {
                *expr = Expr::bool(false);
            }
        });
    }

    /// The origins of the blocks that a function may write. `is_writer` says which helpers may write those that they are given.
    fn written(&self, program: &Program, function: &Function, is_writer: impl Fn(FuncId) -> bool) -> BTreeSet<VarId> {
        let mut blocks = Vec::new();
        each_stmt(&function.body, &mut |stmt| {
            if let StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } = &stmt.kind
                && function.is_on_heap(place)
            {
                blocks.push(&place.indices[0]);
            }
            stmt.each_call(&mut |callee, args| match &program.functions[callee.0].request {
                Some(request) => {
                    let arrays = operands_of(&request.operands, args)
                        .filter(|(operand, _)| !matches!(operand, Operand::Number(_)));
                    let written = arrays.zip(written_arrays(program, request.service)).filter(|(_, writes)| *writes);
                    blocks.extend(written.map(|((_, values), _)| values[0]));
                }
                None if lends_the_heap(function, stmt) && is_writer(callee) => blocks
                    .extend(args.iter().filter_map(|arg| if let Arg::Value(value) = arg { Some(value) } else { None })),
                None => {}
            });
        });
        blocks.into_iter().flat_map(|block| self.of_block(block)).collect()
    }

    /// Of a function any of whose parameters may be a block.
    pub fn of_parameters(function: &Function, functions: &[Function]) -> Origins {
        let integer = |param: &Param| match param.holder {
            Holder::Var(var) if function.vars[var.0].ty == I64 => Some(var),
            _ => None,
        };
        Origins::of(function, functions, function.params.iter().filter_map(integer))
    }

    /// The origins of the blocks that the program's entry may write.
    pub fn written_by_entry(&self, program: &Program) -> BTreeSet<VarId> {
        let writes_a_given_block = |id: FuncId| {
            let helper = &program.functions[id.0];
            let written = Origins::of_parameters(helper, &program.functions).written(program, helper, |_| false);
            written.into_iter().any(|origin| helper.is_param(Holder::Var(origin)))
        };
        self.written(program, program.kernel(), |helper| {
            program.reached_from(helper).into_iter().any(writes_a_given_block)
        })
    }
}

/// For each of a request's arrays, whether it is written.
fn written_arrays(program: &Program, service: Service) -> Vec<bool> {
    match service {
        Service::Launch { kernel, .. } | Service::Assign { kernel, .. } => {
            let launched = program.part_from(FuncId(kernel));
            effects(&launched).swap_remove(launched.entry.0).writes
        }
        Service::Sort { .. } => vec![true, false],
        Service::Allocate { .. } | Service::Reshape | Service::Read => Vec::new(),
    }
}
