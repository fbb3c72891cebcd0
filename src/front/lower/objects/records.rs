//! Instances of a `NamedTuple` or a dataclass: making them, their attributes, and their operators.

use crate::diagnostic::{Diagnostic, Span};
use crate::front::library::vocabulary::Builtin;
use crate::front::lower::call::{Argument, Arguments};
use crate::front::lower::lowerer::{Fail, Lowerer, Res};
use crate::front::session::classes::{Attribute, Field};
use crate::front::types::compound::Type;
use crate::front::types::object::{Form, Object};
use crate::front::types::value::{ClassKind, ClassRef, Value};

/// A function with its first argument given.
pub fn bound(function: Value, first: Value) -> Value {
    Object::new(Form::Partial([].into()), vec![function, first]).into()
}

impl Lowerer<'_, '_> {
    pub fn construct_record(&mut self, class: &ClassRef, arguments: Arguments) -> Res<Value> {
        let (definition, span) = (self.session.class(class), arguments.span);
        let mut given = Self::by_field(class, &definition.fields, arguments)?;
        let mut items = Vec::new();
        for (field, given) in definition.fields.iter().zip(&mut given) {
            let (value, span) = match (given.take(), &field.default) {
                (Some(given), _) => given,
                (None, Some(Attribute::Factory(factory))) => {
                    (self.invoke(factory.clone(), Arguments::of("", [], span))?, span)
                }
                (None, Some(default)) => (default.value()?, span),
                // `__post_init__` gives it its value.
                (None, None) if !field.init => {
                    items.push(self.blank(field.ty.as_ref(), span)?);
                    continue;
                }
                (None, None) => {
                    let message = format!("this call of `{}` is missing the argument `{}`", class.name, field.name);
                    return Err(Diagnostic::new(span, message).into());
                }
            };
            items.push(self.fit_to_field(value, class, field, span)?);
        }
        let mut record = Object::new(Form::Record(class.clone()), items).into();
        let Some(finish) = definition.attribute("__post_init__").filter(|_| class.kind != ClassKind::NamedTuple) else {
            return Ok(record);
        };
        // It needs a name for what that method writes to show through.
        let slot = self.hidden_slot("new", span);
        self.identify(&mut record, span);
        self.bind(slot, record, span)?;
        let record = self.local(slot, span)?;
        self.invoke(
            finish.value()?,
            Arguments { is_statement: true, ..Arguments::of("__post_init__", [record], span) },
        )?;
        self.local(slot, span)
    }

    fn blank(&mut self, ty: Option<&Type>, span: Span) -> Res<Value> {
        match ty.filter(|ty| ty.as_scalar().is_some() || matches!(ty, Type::Tensor(..))) {
            Some(ty) => self.call_with(ty.clone().into(), [], span),
            None => Ok(Value::None),
        }
    }

    fn by_field(class: &ClassRef, fields: &[Field], arguments: Arguments) -> Res<Vec<Option<Argument>>> {
        let Arguments { positional, keywords, span, .. } = arguments;
        let (count, mut positional) = (positional.len(), positional.into_iter());
        let is_positional = |field: &Field| field.init && !field.kw_only;
        let mut given = Vec::from_iter(fields.iter().map(|field| is_positional(field).then(|| positional.next())?));
        if positional.len() > 0 {
            let taken = count - positional.len();
            let how = if taken < fields.len() { " that it takes by position" } else { "" };
            return Err(Diagnostic::new(
                span,
                format!("`{}` has {taken} fields{how}, and is given {count}", class.name),
            )
            .into());
        }
        for (name, argument) in keywords {
            let (at, span) = (Self::field_named(class, &name, argument.1)?, argument.1);
            if !fields[at].init {
                return Err(Diagnostic::new(span, format!("`{}` does not take the field `{name}`", class.name)).into());
            }
            if given[at].replace(argument).is_some() {
                return Err(Diagnostic::new(span, format!("`{}` is given the field `{name}` twice", class.name)).into());
            }
        }
        Ok(given)
    }

    pub fn field_named(class: &ClassRef, name: &str, span: Span) -> Res<usize> {
        class.fields.iter().position(|field| **field == *name).ok_or_else(|| {
            let error = Diagnostic::new(span, format!("`{}` has no field `{name}`", class.name));
            let fields = || class.fields.iter().map(|field| &**field);
            error.help(format!("it has `{}`", Vec::from_iter(fields()).join("`, `"))).suggest(name, fields()).into()
        })
    }

    fn fit_to_field(&mut self, value: Value, class: &ClassRef, field: &Field, span: Span) -> Res<Value> {
        match &field.ty {
            Some(ty) => self.fit(value, ty, &format!("`{}.{}`", class.name, field.name), span),
            None => Ok(value),
        }
    }

    /// `record._replace(...)` and `dataclasses.replace(record, ...)`.
    pub fn replace_fields(&mut self, mut arguments: Arguments) -> Res<Value> {
        let keywords = std::mem::take(&mut arguments.keywords);
        let (span, [(record, _)]) = (arguments.span, arguments.named(["obj"])?);
        let Value::Object(Object { form: Form::Record(class), items, .. }) = record else {
            return Err(Diagnostic::new(span, format!("expected a record, found {}", record.describe())).into());
        };
        let is_kept = |(name, _): &(String, Argument)| keywords.iter().all(|(changed, _)| changed != name);
        let definition = self.session.class(&class);
        let fields = definition.fields.iter().zip(items).filter(|(field, _)| field.init);
        let fields = fields.map(|(field, item)| (field.name.to_string(), (item, span)));
        let kept: Vec<_> = fields.filter(is_kept).collect();
        self.construct_record(&class, Arguments { keywords: [kept, keywords].concat(), ..Arguments::of("", [], span) })
    }

    pub fn record_attribute(&mut self, record: Object, name: &str, span: Span) -> Res<Value> {
        let (Form::Record(class) | Form::Member(class)) = record.form.clone() else { unreachable!("it has a class") };
        let position = class.fields.iter().position(|field| **field == *name);
        if let Some(at) = position.filter(|_| class.kind != ClassKind::Enum) {
            let mut items = record.items;
            let field = items.remove(at);
            self.discard(Value::Tuple(items));
            return Ok(field);
        }
        let definition = self.session.class(&class);
        let Some(attribute) = definition.attribute(name) else {
            return match (name, &record.form) {
                ("_replace", Form::Record(_)) if class.kind == ClassKind::NamedTuple => {
                    Ok(bound(Value::Builtin(Builtin::Replace), record.into()))
                }
                ("value" | "name", Form::Member(_)) => self.member_attribute(&class, record, name, span),
                _ => Err(Self::no_attribute(&class, name, definition.names(), span)),
            };
        };
        let record = Value::Object(record);
        match attribute {
            Attribute::Property(getter) => self.invoke(getter.clone(), Arguments::of(name, [record], span)),
            Attribute::Value(Ok(method @ Value::Function(_))) => Ok(bound(method.clone(), record)),
            _ => {
                self.discard(record);
                self.class_attribute(&class, name, span)
            }
        }
    }

    pub fn class_attribute(&mut self, class: &ClassRef, name: &str, span: Span) -> Res<Value> {
        let definition = self.session.class(class);
        let default = || definition.fields.iter().find(|field| *field.name == *name)?.default.as_ref();
        let default = default().filter(|_| matches!(class.kind, ClassKind::Dataclass { .. }));
        match definition.attribute(name).or(default) {
            Some(Attribute::OfClass(method)) => Ok(bound(method.clone(), Value::Class(class.clone()))),
            Some(&Attribute::Member(position)) => Ok(self.members_of(class)?.swap_remove(position)),
            Some(Attribute::Property(_) | Attribute::Factory(_)) | None => {
                Err(Self::no_attribute(class, name, definition.names(), span))
            }
            Some(attribute) => attribute.value().map_err(|error| {
                let is_generated = |at: Span| self.session.files.get(at.file).source.is_generated;
                if error.span().is_some_and(is_generated) { error.moved_to(span) } else { error }.into()
            }),
        }
    }

    fn no_attribute<'n>(class: &ClassRef, name: &str, known: impl Iterator<Item = &'n str>, span: Span) -> Fail {
        Diagnostic::new(span, format!("`{}` has no attribute `{name}`", class.name)).suggest(name, known).into()
    }

    /// `record.name = value`
    pub fn store_field(&mut self, record: &Object, name: &str, value: Value, span: Span) -> Res<()> {
        let Form::Record(class) = &record.form else { unreachable!("it is a record") };
        let at = Self::field_named(class, name, span)?;
        let help = match class.kind {
            ClassKind::Dataclass { is_frozen: false } => {
                let definition = self.session.class(class);
                let value = self.fit_to_field(value, class, &definition.fields[at], span)?;
                return self.write_items(record, vec![(at, value)], span);
            }
            ClassKind::NamedTuple => {
                format!("make another, as in `p._replace({name}=...)`, or make the class a dataclass")
            }
            _ => format!("make another, as in `dataclasses.replace(p, {name}=...)`"),
        };
        Err(Diagnostic::new(span, format!("the fields of a `{}` cannot be changed", class.name)).help(help).into())
    }

    /// The method of this name, such as `__add__`, if the value's class has one.
    pub fn special_method(&mut self, value: &Value, name: &str) -> Res<Option<Value>> {
        let Some(Form::Record(class) | Form::Member(class)) = value.form() else { return Ok(None) };
        let method = self.session.class(class).attribute(name).map(Attribute::value).transpose()?;
        Ok(method.map(|method| bound(method, value.clone())))
    }
}
