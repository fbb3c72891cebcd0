//! Annotations that belong to other libraries, such as `torch.Tensor`. They leave a name untyped.

use std::sync::Arc;

use rustpython_parser::{Parse, ast};

use super::Session;
use super::names::AT_END;
use crate::front::library::vocabulary::{self, Namespace, Word};
use crate::front::source::file::{Bound, File, ModulePath, normal};
use crate::front::source::syntax;
use crate::front::spellings::{self, PYKERN};
use crate::stack::deep;

const PYTHONS: [&str; 11] =
    ["bytes", "dict", "frozenset", "list", "object", "range", "set", "slice", "str", "tuple", "type"];
/// Besides its abstract types. Any other name may be a misspelt type.
const NUMPYS: [&str; 5] = ["dtype", "matrix", "random", "recarray", "typing"];
/// How many aliases and imports are followed.
const STEPS: usize = 16;
/// The longest annotation that is read from a string.
const LONGEST: usize = 100;

impl Session<'_> {
    pub fn is_foreign_type(&mut self, file: &Arc<File>, annotation: &ast::Expr) -> bool {
        self.leads_outside(file, annotation, None, STEPS)
    }

    /// Whether `expr`, or its attribute `member`, is from another library.
    fn leads_outside(&mut self, file: &Arc<File>, expr: &ast::Expr, member: Option<&str>, steps: usize) -> bool {
        match expr {
            _ if let Some(text) = syntax::string(expr) => {
                let is_ours = spellings::ALL.iter().any(|spelling| (spelling.type_named)(text).is_some());
                !is_ours
                    && steps > 0
                    && text.len() <= LONGEST
                    && deep(LONGEST, || {
                        ast::Expr::parse(text.trim(), "")
                            .is_ok_and(|expr| self.leads_outside(file, &expr, None, steps - 1))
                    })
            }
            // A choice of types is not a type, but each of them must be one.
            ast::Expr::BinOp(union) if union.op == ast::Operator::BitOr => {
                [&union.left, &union.right].iter().all(|side| {
                    syntax::is_none(side)
                        || self.leads_outside(file, side, None, steps)
                        || !side.is_bin_op_expr() && self.annotation(file, AT_END, side, &PYKERN).is_ok()
                })
            }
            ast::Expr::Subscript(ast::ExprSubscript { value: head, .. })
            | ast::Expr::Call(ast::ExprCall { func: head, .. }) => self.leads_outside(file, head, None, steps),
            ast::Expr::Attribute(attribute) => self.leads_outside(file, &attribute.value, Some(&attribute.attr), steps),
            ast::Expr::Name(name) => self.is_bound_outside(file, &normal(&name.id), member, steps),
            _ => false,
        }
    }

    fn is_bound_outside(&mut self, file: &Arc<File>, name: &str, member: Option<&str>, steps: usize) -> bool {
        let Some(steps) = steps.checked_sub(1) else { return false };
        match file.binding_of(name, AT_END).map(|binding| &file.bindings[binding].kind) {
            None => PYTHONS.contains(&name),
            Some(Bound::Module(path)) => member.is_some_and(|member| self.is_outside(path, member, None, steps)),
            Some(Bound::Member(path, own)) => self.is_outside(path, own, member, steps),
            Some(Bound::Value { value, path, .. }) if path.is_empty() => {
                deep(file.height, || self.leads_outside(file, value, member, steps))
            }
            _ => false,
        }
    }

    /// Whether the `name` in a module, or its attribute `member`, is from another library.
    fn is_outside(&mut self, module: &ModulePath, name: &str, member: Option<&str>, steps: usize) -> bool {
        match vocabulary::namespace(&module.dotted).filter(|_| module.level == 0) {
            Some(Namespace::Pykern) => false,
            Some(Namespace::Builtins) => PYTHONS.contains(&name),
            Some(Namespace::Numpy) => {
                let word = vocabulary::lookup(Namespace::Numpy, name);
                NUMPYS.contains(&name) || matches!(word, Some(Word::Function(vocabulary::Builtin::Category(_))))
            }
            Some(_) => true,
            None => match self.files.import(module) {
                Some(Ok(sibling)) => self.is_bound_outside(&sibling, name, member, steps),
                Some(Err(_)) => false,
                // It may be a folder of sibling files.
                None => {
                    let inner = ModulePath { dotted: format!("{}.{name}", module.dotted), ..module.clone() };
                    module.level == 0 && self.files.import(&inner).is_none()
                }
            },
        }
    }
}
