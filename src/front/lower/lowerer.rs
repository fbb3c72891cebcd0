//! The state of one pass over a function's body, and what every part of the lowering needs from it.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use rustpython_parser::ast::Ranged;

use super::control::LoopExits;
use super::flow::{Carried, Flow, Slot};
use super::function::Results;
use crate::diagnostic::{Diagnostic, Span};
use crate::front::session::Session;
use crate::front::source::file::File;
use crate::front::spellings::{PYKERN, Spelling};
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;

/// The errors that stopped a statement. There are none if an earlier error was the cause.
pub struct Fail(pub Vec<Diagnostic>);

pub type Res<T> = Result<T, Fail>;

impl From<Diagnostic> for Fail {
    fn from(error: Diagnostic) -> Fail {
        Fail(vec![error])
    }
}

/// What stays the same from one pass over a function to the next.
pub struct Scope {
    pub file: Arc<File>,
    /// Module-level bindings from this one on have not run yet.
    pub before: usize,
    pub in_function: bool,
    pub spelling: &'static Spelling,
    pub slots: RefCell<Slots>,
    /// The names that are read where they may not have been assigned.
    pub doubtful: RefCell<FxHashSet<Slot>>,
}

#[derive(Default)]
pub struct Slots {
    pub names: Vec<Name>,
    ids: FxHashMap<Name, Slot>,
}

impl Slots {
    pub fn find(&self, name: &str) -> Option<Slot> {
        self.ids.get(name).copied()
    }

    pub fn add(&mut self, name: &str) -> Slot {
        self.find(name).unwrap_or_else(|| {
            self.names.push(name.into());
            self.ids.insert(name.into(), self.names.len() - 1);
            self.names.len() - 1
        })
    }

    /// The slot of one item of a tuple. The dot keeps its name apart from any of the user's.
    pub fn item(&mut self, tuple: Slot, position: usize) -> Slot {
        self.add(&format!("{}.{position}", self.names[tuple]))
    }
}

impl Scope {
    pub fn module(file: Arc<File>, before: usize) -> Scope {
        Scope {
            file,
            before,
            in_function: false,
            spelling: &PYKERN,
            slots: RefCell::default(),
            doubtful: RefCell::default(),
        }
    }
}

pub struct Lowerer<'a, 'f> {
    pub session: &'a mut Session<'f>,
    pub scope: &'a Scope,
    pub function: Function,
    pub flow: Flow,
    /// The block being built.
    pub out: Block,
    /// The statement being lowered.
    pub span: Span,
    pub loops: Vec<LoopExits>,
    /// The names whose type is fixed.
    pub declared: FxHashMap<Slot, Class>,
    /// The variables whose addresses this statement passes, each with the array that stands in for it.
    pub lent: Vec<(String, crate::front::types::value::View)>,
    pub results: Results,
    /// Comments before this offset have been placed.
    pub cursor: usize,
    /// It does something that its caller can observe.
    pub has_effects: bool,
    /// The most private memory that any one of its calls needs.
    pub callee_private_bytes: usize,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

/// Deeper expressions are split, for the sake of C compilers and of readers.
const DEEPEST: usize = 24;

impl<'a, 'f> Lowerer<'a, 'f> {
    pub fn new(session: &'a mut Session<'f>, scope: &'a Scope, flow: Flow) -> Self {
        Lowerer {
            session,
            scope,
            function: Function::default(),
            lent: Vec::new(),
            flow,
            out: Block::new(),
            span: Span::default(),
            loops: Vec::new(),
            declared: FxHashMap::default(),
            results: Results::default(),
            cursor: 0,
            has_effects: false,
            callee_private_bytes: 0,
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Works something out for its value alone, discarding any code.
    pub fn at_module_level<T>(
        session: &'a mut Session<'f>,
        scope: &'a Scope,
        work: impl FnOnce(&mut Self) -> Res<T>,
    ) -> Result<T, Diagnostic> {
        let outcome = work(&mut Lowerer::new(session, scope, Flow::new(Carried::new())));
        outcome.map_err(|Fail(errors)| {
            errors.into_iter().next().unwrap_or_else(|| Diagnostic::without_place("not a constant"))
        })
    }

    pub fn span_of(&self, node: &impl Ranged) -> Span {
        self.scope.file.span(node)
    }

    pub fn emit(&mut self, kind: StmtKind) {
        self.out.push(Stmt { kind, span: self.span });
    }

    pub fn site(&mut self, span: Span, kind: SiteKind) -> SiteId {
        self.session.site(Site { span, kind })
    }

    /// Runs `work`, and gives the statements that it emitted instead of keeping them.
    pub fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> Res<T>) -> Res<(Block, T)> {
        let outer = std::mem::take(&mut self.out);
        let outcome = work(self);
        let block = std::mem::replace(&mut self.out, outer);
        outcome.map(|value| (block, value))
    }

    /// Runs `work` after the `earlier` values were evaluated. If it emits statements, which might write to memory,
    /// those values are saved first.
    pub fn after<T>(&mut self, earlier: &mut [Value], work: impl FnOnce(&mut Self) -> Res<T>) -> Res<T> {
        let (mut block, value) = self.capture(work)?;
        if !block.is_empty() {
            earlier.iter_mut().for_each(|value| self.settle(value));
            self.out.append(&mut block);
        }
        Ok(value)
    }

    /// Evaluates now whatever in `value` a later write could change.
    pub fn settle(&mut self, value: &mut Value) {
        value.each_expr_mut(&mut |expr| {
            if !expr.is_stable() {
                *expr = self.save("value", expr.take());
            }
        });
    }

    pub fn save(&mut self, name: &str, value: Expr) -> Expr {
        let var = self.function.add_var(name, value.ty);
        self.emit(StmtKind::Assign(var, value));
        self.function.read(var)
    }

    /// The same value, in a form that may be written twice.
    pub fn repeatable(&mut self, name: &str, value: Expr) -> Expr {
        const CHEAP: usize = 10;
        let costly = |expr: &Expr| matches!(expr.kind, ExprKind::Call(..) | ExprKind::Math(..));
        if value.size() > CHEAP || value.any(&mut |expr| costly(expr)) { self.save(name, value) } else { value }
    }

    pub fn shallow(&mut self, value: Expr) -> Expr {
        if value.depth() > DEEPEST { self.save("partial", value) } else { value }
    }

    /// Drops a value, but not the faults that evaluating it may raise.
    pub fn discard(&mut self, mut value: Value) {
        value.each_expr_mut(&mut |expr| {
            if expr.may_raise() {
                self.emit(StmtKind::Eval(expr.take()));
            }
        });
    }

    pub fn expect_scalar(&self, value: Value, span: Span) -> Res<Scalar> {
        let error = || Diagnostic::new(span, format!("expected a number, found {}", value.describe()));
        Err(match value {
            Value::Scalar(scalar) => return Ok(scalar),
            Value::Array(_) => error().help("a kernel works on one element at a time: index it, as in `x[i]`"),
            Value::Function(_) | Value::Builtin(_) => {
                error().help(format!("call it: `{}(...)`", self.scope.file.text(span)))
            }
            Value::None => error().note("a function with no `return` gives `None`"),
            Value::Declared(_) => error().help("assign it to a name, as in `i = declare(\"int\")`"),
            _ => error(),
        }
        .into())
    }
}
