//! Erases type parameters, as in `def first[T](x: Array[T]) -> T`. What they annotate takes its argument's type.

use rustpython_parser::ast::{self, Expr, Ranged, Stmt};

use super::{scopes, syntax};

/// Also turns each `type` statement outside a function into an assignment.
pub fn erase(suite: &mut [Stmt]) {
    erase_in(suite, &[], false);
}

fn erase_in(block: &mut [Stmt], around: &[String], in_function: bool) {
    for stmt in block {
        match stmt {
            Stmt::FunctionDef(def) => {
                let (names, args) = (with(around, &def.type_params), &mut *def.args);
                let params = args.posonlyargs.iter_mut().chain(&mut args.args).chain(&mut args.kwonlyargs);
                let annotations = params.map(|param| &mut param.def.annotation).chain([&mut def.returns]);
                annotations.flatten().for_each(|annotation| loosen(annotation, &names));
                erase_in(&mut def.body, &names, true);
            }
            Stmt::ClassDef(def) => erase_in(&mut def.body, &with(around, &def.type_params), in_function),
            Stmt::AnnAssign(assign) => loosen(&mut assign.annotation, around),
            Stmt::TypeAlias(alias) if !in_function => {
                let value = if alias.type_params.is_empty() { *alias.value.clone() } else { untyped(&alias.value) };
                let (range, targets) = (alias.range, vec![*alias.name.clone()]);
                *stmt = ast::StmtAssign { range, targets, value: value.into(), type_comment: None }.into();
            }
            Stmt::If(ast::StmtIf { body, orelse, .. })
            | Stmt::For(ast::StmtFor { body, orelse, .. })
            | Stmt::While(ast::StmtWhile { body, orelse, .. })
            | Stmt::Try(ast::StmtTry { body, orelse, .. }) => {
                [body, orelse].into_iter().for_each(|block| erase_in(block, around, in_function))
            }
            Stmt::Match(choice) => {
                choice.cases.iter_mut().for_each(|case| erase_in(&mut case.body, around, in_function))
            }
            _ => {}
        }
    }
}

fn with(around: &[String], params: &[ast::TypeParam]) -> Vec<String> {
    let own = params.iter().map(|param| match param {
        ast::TypeParam::TypeVar(ast::TypeParamTypeVar { name, .. })
        | ast::TypeParam::ParamSpec(ast::TypeParamParamSpec { name, .. })
        | ast::TypeParam::TypeVarTuple(ast::TypeParamTypeVarTuple { name, .. }) => name.to_string(),
    });
    around.iter().cloned().chain(own).collect()
}

/// `Array[T]` becomes `Array`, and anything else that names a type parameter becomes `object`.
fn loosen(annotation: &mut Expr, params: &[String]) {
    let mut is_generic = false;
    if !params.is_empty() {
        scopes::each_read_name(annotation, &mut |name| is_generic |= params.iter().any(|param| param == name));
    }
    let is_array = ["Array", "Local"].iter().any(|word| syntax::head_name(annotation).starts_with(word));
    match annotation {
        Expr::Subscript(subscript) if is_generic && is_array => *annotation = *subscript.value.clone(),
        _ if is_generic => *annotation = untyped(annotation),
        _ => {}
    }
}

fn untyped(annotation: &Expr) -> Expr {
    ast::ExprName { range: annotation.range(), id: "object".into(), ctx: ast::ExprContext::Load }.into()
}
