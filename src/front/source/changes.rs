//! Finds the objects that importing a file may change in place, as `TABLE[0] = 1` and `TABLE.append(1)` do.
//!
//! It follows assignments and calls in any order, from the name that is written back to those that it may have come from.

use rustc_hash::{FxHashMap, FxHashSet};
use rustpython_parser::ast::{self, Expr, Stmt};

use super::file::{Bound, File, normal};
use super::{scopes, syntax};
use crate::diagnostic::Span;

/// These change their owner, and may be called for their results.
const TAKING: [&str; 3] = ["pop", "popitem", "setdefault"];
/// These change their owner, which then holds their arguments.
const ADDING: [&str; 4] = ["append", "extend", "insert", "update"];
/// These attributes and functions may give the memory that they are given.
const VIEWING: [&str; 10] =
    ["T", "real", "imag", "flat", "asarray", "reshape", "ravel", "transpose", "view", "squeeze"];
/// Anything deeper counts as this deep.
const DEEPEST: i32 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Change {
    /// How many items or fields lie between the name and the object that changes.
    pub depth: i32,
    /// It was reached through a copy, which shares a list's items and none of a matrix's rows.
    pub is_through_copy: bool,
    /// It is sure to assign an item or an attribute.
    pub is_store: bool,
    pub span: Span,
}

/// By name. A member of another module is `module.name`.
pub type Changes = FxHashMap<String, Vec<Change>>;

/// What lies at some depth in a value, from `from` on, may lie `offset` deeper in a name.
#[derive(Clone, Default)]
struct Origin {
    name: String,
    offset: i32,
    from: i32,
    is_copy: bool,
    /// Where it is mentioned.
    at: u32,
}

impl Origin {
    fn of_item(&self) -> Origin {
        Origin { offset: self.offset + 1, ..self.clone() }
    }

    fn of_copy(&self) -> Origin {
        Origin { from: self.from.max(1 - self.offset), is_copy: true, ..self.clone() }
    }

    fn of_holder(&self) -> Origin {
        Origin { from: self.from.max(1 - self.offset), offset: self.offset - 1, ..self.clone() }
    }

    fn reached_by(&self, change: Change) -> Option<(String, Change)> {
        let (depth, is_through_copy) =
            ((change.depth + self.offset).min(DEEPEST), change.is_through_copy || self.is_copy);
        (change.depth >= self.from).then(|| (self.name.clone(), Change { depth, is_through_copy, ..change }))
    }
}

struct Search<'f> {
    file: &'f File,
    /// The functions that nothing has yet called. A method's name starts with a dot.
    uncalled: FxHashMap<String, Vec<&'f ast::StmtFunctionDef>>,
    called: Vec<(String, &'f ast::StmtFunctionDef)>,
    /// The function being read, and its local names.
    function: String,
    locals: FxHashSet<String>,
    origins: FxHashMap<String, Vec<Origin>>,
    found: Vec<(String, Change)>,
    /// The names that `+=` and its kin assign.
    updated: Vec<(String, Span)>,
}

/// `statements` are those at the top of the file.
pub fn find(file: &File, statements: &[Stmt]) -> Changes {
    let mut search = Search {
        file,
        uncalled: definitions(file),
        called: Vec::new(),
        function: String::new(),
        locals: FxHashSet::default(),
        origins: FxHashMap::default(),
        found: Vec::new(),
        updated: Vec::new(),
    };
    for stmt in statements {
        match stmt {
            Stmt::If(branch) if syntax::is_main_guard(&branch.test) => search.block(&branch.orelse),
            _ => search.block(std::slice::from_ref(stmt)),
        }
    }
    while let Some((name, def)) = search.called.pop() {
        search.function(name, def);
    }
    search.finish()
}

/// A kernel cannot change a constant, and so is left out.
fn definitions(file: &File) -> FxHashMap<String, Vec<&ast::StmtFunctionDef>> {
    let mut all = FxHashMap::<_, Vec<_>>::default();
    for (index, binding) in file.bindings.iter().enumerate() {
        let own = file.function(index).and_then(Result::ok).map(|def| (binding.name.clone(), def));
        let body = file.class(index).and_then(Result::ok).into_iter().flat_map(|class| &class.body);
        let methods = body.filter_map(Stmt::as_function_def_stmt).map(|def| (format!(".{}", def.name), def));
        for (name, def) in own.into_iter().chain(methods) {
            let is_ours = |decorator: &Expr| {
                let word = syntax::head_name(decorator.as_call_expr().map_or(decorator, |call| &call.func));
                ["kernel", "function", "annotate", "elementwise"].contains(&word)
            };
            all.entry(name).or_default().extend((!def.decorator_list.iter().any(is_ours)).then_some(def));
        }
    }
    all
}

impl Search<'_> {
    fn qualified(&self, name: &str) -> String {
        let name = normal(name);
        if self.locals.contains(&*name) { format!("{}:{name}", self.function) } else { name.into() }
    }

    /// What a name of the file is bound to.
    fn bound(&self, expr: &Expr) -> Option<&Bound> {
        let binding = self.file.binding_of(&self.qualified(&expr.as_name_expr()?.id), usize::MAX)?;
        Some(&self.file.bindings[binding].kind)
    }

    fn callee(&self, call: &ast::ExprCall) -> String {
        match (&*call.func, self.bound(&call.func)) {
            (_, Some(Bound::Class(_) | Bound::InnerClass(_))) => ".__init__".into(),
            (Expr::Attribute(method), _) => format!(".{}", method.attr),
            (function, _) => normal(syntax::head_name(function)).into(),
        }
    }

    /// Adds the names that an expression's value may share objects with.
    fn trace(&self, expr: &Expr, way: &Origin, out: &mut Vec<Origin>) {
        let named = |name| Origin { name, at: self.file.span(expr).start, ..way.clone() };
        let (parts, way) = match expr {
            Expr::Name(name) => return out.push(named(self.qualified(&name.id))),
            Expr::Attribute(member) if matches!(self.bound(&member.value), Some(Bound::Module(_))) => {
                return out.push(named(format!("{}.{}", syntax::head_name(&member.value), member.attr)));
            }
            Expr::Attribute(view) if VIEWING.contains(&&*view.attr) => (vec![&*view.value], way.clone()),
            Expr::Subscript(view) if view.slice.is_slice_expr() => (vec![&*view.value], way.clone()),
            Expr::Attribute(ast::ExprAttribute { value, .. })
            | Expr::Subscript(ast::ExprSubscript { value, .. })
            | Expr::Starred(ast::ExprStarred { value, .. }) => (vec![&**value], way.of_item()),
            Expr::IfExp(_) | Expr::BoolOp(_) | Expr::NamedExpr(_) => (scopes::operands(expr), way.clone()),
            Expr::BinOp(_) => (scopes::operands(expr), way.of_copy()),
            Expr::Tuple(_) | Expr::List(_) | Expr::Dict(_) => (scopes::operands(expr), way.of_holder()),
            Expr::ListComp(ast::ExprListComp { elt, .. })
            | Expr::GeneratorExp(ast::ExprGeneratorExp { elt, .. })
            | Expr::DictComp(ast::ExprDictComp { value: elt, .. }) => (vec![&**elt], way.of_holder()),
            Expr::Call(call) => {
                let callee = self.callee(call);
                out.push(named(format!("{callee}:return")));
                let way = match callee.trim_start_matches('.') {
                    "__init__" => way.of_holder(),
                    "enumerate" | "zip" | "items" => way.of_holder().of_holder().of_item(),
                    "get" | "getattr" | "next" => way.of_item(),
                    word if VIEWING.contains(&word) => way.clone(),
                    _ => way.of_copy(),
                };
                (given(call).collect(), way)
            }
            _ => return,
        };
        parts.into_iter().for_each(|part| self.trace(part, &way, out));
    }

    fn link(&mut self, name: String, value: &Expr, way: &Origin) {
        let mut origins = Vec::new();
        self.trace(value, way, &mut origins);
        self.origins.entry(name).or_default().append(&mut origins);
    }

    fn change(&mut self, object: &Expr, is_store: bool, cause: &Expr) {
        let (mut origins, span) = (Vec::new(), self.file.span(cause));
        self.trace(object, &Origin::default(), &mut origins);
        let change = Change { depth: 0, is_through_copy: false, is_store, span };
        self.found.extend(origins.iter().filter_map(|origin| origin.reached_by(change)));
    }

    fn assign(&mut self, target: &Expr, value: &Expr, way: &Origin) {
        match target {
            Expr::Name(name) => self.link(self.qualified(&name.id), value, way),
            Expr::Attribute(ast::ExprAttribute { value: owner, .. })
            | Expr::Subscript(ast::ExprSubscript { value: owner, .. }) => self.change(owner, true, target),
            Expr::Starred(rest) => self.assign(&rest.value, value, &way.of_holder()),
            _ => {
                syntax::unpacked(target).into_iter().flatten().for_each(|part| self.assign(part, value, &way.of_item()))
            }
        }
    }

    fn block(&mut self, block: &[Stmt]) {
        let whole = Origin::default();
        let mut visit = |stmt: &Stmt| {
            match stmt {
                Stmt::Assign(assign) => assign.targets.iter().for_each(|to| self.assign(to, &assign.value, &whole)),
                Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                    self.assign(target, value, &whole)
                }
                Stmt::AugAssign(update) if let Expr::Name(name) = &*update.target => {
                    self.updated.push((self.qualified(&name.id), self.file.span(stmt)))
                }
                Stmt::AugAssign(update) => {
                    self.assign(&update.target, &update.value, &whole);
                    self.change(&update.target, false, &update.target);
                }
                Stmt::For(repeat) => self.assign(&repeat.target, &repeat.iter, &whole.of_item()),
                Stmt::Delete(deletion) => {
                    deletion.targets.iter().for_each(|target| self.assign(target, target, &whole))
                }
                Stmt::Return(ast::StmtReturn { value: Some(value), .. }) => {
                    self.link(format!("{}:return", self.function), value, &whole)
                }
                _ => {}
            }
            scopes::expressions(stmt).into_iter().for_each(|expr| self.expression(expr, stmt.is_expr_stmt()));
        };
        block.iter().for_each(|stmt| syntax::each_statement(stmt, &mut visit));
    }

    fn expression(&mut self, expr: &Expr, is_dropped: bool) {
        match expr {
            Expr::Call(call) => self.call(call, is_dropped, expr),
            Expr::NamedExpr(named) => self.assign(&named.target, &named.value, &Origin::default()),
            _ => {}
        }
        for clause in scopes::generators(expr) {
            self.assign(&clause.target, &clause.iter, &Origin::default().of_item());
        }
        let is_for_effects = is_dropped && expr.is_list_comp_expr();
        scopes::operands(expr).into_iter().for_each(|operand| self.expression(operand, is_for_effects));
    }

    /// A call whose result is dropped is made for its effects, so it may change what it is given.
    fn call(&mut self, call: &ast::ExprCall, is_dropped: bool, written: &Expr) {
        let (callee, owner) = (self.callee(call), call.func.as_attribute_expr().map(|method| &*method.value));
        let word = callee.trim_start_matches('.');
        if let Some(defs) = self.uncalled.get_mut(&callee) {
            self.called.extend(defs.drain(..).map(|def| (callee.clone(), def)));
            let first = usize::from(callee == ".__init__");
            for (position, argument) in owner.into_iter().chain(&call.args).enumerate() {
                self.link(format!("{callee}:{}", first + position), argument, &Origin::default());
            }
            for keyword in &call.keywords {
                let name = format!("{callee}:{}", keyword.arg.as_deref().unwrap_or_default());
                self.link(name, &keyword.value, &Origin::default());
            }
            if owner.is_none() {
                return;
            }
        }
        let changed = match word {
            "setattr" | "delattr" => return call.args.iter().take(1).for_each(|it| self.change(it, true, written)),
            _ if TAKING.contains(&word) || ADDING.contains(&word) => owner.into_iter().collect(),
            _ if is_dropped && word != "print" && !word.starts_with("assert") => given(call).collect(),
            _ => Vec::from_iter(call.keywords.iter().filter(|it| it.arg.as_deref() == Some("out")).map(|it| &it.value)),
        };
        changed.into_iter().for_each(|object| self.change(object, false, written));
    }

    fn function(&mut self, name: String, def: &ast::StmtFunctionDef) {
        self.locals = scopes::parameters(&def.args).map(|param| normal(&param.def.arg).into_owned()).collect();
        self.function = name;
        scopes::each_local_name(def, &mut |name| _ = self.locals.insert(normal(name).into()));
        for (position, param) in scopes::parameters(&def.args).enumerate() {
            let (own, name) = (self.qualified(&param.def.arg), format!("{}:{position}", self.function));
            param.default.iter().for_each(|default| self.link(own.clone(), default, &Origin::default()));
            self.origins.entry(own).or_default().push(Origin { name, ..Origin::default() });
        }
        self.block(&def.body);
    }

    fn finish(mut self) -> Changes {
        // An update gives its own name the right value, and changes the object for the names that already share it.
        let mut sharers = FxHashMap::<&str, Vec<_>>::default();
        for (name, origin) in self.origins.iter().flat_map(|(name, all)| all.iter().map(move |origin| (name, origin))) {
            sharers
                .entry(&origin.name)
                .or_default()
                .extend((origin.from <= (-origin.offset).max(0)).then_some((name, origin)));
        }
        let last_updates = FxHashMap::from_iter(self.updated);
        for (name, span) in last_updates {
            let change = Change { depth: 0, is_through_copy: false, is_store: false, span };
            self.found
                .extend(self.origins.get(&name).into_iter().flatten().filter_map(|origin| origin.reached_by(change)));
            let earlier = sharers
                .get(&*name)
                .into_iter()
                .flatten()
                .filter(|(other, origin)| origin.at < span.start && **other != name);
            self.found.extend(
                earlier.map(|(other, origin)| (other.to_string(), Change { depth: (-origin.offset).max(0), ..change })),
            );
        }
        let mut changes = Changes::default();
        while let Some((name, change)) = self.found.pop() {
            let known = changes.entry(name.clone()).or_default();
            if known.iter().all(|known| Change { span: change.span, ..*known } != change) {
                known.push(change);
                self.found.extend(
                    self.origins.get(&name).into_iter().flatten().filter_map(|origin| origin.reached_by(change)),
                );
            }
        }
        changes
    }
}

/// A call's arguments, and the owner of its method.
fn given(call: &ast::ExprCall) -> impl Iterator<Item = &Expr> {
    let owner = call.func.as_attribute_expr().map(|method| &*method.value);
    owner.into_iter().chain(&call.args).chain(call.keywords.iter().map(|keyword| &keyword.value))
}
