//! One Python file: its top-level statements, and the names that they bind. Nothing in it is executed.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use rustpython_parser::ast::{self, Ranged};
use rustpython_parser::lexer::LexicalErrorType;
use rustpython_parser::text_size::TextSize;
use rustpython_parser::{Parse, ParseErrorType};
use unicode_normalization::UnicodeNormalization;

use super::changes::{self, Changes};
use super::scan::{self, Extent};
use super::{generics, newer_syntax, reflection, syntax};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::stack::deep;

/// Lets the parser accept an indented statement. The offsets in every tree are too large by its length.
const INDENT_PREFIX: &str = "if 1:\n";

/// Conversions, checks and scopes.
const ADDED_BY_LOWERING: usize = 8;

pub struct File {
    pub id: u32,
    pub source: Arc<Source>,
    pub comments: Vec<Range<usize>>,
    /// The f-strings and t-strings.
    formatted: Vec<Range<usize>>,
    /// A bound on the height of any one function, as syntax or as IR.
    pub height: usize,
    statements: Vec<TopLevel>,
    /// In the order in which they would run.
    pub bindings: Vec<Binding>,
    by_name: FxHashMap<String, Vec<usize>>,
    /// While bindings are being collected: that of the statement at hand.
    guard: Option<Arc<Guard>>,
    /// The names in `__all__`.
    pub exported: Option<Vec<String>>,
    /// The bindings that are `from module import *`.
    pub stars: Vec<usize>,
    /// The members of other modules that it assigns.
    pub patches: Vec<(ModulePath, String, Span)>,
    /// See [`reflection::places`].
    reflective: Vec<usize>,
    /// The last statement that may assign any name at all, and how many bindings come before it.
    pub reflection: Option<(Span, usize)>,
    changes: OnceLock<Changes>,
    /// Outside any function.
    pub first_syntax_error: Option<Diagnostic>,
}

/// A function is parsed when it is first needed.
struct TopLevel {
    extent: Extent,
    parsed: OnceLock<Result<Vec<ast::Stmt>, Diagnostic>>,
}

pub struct Binding {
    pub name: String,
    pub span: Span,
    pub kind: Bound,
    pub guard: Option<Arc<Guard>>,
}

#[derive(Clone)]
pub enum Test {
    If(Arc<ast::Expr>),
    /// Whether the imports in a `try` succeed. They are `count` bindings. `import a.b` binds `a`, but needs all of its path.
    Imports {
        count: usize,
        modules: Arc<[ModulePath]>,
    },
}

/// The side of a module-level `if` or `try` that a binding is on.
pub struct Guard {
    pub test: Test,
    pub side: bool,
    /// How many bindings come before the test.
    pub before: usize,
    pub outer: Option<Arc<Guard>>,
}

pub enum Bound {
    /// The `def` that is this top-level statement.
    Function(usize),
    /// A `def` inside an `if` or a `try`.
    InnerFunction(Arc<ast::StmtFunctionDef>),
    /// The same two for a `class`.
    Class(usize),
    InnerClass(Arc<ast::StmtClassDef>),
    /// An expression, or the part of it that unpacking reaches by these positions.
    Value {
        value: Arc<ast::Expr>,
        path: Vec<usize>,
        annotation: Option<Box<ast::Expr>>,
    },
    Module(ModulePath),
    Member(ModulePath, String),
    Star(ModulePath),
    /// Only running the file would tell its value, for this reason.
    Unknown(&'static str),
    /// A live Python value that no kernel can use, as `name = __uncaptured__("problem\nhelp")` says.
    Uncaptured(String),
    Unparsed(Diagnostic),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModulePath {
    /// The file that names it.
    pub from: u32,
    /// Leading dots.
    pub level: usize,
    pub dotted: String,
}

/// Python compares names in this form.
pub fn normal(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { name.into() } else { name.nfkc().collect::<String>().into() }
}

impl File {
    pub fn new(id: u32, source: Arc<Source>) -> Result<File, Diagnostic> {
        let skeleton = scan::skeleton(&source.text);
        if let Some((at, message)) = skeleton.unclosed {
            return Err(Diagnostic::new(Span::new(id, at, at + 1), message));
        }
        let reflective = reflection::places(&source.text, &skeleton);
        let statements = skeleton.statements.into_iter().map(|extent| TopLevel { extent, parsed: OnceLock::new() });
        let mut file = File {
            id,
            source: source.clone(),
            comments: skeleton.comments,
            formatted: skeleton.formatted,
            height: skeleton.height + ADDED_BY_LOWERING,
            statements: statements.collect(),
            bindings: Vec::new(),
            by_name: FxHashMap::default(),
            guard: None,
            exported: None,
            stars: Vec::new(),
            patches: Vec::new(),
            reflective,
            reflection: None,
            changes: OnceLock::new(),
            first_syntax_error: None,
        };
        deep(file.height, || (0..file.statements.len()).for_each(|index| file.bind_top_level(index)));
        file.bind_unknown(&skeleton.globals, "a function may assign it");
        Ok(file)
    }

    pub fn span(&self, node: &impl Ranged) -> Span {
        let offset = |at: TextSize| usize::from(at).saturating_sub(INDENT_PREFIX.len());
        Span::new(self.id, offset(node.start()), offset(node.end()))
    }

    pub fn text(&self, span: Span) -> &str {
        self.source.text.get(span.start as usize..span.end as usize).unwrap_or("")
    }

    /// The last binding of `name` that runs before binding number `before`.
    pub fn binding_of(&self, name: &str, before: usize) -> Option<usize> {
        let all = self.by_name.get(name)?;
        all[..all.partition_point(|&index| index < before)].last().copied()
    }

    /// The function that a binding defines, if it defines one.
    pub fn function(&self, binding: usize) -> Option<Result<&ast::StmtFunctionDef, Diagnostic>> {
        match &self.bindings[binding].kind {
            Bound::InnerFunction(def) => Some(Ok(def)),
            Bound::Function(index) => {
                let TopLevel { extent, parsed } = &self.statements[*index];
                match parsed.get_or_init(|| deep(self.height, || self.parse(extent))).as_deref() {
                    Ok([ast::Stmt::FunctionDef(def), ..]) => Some(Ok(def)),
                    Ok(_) => None,
                    Err(error) => Some(Err(error.clone())),
                }
            }
            _ => None,
        }
    }

    /// The class that a binding defines, if it defines one.
    pub fn class(&self, binding: usize) -> Option<Result<&ast::StmtClassDef, Diagnostic>> {
        match &self.bindings[binding].kind {
            Bound::InnerClass(def) => Some(Ok(def)),
            Bound::Class(index) => {
                let TopLevel { extent, parsed } = &self.statements[*index];
                match parsed.get_or_init(|| deep(self.height, || self.parse(extent))) {
                    Ok(suite) => suite.first()?.as_class_def_stmt().map(Ok),
                    Err(error) => Some(Err(error.clone())),
                }
            }
            _ => None,
        }
    }

    /// What importing it may change in place.
    pub fn changes(&self) -> &Changes {
        let find = || {
            let parsed = self.statements.iter().filter_map(|statement| self.parse(&statement.extent).ok());
            changes::find(self, &Vec::from_iter(parsed.flatten()))
        };
        self.changes.get_or_init(|| deep(self.height, find))
    }

    /// The text of the decorators and the first line of a top-level function.
    pub fn heading(&self, binding: usize) -> &str {
        let Bound::Function(index) = self.bindings[binding].kind else { return "" };
        let extent = &self.statements[index].extent;
        let text = &self.source.text[..extent.range.end];
        &text[extent.range.start..text[extent.header..].find('\n').map_or(text.len(), |end| extent.header + end)]
    }

    /// Refuses a kernel's function that has a string which only host code may have, since its value is lost in parsing.
    pub fn check_strings(&self, def: &ast::StmtFunctionDef) -> Result<(), Diagnostic> {
        let Span { start, end, .. } = self.span(def);
        let later = &self.formatted[self.formatted.partition_point(|string| string.start < start as usize)..];
        let mut within = later.iter().take_while(|string| string.end <= end as usize);
        let is_readable = |string: &Range<usize>| newer_syntax::is_readable(&self.source.text[string.clone()]);
        deep(self.height, || within.find(|string| !is_readable(string))).map_or(Ok(()), |string| {
            Err(Diagnostic::new(Span::new(self.id, string.start, string.end), "invalid syntax for a kernel's string")
                .help("write an f-string as in Python 3.11, with other quotes inside its fields than around it"))
        })
    }

    fn parse(&self, extent: &Extent) -> Result<Vec<ast::Stmt>, Diagnostic> {
        if let Some((at, message)) = &extent.problem {
            return Err(Diagnostic::new(Span::new(self.id, *at, at + 1), message));
        }
        let prefix = if extent.indented { INDENT_PREFIX } else { "" };
        let mut text = String::from(prefix);
        // The parser refuses a tab after a space. The scan has shown that the width of a tab makes no difference.
        for line in self.source.text[extent.range.clone()].split_inclusive('\n') {
            let (indent, code) = line.split_at(line.len() - line.trim_start_matches([' ', '\t']).len());
            text.extend(indent.chars().map(|_| ' ').chain(code.chars()));
        }
        let start = extent.range.start + INDENT_PREFIX.len() - prefix.len();
        let parse = |text: &str| ast::Suite::parse_starts_at(text, "", TextSize::new(start as u32));
        let mut parsed = parse(&text).or_else(|_| parse(&newer_syntax::as_older(&text)));
        parsed.iter_mut().for_each(|suite| generics::erase(suite));
        match parsed {
            Ok(mut suite) => match suite.as_mut_slice() {
                [ast::Stmt::If(wrapper)] if extent.indented => Ok(std::mem::take(&mut wrapper.body)),
                _ => Ok(suite),
            },
            Err(error) => {
                let at = usize::from(error.offset).saturating_sub(INDENT_PREFIX.len());
                let at = at.clamp(extent.range.start, extent.range.end.saturating_sub(1).max(extent.range.start));
                Err(Diagnostic::new(Span::new(self.id, at, at + 1), describe(&error.error)))
            }
        }
    }

    fn bind(&mut self, name: &str, span: Span, kind: Bound) {
        let name = normal(name).into_owned();
        match kind {
            Bound::Star(_) => self.stars.push(self.bindings.len()),
            _ => self.by_name.entry(name.clone()).or_default().push(self.bindings.len()),
        }
        self.bindings.push(Binding { name, span, kind, guard: self.guard.clone() });
    }

    fn bind_unknown(&mut self, names: &[Range<usize>], reason: &'static str) {
        let source = self.source.clone();
        for name in names {
            self.bind(&source.text[name.clone()], Span::new(self.id, name.start, name.end), Bound::Unknown(reason));
        }
    }

    fn bind_top_level(&mut self, index: usize) {
        const NAMED: &str = "`:=` assigns it";
        let source = self.source.clone();
        let extent = &self.statements[index].extent;
        let header = &source.text[extent.header..extent.range.end];
        let word_at =
            |text: &str| text.find(|c: char| c.is_ascii() && !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let (first, rest) = header.split_at(word_at(header));
        let rest = rest.trim_start_matches([' ', '\t', '\\', '\n']);
        let second = &rest[..word_at(rest)];
        let second_at = extent.range.end - rest.len();
        let name_span = Span::new(self.id, second_at, second_at + second.len());
        let first_span = Span::new(self.id, extent.header, extent.header + first.len());
        match first {
            "def" => {
                // Its decorators and its defaults are evaluated here.
                let parsed = Some(extent).filter(|it| !it.named.is_empty()).and_then(|it| self.parse(it).ok());
                let body =
                    parsed.and_then(|suite| Some(self.span(suite.first()?.as_function_def_stmt()?.body.first()?)));
                let is_in_heading = |name: &&Range<usize>| body.is_some_and(|body| name.start < body.start as usize);
                self.bind_unknown(&extent.named.iter().filter(is_in_heading).cloned().collect::<Vec<_>>(), NAMED);
                self.bind(second, name_span, Bound::Function(index))
            }
            "class" => self.bind(second, name_span, Bound::Class(index)),
            _ => {
                // A kernel file is read as if it were imported.
                let runs = (first, second) != ("if", "__name__")
                    || ["\nelse", "\nelif", "!="].iter().any(|it| header.contains(it));
                let (named, parsed) = (if runs { extent.named.clone() } else { Vec::new() }, self.parse(extent));
                self.bind_unknown(&named, NAMED);
                match parsed {
                    Ok(suite) => suite.into_iter().for_each(|stmt| self.bind_statement(stmt)),
                    Err(error) => {
                        self.first_syntax_error.get_or_insert_with(|| error.clone());
                        for word in header.lines().filter(|_| runs).flat_map(syntax::assigned_words) {
                            if self.binding_of(&normal(word), usize::MAX).is_some() {
                                self.bind(word, first_span, Bound::Unknown("this may assign it, and cannot be parsed"));
                            }
                        }
                        if rest.starts_with(['=', ':', ',']) {
                            self.bind(first, first_span, Bound::Unparsed(error));
                        }
                    }
                }
                self.bind_unknown(&named, NAMED);
            }
        }
    }

    /// Notes what a statement may assign other than by name.
    fn note_side_effects(&mut self, stmt: &ast::Stmt) {
        syntax::each_assigned_attribute(stmt, &mut |owner, member| {
            let bound = self.binding_of(&normal(owner), usize::MAX).map(|at| &self.bindings[at].kind);
            if let Some(Bound::Module(path)) = bound {
                self.patches.push((path.clone(), normal(&member.attr).into(), self.span(member)));
            }
        });
        let Span { start, end, .. } = self.span(stmt);
        let next = self.reflective.get(self.reflective.partition_point(|&at| at < start as usize));
        if !stmt.is_function_def_stmt() && !stmt.is_class_def_stmt() && next.is_some_and(|&at| at < end as usize) {
            self.reflection = Some((self.span(stmt), self.bindings.len()));
        }
    }

    fn bind_guarded(&mut self, block: impl IntoIterator<Item = ast::Stmt>, test: &Test, side: bool, before: usize) {
        let outer = self.guard.take();
        self.guard = Some(Arc::new(Guard { test: test.clone(), side, before, outer: outer.clone() }));
        block.into_iter().for_each(|stmt| self.bind_statement(stmt));
        self.guard = outer;
    }

    fn bind_statement(&mut self, stmt: ast::Stmt) {
        const UNCERTAIN: &str = "only running this statement would tell its value";
        let span = self.span(&stmt);
        if !stmt.is_if_stmt() {
            self.note_side_effects(&stmt);
        }
        match stmt {
            ast::Stmt::Import(import) => {
                for alias in import.names {
                    let root = alias.name.split('.').next().unwrap_or("");
                    let (name, dotted) = alias.asname.as_ref().map_or((root, root), |name| (name, &alias.name));
                    self.bind(name, span, Bound::Module(ModulePath { from: self.id, level: 0, dotted: dotted.into() }));
                }
            }
            ast::Stmt::ImportFrom(import) => {
                let level = import.level.map_or(0, |level| level.to_usize());
                let module =
                    ModulePath { from: self.id, level, dotted: import.module.map_or_else(String::new, Into::into) };
                for alias in import.names {
                    let kind = match alias.name.as_str() {
                        "*" => Bound::Star(module.clone()),
                        member => Bound::Member(module.clone(), normal(member).into()),
                    };
                    self.bind(alias.asname.as_ref().unwrap_or(&alias.name), span, kind);
                }
            }
            ast::Stmt::FunctionDef(def) => {
                self.bind(&def.name.clone(), span, Bound::InnerFunction(Arc::new(def)));
            }
            ast::Stmt::ClassDef(def) => self.bind(&def.name.clone(), span, Bound::InnerClass(Arc::new(def))),
            ast::Stmt::Assign(assign) => {
                if matches!(&assign.targets[..], [ast::Expr::Name(name)] if name.id.as_str() == "__all__") {
                    let names = syntax::unpacked(&assign.value).map(|names| names.iter().filter_map(syntax::string));
                    self.exported = names.map(|names| names.map(str::to_owned).collect());
                }
                let value = Arc::new(*assign.value);
                assign.targets.iter().for_each(|target| self.bind_target(target, &value, &mut Vec::new()));
            }
            ast::Stmt::AnnAssign(ast::StmtAnnAssign { target, annotation, value: Some(value), .. }) => {
                if let ast::Expr::Name(name) = &*target {
                    let kind = Bound::Value { value: value.into(), path: Vec::new(), annotation: Some(annotation) };
                    self.bind(&name.id, span, kind);
                }
            }
            ast::Stmt::AugAssign(assign) => {
                let (left, right) = (assign.target.clone(), assign.value);
                let value = ast::Expr::BinOp(ast::ExprBinOp { range: assign.range, left, op: assign.op, right });
                self.bind_target(&assign.target, &Arc::new(value), &mut Vec::new());
            }
            // A kernel file is read as if it were imported.
            ast::Stmt::If(branch) if syntax::is_main_guard(&branch.test) => {
                branch.orelse.into_iter().for_each(|stmt| self.bind_statement(stmt));
            }
            ast::Stmt::If(branch) => {
                let (test, before) = (Test::If(Arc::new(*branch.test)), self.bindings.len());
                self.bind_guarded(branch.body, &test, true, before);
                self.bind_guarded(branch.orelse, &test, false, before);
            }
            // An optional import.
            ast::Stmt::Try(attempt) if let Some(count) = attempt.body.iter().map(syntax::imported_names).sum() => {
                let aliases =
                    attempt.body.iter().filter_map(ast::Stmt::as_import_stmt).flat_map(|import| &import.names);
                let path = |alias: &ast::Alias| ModulePath { from: self.id, level: 0, dotted: alias.name.to_string() };
                let (test, before) =
                    (Test::Imports { count, modules: aliases.map(path).collect() }, self.bindings.len());
                let handlers = attempt.handlers.into_iter().map(|ast::ExceptHandler::ExceptHandler(handler)| handler);
                let handlers: Vec<_> =
                    handlers.filter(|handler| !handler.body.iter().any(ast::Stmt::is_raise_stmt)).collect();
                let succeeded = attempt.body.into_iter().chain(attempt.orelse);
                if handlers.is_empty() {
                    succeeded.for_each(|stmt| self.bind_statement(stmt));
                } else {
                    self.bind_guarded(succeeded, &test, true, before);
                    self.bind_guarded(handlers.into_iter().flat_map(|handler| handler.body), &test, false, before);
                }
                attempt.finalbody.into_iter().for_each(|stmt| self.bind_statement(stmt));
            }
            other => syntax::each_bound_name(&other, &mut |name| self.bind(name, span, Bound::Unknown(UNCERTAIN))),
        }
    }

    fn bind_target(&mut self, target: &ast::Expr, value: &Arc<ast::Expr>, path: &mut Vec<usize>) {
        let span = self.span(target);
        match syntax::unpacked(target) {
            Some(parts) if !parts.iter().any(ast::Expr::is_starred_expr) => {
                for (position, part) in parts.iter().enumerate() {
                    path.push(position);
                    self.bind_target(part, value, path);
                    path.pop();
                }
            }
            _ => syntax::each_target_name(target, &mut |name| {
                let kind = match target {
                    _ if let Some(reason) = syntax::uncaptured(value) => Bound::Uncaptured(reason.to_owned()),
                    ast::Expr::Name(_) => Bound::Value { value: value.clone(), path: path.clone(), annotation: None },
                    _ => Bound::Unknown("it is unpacked with `*`"),
                };
                self.bind(name, span, kind);
            }),
        }
    }
}

fn describe(error: &ParseErrorType) -> String {
    use rustpython_parser::Tok;
    match error {
        ParseErrorType::UnrecognizedToken(Tok::Indent, _) => "invalid syntax: unexpected indentation".into(),
        ParseErrorType::UnrecognizedToken(_, Some(expected)) if expected == "Indent" => {
            "invalid syntax: expected an indented block".into()
        }
        ParseErrorType::UnrecognizedToken(Tok::Newline, _) => {
            "invalid syntax: the line ends too soon; is a `:` missing?".into()
        }
        ParseErrorType::UnrecognizedToken(token, _) | ParseErrorType::ExtraToken(token) => {
            format!("invalid syntax: unexpected {token}")
        }
        ParseErrorType::Lexical(LexicalErrorType::Eof) | ParseErrorType::Eof => "invalid syntax: unexpected end".into(),
        other => format!("invalid syntax: {other}"),
    }
}
