//! Functions take and return structs. One that changes an object among its arguments takes a pointer to that.

use std::ops::Range;

use super::expressions::stored_whole;
use super::variables::{Serial, Wholes, add_whole};
use crate::dtype::DType;
use crate::ir::*;
use crate::structure::Structure;

/// Parameters that become one.
pub struct Joined {
    pub positions: Range<usize>,
    pub grouping: Grouping,
    /// If it is passed by pointer, the results that were its new value.
    pub changes: Option<Range<usize>>,
}

pub struct Signature {
    pub joined: Vec<Joined>,
    /// Of the results as they were.
    types: Vec<DType>,
    /// What the results that are left become, unless there are none or they are a number.
    result: Option<Structure>,
}

impl Signature {
    pub fn of(function: &Function) -> Signature {
        let (groupings, types) = (&function.groupings, function.results.clone());
        let mut joined = joined_parameters(function);
        let mut pieces = Vec::from_iter(groupings.result.clone());
        let mut end = pieces.iter().map(|piece| piece.paths().len()).sum();
        for changed in &groupings.changed {
            let results = end..end + changed.structure.paths().len();
            end = results.end;
            let own = joined.iter_mut().find(|own| own.grouping.name == changed.name);
            match own.filter(|own| is_changed_in_place(function, own, &results)) {
                Some(own) => own.changes = Some(results),
                None => pieces.push(changed.structure.clone()),
            }
        }
        let mut signature = Signature { joined, types, result: None };
        let kept = signature.kept(&signature.types);
        let noted = match &pieces[..] {
            _ if end != signature.types.len() => None,
            [] => None,
            [only] => Some(only.clone()),
            _ => Some(Structure::tuple(pieces)),
        };
        let in_a_row = || Structure::tuple(kept.iter().map(|&ty| Structure::tensor(ty, &[])).collect());
        let holding = |structure: Structure| structure.holding(&mut kept.iter().copied());
        signature.result = match noted.and_then(holding) {
            Some(Structure::Plain(_)) => None,
            Some(Structure::Record { name: None, .. }) | None if kept.len() < 2 => None,
            noted => noted.or_else(|| holding(in_a_row())),
        };
        signature
    }

    /// Of things that match the results as they were, those that match the results that are left.
    fn kept<T: Clone>(&self, results: &[T]) -> Vec<T> {
        let is_kept = |at: &usize| !self.joined.iter().flat_map(|own| &own.changes).any(|changes| changes.contains(at));
        (0..results.len()).filter(is_kept).map(|at| results[at].clone()).collect()
    }
}

fn joined_parameters(function: &Function) -> Vec<Joined> {
    let var = |param: &Param| if let Holder::Var(var) = param.holder { Some(&function.vars[var.0]) } else { None };
    let vars = Vec::from_iter(function.params.iter().map(var));
    let mut joined = Vec::<Joined>::new();
    for grouping in function.groupings.largest_first() {
        let is_named = |vars: &[Option<&Var>]| {
            vars.iter().map(|var| var.map(|var| &var.name)).eq(grouping.leaves.iter().map(Some))
        };
        let Some(first) = vars.windows(grouping.leaves.len()).position(is_named) else { continue };
        let positions = first..first + grouping.leaves.len();
        let is_free = joined.iter().all(|own| own.positions.end <= first || positions.end <= own.positions.start);
        let structure = grouping.structure.holding(&mut vars[positions.clone()].iter().flatten().map(|var| var.ty));
        if let Some(structure) = structure.filter(|own| is_free && own.as_number().is_none() && !grouping.is_array) {
            joined.push(Joined { positions, grouping: Grouping { structure, ..grouping }, changes: None });
        }
    }
    joined.sort_by_key(|own| own.positions.start);
    joined
}

/// Whether the variables of a parameter are one C variable throughout, which every `return` gives as these results.
fn is_changed_in_place(function: &Function, joined: &Joined, results: &Range<usize>) -> bool {
    let Some(params) = shared_parameters(function, &joined.positions) else { return false };
    let is_parameter = |(value, param): (&Expr, &VarId)| {
        let (own, param) = (value.as_var().map(|var| &function.vars[var.0]), &function.vars[param.0]);
        own.is_some_and(|own| own.split && (&own.name, own.ty) == (&param.name, param.ty))
    };
    let differs =
        |values: &[Expr]| values.get(results.clone()).is_none_or(|own| !own.iter().zip(&params).all(is_parameter));
    params.len() == results.len()
        && !any_stmt(&function.body, &mut |stmt| matches!(&stmt.kind, StmtKind::Return(values) if differs(values)))
}

pub fn parameters(function: &Function, positions: &Range<usize>) -> Vec<VarId> {
    let var = |param: &Param| if let Holder::Var(var) = param.holder { Some(var) } else { None };
    function.params[positions.clone()].iter().filter_map(var).collect()
}

/// The parameters, if the other variables of their names can take their places.
pub fn shared_parameters(function: &Function, positions: &Range<usize>) -> Option<Vec<VarId>> {
    let reads = function.read_counts();
    Some(parameters(function, positions))
        .filter(|all| all.iter().all(|var| function.vars[var.0].split || reads[var.0] == 0))
}

/// Fits a function's calls and returns to the signatures. What a call gives is copied to the variables that took its results.
pub fn rewrite_calls(function: &mut Function, id: FuncId, signatures: &[Signature], wholes: &Wholes) {
    let (mut body, own) = (std::mem::take(&mut function.body), &signatures[id.0]);
    let mut calls = Calls { function, signatures, wholes, serial: Serial::default() };
    calls.block(&mut body);
    each_stmt_mut(&mut body, &mut |stmt| {
        if let StmtKind::Return(values) = &mut stmt.kind {
            *values = own.kept(values);
            if let Some(structure) = &own.result {
                *values = vec![Expr::build(structure, &mut std::mem::take(values).into_iter())];
            }
        }
    });
    function.body = body;
    function.results = if own.result.is_some() { vec![WHOLE] } else { own.kept(&own.types) };
    function.returned = own.result.clone().map(Into::into);
}

struct Calls<'a> {
    function: &'a mut Function,
    signatures: &'a [Signature],
    wholes: &'a Wholes,
    serial: Serial,
}

impl Calls<'_> {
    fn block(&mut self, block: &mut Block) {
        let mut rest = std::mem::take(block).into_iter();
        while let Some(mut stmt) = rest.next() {
            let serial = self.serial.next();
            stmt.blocks_mut().for_each(|inner| self.block(inner));
            self.serial.end(&stmt);
            stmt.each_node_mut(&mut |expr| {
                if let ExprKind::Call(callee, args) = &mut expr.kind {
                    join_arguments(&self.signatures[callee.0], args);
                }
            });
            match &mut stmt.kind {
                StmtKind::Call { callee, args, results } => {
                    let first = block.len();
                    self.call(*callee, std::mem::take(args), results, (serial, rest.as_slice()), block);
                    block[first..].iter_mut().for_each(|own| own.span = stmt.span);
                }
                StmtKind::Atomic { result: Some(result), .. } if self.wholes.leaf(*result).is_some() => {
                    let (leaf, old) = (*result, self.temporary("old", self.function.vars[result.0].ty));
                    *result = old;
                    block.extend([stmt, Stmt::assign(leaf, self.function.read(old))]);
                }
                _ => block.push(stmt),
            }
        }
    }

    fn temporary(&mut self, name: &str, ty: DType) -> VarId {
        let var = self.function.add_var(name, ty);
        self.function.vars[var.0].is_temporary = true;
        var
    }

    /// `point` is the call's serial number, and the statements after it.
    fn call(
        &mut self,
        callee: FuncId,
        mut args: Vec<Arg>,
        results: &[VarId],
        point: (usize, &[Stmt]),
        out: &mut Block,
    ) {
        let (signature, mut copies) = (&self.signatures[callee.0], Block::new());
        let mut copy = |function: &Function, whole: &Expr, structure: &Structure, results: &[VarId]| {
            let leaf = |var: VarId, path: &[usize]| whole.clone().along(structure, path, function.vars[var.0].ty);
            copies.extend(
                results.iter().zip(structure.paths()).map(|(&var, (path, _))| Stmt::assign(var, leaf(var, &path))),
            );
        };
        join_arguments(signature, &mut args);
        let mut dropped = 0;
        for Joined { positions, grouping, changes } in &signature.joined {
            if let (Some(changes), Arg::Value(value)) = (changes, &mut args[positions.start - dropped]) {
                let changes = &results[changes.clone()];
                let lent = self.lendable(value, &grouping.structure, changes, point).unwrap_or_else(|| {
                    let var = add_whole(self.function, "changed", &grouping.structure);
                    out.push(Stmt::assign(var, value.take()));
                    self.function.read(var)
                });
                copy(self.function, &lent, &grouping.structure, changes);
                *value = Expr::compound(Compound::Address, vec![lent], WHOLE);
            }
            dropped += positions.len() - 1;
        }
        let results = signature.kept(results);
        match (&signature.result, &results[..]) {
            (Some(structure), _) => {
                let var = add_whole(self.function, "result", structure);
                self.function.vars[var.0].is_temporary = true;
                out.push(Stmt::assign(var, Expr::new(ExprKind::Call(callee, args), WHOLE)));
                copy(self.function, &self.function.read(var), structure, &results);
            }
            (None, &[var]) => {
                let call = Expr::new(ExprKind::Call(callee, args), self.function.vars[var.0].ty);
                // The call may also change what the result is assigned to.
                let held = self.temporary("result", call.ty);
                out.push(Stmt::assign(held, call));
                copies.push(Stmt::assign(var, self.function.read(held)));
            }
            (None, _) => out.push(StmtKind::Call { callee, args, results }.into()),
        }
        out.append(&mut copies);
    }

    /// The variable that an argument is, if each number in that is given its changed value at once or is never read again.
    fn lendable(
        &self,
        value: &Expr,
        structure: &Structure,
        changes: &[VarId],
        point: (usize, &[Stmt]),
    ) -> Option<Expr> {
        let is_copy = |stmt: &&Stmt| match &stmt.kind {
            StmtKind::Assign(_, value) => value.as_var().is_some_and(|var| self.function.vars[var.0].is_temporary),
            _ => false,
        };
        let mut vars = Vec::new();
        value.each(&mut |node| vars.extend(node.as_var()));
        let leaves = vars.iter().map(|&var| self.wholes.leaf(var)).collect::<Option<Vec<_>>>()?;
        let is_plain = !value.any(&mut |node| !matches!(node.kind, ExprKind::Var(_) | ExprKind::Compound(..)));
        let whole = stored_whole(self.function, structure, &leaves).filter(|_| is_plain)?;
        let is_replaced = |(leaf, changed): (&&Expr, &VarId)| {
            let takes_it = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(var, value) if value.as_var() == Some(*changed) && self.wholes.leaf(*var) == Some(leaf));
            point.1.iter().take_while(is_copy).any(takes_it) || self.wholes.is_dead_after(leaf, point.0)
        };
        leaves.iter().zip(changes).all(is_replaced).then_some(whole)
    }
}

fn join_arguments(signature: &Signature, args: &mut Vec<Arg>) {
    for Joined { positions, grouping, .. } in signature.joined.iter().rev() {
        let value = |arg| if let Arg::Value(value) = arg { Some(value) } else { None };
        let whole = Expr::build(&grouping.structure, &mut args.drain(positions.clone()).filter_map(value));
        args.insert(positions.start, Arg::Value(whole));
    }
}
