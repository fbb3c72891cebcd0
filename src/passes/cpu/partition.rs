//! Moves runs of a very large function's statements into functions of their own.
//!
//! A C compiler's time grows with the square of a function's length, and only in line with the number of functions.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::analysis::liveness::Liveness;
use crate::dtype::DType::I32;
use crate::ir::*;
use crate::tuning;

/// The program is ready to print, and has no vectors in variables.
pub fn partition(program: &mut Program) {
    for id in program.callees_first() {
        let function = &program.functions[id.0];
        if function.recursive || size(&function.body) <= tuning::MAX_FUNCTION_NODES {
            continue;
        }
        let mut function = std::mem::take(&mut program.functions[id.0]);
        let mut body = std::mem::take(&mut function.body);
        let mentions = mentions_in(&body);
        let mut splitter = Splitter { program, function: &mut function, mentions, passed: BTreeSet::new() };
        splitter.block(&mut body);
        // A part is also passed what it may assign, which may have no value yet.
        let passed =
            std::mem::take(&mut splitter.passed).into_iter().filter(|&var| !function.is_param(Holder::Var(var)));
        let zeros: Block = passed.map(|var| Stmt::assign(var, Expr::zero(function.vars[var.0].ty))).collect();
        function.body = [zeros, body].concat();
        program.functions[id.0] = function;
    }
}

fn mentions_in(block: &[Stmt]) -> FxHashMap<Holder, usize> {
    let mut counts = FxHashMap::default();
    each_stmt(block, &mut |stmt| stmt.each_mention(&mut |holder| *counts.entry(holder).or_default() += 1));
    counts
}

fn is_return(jump: &Stmt) -> bool {
    matches!(jump.kind, StmtKind::Return(_))
}

struct Splitter<'a> {
    program: &'a mut Program,
    function: &'a mut Function,
    /// In the whole function, as it was.
    mentions: FxHashMap<Holder, usize>,
    passed: BTreeSet<VarId>,
}

impl Splitter<'_> {
    fn block(&mut self, block: &mut Block) {
        let (mut run, mut nodes) = (Block::new(), 0);
        for mut stmt in std::mem::take(block) {
            let own = size(std::slice::from_ref(&stmt));
            if nodes + own > tuning::PART_NODES {
                self.flush(std::mem::take(&mut run), std::mem::take(&mut nodes), block);
            }
            if own > tuning::PART_NODES {
                stmt.blocks_mut().for_each(|inner| self.block(inner));
                block.push(stmt);
            } else {
                run.push(stmt);
                nodes += own;
            }
        }
        self.flush(run, nodes, block);
    }

    fn flush(&mut self, run: Block, nodes: usize, out: &mut Block) {
        let mut returns_values = false;
        each_stmt(&run, &mut |stmt| {
            returns_values |= matches!(&stmt.kind, StmtKind::Return(values) if !values.is_empty())
        });
        if nodes < tuning::PART_NODES / 4 || returns_values { out.extend(run) } else { self.outline(run, out) }
    }

    /// The part gives back what it assigns, and then the number of the jump that ended it, or zero.
    fn outline(&mut self, run: Block, out: &mut Block) {
        let (inside, assigned) = (mentions_in(&run), BTreeSet::from_iter(assigned_in(&run)));
        let mut body = vec![StmtKind::Scope(self.function.add_label(), run).into()];
        let liveness = Liveness::of(&body);
        let is_passed = |holder: &Holder| match *holder {
            Holder::Var(var) => {
                inside[holder] < self.mentions[holder] || liveness.around(&body[0]).inside.contains(var)
            }
            Holder::Array(_) => true,
        };
        let passed = BTreeSet::from_iter(inside.keys().copied().filter(is_passed));
        let mut results: Vec<_> = assigned.into_iter().filter(|&var| passed.contains(&Holder::Var(var))).collect();

        let give_back = |function: &Function, exit: usize| {
            let values = results.iter().map(|&var| function.read(var)).chain([Expr::int(exit as i128, I32)]);
            Stmt::from(StmtKind::Return(values.collect()))
        };
        let (mut jumps, ending) = (Vec::new(), self.function.add_label());
        replace_escaping_jumps(&mut body, &mut |jump, out| {
            let at = jumps.iter().position(|known: &Stmt| known.kind == jump.kind).unwrap_or(jumps.len());
            out.push(if is_return(&jump) { StmtKind::Leave(ending).into() } else { give_back(self.function, at + 1) });
            jumps.extend((at == jumps.len()).then_some(jump));
        });
        body.push(give_back(self.function, 0));
        // Each check has a `return`, after which nothing is read. So they share one way out, which gives no real values.
        if let Some(at) = jumps.iter().position(is_return) {
            let zeros = results.iter().map(|var| Expr::zero(self.function.vars[var.0].ty));
            let values = zeros.chain([Expr::int(at as i128 + 1, I32)]).collect();
            body = vec![StmtKind::Scope(ending, body).into(), StmtKind::Return(values).into()];
        }
        let exit = self.function.add_var("exit", I32);
        results.push(exit);

        let argument = |holder: &Holder| match *holder {
            Holder::Var(var) => Arg::Value(self.function.read(var)),
            Holder::Array(array) => Arg::Array(Place { array, indices: Vec::new() }),
        };
        let (args, callee) = (passed.iter().map(argument).collect(), FuncId(self.program.functions.len()));
        self.program.functions.push(self.part(body, &passed, &results));
        self.passed
            .extend(passed.iter().filter_map(|holder| if let Holder::Var(var) = holder { Some(*var) } else { None }));
        out.push(StmtKind::Call { callee, args, results }.into());
        for (at, jump) in jumps.into_iter().enumerate() {
            let is_taken = Expr::compare(Comparison::Equal, self.function.read(exit), Expr::int(at as i128 + 1, I32));
            out.push(Stmt::when(is_taken, vec![jump]));
        }
    }

    /// It has only the variables that it names.
    fn part(&self, mut body: Block, passed: &BTreeSet<Holder>, results: &[VarId]) -> Function {
        let (mut vars, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut renumber = |var: VarId| {
            *numbers.entry(var).or_insert_with(|| {
                vars.push(self.function.vars[var.0].clone());
                VarId(vars.len() - 1)
            })
        };
        each_stmt_mut(&mut body, &mut |stmt| stmt.rename(&mut renumber));
        let param = |(position, &holder): (usize, &Holder)| Param {
            holder: if let Holder::Var(var) = holder { Holder::Var(renumber(var)) } else { holder },
            meaning: Meaning::Argument(position),
        };
        Function {
            name: "part".into(),
            is_part: true,
            params: passed.iter().enumerate().map(param).collect(),
            results: results.iter().map(|var| self.function.vars[var.0].ty).collect(),
            vars,
            arrays: self.function.arrays.clone(),
            labels: self.function.labels,
            body,
            ..Function::default()
        }
    }
}
