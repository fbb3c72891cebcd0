//! Which names a function binds, and which it takes from around it.

use rustpython_parser::ast::{self, Expr, Stmt};

use super::file::normal;
use super::syntax;

pub fn parameters(arguments: &ast::Arguments) -> impl Iterator<Item = &ast::ArgWithDefault> {
    arguments.posonlyargs.iter().chain(&arguments.args).chain(&arguments.kwonlyargs)
}

pub fn defaults(arguments: &ast::Arguments) -> impl Iterator<Item = &Expr> {
    parameters(arguments).filter_map(|param| param.default.as_deref())
}

fn parameter_names(arguments: &ast::Arguments) -> impl Iterator<Item = &str> {
    parameters(arguments).map(|param| &param.def).chain(arguments.vararg.as_deref()).map(|param| param.arg.as_str())
}

/// The `for`s of a comprehension. Anything else has none.
pub fn generators(expr: &Expr) -> &[ast::Comprehension] {
    match expr {
        Expr::ListComp(ast::ExprListComp { generators, .. })
        | Expr::DictComp(ast::ExprDictComp { generators, .. })
        | Expr::GeneratorExp(ast::ExprGeneratorExp { generators, .. }) => generators,
        _ => &[],
    }
}

fn clauses(generators: &[ast::Comprehension]) -> impl Iterator<Item = &Expr> {
    generators.iter().flat_map(|clause| std::iter::once(&clause.iter).chain(&clause.ifs))
}

/// The expressions directly in one, in the syntax that kernels may use.
pub fn operands(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Call(call) => [&*call.func]
            .into_iter()
            .chain(&call.args)
            .chain(call.keywords.iter().map(|keyword| &keyword.value))
            .collect(),
        Expr::BinOp(op) => vec![&op.left, &op.right],
        Expr::UnaryOp(op) => vec![&op.operand],
        Expr::BoolOp(op) => op.values.iter().collect(),
        Expr::Compare(op) => [&*op.left].into_iter().chain(&op.comparators).collect(),
        Expr::IfExp(op) => vec![&op.test, &op.body, &op.orelse],
        Expr::Subscript(op) => vec![&op.value, &op.slice],
        Expr::Slice(slice) => {
            [&slice.lower, &slice.upper, &slice.step].into_iter().flatten().map(|bound| &**bound).collect()
        }
        Expr::Attribute(ast::ExprAttribute { value, .. })
        | Expr::Starred(ast::ExprStarred { value, .. })
        | Expr::NamedExpr(ast::ExprNamedExpr { value, .. })
        | Expr::FormattedValue(ast::ExprFormattedValue { value, .. }) => vec![value],
        Expr::JoinedStr(ast::ExprJoinedStr { values, .. }) | Expr::Set(ast::ExprSet { elts: values, .. }) => {
            values.iter().collect()
        }
        Expr::Dict(dict) => dict.keys.iter().flatten().chain(&dict.values).collect(),
        Expr::Lambda(lambda) => defaults(&lambda.args).chain([&*lambda.body]).collect(),
        Expr::ListComp(ast::ExprListComp { elt, generators, .. })
        | Expr::GeneratorExp(ast::ExprGeneratorExp { elt, generators, .. }) => {
            clauses(generators).chain([&**elt]).collect()
        }
        Expr::DictComp(dict) => clauses(&dict.generators).chain([&*dict.key, &*dict.value]).collect(),
        _ => syntax::unpacked(expr).into_iter().flatten().collect(),
    }
}

/// The values and the classes that a pattern names.
fn pattern_operands(pattern: &ast::Pattern) -> Vec<&Expr> {
    use ast::Pattern::*;
    match pattern {
        MatchValue(constant) => vec![&*constant.value],
        MatchClass(class) => {
            class.patterns.iter().chain(&class.kwd_patterns).flat_map(pattern_operands).chain([&*class.cls]).collect()
        }
        MatchAs(capture) => capture.pattern.as_deref().into_iter().flat_map(pattern_operands).collect(),
        MatchSequence(ast::PatternMatchSequence { patterns, .. })
        | MatchOr(ast::PatternMatchOr { patterns, .. })
        | MatchMapping(ast::PatternMatchMapping { patterns, .. }) => {
            patterns.iter().flat_map(pattern_operands).collect()
        }
        MatchSingleton(_) | MatchStar(_) => Vec::new(),
    }
}

/// The expressions that a statement has itself, apart from those in its blocks.
pub fn expressions(stmt: &Stmt) -> Vec<&Expr> {
    match stmt {
        Stmt::Expr(ast::StmtExpr { value, .. })
        | Stmt::Return(ast::StmtReturn { value: Some(value), .. })
        | Stmt::If(ast::StmtIf { test: value, .. })
        | Stmt::While(ast::StmtWhile { test: value, .. })
        | Stmt::Assert(ast::StmtAssert { test: value, .. }) => vec![value],
        Stmt::Assign(assign) => assign.targets.iter().chain([&*assign.value]).collect(),
        Stmt::AugAssign(ast::StmtAugAssign { target, value, .. })
        | Stmt::For(ast::StmtFor { target, iter: value, .. }) => {
            vec![target, value]
        }
        Stmt::AnnAssign(assign) => assign.value.as_deref().into_iter().chain([&*assign.annotation]).collect(),
        Stmt::Match(choice) => {
            let guards = choice.cases.iter().filter_map(|case| case.guard.as_deref());
            let in_patterns = choice.cases.iter().flat_map(|case| pattern_operands(&case.pattern));
            guards.chain(in_patterns).chain([&*choice.subject]).collect()
        }
        _ => Vec::new(),
    }
}

/// Visits the names that an expression reads from the scope that it is in.
pub fn each_read_name<'a>(expr: &'a Expr, visit: &mut dyn FnMut(&'a str)) {
    let mut own: Vec<String> = Vec::new();
    match expr {
        Expr::Name(name) => visit(&name.id),
        Expr::Lambda(lambda) => {
            defaults(&lambda.args).for_each(|default| each_read_name(default, visit));
            own.extend(parameter_names(&lambda.args).map(str::to_owned));
        }
        _ => {}
    }
    let clauses = generators(expr);
    clauses.iter().take(1).for_each(|first| each_read_name(&first.iter, visit));
    clauses.iter().for_each(|clause| syntax::each_target_name(&clause.target, &mut |name| own.push(name.into())));
    let skipped = clauses.len().min(1);
    for operand in operands(expr).into_iter().skip(skipped) {
        each_read_name(operand, &mut |name| {
            if !own.iter().any(|bound| bound == name) {
                visit(name)
            }
        });
    }
}

fn each_walrus_target(expr: &Expr, visit: &mut impl FnMut(&str)) {
    if let Expr::NamedExpr(named) = expr {
        syntax::each_target_name(&named.target, visit);
    }
    if !expr.is_lambda_expr() {
        operands(expr).into_iter().for_each(|operand| each_walrus_target(operand, visit));
    }
}

/// Visits the names that a function's body binds, perhaps more than once each.
pub fn each_local_name(def: &ast::StmtFunctionDef, visit: &mut impl FnMut(&str)) {
    for stmt in &def.body {
        syntax::each_bound_name(stmt, visit);
        syntax::each_statement(stmt, &mut |stmt| {
            expressions(stmt).into_iter().for_each(|expr| each_walrus_target(expr, visit))
        });
    }
}

/// The names that a function, or one inside it, reads and does not bind.
pub fn free_names(def: &ast::StmtFunctionDef) -> Vec<String> {
    let mut own: Vec<_> = parameter_names(&def.args).map(|name| normal(name).into_owned()).collect();
    each_local_name(def, &mut |name| own.push(normal(name).into_owned()));
    let mut free = Vec::new();
    for stmt in &def.body {
        syntax::each_statement(stmt, &mut |stmt| match stmt {
            Stmt::FunctionDef(inner) => {
                free.extend(free_names(inner));
                defaults(&inner.args)
                    .for_each(|default| each_read_name(default, &mut |name| free.push(normal(name).into_owned())));
            }
            _ => expressions(stmt)
                .into_iter()
                .for_each(|expr| each_read_name(expr, &mut |name| free.push(normal(name).into_owned()))),
        });
    }
    free.retain(|name| !own.contains(name));
    free.sort_unstable();
    free.dedup();
    free
}

/// Whether a function reads a name in a statement that `counts`, other than as its target.
pub fn is_read(def: &ast::StmtFunctionDef, name: &str, counts: impl Fn(&Stmt) -> bool) -> bool {
    let mut found = false;
    for stmt in &def.body {
        syntax::each_statement(stmt, &mut |stmt| match stmt {
            Stmt::FunctionDef(inner) => found |= free_names(inner).iter().any(|free| free == name),
            _ if !counts(stmt) => {}
            _ => {
                let is_target = |expr: &&Expr| expr.as_name_expr().is_some_and(|name| name.ctx.is_store());
                let read = expressions(stmt).into_iter().filter(|expr| !is_target(expr));
                read.for_each(|expr| each_read_name(expr, &mut |read| found |= read == name))
            }
        });
    }
    found
}

/// Whether a function binds a name in more than one place.
pub fn is_rebound(def: &ast::StmtFunctionDef, name: &str) -> bool {
    let mut count = parameter_names(&def.args).filter(|own| normal(own) == name).count();
    each_local_name(def, &mut |own| count += usize::from(normal(own) == name));
    count > 1
}
