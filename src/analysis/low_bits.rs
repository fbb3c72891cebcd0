//! Finds the Python `int`s of which only the low bits are used, as in a hash. Those may pass 64 bits unchecked.

use rustc_hash::FxHashMap;

use crate::dtype::DType::I64;
use crate::ir::*;

/// How much of a value its uses need. Up to 64, it is a number of low bits.
type Demand = u32;
/// The exact value, which is not negative and may take all 64 bits.
const UNSIGNED: Demand = 65;
const WHOLE: Demand = 66;

/// Drops the checks that no use needs. Gives whether there were any.
pub fn exempt(program: &mut Program) -> bool {
    clear_marks(program, false)
}

/// Also drops those that some launch would not need: one in which a divisor is a power of two, or a mask is not negative.
pub fn exempt_for_any_launch(program: &mut Program) {
    clear_marks(program, true);
}

fn clear_marks(program: &mut Program, is_for_any_launch: bool) -> bool {
    let mut finder = Finder {
        is_for_any_launch,
        vars: program.functions.iter().map(|function| vec![0; function.vars.len()]).collect(),
        results: program.functions.iter().map(|function| vec![0; function.results.len()]).collect(),
        params: program.functions.iter().map(scalar_params).collect(),
        function: 0,
        redefinitions: Vec::new(),
        next_redefinition: 0,
        open: FxHashMap::default(),
        is_settled: false,
        changed: true,
    };
    finder.results[program.entry.0].fill(WHOLE);
    let order = program.callees_first();
    let mut sweep = |finder: &mut Finder| {
        finder.next_redefinition = 0;
        for id in order.iter().rev() {
            finder.function = id.0;
            finder.block(&mut program.functions[id.0].body);
        }
    };
    while std::mem::take(&mut finder.changed) {
        sweep(&mut finder);
    }
    finder.is_settled = true;
    sweep(&mut finder);
    finder.changed
}

/// The variable of each parameter whose uses can be seen.
fn scalar_params(function: &Function) -> Vec<Option<VarId>> {
    let var = |param: &Param| if let Holder::Var(var) = param.holder { Some(var) } else { None };
    function.params.iter().map(|param| var(param).filter(|_| function.foreign.is_none())).collect()
}

struct Finder {
    is_for_any_launch: bool,
    /// By function, as are the next two.
    vars: Vec<Vec<Demand>>,
    results: Vec<Vec<Demand>>,
    params: Vec<Vec<Option<VarId>>>,
    function: usize,
    /// Once a block has assigned a variable, the rest of it cannot see earlier values. So its reads there count apart
    /// from the variable's own demand, which a hash's seed is then spared. Each sweep numbers them alike.
    redefinitions: Vec<Demand>,
    next_redefinition: usize,
    /// By variable, the redefinitions that the current statement comes after, outermost first.
    open: FxHashMap<VarId, Vec<usize>>,
    /// The demands are final, and this last sweep acts on them.
    is_settled: bool,
    changed: bool,
}

fn raise(known: &mut Demand, demand: Demand) -> bool {
    std::mem::replace(known, demand.max(*known)) < demand
}

impl Finder {
    /// Demand flows backwards.
    fn block(&mut self, block: &mut [Stmt]) {
        let mut first_assignments = FxHashMap::default();
        for (at, stmt) in block.iter().enumerate() {
            if let StmtKind::Assign(var, Expr { ty: I64, .. }) = stmt.kind {
                first_assignments.entry(var).or_insert_with(|| {
                    self.open_redefinition(var);
                    at
                });
            }
        }
        for (at, stmt) in block.iter_mut().enumerate().rev() {
            stmt.blocks_mut().for_each(|inner| self.block(inner));
            match &mut stmt.kind {
                StmtKind::Assign(var, value) => {
                    let demand = self.demand_of(*var);
                    if first_assignments.get(var) == Some(&at) {
                        self.open.entry(*var).or_default().pop();
                    }
                    self.expr(value, demand)
                }
                StmtKind::Eval(value) => self.expr(value, 0),
                StmtKind::Return(values) => {
                    for (at, value) in values.iter_mut().enumerate() {
                        self.expr(value, self.results[self.function][at]);
                    }
                }
                StmtKind::Call { callee, args, results } => {
                    for (at, &var) in results.iter().enumerate() {
                        let demand = self.demand_of(var);
                        self.changed |= raise(&mut self.results[callee.0][at], demand);
                    }
                    self.arguments(*callee, args);
                }
                _ => stmt.each_operand_mut(&mut |operand| self.expr(operand, WHOLE)),
            }
        }
    }

    fn open_redefinition(&mut self, var: VarId) {
        self.open.entry(var).or_default().push(self.next_redefinition);
        self.next_redefinition += 1;
        self.redefinitions.resize(self.redefinitions.len().max(self.next_redefinition), 0);
    }

    /// Of a value that the current statement assigns.
    fn demand_of(&self, var: VarId) -> Demand {
        let later = self.open.get(&var).into_iter().flatten().map(|&number| self.redefinitions[number]);
        later.fold(self.vars[self.function][var.0], Demand::max)
    }

    fn read(&mut self, var: VarId, demand: Demand) {
        let known = match self.open.get(&var).and_then(|open| open.last()) {
            Some(&innermost) => &mut self.redefinitions[innermost],
            None => &mut self.vars[self.function][var.0],
        };
        self.changed |= raise(known, demand);
    }

    fn arguments(&mut self, callee: FuncId, args: &mut [Arg]) {
        for (at, arg) in args.iter_mut().enumerate() {
            match arg {
                Arg::Value(value) => {
                    self.expr(value, self.params[callee.0][at].map_or(WHOLE, |var| self.vars[callee.0][var.0]))
                }
                Arg::Array(place) | Arg::Tail(place) => place.indices.iter_mut().for_each(|at| self.expr(at, WHOLE)),
            }
        }
    }

    fn expr(&mut self, expr: &mut Expr, mut demand: Demand) {
        let mut mark = expr.mark;
        match (mark, demand) {
            _ if expr.ty != I64 => {}
            (Mark::Wrapped, _) => demand = demand.min(64),
            (Mark::Exact(_), _) => demand = WHOLE,
            (Mark::Unbounded { .. } | Mark::Unsigned(_), ..=64) => mark = Mark::None,
            (Mark::Unbounded { non_negative: true, .. }, UNSIGNED) if matches!(expr.kind, ExprKind::Convert(_)) => {
                mark = Mark::None
            }
            (Mark::Unbounded { site, non_negative: true }, UNSIGNED) => mark = Mark::Unsigned(site),
            (Mark::Unbounded { .. }, _) => demand = WHOLE,
            _ => {}
        }
        if self.is_settled && mark != expr.mark {
            (expr.mark, self.changed) = (mark, true);
        }
        let (ty, is_unsigned) = (expr.ty, matches!(mark, Mark::Unsigned(_)));
        // What a sum or a product needs of its operands.
        let low = if demand == UNSIGNED && !is_unsigned { WHOLE } else { demand };
        match &mut expr.kind {
            ExprKind::Var(var) => self.read(*var, demand),
            ExprKind::Call(callee, args) => {
                self.changed |= raise(&mut self.results[callee.0][0], demand);
                self.arguments(*callee, args);
            }
            ExprKind::Convert(inner) if mark == Mark::MeetsUnsigned => self.expr(inner, UNSIGNED),
            ExprKind::Convert(inner) if ty.is_integer() && mark.check().is_none() => self.expr(inner, ty.bits()),
            ExprKind::Select(parts) => {
                parts.iter_mut().zip([WHOLE, demand, demand]).for_each(|(part, demand)| self.expr(part, demand))
            }
            ExprKind::Unary(UnaryOp::Negate | UnaryOp::Invert, operand) if ty == I64 => self.expr(operand, low),
            ExprKind::Binary(op, pair) if ty == I64 => {
                let demands = match (*op, pair[1].is_literal()) {
                    (BinaryOp::BitAnd, false) if self.is_for_any_launch => [63; 2],
                    (BinaryOp::Modulo, false) if self.is_for_any_launch => [63, WHOLE],
                    _ => of_operands(*op, pair, demand, low),
                };
                pair.iter_mut().zip(demands).for_each(|(operand, demand)| self.expr(operand, demand));
            }
            _ => expr.each_child_mut(&mut |child| self.expr(child, WHOLE)),
        }
    }
}

fn of_operands(op: BinaryOp, [a, b]: &[Expr; 2], demand: Demand, low: Demand) -> [Demand; 2] {
    use BinaryOp::*;
    let bits_of = |value: i128| i128::BITS - value.leading_zeros();
    let mask_bits = |mask: &Expr| mask.as_int().filter(|&mask| mask >= 0).map(bits_of);
    let power = b.as_int().filter(|&divisor| divisor > 0 && divisor.count_ones() == 1).map(i128::trailing_zeros);
    let shifted = |count: u32| Some(demand + count).filter(|&bits| bits <= 64).unwrap_or(WHOLE);
    match op {
        Add | Subtract | Multiply => [low; 2],
        BitOr | BitXor => [demand; 2],
        ShiftLeft | Power => [low, WHOLE],
        BitAnd if let Some(bits) = mask_bits(a).or(mask_bits(b)) => [demand.min(bits); 2],
        BitAnd if demand <= 64 => [demand; 2],
        // That the mask is not negative may rest on its own checks.
        BitAnd if b.facts.non_negative && (b.facts.fits_i32 || !a.facts.fits_i32) => [63, WHOLE],
        BitAnd if a.facts.non_negative => [WHOLE, 63],
        Modulo if let Some(bits) = power => [demand.min(bits), WHOLE],
        Modulo if b.facts.power_of_two => [63, WHOLE],
        FloorDivide if let Some(count) = power => [shifted(count), WHOLE],
        ShiftRight if let Some(count @ 0..64) = b.as_int() => [shifted(count as u32), WHOLE],
        _ => [WHOLE; 2],
    }
}
