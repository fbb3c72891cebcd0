//! The functions that make tuples, lists, dicts and partial functions, and the methods of lists and dicts.

use crate::diagnostic::{Diagnostic, Span};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::Class;
use crate::front::types::value::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Collecting {
    Sequence {
        is_list: bool,
    },
    Dict,
    Partial,
    /// An array's `tolist`.
    ToList,
    Append,
    Extend,
    Keys,
    Values,
    Items,
    Get,
}

impl Lowerer<'_, '_> {
    pub fn collect(&mut self, function: Collecting, mut arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        match function {
            Collecting::Sequence { is_list } => match &arguments.by_position()?[..] {
                [] => Self::collection(Vec::new(), is_list, span),
                [(value, at)] => Self::collection(self.expect_items(value, *at)?, is_list, span),
                _ => Err(Diagnostic::new(span, "this takes one argument").into()),
            },
            Collecting::Dict if arguments.positional.is_empty() => {
                let entry = |(name, (value, span)): (String, _)| ((Value::Text(name.into()), span), value);
                Self::dict_of(arguments.keywords.into_iter().map(entry), span)
            }
            Collecting::Dict => {
                Err(Diagnostic::new(span, "`dict` takes only keywords in a kernel").help("write it in braces").into())
            }
            Collecting::Partial => {
                let (names, named): (Vec<_>, Vec<_>) = std::mem::take(&mut arguments.keywords).into_iter().unzip();
                if arguments.positional.is_empty() {
                    return Err(Diagnostic::new(span, "`partial` takes a function").into());
                }
                let items = arguments.positional.into_iter().chain(named).map(|(value, _)| value);
                Ok(Object::new(Form::Partial(names.into()), items.collect()).into())
            }
            Collecting::ToList => {
                let [(value, at)] = arguments.named(["a"])?;
                self.nested_lists(value, at)
            }
            _ => match arguments.positional.remove(0).0 {
                Value::Object(owner) => self.method_of_collection(function, owner, arguments),
                _ => unreachable!("it is a method of a list or a dict"),
            },
        }
    }

    fn nested_lists(&mut self, value: Value, span: Span) -> Res<Value> {
        if let Value::Scalar(number) = value {
            let class = Class::python(number.dtype());
            return self.cast(number, class, span).map(Value::Scalar);
        }
        let items = self.expect_items(&value, span)?.into_iter().map(|item| self.nested_lists(item, span));
        Self::collection(items.collect::<Res<_>>()?, true, span)
    }

    fn method_of_collection(&mut self, method: Collecting, owner: Object, mut arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        match method {
            Collecting::Append | Collecting::Extend => {
                let [(value, at)] = arguments.positional_only()?;
                let added = if method == Collecting::Append { vec![value] } else { self.expect_items(&value, at)? };
                self.extend_list(&owner, added, span).map(|()| Value::None)
            }
            Collecting::Get => {
                let (default, [(key, _)]) = (arguments.optional(1, "default"), arguments.named(["key"])?);
                self.look_up(owner, key, Some(default.map_or(Value::None, |default| default.0)), span)
            }
            _ => {
                arguments.exactly(0)?;
                let dict = Value::from(owner);
                let pairs = self.expect_items(&dict, span)?.into_iter().zip(dict.parts().iter().cloned());
                let item = |(key, value)| match method {
                    Collecting::Keys => key,
                    Collecting::Values => value,
                    _ => Value::Tuple(vec![key, value]),
                };
                // The values follow later writes to the dict.
                Self::collection(pairs.map(item).collect(), method != Collecting::Keys, span)
                    .map(|all| all.viewing(&dict))
            }
        }
    }
}
