//! A kernel file, and those that it imports, as a program holds them.

use std::sync::OnceLock;

use super::Call;
use crate::compile::{Imports, SourceFile};
use crate::error::Result;
use crate::runtime::function::handle::Function;
use crate::runtime::kernels::kernel::Kernel;
use crate::runtime::kernels::module::Module;
use crate::runtime::launch::builder::Launch;

/// Only generated code makes one.
#[derive(Clone, Copy)]
pub struct Embedded {
    /// The name and the text of each. The first holds the kernels.
    pub files: &'static [(&'static str, &'static str)],
    /// The importing file, the level and the dotted name of each import that found a file, and that file's name.
    pub imports: &'static [(&'static str, usize, &'static str, &'static str)],
}

impl Embedded {
    /// A call of the kernel `name`, which is `kept` once it has been parsed.
    pub fn call<'a>(
        self,
        name: &str,
        kept: &'static OnceLock<Result<Kernel>>,
        pass_arguments: impl FnOnce(&Launch) -> Result<()> + 'a,
    ) -> Call<'a> {
        let kernel = kept.get_or_init(|| self.module()?.kernel(name));
        Call {
            launch: kernel.as_ref().map(Launch::new).map_err(Clone::clone),
            pass_arguments: Box::new(pass_arguments),
        }
    }

    /// The CPU function `name`, which is `kept` in the same way.
    pub fn function(self, name: &str, kept: &'static OnceLock<Result<Function>>) -> Result<&'static Function> {
        kept.get_or_init(|| self.module()?.function(name)).as_ref().map_err(Clone::clone)
    }

    fn module(self) -> Result<Module> {
        Module::parse(file(self.files[0]), Some(Box::new(self)))
    }
}

fn file((name, text): (&str, &str)) -> SourceFile {
    SourceFile::of_text(name, text)
}

impl Imports for Embedded {
    fn find(&self, from: &str, level: usize, dotted: &str) -> Option<SourceFile> {
        let name = self.imports.iter().find(|own| (own.0, own.1, own.2) == (from, level, dotted))?.3;
        self.files.iter().copied().find(|own| own.0 == name).map(file)
    }
}
