//! What `@njit` and `@cuda.jit` say of a function: its signature, its `locals`, and the options that change its meaning.

use std::sync::Arc;

use rustpython_parser::{Parse, ast};

use super::ROOT;
use crate::diagnostic::Diagnostic;
use crate::front::library::vocabulary::{Word, lookup};
use crate::front::session::Session;
use crate::front::session::signature::Signature;
use crate::front::source::file::{Bound, File, normal};
use crate::front::source::syntax::{self, head_name};
use crate::front::types::compound::Type;
use crate::front::types::value::{Scalar, Value};
use crate::limits;
use crate::options::Fp;
use crate::signature::ParamType;
use crate::stack::deep;

/// The longest signature that is read from a string.
const LONGEST: usize = 2000;

impl Session<'_> {
    /// `axes` and `shared_bytes` are not Numba's: the Python package writes them for a launch.
    pub fn numba_options(
        &mut self,
        file: &Arc<File>,
        before: usize,
        call: &ast::ExprCall,
        signature: &mut Signature,
    ) -> Result<(), Diagnostic> {
        if let Some(written) = call.args.first() {
            self.numba_signature(file, before, written, signature);
        }
        for keyword in &call.keywords {
            let mut count = |most: usize| match self.constant(file, before, &keyword.value) {
                Ok(Value::Scalar(number)) => number.known_int().map(|count| count.clamp(0, most as i128) as usize),
                _ => None,
            };
            match keyword.arg.as_deref() {
                Some("parallel") => signature.shares_pranges = count(1) != Some(0),
                Some("fastmath") if count(1) == Some(1) => signature.fp = Some(Fp::Fast),
                Some("axes") => signature.axes = count(limits::MAX_AXES).unwrap_or_default(),
                Some("shared_bytes") => signature.shared_bytes = count(2 * limits::LOCAL_BYTES),
                Some("locals") => signature.locals = self.numba_locals(file, before, &keyword.value)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether a `@cuda.jit` says that its function is no kernel.
    pub fn is_device_function(&mut self, file: &Arc<File>, before: usize, def: &ast::StmtFunctionDef) -> bool {
        let mut keywords =
            def.decorator_list.iter().filter_map(ast::Expr::as_call_expr).flat_map(|call| &call.keywords);
        let device = keywords.find(|keyword| keyword.arg.as_deref() == Some("device"));
        device.is_some_and(|device| {
            matches!(self.constant(file, before, &device.value), Ok(Value::Scalar(Scalar { expr, .. })) if expr.as_int() == Some(1))
        })
    }

    /// A list of several leaves the types to the arguments, and so does a type that is not of numbers.
    fn numba_signature(&mut self, file: &Arc<File>, before: usize, written: &ast::Expr, signature: &mut Signature) {
        let (result, params) = match written {
            ast::Expr::List(list) if let [only] = &list.elts[..] => {
                return self.numba_signature(file, before, only, signature);
            }
            ast::Expr::Name(name)
                if let Some(binding) = file.binding_of(&normal(&name.id), before)
                    && let Bound::Value { value, .. } = &file.bindings[binding].kind =>
            {
                return deep(file.height, || self.numba_signature(file, binding, value, signature));
            }
            _ if let Some(text) = syntax::string(written).filter(|text| text.len() <= LONGEST) => {
                return deep(LONGEST, || {
                    let parsed = ast::Expr::parse(text.trim(), "").ok().filter(|parsed| !parsed.is_name_expr());
                    parsed.iter().for_each(|parsed| self.numba_signature(file, before, parsed, signature));
                });
            }
            ast::Expr::Call(call) => (self.numba_type(file, before, &call.func), &call.args),
            ast::Expr::Tuple(tuple) => (None, &tuple.elts),
            _ => return,
        };
        signature.result = result.filter(|ty| !ty.is_array());
        for (param, ty) in signature.params.iter_mut().zip(params) {
            param.ty = self.numba_type(file, before, ty);
        }
    }

    fn numba_locals(
        &mut self,
        file: &Arc<File>,
        before: usize,
        written: &ast::Expr,
    ) -> Result<Vec<(String, Type)>, Diagnostic> {
        let entries: Option<Vec<_>> = match written {
            ast::Expr::Dict(dict) => {
                dict.keys.iter().zip(&dict.values).map(|(key, ty)| Some((syntax::string(key.as_ref()?)?, ty))).collect()
            }
            ast::Expr::Call(call) => {
                call.keywords.iter().map(|each| Some((each.arg.as_deref()?, &each.value))).collect()
            }
            _ => None,
        };
        let error =
            || Diagnostic::new(file.span(written), "`locals` must be written out, as in `{\"total\": float32}`");
        let typed = |(name, ty)| Some((normal(name).into_owned(), self.numba_type(file, before, ty)?));
        Ok(entries.ok_or_else(error)?.into_iter().filter_map(typed).filter(|(_, ty)| !ty.is_array()).collect())
    }

    /// Such as `float32` or `types.int64[:, ::1]`.
    fn numba_type(&mut self, file: &Arc<File>, before: usize, written: &ast::Expr) -> Option<Type> {
        match (written, lookup(ROOT, head_name(written))) {
            (ast::Expr::Subscript(array), _) => {
                let rank = syntax::unpacked(&array.slice).map_or(1, <[_]>::len);
                let dtype = self.numba_type(file, before, &array.value)?.as_scalar()?.dtype;
                (1..=limits::MAX_RANK).contains(&rank).then_some(Type::Plain(ParamType::Array { dtype, rank }))
            }
            (ast::Expr::Name(_) | ast::Expr::Attribute(_), Some(Word::Type(ty))) => Some(Type::Plain(ty)),
            _ => self.constant(file, before, written).ok()?.as_type(),
        }
    }
}
