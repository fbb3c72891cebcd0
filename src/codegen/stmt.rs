//! Statements, and the declarations that go with them.

use std::fmt::Write;

use super::expr::{Binding, operator};
use super::literal;
use super::printer::{Printer, WIDTH};
use crate::diagnostic::Span;
use crate::dtype::DType;
use crate::ir::*;
use crate::options::Backend;

/// How much further the rest of a broken line is indented.
const CONTINUATION: usize = 8;

impl<'a> Printer<'a> {
    pub fn line(&mut self, text: &str) {
        let mut indent = self.depth.min(40) * 4;
        let (mut rest, mark) = (text, self.mark());
        while let Some(at) = break_point(rest, WIDTH.saturating_sub(indent).max(40)) {
            _ = writeln!(self.out, "{mark}{:indent$}{}", "", &rest[..at]);
            (rest, indent) = (&rest[at + 1..], self.depth.min(40) * 4 + CONTINUATION);
        }
        _ = writeln!(self.out, "{mark}{:indent$}{rest}", "");
    }

    pub fn statements(&mut self, block: &'a [Stmt]) {
        let mark = self.namer.mark();
        let end = block.iter().rposition(|stmt| stmt.kind != StmtKind::Blank).map_or(0, |last| last + 1);
        let start = self.out.len();
        for stmt in &block[..end] {
            if stmt.kind != StmtKind::Blank {
                self.statement(stmt);
            } else if self.out.len() > start && !self.out.ends_with("\n\n") {
                self.out.push('\n');
            }
        }
        self.namer.release(mark);
    }

    fn nested(&mut self, opening: &str, block: &'a [Stmt]) {
        self.line(opening);
        self.depth += 1;
        self.statements(block);
        self.depth -= 1;
    }

    /// Declares what is first mentioned here. Gives the type to write, if the statement itself can declare its variable.
    fn declare(&mut self, stmt: &Stmt) -> String {
        let mut own_type = String::new();
        let mut holders = self.declarations.before(stmt).to_vec();
        // A loop's counter comes last, so that its name can be freed after the loop.
        holders.sort_by_key(|(holder, _)| matches!(holder, Holder::Var(var) if stmt.assigned() == [*var]));
        for (holder, is_confined) in holders {
            match holder {
                Holder::Var(var) => {
                    let declares_it = match &stmt.kind {
                        StmtKind::For(range) => range.counter == var && is_confined,
                        _ => stmt.assigned() == [var] && !stmt.any_node(&mut |expr| expr.as_var() == Some(var)),
                    };
                    let Var { ty, wide, ref structure, .. } = self.function.vars[var.0];
                    if self.name_var(var) {
                        let ty = self.type_of(structure.as_deref(), ty, wide);
                        if declares_it {
                            own_type = ty + " "
                        } else {
                            self.line(&format!("{ty} {};", self.vars[var.0]))
                        }
                    }
                }
                Holder::Array(id) => {
                    self.name_array(id);
                    let (array, dialect) = (&self.function.arrays[id.0], self.file.dialect);
                    let space = if array.space == Space::Local { dialect.local_array } else { "" };
                    let aligned = if self.file.launched && dialect.backend == Backend::C {
                        " __attribute__((aligned(64)))"
                    } else {
                        ""
                    };
                    let levels = array.shape.len() + usize::from(array.dtype.is_complex());
                    let zeros = if stmt.kind == StmtKind::Clear(id) && array.element.is_some() {
                        " = {0}".into()
                    } else if stmt.kind == StmtKind::Clear(id) {
                        format!(" = {}0{}", "{".repeat(levels), "}".repeat(levels))
                    } else {
                        String::new()
                    };
                    let text = format!(
                        "{space}{} {}{}{aligned}{zeros};",
                        self.type_of(array.element.as_deref(), array.dtype, false),
                        self.arrays[id.0],
                        self.dimensions(id)
                    );
                    self.line(&text);
                }
            }
        }
        own_type
    }

    /// A statement that a pass made has no place of its own, and is taken to go with the last.
    fn trace_to(&mut self, stmt: &Stmt) {
        if stmt.span != Span::default() {
            self.span = stmt.span;
        }
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        self.trace_to(stmt);
        let own_type = self.declare(stmt);
        let assigning = |printer: &Self, var: Option<&VarId>| {
            var.map_or(String::new(), |var| format!("{own_type}{} = ", printer.vars[var.0]))
        };
        let text = match &stmt.kind {
            StmtKind::Assign(var, value) if !own_type.is_empty() => {
                assigning(self, Some(var)) + &self.initialiser(value)
            }
            StmtKind::Assign(_, Expr { kind: ExprKind::Compound(Compound::Replace, pair), .. }) => {
                let target = self.exact(&pair[0]).code;
                self.update(target, &pair[1])
            }
            StmtKind::Assign(var, value) if self.function.vars[var.0].is_pointer => {
                self.update(format!("*{}", self.vars[var.0]), value)
            }
            // Two of the variables that a name was split into may have become one again.
            StmtKind::Assign(var, value)
                if value.as_var().is_some_and(|from| self.vars[from.0] == self.vars[var.0]) =>
            {
                return;
            }
            StmtKind::Assign(var, value) => self.update(self.vars[var.0].clone(), value),
            StmtKind::Store(place, value) => {
                let target = self.place(place);
                self.update(target, value)
            }
            StmtKind::Eval(value) if matches!(value.kind, ExprKind::Call(..)) => self.exact(value).code,
            StmtKind::Eval(value) => format!("(void)({})", self.exact(value).code),
            StmtKind::Call { callee, args, results } if results.len() > 1 => self.call(*callee, args, results),
            StmtKind::Call { callee, args, results } => {
                assigning(self, results.first()) + &self.call(*callee, args, &[])
            }
            StmtKind::Atomic { op, place, operands, result } => {
                assigning(self, result.as_ref()) + &self.atomic(*op, place, operands)
            }
            StmtKind::Perform(overload, operands) => self.intrinsic(*overload, operands),
            StmtKind::Print(site, values) => self.printf(*site, values),
            StmtKind::Barrier(_) if !self.fences_global => {
                self.file.dialect.barrier.replace(" | CLK_GLOBAL_MEM_FENCE", "")
            }
            StmtKind::Barrier(_) => self.file.dialect.barrier.into(),
            StmtKind::Break => "break".into(),
            StmtKind::Continue => "continue".into(),
            StmtKind::Leave(label) => format!("goto {}", self.label(*label)),
            StmtKind::Return(values) => return self.give_back(stmt, values),
            StmtKind::Clear(array)
                if self.declarations.before(stmt).iter().any(|(holder, _)| *holder == Holder::Array(*array)) =>
            {
                return;
            }
            StmtKind::Clear(array) => return self.clear(*array),
            StmtKind::If { .. } => return self.branch(stmt),
            StmtKind::While { condition, body, .. } => {
                let opening = format!("while ({}) {{", self.exact(condition).code);
                self.nested(&opening, body);
                return self.line("}");
            }
            StmtKind::For(range) => {
                self.count(range, &own_type);
                self.namer.release(self.namer.mark() - usize::from(!own_type.is_empty()));
                return;
            }
            StmtKind::Scope(label, body) => {
                self.nested("{", body);
                self.line("}");
                self.label(*label) + ":"
            }
            StmtKind::Declare(..) => return,
            StmtKind::Comment { text, trailing } => return self.comment(text, *trailing),
            StmtKind::Fault(..) | StmtKind::Stop | StmtKind::Items(_) | StmtKind::Blank => {
                unreachable!("{:?} is lowered before printing", stmt.kind)
            }
        };
        self.line(&(text + ";"));
    }

    fn label(&mut self, label: Label) -> String {
        let count = self.labels.len();
        self.labels.entry(label).or_insert_with(|| format!("pk_done_{}", count + 1)).clone()
    }

    fn comment(&mut self, text: &str, trailing: bool) {
        if trailing && self.out.ends_with(";\n") {
            self.out.pop();
            _ = writeln!(self.out, "  {}", literal::comment(text));
        } else {
            let (mark, indent) = (self.mark(), self.depth * 4);
            _ = writeln!(self.out, "{mark}{:indent$}{}", "", literal::comment(text));
        }
    }

    /// `target = value`, as `target += ...` where that means the same.
    fn update(&mut self, target: String, value: &Expr) -> String {
        let operation = match &value.kind {
            ExprKind::Convert(inner) if !value.wide && inner.ty.is_float() == value.ty.is_float() => inner,
            _ => value,
        };
        if let ExprKind::Binary(op, pair) = &operation.kind
            && operator(*op).1 != Binding::Atom
        {
            let first = if let ExprKind::Convert(inner) = &pair[0].kind { inner } else { &pair[0] };
            if matches!(first.kind, ExprKind::Var(_) | ExprKind::Load(_) | ExprKind::Compound(..))
                && let Some((left, right)) = self.operands(*op, &pair[0], &pair[1], true)
                && left.code == target
            {
                return format!("{target} {}= {}", operator(*op).0, right.code);
            }
        }
        self.overloaded_update(&target, value).unwrap_or_else(|| format!("{target} = {}", self.converted(value)))
    }

    fn give_back(&mut self, stmt: &Stmt, values: &[Expr]) {
        if let [only] = values {
            let text = format!("return {};", self.converted(only));
            return self.line(&text);
        }
        for (position, value) in values.iter().enumerate() {
            let text = format!("*{} = {};", self.results[position].clone(), self.converted(value));
            self.line(&text);
        }
        if !self.function.body.iter().rfind(|last| !last.is_trivia()).is_some_and(|last| std::ptr::eq(last, stmt)) {
            self.line("return;");
        }
    }

    fn clear(&mut self, id: ArrayId) {
        let (mark, array) = (self.namer.mark(), &self.function.arrays[id.0]);
        let mut element = self.arrays[id.0].clone();
        for dim in &array.shape {
            let (at, Dim::Fixed(extent)) = (self.new_name("at"), dim) else { unreachable!("a private array is fixed") };
            self.line(&format!("for (int {at} = 0; {at} < {extent}; {at}++)"));
            element += &format!("[{at}]");
            self.depth += 1;
        }
        let zero = array.element.as_ref().map_or(Expr::zero(array.dtype), |element| {
            Expr::build(element, &mut element.paths().into_iter().map(|(_, dtype)| Expr::zero(dtype)))
        });
        let text = format!("{element} = {};", self.converted(&zero));
        self.line(&text);
        self.depth -= array.shape.len();
        self.namer.release(mark);
    }

    fn branch(&mut self, mut stmt: &'a Stmt) {
        let mut keyword = "if";
        while let StmtKind::If { condition, then, otherwise } = &stmt.kind {
            self.trace_to(stmt);
            let opening = format!("{keyword} ({}) {{", self.exact(condition).code);
            self.nested(&opening, then);
            match otherwise.as_slice() {
                [] => break,
                [next] if matches!(next.kind, StmtKind::If { .. }) && self.declarations.before(next).is_empty() => {
                    (stmt, keyword) = (next, "} else if")
                }
                _ => {
                    self.nested("} else {", otherwise);
                    break;
                }
            }
        }
        self.line("}");
    }

    fn count(&mut self, range: &'a For, own_type: &str) {
        let counter = self.vars[range.counter.0].clone();
        let step = match range.step.as_int() {
            Some(1) => "++".into(),
            Some(-1) => "--".into(),
            Some(step) if (-1 << 31..0).contains(&(step - 1)) && step < 0 => format!(" -= {}", -step),
            _ => format!(" += {}", self.converted(&range.step)),
        };
        let condition = range.condition(self.function.read(range.counter));
        let condition = self.exact(&if self.file.launched { condition } else { inclusive(condition) }).code;
        let opening =
            format!("for ({own_type}{counter} = {}; {condition}; {counter}{step}) {{", self.converted(&range.start));
        if range.is_fallback && self.file.dialect.backend == Backend::C {
            self.line("#pragma GCC unroll 1");
        }
        if range.origin == Origin::Statement && self.file.dialect.backend == Backend::C {
            self.line("#pragma GCC ivdep");
        }
        self.nested(&opening, &range.body);
        self.line("}");
    }

    fn atomic(&mut self, op: AtomicOp, place: &Place, operands: &[Expr]) -> String {
        let array @ &Array { dtype, space, is_exclusive, .. } = &self.function.arrays[place.array.0];
        let dtype = array.structure_at(place).and_then(|part| part.as_number()).unwrap_or(dtype);
        let operands: Vec<_> = std::iter::once(Expr::new(ExprKind::Address(place.clone()), dtype))
            .chain(operands.iter().cloned())
            .collect();
        self.file.uses_64_bit_atomics |= dtype.part().size() == 8;
        // CUDA's own addition flushes subnormals there. Readable source keeps it, as a person would.
        let flushes = self.file.launched && (op, dtype, space) == (AtomicOp::Add, DType::F32, Space::Global);
        if let Some(native) = self.file.dialect.atomic(op, dtype).filter(|_| space != Space::Private && !flushes) {
            return self.overloaded(native, &operands);
        }
        let intrinsic = match op {
            AtomicOp::Add => Intrinsic::AtomicAdd,
            AtomicOp::Min => Intrinsic::AtomicMin,
            AtomicOp::Max => Intrinsic::AtomicMax,
            AtomicOp::And => Intrinsic::AtomicAnd,
            AtomicOp::Or => Intrinsic::AtomicOr,
            AtomicOp::Xor => Intrinsic::AtomicXor,
            AtomicOp::Exchange => Intrinsic::AtomicExchange,
            AtomicOp::CompareExchange => Intrinsic::AtomicCompareExchange,
            AtomicOp::Replace => Intrinsic::AtomicReplace,
        };
        let suffix = match self.file.dialect.backend {
            _ if space == Space::Private || is_exclusive => Suffix::Serial,
            // A group runs on one thread, and so does the whole of readable C.
            Backend::C if space == Space::Local || !self.file.launched => Suffix::Serial,
            Backend::OpenCl if space == Space::Local => Suffix::Local,
            _ => Suffix::None,
        };
        self.intrinsic(intrinsic.of(dtype).with(suffix), &operands)
    }
}

/// `k <= n` for `k < n + 1`, and `k >= 0` for `k > -1`.
fn inclusive(test: Expr) -> Expr {
    let ExprKind::Compare(comparison, sides) = &test.kind else { return test };
    let [counter, stop] = &**sides;
    match (comparison, &stop.kind) {
        (Comparison::Less, ExprKind::Binary(BinaryOp::Add, terms))
            if terms[1].as_bare_int() == Some(1) && stop.ty.is_signed() =>
        {
            Expr::compare(Comparison::LessEqual, counter.clone(), terms[0].clone())
        }
        (Comparison::Greater, _) if stop.as_bare_int() == Some(-1) => {
            Expr::compare(Comparison::GreaterEqual, counter.clone(), Expr::zero(stop.ty))
        }
        _ => test,
    }
}

/// The space at which to break a line that is longer than `room`: the last that fits among the least deeply bracketed,
/// or else the first.
fn break_point(line: &str, room: usize) -> Option<usize> {
    if line.len() <= room || line.contains('"') {
        return None;
    }
    // A chain of choices is broken between its cases, and a single one before both of its arms.
    let choice = if line.matches(" ? ").count() > 1 { [[" : "], [" ? "]] } else { [[" ? "], [" : "]] };
    let loosest_first: [&[&str]; _] =
        [&choice[0], &choice[1], &[" || "], &[" && "], &[" | ", " ^ "], &[" + ", " - "], &[" * ", " / "]];
    let (mut depth, mut best) = (0, None);
    for (at, byte) in line.bytes().enumerate() {
        if at > room && best.is_some() {
            break;
        }
        depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
        let looseness = match byte {
            b' ' if line[..at].ends_with([',', ';']) => Some(0),
            b' ' if line[..at].ends_with(" =") && line.len() - at + CONTINUATION <= room => Some(loosest_first.len()),
            b' ' => loosest_first
                .iter()
                .position(|symbols| symbols.iter().any(|symbol| line[at..].starts_with(symbol)))
                .map(|rank| 1 + rank),
            _ => None,
        };
        if let Some(looseness) = looseness.filter(|_| at > 2 * CONTINUATION)
            && best.is_none_or(|(known, _)| (depth, looseness) <= known)
        {
            best = Some(((depth, looseness), at));
        }
    }
    best.map(|(_, at)| at)
}
