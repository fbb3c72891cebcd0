//! The text form of a program at any stage, for `--dump-ir`, the verifier and tests. Nothing reads it back.
//!
//! `@3` is a site. An integer operator that may wrap ends in `%`. `i64/32` is an `i64` that is known to fit 32 bits, and
//! `<f32>` is a vector. Variables and arrays that share a name are told apart by a number, as in `x.4`.
#![deny(clippy::wildcard_enum_match_arm)]

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use super::*;
use crate::dtype::DType;

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.stage.invariants().is_empty() {
            writeln!(f, "stage {:?}", self.stage.invariants())?;
        }
        self.callees_first().into_iter().try_for_each(|id| f.write_str(&Writer::new(self, id).function()))
    }
}

pub struct Writer<'a> {
    program: &'a Program,
    id: FuncId,
    function: &'a Function,
    vars: Vec<String>,
    arrays: Vec<String>,
}

fn distinct<'a>(names: impl Iterator<Item = &'a Name> + Clone) -> Vec<String> {
    let mut counts = FxHashMap::<&str, usize>::default();
    names.clone().for_each(|name| *counts.entry(name).or_default() += 1);
    let is_unique = |name: &str| counts[name] == 1 && !name.is_empty();
    names
        .enumerate()
        .map(|(id, name)| if is_unique(name) { name.to_string() } else { format!("{name}.{id}") })
        .collect()
}

/// A broken program is printed too, so an id may name nothing.
fn name_of(names: &[String], id: usize) -> String {
    names.get(id).cloned().unwrap_or_else(|| format!("?{id}"))
}

fn lower_case(word: impl fmt::Debug) -> String {
    let mut text = String::new();
    for letter in format!("{word:?}").chars() {
        text.extend((letter.is_uppercase() && text.ends_with(char::is_alphanumeric)).then_some('_'));
        text.push(letter.to_ascii_lowercase());
    }
    text
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn type_name(ty: DType, wide: bool) -> String {
    if wide { format!("<{ty}>") } else { ty.to_string() }
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a Program, id: FuncId) -> Writer<'a> {
        let function = &program.functions[id.0];
        let vars = distinct(function.vars.iter().map(|var| &var.name));
        Writer { program, id, function, vars, arrays: distinct(function.arrays.iter().map(|array| &array.name)) }
    }

    fn function(&self) -> String {
        let Function { params, results, body, arrays, .. } = self.function;
        let role = match self.function {
            _ if self.id == self.program.entry => "kernel",
            Function { support: true, .. } => "support",
            Function { foreign: Some(_), .. } => "extern",
            _ => "helper",
        };
        let params = list(params.iter().map(|param| match param.holder {
            Holder::Var(var) => self.typed_var(var),
            Holder::Array(array) => self.typed_array(array),
        }));
        let arrow = if results.is_empty() { "" } else { " -> " };
        let results = list(results.iter().map(DType::to_string));
        let mut out = format!("{role} {}({params}){arrow}{results}:\n", self.callee(self.id));
        for array in (0..arrays.len()).map(ArrayId).filter(|&array| !self.function.is_param(Holder::Array(array))) {
            _ = writeln!(out, "    array {}", self.typed_array(array));
        }
        self.block(body, 1, &mut out);
        out
    }

    fn callee(&self, id: FuncId) -> String {
        format!("{}#{}", self.program.functions.get(id.0).map_or("?", |function| &function.name), id.0)
    }

    fn typed_var(&self, id: VarId) -> String {
        let ty = self.function.vars.get(id.0).map_or(String::new(), |var| {
            type_name(var.ty, var.wide) + if var.fits_i32 && var.ty.size() > 4 { "/32" } else { "" }
        });
        format!("{}: {ty}", name_of(&self.vars, id.0))
    }

    fn typed_array(&self, id: ArrayId) -> String {
        let Array { dtype, space, shape, is_flat, .. } = &self.function.arrays[id.0];
        let shape = list(shape.iter().map(|dim| match dim {
            Dim::Fixed(extent) => extent.to_string(),
            Dim::Passed => ":".into(),
            Dim::Var(var) => name_of(&self.vars, var.0),
        }));
        format!("{}: {} {}{dtype}[{shape}]", self.arrays[id.0], lower_case(space), if *is_flat { "flat " } else { "" })
    }

    fn block(&self, block: &[Stmt], depth: usize, out: &mut String) {
        let indent = "    ".repeat(depth);
        for stmt in block.iter().filter(|stmt| stmt.kind != StmtKind::Blank) {
            _ = writeln!(out, "{indent}{}", self.heading(stmt));
            for (position, inner) in stmt.blocks().enumerate().filter(|(_, inner)| !inner.is_empty()) {
                if position > 0 {
                    _ = writeln!(out, "{indent}else:");
                }
                self.block(inner, depth + 1, out);
            }
        }
    }

    /// The statement's own line, without its blocks.
    pub fn heading(&self, stmt: &Stmt) -> String {
        let assigned = list(stmt.assigned().iter().map(|&var| self.typed_var(var)));
        let assigning = |value: String| if assigned.is_empty() { value } else { format!("{assigned} = {value}") };
        match &stmt.kind {
            StmtKind::Assign(_, value) => assigning(self.expr(value)),
            StmtKind::Store(place, value) => format!("{} = {}", self.place(place), self.expr(value)),
            StmtKind::Eval(value) => format!("eval {}", self.expr(value)),
            StmtKind::Call { callee, args, .. } => assigning(self.call(*callee, args)),
            StmtKind::Atomic { op, place, operands, .. } => {
                assigning(format!("atomic_{}({}, {})", lower_case(op), self.place(place), self.exprs(operands)))
            }
            StmtKind::Clear(array) => format!("clear {}", name_of(&self.arrays, array.0)),
            StmtKind::Barrier(barrier) if barrier.kind == BarrierKind::PLAIN => "barrier".into(),
            StmtKind::Barrier(Barrier { kind, operands, .. }) => {
                let (team, collective) = (lower_case(kind.team), lower_case(kind.collective));
                let lenient = if kind.is_lenient { "lenient_" } else { "" };
                assigning(format!("{lenient}{team}_{collective}({})", self.exprs(operands)))
            }
            StmtKind::Print(site, values) => format!("print@{}({})", site.0, self.exprs(values)),
            StmtKind::Fault(site, values) => format!("fault@{}({})", site.0, self.exprs(values)),
            StmtKind::Stop => "stop".into(),
            StmtKind::If { condition, .. } => format!("if {}:", self.expr(condition)),
            StmtKind::While { condition, .. } => format!("while {}:", self.expr(condition)),
            StmtKind::For(range) => {
                let bounds = list([&range.start, &range.stop, &range.step].map(|bound| self.expr(bound)));
                let flags = [(range.simple, " simple"), (range.short, " short"), (range.is_fallback, " fallback")];
                let flags: String = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
                format!("for {assigned} in {}({bounds}){flags}:", if range.parallel { "prange" } else { "range" })
            }
            StmtKind::Break => "break".into(),
            StmtKind::Continue => "continue".into(),
            StmtKind::Return(values) => format!("return {}", self.exprs(values)).trim_end().into(),
            StmtKind::Scope(label, _) => format!("scope {}:", label.0),
            StmtKind::Leave(label) => format!("leave {}", label.0),
            StmtKind::Items(_) => "region:".into(),
            StmtKind::Perform(overload, operands) => format!("{}({})", overload.name(), self.exprs(operands)),
            StmtKind::Comment { text, .. } => format!("# {}", text.escape_debug()),
            StmtKind::Blank => String::new(),
            StmtKind::Declare(array, _) => format!("declare {}", name_of(&self.arrays, array.0)),
        }
    }

    fn exprs(&self, exprs: &[Expr]) -> String {
        list(exprs.iter().map(|expr| self.expr(expr)))
    }

    fn place(&self, place: &Place) -> String {
        format!("{}[{}]", name_of(&self.arrays, place.array.0), self.exprs(&place.indices))
    }

    fn call(&self, callee: FuncId, args: &[Arg]) -> String {
        let args = list(args.iter().map(|arg| match arg {
            Arg::Value(value) => self.expr(value),
            Arg::Array(place) => self.place(place),
            Arg::Tail(place) => format!("tail({})", self.place(place)),
        }));
        format!("{}({args})", self.callee(callee))
    }

    pub fn expr(&self, expr: &Expr) -> String {
        let text = self.unmarked(expr);
        match expr.mark {
            Mark::None => text,
            Mark::Exact(site) => format!("exact@{}({text})", site.0),
            Mark::Unbounded { site, .. } => format!("unbounded@{}({text})", site.0),
            Mark::Unsigned(site) => format!("unsigned@{}({text})", site.0),
            Mark::Updated(site) => format!("updated@{}({text})", site.0),
            Mark::MeetsUnsigned | Mark::Wrapped | Mark::Mixed | Mark::Turn => {
                format!("{}({text})", lower_case(expr.mark))
            }
        }
    }

    fn unmarked(&self, expr: &Expr) -> String {
        use BinaryOp::{Add, Divide, Excess, Max, Min, Multiply, Ratio, Remainder, Subtract};
        let infix = |symbol: &str, [a, b]: &[Expr; 2]| format!("({} {symbol} {})", self.expr(a), self.expr(b));
        let proven = if expr.facts.proven { "proven_" } else { "" };
        match &expr.kind {
            ExprKind::Literal(Literal::Int(value), _) if expr.ty == DType::Bool => (*value != 0).to_string(),
            ExprKind::Literal(Literal::Int(value), _) => value.to_string(),
            ExprKind::Literal(Literal::Float(value), _) => format!("{value:?}"),
            ExprKind::Var(var) => name_of(&self.vars, var.0),
            ExprKind::Load(place) => self.place(place),
            ExprKind::Address(place) => format!("&{}", self.place(place)),
            ExprKind::Extent(array, axis) => format!("{}.shape[{axis}]", name_of(&self.arrays, array.0)),
            ExprKind::Stride(array, axis) => format!("{}.strides[{axis}]", name_of(&self.arrays, array.0)),
            ExprKind::Query(query) => lower_case(query),
            ExprKind::Hardware(query, axis) => format!("hardware_{}({axis})", lower_case(query)),
            ExprKind::Unary(op, operand) => format!("{}({})", lower_case(op), self.expr(operand)),
            ExprKind::Binary(op, pair) if matches!(op, Min | Max | Remainder | Ratio | Excess) => {
                format!("{}({})", lower_case(op), self.exprs(&pair[..]))
            }
            ExprKind::Binary(op, pair) => {
                let may_wrap =
                    matches!(op, Add | Subtract | Multiply | Divide) && expr.ty.is_integer() && !expr.facts.proven;
                infix(&format!("{}{}", op.symbol(), if may_wrap { "%" } else { "" }), pair)
            }
            ExprKind::Compare(comparison, pair) => infix(comparison.symbol(), pair),
            ExprKind::And(pair) => infix("and", pair),
            ExprKind::Or(pair) => infix("or", pair),
            ExprKind::Select(parts) => format!("choose({})", self.exprs(&parts[..])),
            ExprKind::Convert(inner) => format!("{}({})", type_name(expr.ty, expr.wide), self.expr(inner)),
            ExprKind::Compound(..) => unreachable!("no pass follows the one that makes it"),
            ExprKind::Reinterpret(inner) => format!("as_{}({})", expr.ty, self.expr(inner)),
            ExprKind::Complex(parts) => format!("{}({})", expr.ty, self.exprs(&parts[..])),
            ExprKind::Math(function, operands) => format!("{}({})", function.name, self.exprs(operands)),
            ExprKind::Call(callee, args) => self.call(*callee, args),
            ExprKind::Index(Some(site), pair) => format!("{proven}index@{}({})", site.0, self.exprs(&pair[..])),
            ExprKind::Index(None, pair) => format!("from_either_end({})", self.exprs(&pair[..])),
            ExprKind::Require(requirement, site, operand) => {
                format!("{proven}require@{}({}, {})", site.0, lower_case(requirement), self.expr(operand))
            }
            ExprKind::Intrinsic(overload, operands) => format!("{}({})", overload.name(), self.exprs(operands)),
        }
    }
}
