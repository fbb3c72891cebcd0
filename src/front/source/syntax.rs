//! Questions that the syntax tree alone answers.

use rustpython_parser::ast::{self, Constant, Expr, Stmt};

/// The parts of a tuple or list target.
pub fn unpacked(target: &Expr) -> Option<&[Expr]> {
    match target {
        Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => Some(elts),
        _ => None,
    }
}

pub fn string(expr: &Expr) -> Option<&str> {
    if let Expr::Constant(ast::ExprConstant { value: Constant::Str(text), .. }) = expr { Some(text) } else { None }
}

/// The number in `__passed__(0)`.
pub fn passed_number(expr: &Expr) -> Option<usize> {
    let call = expr.as_call_expr().filter(|call| call.func.as_name_expr().is_some_and(|f| &f.id == "__passed__"))?;
    call.args.first()?.as_constant_expr()?.value.as_int()?.try_into().ok()
}

/// The text in `__uncaptured__("...")`.
pub fn uncaptured(expr: &Expr) -> Option<&str> {
    let call =
        expr.as_call_expr().filter(|call| call.func.as_name_expr().is_some_and(|f| &f.id == "__uncaptured__"))?;
    string(call.args.first()?)
}

/// Whether it is a name, and then only attributes and subscripts.
pub fn is_path(expr: &Expr) -> bool {
    root_name(expr).is_some()
}

pub fn is_none(expr: &Expr) -> bool {
    matches!(expr, Expr::Constant(ast::ExprConstant { value: Constant::None, .. }))
}

pub fn docstring(body: &[Stmt]) -> Option<&str> {
    if let Some(Stmt::Expr(first)) = body.first() { string(&first.value) } else { None }
}

/// Whether this is `__name__ == "__main__"`.
pub fn is_main_guard(test: &Expr) -> bool {
    let Expr::Compare(compare) = test else { return false };
    let sides = || std::iter::once(&*compare.left).chain(&compare.comparators);
    compare.ops == [ast::CmpOp::Eq]
        && sides().any(|side| string(side) == Some("__main__"))
        && sides().any(|side| matches!(side, Expr::Name(name) if name.id.as_str() == "__name__"))
}

pub fn each_target_name(target: &Expr, visit: &mut impl FnMut(&str)) {
    match target {
        Expr::Name(name) => visit(&name.id),
        Expr::Starred(starred) => each_target_name(&starred.value, visit),
        _ => unpacked(target).into_iter().flatten().for_each(|part| each_target_name(part, visit)),
    }
}

/// Visits `stmt` and the statements inside it, but not those of the functions and classes that it defines.
pub fn each_statement<'a>(stmt: &'a Stmt, visit: &mut impl FnMut(&'a Stmt)) {
    visit(stmt);
    let mut each = |block: &'a [Stmt]| block.iter().for_each(|inner| each_statement(inner, visit));
    match stmt {
        Stmt::If(ast::StmtIf { body, orelse, .. })
        | Stmt::For(ast::StmtFor { body, orelse, .. })
        | Stmt::While(ast::StmtWhile { body, orelse, .. }) => [body, orelse].into_iter().for_each(|block| each(block)),
        Stmt::With(with) => each(&with.body),
        Stmt::Match(matching) => matching.cases.iter().for_each(|case| each(&case.body)),
        Stmt::Try(ast::StmtTry { body, handlers, orelse, finalbody, .. })
        | Stmt::TryStar(ast::StmtTryStar { body, handlers, orelse, finalbody, .. }) => {
            let handlers = handlers.iter().map(|ast::ExceptHandler::ExceptHandler(handler)| &handler.body);
            handlers.chain([body, orelse, finalbody]).for_each(|block| each(block));
        }
        _ => {}
    }
}

/// Visits the names that running `stmt` may bind.
pub fn each_bound_name(stmt: &Stmt, visit: &mut impl FnMut(&str)) {
    each_statement(stmt, &mut |stmt| match stmt {
        Stmt::Assign(assign) => assign.targets.iter().for_each(|target| each_target_name(target, visit)),
        Stmt::AugAssign(ast::StmtAugAssign { target, .. })
        | Stmt::AnnAssign(ast::StmtAnnAssign { target, .. })
        | Stmt::For(ast::StmtFor { target, .. }) => each_target_name(target, visit),
        Stmt::Delete(deletion) => deletion.targets.iter().for_each(|target| each_target_name(target, visit)),
        Stmt::Match(choice) => choice.cases.iter().for_each(|case| each_capture(&case.pattern, visit)),
        Stmt::Try(ast::StmtTry { handlers, .. }) | Stmt::TryStar(ast::StmtTryStar { handlers, .. }) => {
            let names = handlers.iter().filter_map(|ast::ExceptHandler::ExceptHandler(handler)| handler.name.as_ref());
            names.for_each(|name| visit(name));
        }
        Stmt::With(with) => {
            with.items.iter().filter_map(|item| item.optional_vars.as_ref()).for_each(|to| each_target_name(to, visit));
        }
        Stmt::FunctionDef(ast::StmtFunctionDef { name, .. })
        | Stmt::AsyncFunctionDef(ast::StmtAsyncFunctionDef { name, .. })
        | Stmt::ClassDef(ast::StmtClassDef { name, .. }) => visit(name),
        Stmt::Import(ast::StmtImport { names, .. }) | Stmt::ImportFrom(ast::StmtImportFrom { names, .. }) => {
            names.iter().for_each(|alias| visit(alias.asname.as_ref().unwrap_or(&alias.name)));
        }
        _ => {}
    });
}

pub fn returns_a_value(def: &ast::StmtFunctionDef) -> bool {
    count_returns(def) > 0
}

/// Those that give a value.
pub fn count_returns(def: &ast::StmtFunctionDef) -> usize {
    let mut count = 0;
    for stmt in &def.body {
        each_statement(stmt, &mut |stmt| {
            count += usize::from(
                matches!(stmt, Stmt::Return(ast::StmtReturn { value: Some(value), .. }) if !is_none(value)),
            );
        });
    }
    count
}

/// What an expression that kernels cannot hold is called, and what to write instead.
pub fn unsupported_expression(expr: &Expr) -> (&'static str, &'static str) {
    match expr {
        Expr::Set(_) => ("a set, other than after `in`,", "use a tuple"),
        Expr::SetComp(_) => ("a set comprehension", "use a list comprehension"),

        Expr::GeneratorExp(_) => {
            ("keeping a generator expression", "give it straight to `sum`, `min`, `max`, `any`, `all` or `tuple`")
        }
        Expr::NamedExpr(_) => ("an assignment expression (the walrus, `:=`)", "assign on a line of its own"),
        Expr::Await(_) => ("`await`", "a kernel runs from start to end"),
        Expr::Yield(_) | Expr::YieldFrom(_) => ("`yield`", "write the values to an array"),
        Expr::Starred(_) => ("unpacking with `*` (a starred expression)", "name each value"),
        Expr::JoinedStr(_) | Expr::FormattedValue(_) => {
            ("an f-string outside `print`", "strings are only for printing")
        }
        Expr::Constant(ast::ExprConstant { value: Constant::Bytes(_), .. }) => {
            ("a bytes literal", "pass an `Array[u8]`")
        }
        _ => ("this expression", "write it another way"),
    }
}

/// What a statement that kernels cannot hold is called, and what to write instead.
pub fn unsupported_statement(stmt: &Stmt) -> (&'static str, &'static str) {
    const TO_THE_TOP: &str = "move it to the top of the file";
    match stmt {
        Stmt::AsyncFunctionDef(_) | Stmt::AsyncFor(_) | Stmt::AsyncWith(_) => {
            ("`async`", "a kernel runs from start to end")
        }
        Stmt::ClassDef(_) => ("a `class` inside a function", TO_THE_TOP),
        Stmt::Import(_) | Stmt::ImportFrom(_) => ("an `import` inside a function", TO_THE_TOP),
        Stmt::Delete(_) => ("`del`", "remove it: variables take no memory"),
        Stmt::With(_) => ("`with`", "kernels have no context managers"),
        Stmt::Try(_) | Stmt::TryStar(_) => ("`try`", "test for the condition with `if`"),
        Stmt::Global(_) => ("`global`", "pass an array and write to that"),
        Stmt::Nonlocal(_) => ("`nonlocal`", "return the new value, or keep it in a list of one and assign `cell[0]`"),
        _ => ("a `type` alias inside a function", TO_THE_TOP),
    }
}

pub fn each_capture(pattern: &ast::Pattern, visit: &mut impl FnMut(&str)) {
    use ast::Pattern::*;
    let (name, parts): (_, Vec<_>) = match pattern {
        MatchAs(capture) => (&capture.name, capture.pattern.as_deref().into_iter().collect()),
        MatchStar(star) => (&star.name, Vec::new()),
        MatchMapping(mapping) => (&mapping.rest, mapping.patterns.iter().collect()),
        MatchSequence(ast::PatternMatchSequence { patterns, .. }) | MatchOr(ast::PatternMatchOr { patterns, .. }) => {
            (&None, patterns.iter().collect())
        }
        MatchClass(class) => (&None, class.patterns.iter().chain(&class.kwd_patterns).collect()),
        MatchValue(_) | MatchSingleton(_) => return,
    };
    name.iter().for_each(|name| visit(name));
    parts.into_iter().for_each(|part| each_capture(part, visit));
}

/// Visits each `owner.name` that the statement, or one inside it, assigns.
pub fn each_assigned_attribute(stmt: &Stmt, visit: &mut impl FnMut(&str, &ast::ExprAttribute)) {
    fn search(target: &Expr, visit: &mut impl FnMut(&str, &ast::ExprAttribute)) {
        match target {
            Expr::Attribute(member) if let Expr::Name(owner) = &*member.value => visit(&owner.id, member),
            _ => unpacked(target).into_iter().flatten().for_each(|part| search(part, visit)),
        }
    }
    each_statement(stmt, &mut |stmt| match stmt {
        Stmt::Assign(assign) => assign.targets.iter().for_each(|target| search(target, visit)),
        Stmt::AugAssign(ast::StmtAugAssign { target, .. }) | Stmt::AnnAssign(ast::StmtAnnAssign { target, .. }) => {
            search(target, visit)
        }
        _ => {}
    });
}

/// The words that a line of code may assign, as far as can be told without parsing it.
pub fn assigned_words(line: &str) -> impl Iterator<Item = &str> {
    let loop_targets = line.trim_start().strip_prefix("for ").and_then(|rest| Some(rest.split_once(" in ")?.0));
    let is_assignment =
        |(before, after): &(&str, &str)| !after.starts_with('=') && !before.contains(['(', '[', '"', '\'', '#']);
    let targets = line.split_once('=').filter(is_assignment).map(|(before, _)| before);
    let words =
        targets.into_iter().chain(loop_targets).flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter(|word| !word.is_empty())
}

/// How many names the statement imports, if it is an import.
pub fn imported_names(stmt: &Stmt) -> Option<usize> {
    match stmt {
        Stmt::Import(ast::StmtImport { names, .. }) | Stmt::ImportFrom(ast::StmtImportFrom { names, .. }) => {
            Some(names.len())
        }
        _ => None,
    }
}

/// The last name in `typing.Any` or `NDArray[...]`.
pub fn head_name(expr: &Expr) -> &str {
    match expr {
        Expr::Name(name) => &name.id,
        Expr::Attribute(attribute) => &attribute.attr,
        Expr::Subscript(subscript) => head_name(&subscript.value),
        _ => "",
    }
}

/// The name that `a.b[c]` and its like start with.
pub fn root_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Name(name) => Some(&name.id),
        Expr::Attribute(ast::ExprAttribute { value, .. }) | Expr::Subscript(ast::ExprSubscript { value, .. }) => {
            root_name(value)
        }
        _ => None,
    }
}

/// The element or the field that is a statement's one target.
pub fn stored_part(stmt: &Stmt) -> Option<&Expr> {
    let target = match stmt {
        Stmt::Assign(assign) if let [target] = &assign.targets[..] => target,
        Stmt::AugAssign(update) => &update.target,
        _ => return None,
    };
    (!target.is_name_expr()).then_some(target)
}
