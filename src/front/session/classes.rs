//! What a `class` statement defines: a record with its fields and methods, or an enum with its members.

use std::rc::Rc;
use std::sync::Arc;

use rustpython_parser::ast;

use super::Session;

use crate::diagnostic::{Diagnostic, Span};
use crate::front::library::vocabulary::{Builtin, ClassWord};
use crate::front::lower::lowerer::{Lowerer, Scope};
use crate::front::source::file::{File, normal};
use crate::front::source::syntax::head_name;
use crate::front::spellings::PYKERN;
use crate::front::types::compound::Type;
use crate::front::types::constant::Const;
use crate::front::types::ty::{Kind, Lineage};
use crate::front::types::value::{ClassHeading, ClassKind, ClassRef, FunctionRef, Scalar, Value};
use crate::ir::Name;
use crate::limits;

#[derive(Clone, Default)]
pub struct ClassDefinition {
    pub fields: Vec<Field>,
    /// A later one hides an earlier one of its name.
    attributes: Vec<(Name, Attribute)>,
    /// Those of an enum's members.
    pub values: Vec<Value>,
    /// It is a dataclass with `eq=False`, whose instances equal only themselves.
    pub lacks_equality: bool,
    /// It is a dataclass with `order=True`.
    pub has_order: bool,
}

#[derive(Clone)]
pub struct Field {
    pub name: Name,
    pub span: Span,
    /// With none, it keeps what it is given.
    pub ty: Option<Type>,
    pub default: Option<Attribute>,
    /// The options of `dataclasses.field`.
    pub init: bool,
    pub kw_only: bool,
    pub compare: bool,
}

#[derive(Clone)]
pub enum Attribute {
    /// A constant, or a function, which is then a method. An error matters only to code that uses it.
    Value(Result<Value, Diagnostic>),
    Property(Value),
    Static(Value),
    OfClass(Value),
    /// A field's `default_factory`.
    Factory(Value),
    /// By its position.
    Member(usize),
}

impl Attribute {
    pub fn value(&self) -> Result<Value, Diagnostic> {
        match self {
            Attribute::Value(value) => value.clone(),
            Attribute::Property(function)
            | Attribute::Static(function)
            | Attribute::OfClass(function)
            | Attribute::Factory(function) => Ok(function.clone()),
            Attribute::Member(_) => Err(Diagnostic::without_place("a member of an enum cannot be called")),
        }
    }

    fn decorated(word: ClassWord, function: Value) -> Option<Attribute> {
        match word {
            ClassWord::Property => Some(Attribute::Property(function)),
            ClassWord::StaticMethod => Some(Attribute::Static(function)),
            ClassWord::ClassMethod => Some(Attribute::OfClass(function)),
            _ => None,
        }
    }
}

impl ClassDefinition {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().rev().find(|(known, _)| **known == *name).map(|(_, attribute)| attribute)
    }

    /// The values of its attributes and of its fields' defaults.
    pub fn constants(&self) -> impl Iterator<Item = Value> {
        let defaults = self.fields.iter().filter_map(|field| field.default.as_ref());
        defaults
            .chain(self.attributes.iter().map(|(_, attribute)| attribute))
            .filter_map(|attribute| attribute.value().ok())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| &*field.name).chain(self.attributes.iter().map(|(name, _)| &**name))
    }
}

/// A class whose body is being read.
struct Reader<'s, 'f> {
    session: &'s mut Session<'f>,
    file: Arc<File>,
    binding: usize,
    name: String,
    kind: ClassKind,
    class: ClassDefinition,
    members: Vec<Name>,
    /// The fields from here on can be given only by name.
    kw_only: bool,
}

impl Session<'_> {
    pub fn class(&self, class: &ClassRef) -> Rc<ClassDefinition> {
        self.classes[&class.definition].clone()
    }

    pub fn read_class(
        &mut self,
        file: &Arc<File>,
        binding: usize,
        def: &ast::StmtClassDef,
    ) -> Result<Value, Diagnostic> {
        let (kind, bases, mut class) = self.ancestry(file, binding, def)?;
        let mut option =
            |name| def.decorator_list.iter().find_map(|decorator| self.option(file, binding, decorator, name));
        (class.lacks_equality, class.has_order) = (option("eq") == Some(false), option("order") == Some(true));
        let kw_only = option("kw_only") == Some(true);
        // The comparisons that `@dataclass` writes hide those of its base.
        let (has_equality, has_order) = (!class.lacks_equality, class.has_order);
        class.attributes.retain(|(inherited, _)| match &**inherited {
            "__eq__" => !has_equality,
            "__lt__" | "__le__" | "__gt__" | "__ge__" => !has_order,
            _ => true,
        });
        let name = file.bindings[binding].name.clone();
        let mut reader =
            Reader { session: self, file: file.clone(), binding, name, kind, class, members: Vec::new(), kw_only };
        for stmt in &def.body {
            reader.statement(stmt)?;
            if reader.class.fields.len() + reader.members.len() > limits::TUPLE {
                let message = format!("this class has more fields than the limit of {}", limits::TUPLE);
                return Err(Diagnostic::new(file.bindings[binding].span, message));
            }
        }
        let Reader { name, class, members, .. } = reader;
        let fields = class.fields.iter().map(|field| field.name.clone()).chain(members).collect();
        let definition = FunctionRef::new(file.id, binding);
        self.classes.insert(definition, Rc::new(class));
        Ok(Value::Class(Rc::new(ClassHeading { definition, name, fields, kind, bases })))
    }

    fn class_word(&mut self, file: &Arc<File>, binding: usize, expr: &ast::Expr) -> Option<ClassWord> {
        let callee = expr.as_call_expr().map_or(expr, |call| &call.func);
        let is_path = callee.is_name_expr() || callee.is_attribute_expr();
        match is_path.then(|| self.constant(file, binding, callee))? {
            Ok(Value::Builtin(Builtin::OfClasses(word))) => Some(word),
            _ => None,
        }
    }

    /// The truth of a keyword in a call of `dataclass` or `field`, if it is given and is not `None`.
    fn option(&mut self, file: &Arc<File>, binding: usize, call: &ast::Expr, name: &str) -> Option<bool> {
        let keyword = call.as_call_expr()?.keywords.iter().find(|keyword| keyword.arg.as_deref() == Some(name))?;
        match self.constant(file, binding, &keyword.value) {
            Ok(Value::Scalar(flag)) => Some(flag.known_int() != Some(0)),
            _ => None,
        }
    }

    /// What kind of class it is, and what it inherits.
    fn ancestry(
        &mut self,
        file: &Arc<File>,
        binding: usize,
        def: &ast::StmtClassDef,
    ) -> Result<(ClassKind, Vec<FunctionRef>, ClassDefinition), Diagnostic> {
        let refusal = || {
            Diagnostic::new(
                file.bindings[binding].span,
                format!("`{}` is not a kind of class that a kernel can use", def.name),
            )
            .help("make it a `NamedTuple`, a `@dataclass` or an `Enum`")
        };
        let mut dataclass = None;
        for decorator in &def.decorator_list {
            let mut option = |name| self.option(file, binding, decorator, name);
            let (is_frozen, is_usual) = (option("frozen") == Some(true), option("init") != Some(false));
            match self.class_word(file, binding, decorator) {
                Some(ClassWord::Dataclass) if is_usual => dataclass = Some(ClassKind::Dataclass { is_frozen }),
                Some(ClassWord::Unique) => {}
                _ => {
                    return Err(Diagnostic::new(
                        file.span(decorator),
                        "this decorator may change the class, so a kernel cannot use it",
                    ));
                }
            }
        }
        let base = match &def.bases[..] {
            _ if !def.keywords.is_empty() => return Err(refusal()),
            [] => return dataclass.map(|kind| (kind, Vec::new(), ClassDefinition::default())).ok_or_else(refusal),
            [base] => self
                .constant(file, binding, base)
                .map_err(|why| if why.is_about_a_limit() { why } else { refusal() })?,
            _ => return Err(refusal()),
        };
        let kind = match (&base, dataclass) {
            (Value::Builtin(Builtin::OfClasses(ClassWord::Base(kind))), None) => *kind,
            (Value::Class(base), Some(kind)) if matches!(base.kind, ClassKind::Dataclass { .. }) => {
                return Ok((
                    kind,
                    [&base.bases[..], &[base.definition]].concat(),
                    ClassDefinition::clone(&*self.class(base)),
                ));
            }
            _ => return Err(refusal()),
        };
        Ok((kind, Vec::new(), ClassDefinition::default()))
    }

    /// A function that is defined inside what a binding defines.
    pub fn inner_function(&mut self, file: &File, binding: usize, def: &ast::StmtFunctionDef) -> FunctionRef {
        let function = FunctionRef { file: file.id, binding, inner: Some(file.span(def).start) };
        self.inner.entry(function).or_insert_with(|| Rc::new(def.clone()));
        function
    }
}

impl Reader<'_, '_> {
    fn is_enum(&self) -> bool {
        matches!(self.kind, ClassKind::Enum | ClassKind::IntEnum { .. })
    }

    fn statement(&mut self, stmt: &ast::Stmt) -> Result<(), Diagnostic> {
        let span = self.file.span(stmt);
        match stmt {
            ast::Stmt::Pass(_) => {}
            ast::Stmt::Expr(docstring) if docstring.value.is_constant_expr() => {}
            ast::Stmt::FunctionDef(def) => self.method(def)?,
            ast::Stmt::AnnAssign(assign) if let ast::Expr::Name(name) = &*assign.target => match &assign.value {
                _ if head_name(&assign.annotation) == "KW_ONLY" => self.kw_only = true,
                Some(value) if self.is_enum() || head_name(&assign.annotation) == "ClassVar" => {
                    self.assignment(&name.id, value)?
                }
                None if self.is_enum() || head_name(&assign.annotation) == "ClassVar" => {}
                default => self.field(&name.id, &assign.annotation, default.as_deref(), span)?,
            },
            ast::Stmt::Assign(assign) if let [ast::Expr::Name(name)] = &assign.targets[..] => {
                self.assignment(&name.id, &assign.value)?
            }
            _ => {
                let error = Diagnostic::new(span, "a class that a kernel uses cannot have this statement");
                return Err(error.help("it can have fields, constants and methods"));
            }
        }
        Ok(())
    }

    fn method(&mut self, def: &ast::StmtFunctionDef) -> Result<(), Diagnostic> {
        const REFUSED: [&str; 6] =
            ["__init__", "__new__", "__setattr__", "__getattr__", "__getattribute__", "_missing_"];
        if REFUSED.contains(&def.name.as_str()) {
            let error =
                Diagnostic::new(self.file.span(def), format!("a class that a kernel uses cannot have `{}`", def.name));
            return Err(error.help("a dataclass can finish making itself in `__post_init__`"));
        }
        let word =
            def.decorator_list.first().and_then(|first| self.session.class_word(&self.file, self.binding, first));
        let plain = ast::StmtFunctionDef {
            name: format!("{}.{}", self.name, def.name).into(),
            decorator_list: def.decorator_list[usize::from(word.is_some())..].to_vec(),
            ..def.clone()
        };
        // A setter has the name of its property, which can still be read.
        if def.decorator_list.iter().any(|decorator| head_name(decorator) == "setter") {
            return Ok(());
        }
        let function = Value::Function(self.session.inner_function(&self.file, self.binding, &plain));
        let attribute = word.and_then(|word| Attribute::decorated(word, function.clone()));
        self.class.attributes.push((normal(&def.name).into(), attribute.unwrap_or(Attribute::Value(Ok(function)))));
        Ok(())
    }

    /// The value of an expression in the class's body, which sees the constants above it.
    fn constant(&mut self, expr: &ast::Expr) -> Result<Value, Diagnostic> {
        let defaults = self.class.fields.iter().filter_map(|field| Some((&field.name, field.default.as_ref()?)));
        let earlier = defaults.chain(self.class.attributes.iter().map(|(name, attribute)| (name, attribute)));
        let earlier = earlier.filter_map(|(name, attribute)| match attribute {
            Attribute::Member(position) => Some((name.clone(), self.class.values[*position].clone())),
            other => Some((name.clone(), other.value().ok()?)),
        });
        let (scope, earlier) = (Scope::module(self.file.clone(), self.binding), Vec::from_iter(earlier));
        let mut read = Vec::new();
        crate::front::source::scopes::each_read_name(expr, &mut |name| read.push(normal(name)));
        if earlier.iter().all(|(name, _)| !read.iter().any(|read| **read == **name)) {
            return self.session.constant(&self.file, self.binding, expr);
        }
        let span = self.file.span(expr);
        let mut value = Lowerer::at_module_level(self.session, &scope, |lowerer| {
            earlier.into_iter().try_for_each(|(name, value)| lowerer.bind(lowerer.slot(&name), value, span))?;
            lowerer.expr(expr)
        })?;
        value.each_mut(&mut |value| match value {
            Value::Scalar(Scalar { expr, ty }) if let Some(known) = &ty.known => {
                *expr = known.to_expr(ty.class.dtype, None)
            }
            _ => {}
        });
        super::names::expect_constant(value, span)
    }

    fn field(
        &mut self,
        name: &str,
        annotation: &ast::Expr,
        default: Option<&ast::Expr>,
        span: Span,
    ) -> Result<(), Diagnostic> {
        let ty = self.session.annotation(&self.file, self.binding, annotation, &PYKERN)?;
        let options =
            default.filter(|call| self.session.class_word(&self.file, self.binding, call) == Some(ClassWord::Field));
        let [init, kw_only, compare] =
            [("init", true), ("kw_only", self.kw_only), ("compare", true)].map(|(name, usual)| {
                options.and_then(|call| self.session.option(&self.file, self.binding, call, name)).unwrap_or(usual)
            });
        let default = match default {
            Some(ast::Expr::Call(call)) if options.is_some() => {
                let option = |name: &str| call.keywords.iter().find(|keyword| keyword.arg.as_deref() == Some(name));
                match (option("default"), option("default_factory")) {
                    (Some(default), _) => Some(Attribute::Value(self.constant(&default.value))),
                    (_, Some(factory)) => Some(
                        self.constant(&factory.value)
                            .map_or_else(|error| Attribute::Value(Err(error)), Attribute::Factory),
                    ),
                    _ => None,
                }
            }
            default => default.map(|default| Attribute::Value(self.constant(default))),
        };
        let field = Field { name: normal(name).into(), span, ty, default, init, kw_only, compare };
        match self.class.fields.iter_mut().find(|inherited| inherited.name == field.name) {
            Some(inherited) => *inherited = field,
            None => self.class.fields.push(field),
        }
        Ok(())
    }

    fn assignment(&mut self, name: &str, value: &ast::Expr) -> Result<(), Diagnostic> {
        let word = self.session.class_word(&self.file, self.binding, value);
        let decorated = match (word, value.as_call_expr().map(|call| &call.args[..])) {
            (Some(word), Some([function])) => {
                self.constant(function).ok().and_then(|function| Attribute::decorated(word, function))
            }
            _ => None,
        };
        let attribute = match decorated {
            Some(attribute) => attribute,
            None if word == Some(ClassWord::Auto) && self.is_enum() => {
                self.member(name, self.automatic_value(), value)?
            }
            None => match self.constant(value) {
                Ok(constant) if self.is_enum() && !constant.is_function() && !name.starts_with('_') => {
                    self.member(name, constant, value)?
                }
                Err(error) if self.is_enum() && !name.starts_with('_') => return Err(error),
                constant => Attribute::Value(constant),
            },
        };
        self.class.attributes.push((normal(name).into(), attribute));
        Ok(())
    }

    /// What `auto()` gives here.
    fn automatic_value(&self) -> Value {
        let whole = |value: &Value| if let Value::Scalar(number) = value { number.known_int() } else { None };
        let next = match (self.class.values.iter().filter_map(whole).max(), self.kind) {
            (None, _) => Const::int(1),
            (Some(most), ClassKind::IntEnum { is_flag: true }) => {
                Const::int(num_bigint::BigInt::from(1) << (128 - most.leading_zeros()))
            }
            (Some(most), _) => Const::int(num_bigint::BigInt::from(most) + 1),
        };
        Scalar::literal(next).into()
    }

    fn member(&mut self, name: &str, mut value: Value, written: &ast::Expr) -> Result<Attribute, Diagnostic> {
        match &mut value {
            Value::Scalar(Scalar { expr, ty }) if let Some(known) = &ty.known => {
                (*expr, ty.class.lineage) = (known.to_expr(ty.class.dtype, None), Lineage::Plain)
            }
            _ => {}
        }
        if self.kind != ClassKind::Enum
            && !matches!(&value, Value::Scalar(number) if number.class().python && number.class().kind() == Kind::Int)
        {
            return Err(Diagnostic::new(self.file.span(written), "the value of this member must be an `int`"));
        }
        // A second name for one value is an alias.
        Ok(Attribute::Member(self.class.values.iter().position(|known| *known == value).unwrap_or_else(|| {
            self.members.push(normal(name).into());
            self.class.values.push(value);
            self.members.len() - 1
        })))
    }
}
