//! The state of printing a file, and a function's heading.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::declarations::Declarations;
use super::dialect::Dialect;
use super::literal;
use super::names::{Namer, Usage, safe};
use super::structs::Struct;
use crate::analysis::effects::{Effects, effects};
use crate::dtype::DType;
use crate::ir::intrinsic::Home;
use crate::ir::*;
use crate::options::Backend;
use crate::structure::Structure;

/// Lines are broken past this column, where there is a good place.
pub const WIDTH: usize = 100;

pub struct File {
    pub dialect: &'static Dialect,
    /// The runtime will compile it, rather than a person read it.
    pub launched: bool,
    /// Helpers take the launch's state as their first argument.
    pub stateful: bool,
    /// Functions and constants.
    pub globals: Namer,
    /// The macro for each named constant and its text, in order.
    pub constants: Vec<(Name, String, String)>,
    /// Each follows those that it holds.
    pub structs: Vec<Struct>,
    pub intrinsics: Vec<Overload>,
    pub types: BTreeSet<DType>,
    pub uses_math: bool,
    pub uses_printf: bool,
    pub uses_64_bit_atomics: bool,
    /// The text of each function, with its name left out, and that name.
    known: FxHashMap<(Name, String), String>,
    pub functions: Vec<String>,
    /// The helpers for arithmetic on vectors and matrices, and ours that they may call.
    pub operations: Vec<String>,
}

/// What a kernel's heading has that a helper's does not.
#[derive(Default)]
pub struct Shell {
    /// All that comes before its name.
    pub prefix: String,
    pub name: String,
    pub restrict: Restrict,
}

/// Which of a kernel's arrays are declared `restrict`.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Restrict {
    #[default]
    None,
    ReadOnly,
    All,
}

/// Stands for a helper's name until it is known whether the file has the helper already.
const UNNAMED: &str = "\0";

impl File {
    pub fn new(backend: Backend, launched: bool) -> File {
        File {
            dialect: Dialect::of(backend),
            launched,
            stateful: false,
            globals: Namer::default(),
            constants: Vec::new(),
            structs: Vec::new(),
            intrinsics: Vec::new(),
            types: BTreeSet::new(),
            uses_math: false,
            uses_printf: false,
            uses_64_bit_atomics: false,
            known: FxHashMap::default(),
            functions: Vec::new(),
            operations: Vec::new(),
        }
    }

    pub fn uses(&self, intrinsic: Intrinsic) -> bool {
        self.intrinsics.iter().any(|overload| overload.intrinsic == intrinsic)
    }

    /// The intrinsics that it uses from one template.
    pub fn intrinsics_in(&self, home: Home) -> impl Iterator<Item = Overload> {
        self.intrinsics.iter().copied().filter(move |overload| overload.properties().home == home)
    }

    pub fn uses_f64(&self) -> bool {
        self.types.iter().any(|ty| ty.part() == DType::F64)
    }

    pub fn name_kernel(&mut self, program: &Program) -> String {
        self.globals.take(safe(&program.kernel().name, Usage::Function, self.launched), None, None)
    }

    /// Gives macros to the constants that have names. They must all be known before any variable is named.
    pub fn name_constants(&mut self, program: &Program) {
        for id in program.callees_first().into_iter().filter(|id| !program.functions[id.0].support) {
            each_expr(&program.functions[id.0].body, &mut |expr| {
                if let Some((name, text)) = self.constant_text(expr)
                    && self.constant(expr).is_none()
                {
                    let identifier = self.globals.take(
                        safe(name, Usage::Constant, false),
                        Some(&expr.ty.name().to_uppercase()),
                        None,
                    );
                    self.constants.push((name.clone(), identifier, text));
                }
            });
        }
    }

    fn constant_text<'e>(&self, expr: &'e Expr) -> Option<(&'e Name, String)> {
        let ExprKind::Literal(value, Some(name)) = &expr.kind else { return None };
        let is_int = expr.ty.is_integer() && expr.as_int().is_some_and(|value| i32::try_from(value).is_ok());
        let text = literal::typed(*value, if is_int { DType::I32 } else { expr.ty }, self.dialect, false);
        (!self.launched).then(|| (name, if text.starts_with('-') { format!("({text})") } else { text }))
    }

    /// The macro for a literal. One for an integer that fits an `int` has that type.
    pub fn constant(&self, expr: &Expr) -> Option<&str> {
        let (name, text) = self.constant_text(expr)?;
        self.constants.iter().find(|known| known.0 == *name && known.2 == text).map(|known| known.1.as_str())
    }

    /// Prints the helpers that the file lacks, then has `kernel` print the kernel.
    pub fn add<T>(&mut self, program: &Program, sites: &[Site], kernel: impl FnOnce(&mut Printer) -> (String, T)) -> T {
        let (effects, mut names) = (effects(program), vec![String::new(); program.functions.len()]);
        let order = program.callees_first();
        for &id in order.iter().filter(|id| program.functions[id.0].recursive) {
            names[id.0] = self.name_helper(&program.functions[id.0]);
            let (shell, params) = Printer::new(self, program, id, sites, &effects, &names).heading();
            self.functions.push(format!("{}{}({});", shell.prefix, names[id.0], params.join(", ")));
        }
        for id in order.into_iter().filter(|&id| id != program.entry) {
            let function = &program.functions[id.0];
            let text = Printer::new(self, program, id, sites, &effects, &names).helper();
            if function.recursive {
                self.functions.push(text.replace(UNNAMED, &names[id.0]));
                continue;
            }
            let key = (function.name.clone(), text);
            if !self.known.contains_key(&key) {
                let name = self.name_helper(function);
                let comes_first = function.support && !self.structs.is_empty();
                let texts = if comes_first { &mut self.operations } else { &mut self.functions };
                texts.push(key.1.replace(UNNAMED, &name));
                self.known.insert(key.clone(), name);
            }
            names[id.0] = self.known[&key].clone();
        }
        let (text, result) = kernel(&mut Printer::new(self, program, program.entry, sites, &effects, &names));
        self.functions.push(text);
        result
    }

    fn name_helper(&mut self, function: &Function) -> String {
        let first = function.params.first().map(|param| match param.holder {
            Holder::Var(var) => self.word_for(function.vars[var.0].structure.as_deref(), function.vars[var.0].ty),
            Holder::Array(id) => self.word_for(function.arrays[id.0].element.as_deref(), function.arrays[id.0].dtype),
        });
        let first = first.as_deref();
        if let Some(Notation::Operator(symbol)) = function.notation {
            return format!("operator{symbol}");
        } else if !function.support || function.notation.is_some() {
            let name = if self.launched { function.name.to_string() } else { without_underscores(&function.name) };
            let hint = first.filter(|first| !name.starts_with(first) || self.launched);
            return self.globals.take(safe(&name, Usage::Function, self.launched), hint, None);
        }
        let name = match (&*function.name, first, function.results.first()) {
            ("to_integer", Some(from), Some(to)) => format!("pk_{from}_to_{to}"),
            (name, ..) => format!("pk_{name}"),
        };
        self.globals.take(name, first, None)
    }

    /// What tells a name apart from the same name with another type.
    fn word_for(&self, structure: Option<&Structure>, ty: DType) -> String {
        structure.map_or(ty.name(), |structure| self.name_of_type(structure)).into()
    }
}

/// `Dual.add` for the method `Dual.__add__`.
fn without_underscores(name: &str) -> String {
    match name.strip_suffix("__").and_then(|name| name.rsplit_once("__")) {
        Some((class, method)) => format!("{class}{method}"),
        None => name.into(),
    }
}

/// Prints one function.
pub struct Printer<'a> {
    pub file: &'a mut File,
    pub program: &'a Program,
    pub function: &'a Function,
    pub sites: &'a [Site],
    pub effects: &'a Effects,
    /// The name of each function that has been printed.
    pub callees: &'a [String],
    pub namer: Namer,
    pub declarations: Declarations,
    pub vars: Vec<String>,
    pub arrays: Vec<String>,
    /// The pointers through which it returns several values.
    pub results: Vec<String>,
    pub labels: FxHashMap<Label, String>,
    pub out: String,
    pub depth: usize,
}

impl<'a> Printer<'a> {
    fn new(
        file: &'a mut File,
        program: &'a Program,
        id: FuncId,
        sites: &'a [Site],
        effects: &'a [Effects],
        callees: &'a [String],
    ) -> Self {
        let function = &program.functions[id.0];
        // A variable may hide any function but those that this one calls.
        let mut namer = Namer::default();
        let mut reserve = |name: &String| _ = (!namer.is_taken(name)).then(|| namer.take(name.clone(), None, None));
        file.constants.iter().for_each(|(_, identifier, _)| reserve(identifier));
        file.structs.iter().for_each(|known| reserve(&known.name));
        function.each_call(&mut |callee, _| reserve(&callees[callee.0]));
        Printer {
            declarations: Declarations::of(function, file.dialect.backend != Backend::C),
            file,
            program,
            function,
            sites,
            effects: &effects[id.0],
            callees,
            namer,
            vars: vec![String::new(); function.vars.len()],
            arrays: vec![String::new(); function.arrays.len()],
            results: Vec::new(),
            labels: FxHashMap::default(),
            out: String::new(),
            depth: 1,
        }
    }

    pub fn type_name(&mut self, ty: DType, wide: bool) -> String {
        self.file.types.insert(ty);
        match ty {
            DType::Bool if wide => "pk_mask".into(),
            _ if wide => format!("pk_v{ty}"),
            _ => self.file.dialect.scalar(ty).into(),
        }
    }

    pub fn new_name(&mut self, name: &str) -> String {
        self.namer.take(safe(name, Usage::Variable, self.file.launched), None, None)
    }

    /// Names a variable. Gives whether it needs declaring, rather than sharing one that is in scope.
    pub fn name_var(&mut self, id: VarId) -> bool {
        let var = &self.function.vars[id.0];
        let name = safe(&var.name, Usage::Variable, self.file.launched);
        let word = var.split.then(|| self.file.word_for(var.structure.as_deref(), var.ty));
        let owner = word.clone().map(|word| (var.name.clone(), word));
        let shared = owner.as_ref().and_then(|owner| self.namer.shared(&name, owner));
        let is_new = shared.is_none();
        self.vars[id.0] = shared.unwrap_or_else(|| self.namer.take(name, word.as_deref(), owner));
        is_new
    }

    pub fn name_array(&mut self, id: ArrayId) {
        let name = &self.function.arrays[id.0].name;
        self.arrays[id.0] = self.new_name(if name.is_empty() { "array" } else { name });
    }

    /// `[16][16]`
    pub fn dimensions(&self, id: ArrayId) -> String {
        let shape = &self.function.arrays[id.0].shape;
        let written = self.declarations.lengths(id);
        let length = |(axis, dim): (usize, &Dim)| {
            let named = (axis + written.len()).checked_sub(shape.len()).and_then(|at| self.file.constant(&written[at]));
            match (dim, named) {
                (_, Some(name)) => format!("[{name}]"),
                (Dim::Fixed(extent), _) => format!("[{extent}]"),
                (Dim::Var(var), _) => format!("[{}]", self.vars[var.0]),
                (Dim::Passed, _) => "[]".into(),
            }
        };
        shape.iter().enumerate().map(length).collect()
    }

    /// Names a parameter, and gives its declaration.
    pub fn parameter(&mut self, holder: Holder, in_kernel: Option<&Shell>) -> String {
        let id = match holder {
            Holder::Array(array) => array,
            Holder::Var(var) => {
                self.name_var(var);
                if let Var { structure: Some(structure), is_pointer, .. } = &self.function.vars[var.0] {
                    let star = if *is_pointer { "*" } else { "" };
                    return format!("{} {star}{}", self.file.name_of_type(structure), self.vars[var.0]);
                }
                // A `bool` has no fixed size in OpenCL, so it cannot come from the host.
                let from_host =
                    in_kernel.is_some() && (self.file.launched || self.file.dialect.backend == Backend::OpenCl);
                let ty = Some(self.function.vars[var.0].ty)
                    .filter(|&ty| ty != DType::Bool || !from_host)
                    .unwrap_or(DType::U8);
                return format!("{} {}", self.type_name(ty, false), self.vars[var.0]);
            }
        };
        self.name_array(id);
        let array = &self.function.arrays[id.0];
        let is_table = array.shape[0] != Dim::Passed && !self.file.launched;
        let constant = if self.effects.writes[id.0] || is_table && array.shape.len() > 1 { "" } else { "const " };
        let element = self.type_of(array.element.as_deref(), array.dtype, false);
        let element = format!("{}{constant}{element}", self.file.dialect.pointer_to(array.space));
        let is_input = array.space == Space::Global && !self.effects.writes[id.0];
        match in_kernel {
            _ if is_table => format!("{element} {}{}", self.arrays[id.0], self.dimensions(id)),
            Some(&Shell { restrict, .. })
                if restrict == Restrict::All || restrict == Restrict::ReadOnly && is_input =>
            {
                format!("{element} *{} {}", self.file.dialect.restrict, self.arrays[id.0])
            }
            _ => format!("{element} *{}", self.arrays[id.0]),
        }
    }

    fn helper(&mut self) -> String {
        let (shell, params) = self.heading();
        self.definition(&shell, &params, &[], &[])
    }

    /// What comes before a helper's name, and its parameters.
    fn heading(&mut self) -> (Shell, Vec<String>) {
        let function = self.function;
        let state = (self.file.stateful && !function.support).then(|| "pk_state *pk".to_owned());
        let mut params: Vec<_> = state.into_iter().collect();
        params.extend(function.params.iter().map(|param| self.parameter(param.holder, None)));
        let result = match function.results[..] {
            [only] => self.type_of(function.returned.as_deref(), only, false),
            ref several => {
                for (position, &ty) in several.iter().enumerate() {
                    let name = self.new_name(&format!("result_{position}"));
                    params.push(format!("{} *{name}", self.type_name(ty, false)));
                    self.results.push(name);
                }
                "void".into()
            }
        };
        let qualifier = match function {
            Function { support: true, .. } => self.file.dialect.inline,
            Function { is_part: true, .. } => "__attribute__((noinline)) static",
            _ => self.file.dialect.helper,
        };
        (Shell { prefix: format!("{qualifier} {result} "), name: UNNAMED.into(), restrict: Restrict::None }, params)
    }

    /// The whole function. `notes` follow its documentation, and `prologue` starts its body.
    pub fn definition(&mut self, shell: &Shell, params: &[String], notes: &[String], prologue: &[String]) -> String {
        let doc = self.function.doc.iter().flat_map(|doc| doc.lines());
        let gap = (self.function.doc.is_some() && !notes.is_empty()).then_some("");
        let mut text: String =
            doc.chain(gap).chain(notes.iter().map(String::as_str)).map(|line| literal::comment(line) + "\n").collect();

        let opening = format!("{}{}(", shell.prefix, shell.name);
        let in_one_line = if params.is_empty() { "void".into() } else { params.join(", ") };
        let name_length = if shell.name == UNNAMED { self.function.name.len() } else { 0 };
        text += &opening;
        if opening.lines().last().map_or(0, str::len) + name_length + in_one_line.len() < WIDTH {
            text += &in_one_line;
        } else {
            text.extend(
                params.iter().enumerate().map(|(at, param)| format!("{}\n    {param}", if at > 0 { "," } else { "" })),
            );
        }
        prologue.iter().for_each(|line| self.line(line));
        self.function.foreign.iter().for_each(|foreign| self.use_foreign(foreign));
        self.statements(&self.function.body);
        format!("{text})\n{{\n{}}}", std::mem::take(&mut self.out))
    }
}
