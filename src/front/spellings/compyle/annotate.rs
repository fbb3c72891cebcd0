//! The types that `@annotate` gives to a function's parameters and its result.

use std::sync::Arc;

use rustpython_parser::ast;

use super::type_named;
use crate::diagnostic::Diagnostic;
use crate::front::session::Session;
use crate::front::session::names::AT_END;
use crate::front::session::signature::Signature;
use crate::front::source::file::{File, normal};
use crate::front::spellings::COMPYLE;
use crate::front::types::compound::Type;
use crate::front::types::value::Value;

impl Session<'_> {
    /// One keyword of `@annotate`: `name="type"`, `type="name, name"` or `return_="type"`.
    pub fn annotate(
        &mut self,
        file: &Arc<File>,
        before: usize,
        keyword: &ast::Keyword,
        signature: &mut Signature,
    ) -> Result<(), Diagnostic> {
        let span = file.span(keyword);
        let key =
            normal(keyword.arg.as_ref().ok_or_else(|| Diagnostic::new(span, "`**` is not supported in `@annotate`"))?);
        let is_target = key == "return_" || signature.params.iter().any(|param| param.name == key);
        let (ty, names) = match (type_named(&key).filter(|_| !is_target), self.constant(file, AT_END, &keyword.value)) {
            (Some(ty), Ok(Value::Text(names))) => {
                (Some(Type::Plain(ty)), names.split(',').map(|name| normal(name.trim()).into_owned()).collect())
            }
            _ if is_target => (self.annotation(file, before, &keyword.value, &COMPYLE)?, vec![key.into_owned()]),
            _ => {
                let error =
                    Diagnostic::new(span, format!("`{key}` is neither a parameter of `{}` nor a type", signature.name));
                return Err(error.suggest(&key, signature.params.iter().map(|param| param.name.as_str())));
            }
        };
        for name in names.iter().filter(|name| !name.is_empty()) {
            match signature.params.iter_mut().find(|param| param.name == *name) {
                Some(param) => param.ty = ty.clone(),
                None if name == "return_" => signature.result = ty.clone(),
                None => {
                    let error = Diagnostic::new(span, format!("`{}` has no parameter `{name}`", signature.name));
                    return Err(error.suggest(name, signature.params.iter().map(|param| param.name.as_str())));
                }
            }
        }
        Ok(())
    }
}
