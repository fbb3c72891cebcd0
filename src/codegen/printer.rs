//! The state of printing a file, and a function's heading.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::constants::Constants;
use super::declarations::Declarations;
use super::dialect::Dialect;
use super::names::{Namer, Usage, safe};
use super::structs::Struct;
use super::{listing, literal};
use crate::analysis::effects::{Effects, effects};
use crate::diagnostic::Span;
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
    /// Lines are marked with their places in the Python.
    pub is_traced: bool,
    /// Starts the name of each of the user's helpers, which another file may have one of too.
    pub prefix: String,
    pub constants: Constants,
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
    /// In readable source, our own helpers, such as those for arithmetic on vectors.
    pub shared: Vec<String>,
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

impl Restrict {
    /// `restrict` says that no other work-item touches an array either, so a compiler may move its accesses across a
    /// barrier. Foreign code may hold barriers of its own.
    pub fn allowed(printer: &Printer) -> Restrict {
        let has_foreign = printer.program.functions.iter().any(|function| function.foreign.is_some());
        if printer.effects.barrier || has_foreign { Restrict::ReadOnly } else { Restrict::All }
    }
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
            is_traced: false,
            prefix: String::new(),
            constants: Constants::none(Dialect::of(backend)),
            structs: Vec::new(),
            intrinsics: Vec::new(),
            types: BTreeSet::new(),
            uses_math: false,
            uses_printf: false,
            uses_64_bit_atomics: false,
            known: FxHashMap::default(),
            functions: Vec::new(),
            shared: Vec::new(),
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
        let usage = if self.dialect.backend == Backend::OpenCl { Usage::Function } else { Usage::Symbol };
        self.globals.take(safe(&program.kernel().name, usage, self.launched), None, None)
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
                let text = key.1.replace(UNNAMED, &name);
                match function.support && !self.launched {
                    true if name.starts_with("operator") => self.shared.push(guarded(&function.name, &text)),
                    true => self.shared.push(guarded(&name, &text)),
                    false => self.functions.push(text),
                }
                self.known.insert(key.clone(), name);
            }
            names[id.0] = self.known[&key].clone();
        }
        let (text, result) = kernel(&mut Printer::new(self, program, program.entry, sites, &effects, &names));
        self.functions.push(text);
        result
    }

    fn name_helper(&mut self, function: &Function) -> String {
        let mut types = Vec::from_iter(function.params.iter().map(|param| match param.holder {
            Holder::Var(var) => self.word_for(function.vars[var.0].structure.as_deref(), function.vars[var.0].ty),
            Holder::Array(id) => self.word_for(function.arrays[id.0].element.as_deref(), function.arrays[id.0].dtype),
        }));
        types.dedup();
        let first = types.first().map(String::as_str);
        let name = match (&*function.name, first, function.results.first()) {
            _ if let Some(Notation::Operator(symbol)) = function.notation => return format!("operator{symbol}"),
            (name, ..) if !function.support || function.notation.is_some() => {
                let name = if self.launched || function.support { name.into() } else { self.own_name(name) };
                let hint = first.filter(|first| !name.contains(first) || self.launched);
                return self.globals.take(safe(&name, Usage::Function, self.launched), hint, None);
            }
            ("to_integer" | "complex_convert", Some(from), Some(to)) => format!("pk_{from}_to_{to}"),
            // Files that are included together must agree on what each of these names means.
            (name, ..) if !self.launched && types != ["i64"] => format!("pk_{name}_{}", types.join("_")),
            (name, ..) => format!("pk_{name}"),
        };
        self.globals.take(name, first, None)
    }

    /// What readable source calls a helper of the user's. `Dual.__add__` is `Dual.add`.
    fn own_name(&self, name: &str) -> String {
        let method = name.strip_suffix("__").and_then(|name| name.rsplit_once("__"));
        let name = method.map_or(name.into(), |(class, method)| format!("{class}{method}")).replace("._", ".");
        let is_prefixed = self.prefix.is_empty() || name.starts_with(&format!("{}_", self.prefix));
        if is_prefixed {
            name
        } else {
            format!("{}_{}", self.prefix.trim_end_matches('_'), name.trim_start_matches('_'))
        }
    }

    /// What tells a name apart from the same name with another type.
    fn word_for(&self, structure: Option<&Structure>, ty: DType) -> String {
        structure.map_or(ty.name(), |structure| self.name_of_type(structure)).into()
    }
}

/// A definition that other generated files may have too, and that comes only once where they are included together.
pub fn guarded(name: &str, definition: &str) -> String {
    let guard = format!("PK_{}", name.strip_prefix("pk_").unwrap_or(name).to_uppercase());
    format!("#ifndef {guard}\n#define {guard}\n{definition}\n#endif")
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
    pub tables: Vec<(&'a Table, String)>,
    /// Its barriers order global memory too.
    pub fences_global: bool,
    /// Of what is being printed.
    pub span: Span,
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
        file.constants.names().for_each(&mut reserve);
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
            tables: Vec::new(),
            fences_global: true,
            span: function.span,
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
        let counts = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::For(range) if range.counter == id);
        let is_bare_counter = &*var.name == "_" && any_stmt(&self.function.body, &mut { counts });
        let name = safe(if is_bare_counter { "turn" } else { &var.name }, Usage::Variable, self.file.launched);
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
            let named =
                (axis + written.len()).checked_sub(shape.len()).and_then(|at| self.file.constants.spell(&written[at]));
            match (dim, named) {
                (_, Some(named)) => format!("[{}]", named.text.code),
                (Dim::Fixed(extent), _) => format!("[{extent}]"),
                (Dim::Var(var), _) => format!("[{}]", self.vars[var.0]),
                (Dim::Passed, _) => "[]".into(),
            }
        };
        shape.iter().enumerate().map(length).collect()
    }

    /// The type of a kernel's parameter. A `bool` has no fixed size in OpenCL, so it cannot come from the host.
    pub fn passed_as(&self, ty: DType) -> DType {
        let is_byte = ty == DType::Bool && (self.file.launched || self.file.dialect.backend == Backend::OpenCl);
        if is_byte { DType::U8 } else { ty }
    }

    /// What starts a line of the code that is being printed.
    pub fn mark(&self) -> String {
        if self.file.is_traced && !self.function.support { listing::mark(self.span) } else { String::new() }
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
                let ty = self.function.vars[var.0].ty;
                let ty = if in_kernel.is_some() { self.passed_as(ty) } else { ty };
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
        let mut text: String = doc
            .chain(gap)
            .chain(notes.iter().map(String::as_str))
            .map(|line| self.mark() + &literal::comment(line) + "\n")
            .collect();

        let opening = format!("{}{}(", shell.prefix, shell.name);
        let in_one_line = if params.is_empty() { "void".into() } else { params.join(", ") };
        let name_length =
            if shell.name == UNNAMED { self.file.prefix.len() + "_".len() + self.function.name.len() } else { 0 };
        text += &self.mark();
        text += &opening;
        if opening.lines().last().map_or(0, str::len) + name_length + in_one_line.len() < WIDTH {
            text += &in_one_line;
        } else {
            text.extend(
                params.iter().enumerate().map(|(at, param)| format!("{}\n    {param}", if at > 0 { "," } else { "" })),
            );
        }
        prologue.iter().for_each(|line| self.line(line));
        self.declare_tables();
        self.function.foreign.iter().for_each(|foreign| self.use_foreign(foreign));
        self.statements(&self.function.body);
        format!("{text})\n{{\n{}}}", std::mem::take(&mut self.out))
    }
}
