//! Makes a kernel of a function in `kernels/std`, by writing the module `operands` that it imports.

use std::fmt::{Display, Write};
use std::sync::LazyLock;

use super::lanes::Lanes;
use crate::compile::{Imports, SourceFile};
use crate::dtype::DType;
use crate::error::Result;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::devices::device::Device;
use crate::runtime::function::handle::Function;
use crate::runtime::kernels::linked::Linked;
use crate::runtime::launch::size::Size;
use crate::signature::ParamType;

const LIBRARY: [(&str, &str); 4] = [
    ("map", include_str!("../../kernels/std/map.py")),
    ("reduce", include_str!("../../kernels/std/reduce.py")),
    ("scan", include_str!("../../kernels/std/scan.py")),
    ("sort", include_str!("../../kernels/std/sort.py")),
];

/// The kernels that call none of the user's functions. Any other lasts as long as the last function that it calls.
pub static BUILT_IN: LazyLock<Linked> = LazyLock::new(Linked::default);

/// The module `operands`, as it is being written.
#[derive(Clone, Default)]
pub struct Operands {
    text: String,
    functions: Vec<Function>,
}

/// An item of the tuple `args`.
pub struct Named<'a> {
    /// As messages give it.
    pub name: &'a str,
    pub declared: Option<ParamType>,
    pub arg: Arg<'a>,
}

impl<'a> Named<'a> {
    pub fn new(name: &'a str, arg: Arg<'a>) -> Named<'a> {
        Named { name, declared: None, arg }
    }

    pub fn again(&self) -> Named<'_> {
        Named { arg: self.arg.again(), ..*self }
    }
}

/// A launch of a library function, which takes its own arguments and then `args`.
pub struct Step<'a> {
    /// What faults and the profiler call the kernel.
    pub name: &'a str,
    /// As in `reduce.fold_groups`.
    pub entry: &'a str,
    pub device: &'a Device,
    /// Given to a kernel that has groups.
    pub lanes: Option<&'a Lanes>,
}

impl Operands {
    pub fn constant(&mut self, name: &str, value: impl Display) -> &mut Self {
        _ = writeln!(self.text, "{name} = {value}");
        self
    }

    pub fn flag(&mut self, name: &str, value: bool) -> &mut Self {
        self.constant(name, if value { "True" } else { "False" })
    }

    pub fn dtype(&mut self, name: &str, dtype: DType) -> &mut Self {
        self.constant(name, if dtype == DType::Bool { "bool_" } else { dtype.name() })
    }

    /// A function. Any line of its body but the first comes with its indent.
    pub fn define(&mut self, heading: &str, body: impl Display) -> &mut Self {
        _ = writeln!(self.text, "def {heading}:\n    {body}");
        self
    }

    /// Imports a user's function, and gives the text of a call of it.
    pub fn call(&mut self, function: &Function, values: impl IntoIterator<Item = String>) -> String {
        format!("{}({})", self.import(function), function.spell_arguments(values))
    }

    /// The same for a call that gives the leaves of the arguments, and gets a tuple of those of the result.
    pub fn call_by_leaves(&mut self, function: &Function, leaves: &[String]) -> String {
        format!("native.call_by_leaves({}, {})", self.import(function), leaves.join(", "))
    }

    fn import(&mut self, function: &Function) -> String {
        let number = self.functions.len();
        _ = writeln!(self.text, "import function_{number}");
        self.functions.push(function.clone());
        format!("function_{number}.{}", function.name())
    }

    /// The last of `args` are the leaves of what the last function has captured.
    pub fn launch(&self, step: Step, size: impl Into<Size>, own: &[Arg], args: &[Named]) -> Result<()> {
        let mut params = String::new();
        (0..own.len()).for_each(|position| _ = write!(params, "pk_{position}, "));
        let captured = self.functions.last().map_or(0, |last| last.definition().leaves.captured);
        let listed = &args[..args.len() - captured];
        // The compiler shows a middle dot as a dot.
        let names = String::from_iter(listed.iter().flat_map(|named| [named.name, ", "])).replace('.', "·");
        let (name, (module, function)) = (step.name, step.entry.split_once('.').expect("an entry is in a module"));
        let mut main = format!(
            "import {module} as pk_library\ndef {name}({params}{names}):\n    pk_library.{function}({params}({names}))\n"
        );
        if captured > 0 {
            _ = writeln!(main, "from function_{} import __passed__", self.functions.len() - 1);
        }
        let types = listed.iter().filter_map(|named| Some((named.name.to_owned(), named.declared?))).collect();

        let cache = self.functions.last().map_or(&*BUILT_IN, Function::linked);
        let library = || Box::new(Library(self.text.clone())) as Box<dyn Imports>;
        let kernel =
            cache.kernel(name, [&main, &self.text], types, self.functions.iter().map(Function::definition), library)?;

        let all: Vec<_> = own.iter().chain(args.iter().map(|named| &named.arg)).map(Arg::again).collect();
        let launch = kernel.on(step.device).global_size(size);
        let Some(lanes) = step.lanes else { return launch.launch(&all) };
        let launch = launch.local_size(lanes.count);
        launch.launch(&all).inspect_err(|_| lanes.allowed.set(launch.group_limit(step.device, &all)))
    }
}

/// The files of `kernels/std`, and the text of `operands`.
struct Library(String);

impl Imports for Library {
    fn find(&self, _: &str, _: usize, dotted: &str) -> Option<SourceFile> {
        let text = match dotted {
            "operands" => format!("import native\nimport numpy as np\n{}", self.0),
            _ => LIBRARY.iter().find(|(name, _)| *name == dotted)?.1.to_owned(),
        };
        Some(SourceFile { name: format!("<pykern>/{dotted}.py"), bytes: text.into() })
    }
}

/// An expression for one item of `args`.
pub fn item(position: usize) -> String {
    format!("args[{position}]")
}
