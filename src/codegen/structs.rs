//! The structs of readable source: their definitions, their members and their values.

use sha2::{Digest, Sha256};

use super::convention::Convention;
use super::dialect::Dialect;
use super::expr::{Binding, Text};
use super::names::{Namer, Usage, safe};
use super::printer::{File, Printer, WIDTH, guarded};
use super::templates;
use crate::dtype::DType;
use crate::ir::*;
use crate::options::Backend;
use crate::structure::Structure;

pub struct Struct {
    structure: Structure,
    pub name: String,
    members: Members,
}

enum Members {
    /// One for each part.
    Named(Vec<String>),
    /// An array of the parts.
    Indexed(String),
}

impl File {
    /// Names the structs that a program uses. They must all be known before any variable is named.
    pub fn name_structs(&mut self, program: &Program) {
        for id in program.callees_first() {
            let function = &program.functions[id.0];
            let mut mention = |holder: Holder| match holder {
                Holder::Var(var) => function.vars[var.0].structure.iter().for_each(|own| self.name_struct(own)),
                Holder::Array(array) => function.arrays[array.0].element.iter().for_each(|own| self.name_struct(own)),
            };
            function.params.iter().for_each(|param| mention(param.holder));
            each_stmt(&function.body, &mut |stmt| stmt.each_mention(&mut mention));
            function.returned.iter().for_each(|own| self.name_struct(own));
            each_expr(&function.body, &mut |expr| {
                let value = expr.as_table().map_or(expr, |table| &table.values[0]);
                if let ExprKind::Compound(Compound::Build(own), _) = &value.kind {
                    self.name_struct(own);
                }
            });
        }
    }

    fn name_struct(&mut self, structure: &Structure) {
        if let Some(dtype) = structure.as_number() {
            self.types.insert(dtype);
            return;
        } else if self.structs.iter().any(|known| known.structure == *structure) {
            return;
        }
        structure.parts().for_each(|part| self.name_struct(&part));
        // A macro would replace a member's name, and in C++ a member hides a type.
        let mut namer = Namer::default();
        let taken = self.constants.names().chain(self.structs.iter().map(|known| &known.name));
        taken.for_each(|name| _ = namer.take(name.clone(), None, None));
        let mut member = |name: &str| namer.take(safe(name, Usage::Variable, false), None, None);
        let mut first_of =
            |names: [&str; 4], count: usize| Members::Named(names[..count].iter().copied().map(&mut member).collect());
        let members = match structure {
            Structure::Record { name: None, fields } if fields.len() <= 4 => {
                first_of(["first", "second", "third", "fourth"], fields.len())
            }
            Structure::Tensor { shape, .. } if matches!(shape[..], [..=4]) => first_of(["x", "y", "z", "w"], shape[0]),
            Structure::Record { name, fields } => {
                let prefix = if name.is_some() { "" } else { "item_" };
                Members::Named(fields.iter().map(|(field, _)| member(&format!("{prefix}{field}"))).collect())
            }
            _ => Members::Indexed(member(if structure.part(0).as_number().is_some() { "at" } else { "row" })),
        };
        let name = self.globals.take(safe(&structure.identifier(), Usage::Function, false), None, None);
        self.structs.push(Struct { structure: structure.clone(), name, members });
    }

    fn struct_of(&self, structure: &Structure) -> &Struct {
        self.structs.iter().find(|known| known.structure == *structure).expect("every struct has been named")
    }

    /// Of a struct or a number.
    pub fn name_of_type(&self, structure: &Structure) -> &str {
        structure.as_number().map_or_else(|| &*self.struct_of(structure).name, |dtype| self.dialect.scalar(dtype))
    }

    /// In C, the types of these kernels' parameters.
    pub fn host_types(&self, kernels: &[Convention]) -> String {
        fn holds(whole: &Structure, wanted: &Structure) -> bool {
            whole == wanted || whole.parts().any(|part| holds(&part, wanted))
        }
        let params = || kernels.iter().flat_map(|kernel| &kernel.params);
        let is_passed = |own: &Structure| params().flat_map(|param| &param.structure).any(|whole| holds(whole, own));
        let mut host = File::new(Backend::C, false);
        host.types = self.types.clone();
        let mut parts = templates::shared_support(&host);
        parts.push(self.struct_definitions(host.dialect, is_passed));
        parts.join("\n\n").trim().into()
    }

    /// Of those that are `wanted`. Tensors come first.
    pub fn struct_definitions(&self, dialect: &Dialect, wanted: impl Fn(&Structure) -> bool) -> String {
        let definition = |Struct { structure, name, members }: &Struct| {
            let type_of = |at: usize| {
                let part = structure.part(at);
                part.as_number()
                    .map_or_else(|| self.name_of_type(&part).to_owned(), |dtype| dialect.scalar(dtype).into())
            };
            let text = match members {
                Members::Indexed(array) => {
                    format!("typedef struct {{ {} {array}[{}]; }} {name};", type_of(0), structure.part_count())
                }
                Members::Named(names) if matches!(structure, Structure::Tensor { .. }) => {
                    format!("typedef struct {{ {} {}; }} {name};", type_of(0), names.join(", "))
                }
                Members::Named(names) => {
                    let fields =
                        Vec::from_iter(names.iter().enumerate().map(|(at, field)| format!("{} {field};", type_of(at))));
                    let in_a_line = format!("typedef struct {{ {} }} {name};", fields.join(" "));
                    match structure {
                        Structure::Record { name: None, .. } if in_a_line.len() <= WIDTH => in_a_line,
                        _ => format!("typedef struct {{\n    {}\n}} {name};", fields.join("\n    ")),
                    }
                }
            };
            match structure {
                // If another file has a class of this name with other fields, the compiler must say so.
                Structure::Record { name: Some(_), .. } => guarded(&format!("{name}_{:04X}", checksum(&text)), &text),
                _ => guarded(name, &text),
            }
        };
        let mut structs = Vec::from_iter(self.structs.iter().filter(|own| wanted(&own.structure)));
        structs.sort_by_key(|own| !matches!(own.structure, Structure::Tensor { .. }));
        Vec::from_iter(structs.into_iter().map(definition)).join("\n\n")
    }
}

fn checksum(text: &str) -> u16 {
    let digest = Sha256::digest(text);
    u16::from_be_bytes([digest[0], digest[1]])
}

impl Printer<'_> {
    /// Of a variable, an element or a result, which is a struct if it has a structure.
    pub fn type_of(&mut self, structure: Option<&Structure>, ty: DType, wide: bool) -> String {
        match structure {
            Some(structure) => self.file.name_of_type(structure).into(),
            None => self.type_name(ty, wide),
        }
    }

    /// The name of a part, as it follows a dot.
    fn member(&self, structure: &Structure, at: usize) -> String {
        match &self.file.struct_of(structure).members {
            Members::Named(names) => names[at].clone(),
            Members::Indexed(array) => format!("{array}[{at}]"),
        }
    }

    /// The part of `element` that the last indices of a place pick.
    pub fn within(&mut self, mut element: String, place: &Place) -> String {
        let array = &self.function.arrays[place.array.0];
        let Some(mut structure) = array.element.as_deref().cloned() else { return element };
        for index in place.indices.iter().skip(array.indices()) {
            let at = index.as_int().and_then(|at| usize::try_from(at).ok()).filter(|&at| at < structure.part_count());
            let part = structure.part(at.unwrap_or(0));
            element = match (at, &self.file.struct_of(&structure).members) {
                (Some(at), _) => format!("{element}.{}", self.member(&structure, at)),
                (None, Members::Indexed(parts)) => format!("{element}.{}[{}]", parts.clone(), self.index(index)),
                (None, Members::Named(_)) => {
                    let constant = if self.effects.writes[place.array.0] { "" } else { "const " };
                    let pointer = format!(
                        "{}{constant}{} *",
                        self.file.dialect.pointer_to(array.space),
                        self.file.name_of_type(&part)
                    );
                    format!("(({pointer})&{element})[{}]", self.index(index))
                }
            };
            structure = part;
        }
        element
    }

    pub fn compound(&mut self, expr: &Expr, op: &Compound, operands: &[Expr]) -> Text {
        let pointer = operands.first().and_then(Expr::as_var).filter(|var| self.function.vars[var.0].is_pointer);
        let (code, binding) = match (op, pointer) {
            (Compound::Part(structure, at), Some(var)) => {
                (format!("{}->{}", self.vars[var.0], self.member(structure, *at)), Binding::Atom)
            }
            (Compound::Part(structure, at), None) => (
                format!("{}.{}", self.exact(&operands[0]).at_least(Binding::Atom), self.member(structure, *at)),
                Binding::Atom,
            ),
            (Compound::Address, Some(var)) => (self.vars[var.0].clone(), Binding::Atom),
            (Compound::Address, None) => (format!("&{}", self.exact(&operands[0]).code), Binding::Prefix),
            (Compound::Build(structure), _) => {
                let (name, parts) = (self.file.name_of_type(structure).to_owned(), self.initialiser(expr));
                let is_cpp = self.file.dialect.backend == Backend::Cuda;
                (if is_cpp { format!("{name}{parts}") } else { format!("({name}){parts}") }, Binding::Atom)
            }
            (Compound::Lookup(table), _) => return self.lookup(table, operands, expr.ty),
            (Compound::Unused, _) => return self.exact(&Expr::zero(expr.ty)),
            (Compound::Replace, _) => unreachable!("it is only the value of an assignment"),
        };
        Text::new(code, binding, expr.ty)
    }

    /// A value as it follows `=` in a declaration.
    pub fn initialiser(&mut self, value: &Expr) -> String {
        let ExprKind::Compound(Compound::Build(structure), parts) = &value.kind else { return self.converted(value) };
        let parts = Vec::from_iter(parts.iter().zip(structure.parts()).map(|(part, own)| match own.as_number() {
            Some(ty) if self.file.dialect.backend == Backend::Cuda => self.unnarrowed(part, ty),
            _ => self.initialiser(part),
        }));
        match self.file.struct_of(structure).members {
            Members::Named(_) => format!("{{{}}}", parts.join(", ")),
            Members::Indexed(_) => format!("{{{{{}}}}}", parts.join(", ")),
        }
    }

    /// C++ makes no conversion inside braces that might lose something, and C computes a small integer as an `int`.
    fn unnarrowed(&mut self, number: &Expr, ty: DType) -> String {
        match number.kind {
            ExprKind::Literal(..) => self.converted(number),
            ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Select(_) | ExprKind::Math(..) if ty.size() < 4 => {
                let wide = self.exact(number);
                self.cast(wide, ty).code
            }
            _ => self.exact(number).code,
        }
    }

    /// A call of an overloaded operator.
    pub fn operation(&mut self, symbol: &str, args: &[Arg]) -> Text {
        let mut operands = Vec::new();
        for arg in args {
            if let Arg::Value(value) = arg {
                operands.push(self.operand(value));
            }
        }
        let last = operands.pop().expect("an operator has an operand");
        let (binding, tighter) =
            if "+-".contains(symbol) { (Binding::Sum, Binding::Product) } else { (Binding::Product, Binding::Prefix) };
        match operands.pop() {
            Some(first) => {
                Text::new(format!("{} {symbol} {}", first.at_least(binding), last.at_least(tighter)), binding, WHOLE)
            }
            None => Text::new(format!("{symbol}{}", last.at_least(Binding::Atom)), Binding::Prefix, WHOLE),
        }
    }

    /// `target += ...` and its kin, where `value` is an overloaded operator whose first operand is the target.
    pub fn overloaded_update(&mut self, target: &str, value: &Expr) -> Option<String> {
        let ExprKind::Call(callee, args) = &value.kind else { return None };
        let callee = &self.program.functions[callee.0];
        let (Some(Notation::Operator(symbol)), [Arg::Value(first), Arg::Value(second)]) = (callee.notation, &args[..])
        else {
            return None;
        };
        let Holder::Var(other) = callee.params[1].holder else { return None };
        (self.exact(first).code == target).then_some(())?;
        let (own, other) = (self.file.name_of_type(callee.returned.as_ref()?).to_owned(), &callee.vars[other.0]);
        let other = self.type_of(other.structure.as_deref(), other.ty, false);
        let inline = self.file.dialect.inline;
        let definition = format!("{inline} void operator{symbol}=({own} &a, {other} b)\n{{\n    a = a {symbol} b;\n}}");
        let definition = guarded(&format!("{}_assign", callee.name), &definition);
        self.file.shared.extend((!self.file.shared.contains(&definition)).then_some(definition));
        Some(format!("{target} {symbol}= {}", self.operand(second).code))
    }
}
