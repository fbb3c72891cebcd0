//! From a file to the source for a launch, by way of the front end, the passes and the printer. No I/O happens here, or in what it calls.

mod barriers;
mod checked;
pub mod derive;
mod library;
mod messages;
mod pipeline;
mod variants;

use std::sync::Arc;

pub use crate::front::{Imports, Interface, SourceFile};
pub use crate::limits::{ELEMENTS as MAX_WORK_ITEMS, FILE_BYTES as MAX_FILE_BYTES};
pub use checked::Checked;
pub use derive::array_function::HeapPlan;
pub use derive::cpu_function::{CpuFunction, Obstacle, Prange, Summary};
pub use derive::shard::{ArrayUse, Inlined, Placement, Run, Shard, Window};
pub use library::Library;
pub use pipeline::{Compilation, Dump, listing, plain_source};
pub use variants::arrangement::{ArgFacts, LaunchFacts};
pub use variants::tactics::Tactics;
pub use variants::{Doubts, Variant, Variants};

use crate::abi::heap::Residence;
use crate::diagnostic::{Diagnostic, Source};
use crate::front::{self, Files, Request, Session};
use crate::options::Fp;
use crate::signature::ParamType;
use crate::stack::deep;

/// One or more errors, rendered as rustc would, each starting with `error: `; no final newline.
#[derive(Clone, Debug)]
pub struct Report(pub String);

impl Report {
    fn new(errors: &[Diagnostic], sources: &[Arc<Source>]) -> Report {
        Report(errors.iter().map(|error| error.render(sources)).collect::<Vec<_>>().join("\n\n"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    /// Types for the parameters that declare none.
    pub types: Vec<(String, ParamType)>,
    /// The first parameter is the work-item's index, and a launch does not pass it.
    pub elementwise: bool,
    /// Every 64-bit float is an `f32`.
    pub single: bool,
    pub fp: Fp,
    /// With all that `checks="full"` checks, which only the CPU can run.
    pub sanitised: bool,
    /// Pairs of parameters, the earlier first, that are given one and the same array.
    pub twins: Vec<[usize; 2]>,
    /// Of a CPU function's arrays.
    pub residence: Residence,
}

/// A file, and those that it imports.
pub struct Module(Files);

impl Module {
    pub fn parse(file: SourceFile, imports: Option<Box<dyn Imports>>) -> Result<Module, Report> {
        let module = Module(Files::new(imports));
        module.run(|_| module.0.open(file).map_err(|error| vec![error]))?;
        Ok(module)
    }

    /// A module of our own library, which can import each of `modules` as `function_0` and so on.
    pub fn link<'a>(
        file: SourceFile,
        library: Box<dyn Imports>,
        modules: impl Iterator<Item = &'a Module>,
    ) -> Result<Module, Report> {
        let module = Module(Files::linking(library, modules.map(|module| &module.0)));
        module.run(|_| module.0.open(file).map_err(|error| vec![error]))?;
        Ok(module)
    }

    /// The file's kernels in order, or why it has none.
    pub fn kernel_names(&self) -> Result<Vec<String>, Report> {
        self.run(|mut session| session.kernel_names().map_err(|error| vec![error]))
    }

    /// The functions that a decorator marks as CPU functions, in order.
    pub fn function_names(&self) -> Result<Vec<String>, Report> {
        self.run(|mut session| Ok(session.function_names()))
    }

    /// What the function `name` declares. `settings.types` is ignored.
    pub fn declaration(&self, name: &str, settings: &Settings) -> Result<Interface, Report> {
        let mut interface =
            self.run(|mut session| session.interface(&request(name, settings)).map_err(|error| vec![error]))?;
        interface.params.iter_mut().for_each(|param| param.ty = param.ty.map(|ty| checked::in_precision(ty, settings)));
        for structure in interface.sources.iter_mut().filter_map(|param| param.structure.as_mut()) {
            structure.retype(false, &|ty| checked::in_precision(ty, settings));
        }
        Ok(interface)
    }

    /// Checks the function `name`. A parameter with no type is an error that mentions `--type`.
    pub fn check(&self, name: &str, settings: &Settings) -> Result<Checked, Report> {
        self.run(|session| {
            let mut lowered = session.lower(&request(name, settings))?;
            deep(lowered.height, || {
                pipeline::settle(&mut lowered, settings.single);
                Checked::new(lowered, settings, self.0.sources())
            })
        })
    }

    fn run<T>(&self, work: impl FnOnce(Session) -> Result<T, Vec<Diagnostic>>) -> Result<T, Report> {
        deep(self.0.height(), || work(Session::new(&self.0))).map_err(|errors| Report::new(&errors, &self.0.sources()))
    }
}

fn request<'a>(name: &'a str, settings: &'a Settings) -> Request<'a> {
    Request {
        name,
        types: &settings.types,
        elementwise: settings.elementwise,
        sanitised: settings.sanitised,
        twins: &settings.twins,
    }
}

/// Reads a type as `--type` gives it, in either spelling: `f32`, `Array2D[u8]`, `gdoublep`.
pub fn parse_type(text: &str) -> Result<ParamType, Report> {
    front::parse_type(text).map_err(|error| Report::new(&[error], &[]))
}
