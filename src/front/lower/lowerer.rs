//! The state of one pass over a function's body, and what every part of the lowering needs from it.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use rustpython_parser::ast::{self, Ranged};

use super::arrays::overlap::Apart;
use super::bindings::Sums;
use super::comprehensions::Comprehensions;
use super::control::LoopExits;
use super::flow::{Carried, Env, Flow, Slot};
use super::heap::Level;
use super::heap::temporaries::Temporaries;
use super::objects::sharing::{Sharing, Write};
use super::results::Results;
use crate::diagnostic::{Diagnostic, Span};
use crate::front::session::Session;
use crate::front::source::file::File;
use crate::front::spellings::{PYKERN, Spelling};
use crate::front::types::compound::Type;
use crate::front::types::identity::Token;
use crate::front::types::value::{FunctionRef, Scalar, Value};
use crate::front::types::view::{Frame, View};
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
    /// Otherwise a `prange` is a `range`.
    pub shares_pranges: bool,
    pub slots: RefCell<Slots>,
    /// The names that are read where they may not have been assigned.
    pub doubtful: RefCell<FxHashSet<Slot>>,
    pub sharing: RefCell<Sharing>,
    pub sums: RefCell<Sums>,
    pub temporaries: RefCell<Temporaries>,
    /// The function that it is in.
    pub function: Option<FunctionRef>,
    /// In one of our libraries: the user's call, where its faults are reported.
    pub called_at: Option<Span>,
}

/// An array, and the axes of it that a view runs along.
type Viewed = (ArrayId, Vec<Option<usize>>);

#[derive(Default)]
pub struct Slots {
    pub names: Vec<Name>,
    ids: FxHashMap<Name, Slot>,
    /// What each name has viewed.
    viewed: FxHashMap<Slot, Vec<Viewed>>,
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

    /// The slot of a part of what `whole` holds. The dot keeps its name apart from any of the user's.
    pub fn part(&mut self, whole: Slot, label: impl std::fmt::Display) -> Slot {
        self.add(&format!("{}.{label}", self.names[whole]))
    }

    /// The slot of one of the numbers in a view that `whole` may be, and the name of its variable.
    pub fn of_geometry(&mut self, whole: Slot, frame: &Frame, at: usize) -> (Slot, String) {
        let (viewed, key) = (self.viewed.entry(whole).or_default(), (frame.id, frame.alongs()));
        let nth = viewed.iter().position(|known| *known == key).unwrap_or_else(|| {
            viewed.push(key);
            viewed.len() - 1
        });
        let prefix = if nth == 0 { String::new() } else { format!(".view{nth}") };
        let name = format!("{}{prefix}{}", self.names[whole], frame.suffix(at));
        (self.add(&format!("{name}#{at}")), name)
    }
}

impl Scope {
    pub fn module(file: Arc<File>, before: usize) -> Scope {
        Scope {
            file,
            before,
            in_function: false,
            spelling: &PYKERN,
            shares_pranges: true,
            slots: RefCell::default(),
            doubtful: RefCell::default(),
            sharing: RefCell::default(),
            sums: RefCell::default(),
            temporaries: RefCell::default(),
            function: None,
            called_at: None,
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
    pub comprehensions: Comprehensions,
    /// The names whose type is fixed.
    pub declared: FxHashMap<Slot, Type>,
    /// The variables whose addresses this statement passes, each with the array that stands in for it.
    pub lent: Vec<(String, View)>,
    pub results: Results,
    /// Comments before this offset have been placed.
    pub cursor: usize,
    /// It does something that its caller can observe.
    pub has_effects: bool,
    /// The most private memory that any one of its calls needs.
    pub callee_private_bytes: usize,
    /// What has been written so far, in order.
    pub writes: Vec<Write>,
    /// How many objects this statement, or the outermost loop around it, has made, by the offset of the expression that made them.
    pub made: FxHashMap<u32, usize>,
    /// What the variables that hold a view's geometry were given.
    pub pinned: FxHashMap<VarId, Expr>,
    pub apart: Vec<Apart>,
    pub level: Level,
    pub in_prange: bool,
    /// Outside any `prange`, it loops over all of an array whose size is not a constant.
    pub has_array_code: bool,
    /// Steps, each with a length. The step is zero if that length is one.
    pub collapsed: Vec<(VarId, Expr)>,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

/// A point from which a statement can be lowered again.
pub struct Checkpoint {
    env: Env,
    results: Results,
    cursor: usize,
    declared: FxHashMap<Slot, Type>,
    made: FxHashMap<u32, usize>,
    /// Where the statement starts.
    start: u32,
    /// How many statements, arrays, errors and warnings there were.
    counts: [usize; 4],
}

/// Deeper expressions are split, for the sake of C compilers and of readers.
const DEEPEST: usize = 24;

impl Checkpoint {
    /// Whether the object was made after this point.
    pub fn precedes(&self, token: Token) -> bool {
        matches!(token, Token::Latest(offset, nth) if nth >= self.made.get(&offset).copied().unwrap_or(0) && offset >= self.start)
    }
}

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
            comprehensions: Comprehensions::default(),
            declared: FxHashMap::default(),
            results: Results::default(),
            cursor: 0,
            has_effects: false,
            callee_private_bytes: 0,
            writes: Vec::new(),
            made: FxHashMap::default(),
            pinned: FxHashMap::default(),
            apart: Vec::new(),
            level: Level::Kernel,
            in_prange: false,
            has_array_code: false,
            collapsed: Vec::new(),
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
        let outcome = work(&mut Lowerer::new(session, scope, Flow::new(Carried::new(), scope.spelling.typing)));
        outcome.map_err(|Fail(errors)| {
            errors.into_iter().next().unwrap_or_else(|| Diagnostic::without_place("not a constant"))
        })
    }

    pub fn span_of(&self, node: &impl Ranged) -> Span {
        self.scope.file.span(node)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            env: self.flow.env.clone(),
            results: self.results.clone(),
            cursor: self.cursor,
            declared: self.declared.clone(),
            made: self.made.clone(),
            start: self.span.start,
            counts: [self.out.len(), self.function.arrays.len(), self.errors.len(), self.warnings.len()],
        }
    }

    pub fn go_back(&mut self, to: &Checkpoint) {
        (self.flow.env, self.results, self.cursor) = (to.env.clone(), to.results.clone(), to.cursor);
        (self.declared, self.made) = (to.declared.clone(), to.made.clone());
        let [statements, arrays, errors, warnings] = to.counts;
        self.out.truncate(statements);
        self.function.arrays.truncate(arrays);
        self.errors.truncate(errors);
        self.warnings.truncate(warnings);
    }

    /// Asks something of the text of the function being lowered.
    pub fn definition_passes(&self, test: impl FnOnce(&ast::StmtFunctionDef) -> bool) -> bool {
        let def = self.scope.function.and_then(|function| match self.session.inner.get(&function) {
            Some(def) => Some(&**def),
            None => self.scope.file.function(function.binding)?.ok(),
        });
        def.is_some_and(test)
    }

    pub fn emit(&mut self, kind: StmtKind) {
        let is_in_library = self.scope.called_at.is_some() && self.is_in_whole_library();
        self.out.push(Stmt { kind, span: if is_in_library { self.blamed(self.span) } else { self.span } });
    }

    pub fn site(&mut self, span: Span, kind: SiteKind) -> SiteId {
        self.session.site(Site { span: self.blamed(span), kind })
    }

    /// A fault at `span` if `failed` holds. It reports no `values`, or two.
    pub fn fault_if(&mut self, failed: Expr, kind: SiteKind, values: Vec<Expr>, span: Span) {
        if failed.as_int() != Some(0) {
            let site = self.site(span, kind);
            self.emit(Stmt::when(failed, vec![StmtKind::Fault(site, values).into()]).kind);
        }
    }

    /// Runs `work`, and gives the statements that it emitted instead of keeping them.
    pub fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> Res<T>) -> Res<(Block, T)> {
        let outer = std::mem::take(&mut self.out);
        let outcome = work(self);
        let block = std::mem::replace(&mut self.out, outer);
        outcome.map(|value| (block, value))
    }

    /// As [`Lowerer::capture`], for work that runs on only some paths.
    pub fn capture_maybe<T>(&mut self, work: impl FnOnce(&mut Self) -> Res<T>) -> Res<(Block, T)> {
        let skipped = self.flow.env.clone();
        let outcome = self.capture(work);
        self.flow.absorb(skipped);
        outcome
    }

    /// Runs `work` after the `earlier` values were evaluated. If it emits statements, which might write to memory or
    /// to variables, those values are saved first.
    pub fn after<T>(&mut self, earlier: &mut [Value], work: impl FnOnce(&mut Self) -> Res<T>) -> Res<T> {
        let written = self.writes.len();
        let (mut block, value) = self.capture(work)?;
        if self.is_host() && self.writes[written..].iter().any(|write| matches!(write, Write::Array(_))) {
            earlier.iter_mut().try_for_each(|value| self.store_lazies(value, self.span))?;
        }
        if !block.is_empty() {
            let assigned: Vec<_> = assigned_in(&block).into_iter().filter_map(|var| self.name_of(var)).collect();
            for value in earlier.iter_mut() {
                value.each_expr_mut(&mut |expr| {
                    if !expr.is_stable() || !assigned.is_empty() && self.reads_any(expr, &assigned) {
                        *expr = self.save("value", expr.take());
                    }
                });
            }
            self.out.append(&mut block);
        }
        earlier.iter_mut().try_for_each(|value| self.refresh(value, written))?;
        Ok(value)
    }

    /// The name that the variable is one of those for. A variable of the compiler's own has none.
    pub fn name_of(&self, var: VarId) -> Option<Name> {
        Some(&self.function.vars[var.0]).filter(|var| var.split).map(|var| var.name.clone())
    }

    pub fn reads_any(&self, expr: &Expr, names: &[Name]) -> bool {
        expr.any(&mut |expr| expr.as_var().and_then(|var| self.name_of(var)).is_some_and(|name| names.contains(&name)))
    }

    /// Evaluates now whatever in `value` a later write could change.
    pub fn settle(&mut self, value: &mut Value) {
        value.each_expr_mut(&mut |expr| {
            if !expr.is_stable() {
                *expr = self.save("value", expr.take());
            }
        });
    }

    /// Evaluates `value` now, so that it can be used many times, whatever is written to memory meanwhile.
    pub fn pin(&mut self, name: &str, value: &mut Value) {
        value.each_mut(&mut |value| match value {
            Value::Scalar(scalar) if scalar.ty.known.is_none() => self.pin_expr(name, &mut scalar.expr),
            Value::Array(View { geometry, .. }) | Value::Part(_, geometry) => {
                geometry.each_expr_mut(&mut |expr| self.pin_expr("at", expr))
            }
            _ => {}
        });
    }

    pub fn pin_expr(&mut self, name: &str, expr: &mut Expr) {
        if !expr.is_atom() && !expr.is_literal() {
            let value = expr.clone();
            *expr = self.save(name, expr.take());
            self.pinned.extend(expr.as_var().filter(|_| value.ty.is_integer()).map(|var| (var, value)));
        }
    }

    pub fn save(&mut self, name: &str, value: Expr) -> Expr {
        let var = self.function.add_var(name, value.ty);
        self.function.vars[var.0].is_temporary = true;
        self.emit(StmtKind::Assign(var, value));
        self.function.read(var)
    }

    /// The same value, in a form that may be written twice.
    pub fn repeatable(&mut self, name: &str, value: Expr) -> Expr {
        const CHEAP: usize = 10;
        let costly = |expr: &Expr| matches!(expr.kind, ExprKind::Call(..) | ExprKind::Math(..));
        let is_cheap = value.size() <= CHEAP && !value.any(&mut |expr| costly(expr));
        // The element of an update must stay in the statement that stores it, if that is to become atomic.
        if is_cheap || value.reads_updated_element() { value } else { self.save(name, value) }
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
            _ if value.is_array() => {
                error().help("index it, as in `x[i]`, or reduce it, as in `x.sum()`, `x.any()` or `x.all()`")
            }
            _ if value.is_function() => error().help(format!("call it: `{}(...)`", self.scope.file.text(span))),
            Value::None => error().note("a function with no `return` gives `None`"),
            Value::Declared(_) => error().help("assign it to a name, as in `i = declare(\"int\")`"),
            _ => error(),
        }
        .into())
    }
}
