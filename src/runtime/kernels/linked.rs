//! Links the kernels of our own library to users' functions, and keeps them.

use rustc_hash::FxHashMap;

use super::definition::Definition;
use super::kernel::Kernel;
use super::module::Module;
use crate::compile::{self, Imports, Settings, SourceFile};
use crate::error::Result;
use crate::fork::Forgetful;
use crate::options::{Backend, Checks};
use crate::signature::ParamType;

/// Kernels of our own library that call users' functions.
pub struct Linked(Forgetful<FxHashMap<LinkKey, Kernel>>);

impl Default for Linked {
    fn default() -> Linked {
        Linked(Forgetful::new(FxHashMap::default()))
    }
}

type LinkKey = ([String; 2], Vec<(String, ParamType)>, Vec<u64>);

impl Linked {
    /// Past this many, as when each call brings a new function, all are forgotten.
    const MOST: usize = 1024;

    /// Every kernel, for every set of types that it has been launched with, as one readable source.
    pub fn source(&self, backend: Backend) -> String {
        let mut kernels = Vec::from_iter(self.0.lock().clone());
        kernels.sort_by(|a, b| a.0.0.cmp(&b.0.0));
        compile::plain_source(&Vec::from_iter(kernels.iter().flat_map(|(_, kernel)| kernel.instances())), backend)
    }

    /// The function `name` of the first of `texts`. That imports from `library`, which the second text tells from any
    /// other, and which can import each of `functions`' modules as `function_0` and so on.
    pub fn kernel<'a>(
        &self,
        name: &str,
        texts: [&str; 2],
        types: Vec<(String, ParamType)>,
        functions: impl Iterator<Item = &'a Definition> + Clone,
        library: impl FnOnce() -> Box<dyn Imports>,
    ) -> Result<Kernel> {
        let kernels = || self.0.lock();
        let key = (texts.map(str::to_owned), types, functions.clone().map(|function| function.number).collect());
        if let Some(kernel) = kernels().get(&key) {
            return Ok(kernel.clone());
        }
        let main = SourceFile { name: "<pykern>/main.py".into(), bytes: texts[0].into() };
        let parsed = compile::Module::link(main, library(), functions.clone().map(|function| &*function.module))?;
        // The last function is the one that does the user's work, so its options count. Our own code keeps its checks.
        let (settings, checks) = functions.last().map(|last| (last.settings.clone(), last.checks)).unwrap_or_default();
        let checks = if checks == Checks::Off { Checks::Bounds } else { checks };
        let kernel = Module::of_library(parsed, Settings { types: key.1.clone(), ..settings }, checks).kernel(name)?;
        let mut kernels = kernels();
        if kernels.len() >= Self::MOST {
            kernels.clear();
        }
        Ok(kernels.entry(key).or_insert(kernel).clone())
    }
}
