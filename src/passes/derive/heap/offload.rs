//! Moves to the device the work on single elements of a function whose arrays are there.
//!
//! A number that is read from an array is *resident*: it stays in the device's memory, and so does all that is worked out
//! from it. Statements on such numbers, and whole loops of them, become kernels of one work-item. The host waits for one
//! only where it needs it, as to decide a branch around a launch or the length of an array.

use std::collections::BTreeMap;

use super::blocks::take_blocks;
use super::origins::Origins;
use crate::abi::heap::{Manner, Operand, Request, Service};
use crate::analysis::liveness::Liveness;
use crate::diagnostic::Span;
use crate::dtype::DType::{self, I64};
use crate::ir::*;
use crate::passes::hoist::hoist_in;

/// The program's entry has been inlined, and its only `prange`s are those that will be launched.
pub fn offload(program: &mut Program, origins: &Origins, span: Span) {
    let mut function = std::mem::take(program.kernel_mut());
    let mut body = std::mem::take(&mut function.body);
    let mut offloader = Offloader { program, function, origins, resident: BTreeMap::new(), stores: BTreeMap::new() };
    offloader.isolate_accesses(&mut body);
    let liveness = Liveness::of(&body);
    while offloader.find_residents(&body, &liveness) {}
    let mut body = offloader.block(&body, &liveness);
    // The arguments are read from the words first, which any request overwrites.
    let first = body.iter().take_while(|stmt| matches!(stmt.kind, StmtKind::Assign(..))).count();
    for (dtype, (block, count)) in std::mem::take(&mut offloader.stores) {
        let service = Service::Allocate { dtype: DType::ALL[dtype], zeroed: true };
        body.insert(
            first,
            offloader.request(service, vec![(Operand::Number(I64), vec![number(count)])], &[block], span),
        );
    }
    *program.kernel_mut() = Function { body, ..offloader.function };
}

struct Offloader<'a> {
    program: &'a mut Program,
    function: Function,
    origins: &'a Origins,
    /// With its place in the store of its type.
    resident: BTreeMap<VarId, usize>,
    /// By type, the block that holds resident numbers, and how many.
    stores: BTreeMap<usize, (VarId, usize)>,
}

type Given = Vec<(Operand, Vec<Expr>)>;

impl Offloader<'_> {
    /// Whether a statement itself has a part that only the host can do.
    fn is_of_the_host(&self, stmt: &Stmt) -> bool {
        let mut found =
            stmt.is_prange() || matches!(stmt.kind, StmtKind::Print(..) | StmtKind::Return(_) | StmtKind::Perform(..));
        stmt.each_call(&mut |callee, _| {
            let callee = &self.program.functions[callee.0];
            found |= callee.recursive || callee.foreign.is_some();
        });
        stmt.each_mention(&mut |holder| {
            found |= matches!(holder, Holder::Array(array) if !self.function.arrays[array.0].is_heap)
        });
        found
    }

    /// Leaves no statement that both writes the heap and needs the host, and no request that reads the heap.
    fn isolate_accesses(&mut self, body: &mut Block) {
        for stmt in std::mem::take(body) {
            let (mut stmt, is_of_the_host) = (stmt.clone(), self.is_of_the_host(&stmt));
            if !stmt.is_prange() {
                stmt.blocks_mut().for_each(|inner| self.isolate_accesses(inner));
            }
            let writes = matches!(&stmt.kind, StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } if self.function.is_on_heap(place));
            if is_of_the_host && writes || self.program.request(&stmt).is_some() {
                let span = stmt.span;
                stmt.each_operand_mut(&mut |operand| {
                    let mut saving = Block::new();
                    *operand = self.function.save_unless_atom("operand", operand.take(), &mut saving);
                    body.extend(saving.into_iter().map(|save| save.at(span)));
                });
            }
            body.push(stmt);
        }
    }

    fn uses_the_device(&self, stmt: &Stmt) -> bool {
        let mut uses = false;
        stmt.each_mention(&mut |holder| match holder {
            Holder::Array(array) => uses |= self.function.arrays[array.0].is_heap,
            Holder::Var(var) => uses |= self.resident.contains_key(&var),
        });
        uses
    }

    /// Whether a statement runs on the device, with all that is inside it.
    fn moves(&self, stmt: &Stmt, liveness: &Liveness) -> bool {
        let jumps = stmt.may_jump_out();
        // The host must know each block that a later kernel is given.
        let outlasts = |var: &VarId| stmt.blocks().next().is_none() || liveness.around(stmt).after.contains(*var);
        let chooses_a_block =
            assigned_in(std::slice::from_ref(stmt)).iter().any(|var| self.origins.holds_a_block(*var) && outlasts(var));
        let wants_to = if stmt.is_loop() {
            stmt.any(&mut |inner| self.uses_the_device(inner))
        } else {
            self.uses_the_device(stmt)
        };
        wants_to && !jumps && !chooses_a_block && !stmt.any(&mut |inner| self.is_of_the_host(inner))
    }

    /// Gives whether it found any more.
    fn find_residents(&mut self, block: &[Stmt], liveness: &Liveness) -> bool {
        let before = self.resident.len();
        for stmt in block.iter().filter(|stmt| !stmt.is_prange()) {
            if !self.moves(stmt, liveness) {
                stmt.blocks().for_each(|inner| _ = self.find_residents(inner, liveness));
                continue;
            }
            let around = stmt.blocks().next().map(|_| liveness.around(stmt));
            for var in assigned_in(std::slice::from_ref(stmt)) {
                if around.is_none_or(|around| around.after.contains(var)) && !self.resident.contains_key(&var) {
                    let Self { function, stores, .. } = self;
                    let store = stores
                        .entry(function.vars[var.0].ty as usize)
                        .or_insert_with(|| (function.add_var("numbers", I64), 0));
                    self.resident.insert(var, store.1);
                    store.1 += 1;
                }
            }
        }
        self.resident.len() > before
    }

    fn home(&self, var: VarId) -> Place {
        let dtype = self.function.vars[var.0].ty;
        let block = self.function.read(self.stores[&(dtype as usize)].0);
        Place { array: ArrayId::heap(dtype), indices: vec![block, number(self.resident[&var])] }
    }

    fn residents_among(&self, vars: impl IntoIterator<Item = VarId>) -> Vec<VarId> {
        let mut found = Vec::from_iter(vars.into_iter().filter(|var| self.resident.contains_key(var)));
        found.sort_unstable();
        found.dedup();
        found
    }

    fn block(&mut self, block: &[Stmt], liveness: &Liveness) -> Block {
        let (mut out, mut pending) = (Block::new(), Block::new());
        for stmt in block {
            if self.moves(stmt, liveness) {
                pending.push(stmt.clone());
                continue;
            }
            let can_go_first = matches!(&stmt.kind, StmtKind::Assign(var, value)
                if !self.uses_the_device(stmt) && !value.may_raise() && !mentioned_vars(&pending).contains(var));
            if !can_go_first {
                self.launch_alone(std::mem::take(&mut pending), &mut out);
            }
            self.on_the_host(stmt, liveness, &mut out);
        }
        self.launch_alone(pending, &mut out);
        out
    }

    fn on_the_host(&mut self, original: &Stmt, liveness: &Liveness, out: &mut Block) {
        let mut stmt = original.clone();
        // A `prange` takes its variables from the host, and leaves its results there.
        let (read, assigned) = match stmt.is_prange() {
            true => (mentioned_vars(std::slice::from_ref(&stmt)), assigned_in(std::slice::from_ref(&stmt))),
            false => (Vec::new(), stmt.assigned().to_vec()),
        };
        for var in self.residents_among(read) {
            out.push(self.read_back(self.home(var), var, stmt.span));
        }
        if !stmt.is_prange() {
            self.pass_residents(&mut stmt);
            stmt.blocks_mut().for_each(Vec::clear);
            let mut own = vec![stmt];
            self.read_back_operands(&mut own);
            stmt = own.pop().expect("it comes after what it needs");
            // A `while` now has the reads for its condition as its body.
            stmt.blocks_mut().zip(original.blocks()).for_each(|(own, inner)| own.extend(self.block(inner, liveness)));
            out.extend(own);
        }
        let span = stmt.span;
        out.push(stmt);
        let store = |var| Stmt::from(StmtKind::Store(self.home(var), self.function.read(var))).at(span);
        let stores = self.residents_among(assigned).into_iter().map(store).collect();
        self.launch_kernel(stores, out);
    }

    /// Replaces each resident variable and each load from the heap by a variable that a request fills.
    fn read_back_operands(&mut self, block: &mut Block) {
        each_expr_mut(block, &mut |expr| {
            if let Some(var) = expr.as_var().filter(|var| self.resident.contains_key(var)) {
                expr.kind = ExprKind::Load(self.home(var));
            }
        });
        let is_on_heap = |expr: &Expr| matches!(&expr.kind, ExprKind::Load(place) if place.array.0 < DType::ALL.len());
        let (span, functions) = (block[0].span, &mut self.program.functions);
        hoist_in(&mut self.function, block, is_on_heap, |function, load, out| {
            let (var, ExprKind::Load(place)) = (function.add_var("element", load.ty), load.take().kind) else { return };
            out.push(request(functions, function, Service::Read, element(place, function), &[var], span));
            *load = function.read(var);
        });
    }

    fn read_back(&mut self, place: Place, var: VarId, span: Span) -> Stmt {
        self.request(Service::Read, element(place, &self.function), &[var], span)
    }

    fn request(&mut self, service: Service, given: Given, results: &[VarId], span: Span) -> Stmt {
        request(&mut self.program.functions, &self.function, service, given, results, span)
    }

    /// Has the kernel of a launch read its resident arguments where they are.
    fn pass_residents(&mut self, stmt: &mut Stmt) {
        let (Some(asked), StmtKind::Call { args, results, .. }) = (self.program.request(stmt).cloned(), &stmt.kind)
        else {
            return;
        };
        let mut service = asked.service;
        let (id, own) = match &mut service {
            Service::Launch { kernel, axes, .. } => (kernel, *axes),
            Service::Assign { kernel, .. } => (kernel, 1),
            _ => return,
        };
        let (mut kernel, mut given) = (self.program.functions[*id].clone(), Given::new());
        for (at, (operand, values)) in super::operands_of(&asked.operands, args).enumerate() {
            let resident = values[0].as_var().filter(|var| self.resident.contains_key(var));
            given.push(match (operand, resident, at.checked_sub(own).map(|at| (at, kernel.params[at].holder))) {
                (Operand::Number(dtype), Some(var), Some((at, Holder::Var(param)))) => {
                    let array = kernel.add_array(Array::new(
                        kernel.vars[param.0].name.clone(),
                        dtype,
                        Space::Global,
                        vec![Dim::Passed],
                    ));
                    kernel.params[at].holder = Holder::Array(array);
                    kernel.body.insert(0, Stmt::assign(param, Expr::load(array, vec![number(0)], dtype)));
                    (
                        Operand::View { dtype, rank: 1, is_in_step: false },
                        [self.home(var).indices, vec![number(1); 2]].concat(),
                    )
                }
                _ => (operand, values.into_iter().cloned().collect()),
            });
        }
        if kernel != self.program.functions[*id] {
            *id = self.program.functions.len();
            self.program.functions.push(kernel);
            *stmt = self.request(service, given, &results.clone(), asked.span).at(stmt.span);
        }
    }

    /// Runs statements in one work-item, which takes the resident variables from their homes and puts them back.
    fn launch_alone(&mut self, statements: Block, out: &mut Block) {
        let load =
            |var: VarId| Stmt::assign(var, Expr::new(ExprKind::Load(self.home(var)), self.function.vars[var.0].ty));
        let store = |var: VarId| Stmt::from(StmtKind::Store(self.home(var), self.function.read(var)));
        let mut body = statements;
        body.extend(Vec::from_iter(self.residents_among(assigned_in(&body)).into_iter().map(store)));
        let loads = Vec::from_iter(self.residents_among(inputs_of(&body)).into_iter().map(load));
        let span = body.first().map(|first| first.span).unwrap_or_default();
        self.launch_kernel(loads.into_iter().map(|load| load.at(span)).chain(body).collect(), out);
    }

    fn launch_kernel(&mut self, mut body: Block, out: &mut Block) {
        let Some(span) = body.first().map(|first| first.span) else { return };
        let Function { name, vars, arrays, labels, .. } = self.function.clone();
        let mut kernel = Function { name, vars, arrays, labels, ..Function::default() };
        let inputs = inputs_of(&body);
        inputs.iter().for_each(|&var| kernel.take(Holder::Var(var)));
        each_expr_mut(&mut body, &mut |expr| {
            if matches!(expr.mark, Mark::Updated(_)) {
                expr.mark = Mark::None;
            }
        });
        kernel.body = body;
        let mut given = vec![(Operand::Number(I64), vec![number(1)])];
        for (at, block) in take_blocks(&mut kernel) {
            let value = self.function.read(inputs[at]);
            given.push((block.map_or(Operand::Number(value.ty), Operand::Block), vec![value]));
        }
        self.program.functions.push(kernel);
        let service = Service::Launch { kernel: self.program.functions.len() - 1, axes: 1, manner: Manner::Usual };
        out.push(self.request(service, given, &[], span));
    }
}

fn request(
    functions: &mut Vec<Function>,
    caller: &Function,
    service: Service,
    given: Given,
    results: &[VarId],
    span: Span,
) -> Stmt {
    let (operands, values): (Vec<_>, Vec<_>) = given.into_iter().unzip();
    let (values, types) = (values.concat(), Vec::from_iter(results.iter().map(|result| caller.vars[result.0].ty)));
    functions.push(Function::of_request(Request::new(service, operands, span), &values, &types));
    let args = values.into_iter().map(Arg::Value).collect();
    Stmt::from(StmtKind::Call { callee: FuncId(functions.len() - 1), args, results: results.into() }).at(span)
}

fn element(place: Place, function: &Function) -> Given {
    vec![(Operand::View { dtype: function.arrays[place.array.0].dtype, rank: 0, is_in_step: false }, place.indices)]
}

fn mentioned_vars(block: &[Stmt]) -> Vec<VarId> {
    let mut vars = Vec::new();
    each_stmt(block, &mut |stmt| {
        stmt.each_mention(&mut |holder| vars.extend(if let Holder::Var(var) = holder { Some(var) } else { None }))
    });
    vars.sort_unstable();
    vars.dedup();
    vars
}

/// The variables that a block may read before it assigns them.
fn inputs_of(block: &[Stmt]) -> Vec<VarId> {
    let scope = [Stmt::from(StmtKind::Scope(Label(usize::MAX), block.to_vec()))];
    let liveness = Liveness::of(&scope);
    mentioned_vars(block).into_iter().filter(|&var| liveness.around(&scope[0]).inside.contains(var)).collect()
}
