//! The files that one module reaches: our support library, its own, and the siblings that it imports.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::decode::decode;
use super::file::{File, ModulePath};
use crate::diagnostic::{Diagnostic, Source};
use crate::limits;
use crate::stack::deep;

/// A file that has yet to be read as text.
pub struct SourceFile {
    /// As messages give it.
    pub name: String,
    /// In whatever encoding it was saved.
    pub bytes: Vec<u8>,
}

/// Finds the files that a module imports.
pub trait Imports: Send + Sync {
    /// The module `dotted` as the file named `from` sees it, after `level` leading dots.
    fn find(&self, from: &str, level: usize, dotted: &str) -> Option<SourceFile>;

    /// Whether the file of this name, which `find` gave, may hold code that nothing checks.
    fn may_inject(&self, _name: &str) -> bool {
        false
    }

    /// Whether the module's own file, or one that `find` gave, is text that no user has seen.
    fn is_generated(&self, _file: &SourceFile) -> bool {
        false
    }
}

pub const SUPPORT: u32 = 0;
pub const MAIN: u32 = 1;

static SUPPORT_FILE: LazyLock<Arc<File>> = LazyLock::new(|| {
    let text = concat!(
        include_str!("../../../kernels/std/support.py"),
        include_str!("../../../kernels/std/half.py"),
        include_str!("../../../kernels/std/complex.py"),
        include_str!("../../../kernels/std/elementary.py"),
        include_str!("../../../kernels/std/integers.py")
    );
    let source = Source::new("<pykern>/support.py".into(), text.into());
    Arc::new(File::new(SUPPORT, Arc::new(source)).expect("the support library closes its brackets"))
});

/// The files of `kernels/std` that are read only when a kernel uses them. Unlike the support library, they are checked
/// as a user's code is.
const STANDARD: &[(&str, &str)] = &[
    ("arrays", include_str!("../../../kernels/std/arrays.py")),
    ("collectives", include_str!("../../../kernels/std/collectives.py")),
    ("linalg", include_str!("../../../kernels/std/linalg.py")),
    ("numba_atomic", include_str!("../../../kernels/std/numba_atomic.py")),
    ("numba_cuda", include_str!("../../../kernels/std/numba_cuda.py")),
    ("numba_fp16", include_str!("../../../kernels/std/numba_fp16.py")),
    ("numba_random", include_str!("../../../kernels/std/numba_random.py")),
    ("random", include_str!("../../../kernels/std/random.py")),
    ("rotations", include_str!("../../../kernels/std/rotations.py")),
    ("sums", include_str!("../../../kernels/std/sums.py")),
    ("vectors", include_str!("../../../kernels/std/vectors.py")),
    ("whole/core", include_str!("../../../kernels/std/whole/core.py")),
    ("whole/creation", include_str!("../../../kernels/std/whole/creation.py")),
    ("whole/nans", include_str!("../../../kernels/std/whole/nans.py")),
    ("whole/products", include_str!("../../../kernels/std/whole/products.py")),
    ("whole/reductions", include_str!("../../../kernels/std/whole/reductions.py")),
    ("whole/selection", include_str!("../../../kernels/std/whole/selection.py")),
    ("whole/shapes", include_str!("../../../kernels/std/whole/shapes.py")),
    ("whole/sorting", include_str!("../../../kernels/std/whole/sorting.py")),
];

pub struct Files {
    /// The module's own, and then those of the users' modules that it links.
    origins: Vec<Origin>,
    /// Siblings are read when a kernel first needs them.
    loaded: Mutex<Loaded>,
}

/// A module's own file and the files that it reaches. Those of different origins stay apart, whatever their names.
#[derive(Clone, Default)]
struct Origin {
    imports: Option<Arc<dyn Imports>>,
    /// It is ours.
    is_library: bool,
    /// The file of a module that is linked.
    main: Option<Arc<Source>>,
}

#[derive(Default)]
struct Loaded {
    /// By file.
    origins: Vec<usize>,
    sources: Vec<Arc<Source>>,
    files: Vec<Result<Arc<File>, Diagnostic>>,
    found: FxHashMap<ModulePath, Option<usize>>,
    standard: FxHashMap<&'static str, usize>,
}

impl Files {
    /// Holds the support library alone, until [`Files::open`].
    pub fn new(imports: Option<Box<dyn Imports>>) -> Files {
        let (sources, files) = (vec![SUPPORT_FILE.source.clone()], vec![Ok(SUPPORT_FILE.clone())]);
        let origins = vec![Origin { imports: imports.map(Arc::from), ..Origin::default() }];
        Files { origins, loaded: Mutex::new(Loaded { origins: vec![0], sources, files, ..Loaded::default() }) }
    }

    /// As [`Files::new`], for files of our own that can import each of `modules` as `function_0` and so on.
    pub fn linking<'a>(library: Box<dyn Imports>, modules: impl Iterator<Item = &'a Files>) -> Files {
        let mut files = Files::new(Some(library));
        files.origins[0].is_library = true;
        let origin =
            |module: &Files| Origin { main: Some(module.get(MAIN).source.clone()), ..module.origins[0].clone() };
        files.origins.extend(modules.map(origin));
        files
    }

    /// Whether a file is ours, and so may use `native`.
    pub fn is_library(&self, id: u32) -> bool {
        id == SUPPORT || self.is_standard(id) || self.origins[self.lock().origins[id as usize]].is_library
    }

    pub fn is_standard(&self, id: u32) -> bool {
        self.lock().standard.values().any(|&known| known == id as usize)
    }

    /// Whether a file is of the library of whole arrays.
    pub fn is_whole_library(&self, id: u32) -> bool {
        self.lock().standard.iter().any(|(name, &known)| known == id as usize && name.starts_with("whole/"))
    }

    /// One of [`STANDARD`].
    pub fn standard(&self, name: &'static str) -> Arc<File> {
        let mut loaded = self.lock();
        if !loaded.standard.contains_key(name) {
            let text = STANDARD.iter().find(|(known, _)| *known == name).expect("the vocabulary names it").1;
            let id = loaded.add_source(Arc::new(Source::new(format!("<pykern>/{name}.py"), text.into())), 0);
            loaded.standard.insert(name, id);
        }
        loaded.files[loaded.standard[name]].clone().expect("it closes its brackets")
    }

    /// Reads the module's own file.
    pub fn open(&self, file: SourceFile) -> Result<(), Diagnostic> {
        let mut loaded = self.lock();
        let id = loaded.add(file, 0, self.origins[0].imports.as_deref());
        loaded.files[id].clone().map(drop)
    }

    /// A bound on the height of any one function that has been read.
    pub fn height(&self) -> usize {
        self.lock().files.iter().flatten().map(|file| file.height).max().unwrap_or(0)
    }

    pub fn sources(&self) -> Vec<Arc<Source>> {
        self.lock().sources.clone()
    }

    pub fn may_inject(&self, file: &File) -> bool {
        let origin = &self.origins[self.lock().origins[file.id as usize]];
        file.id != MAIN && origin.imports.as_ref().is_some_and(|imports| imports.may_inject(&file.source.name))
    }

    pub fn get(&self, id: u32) -> Arc<File> {
        self.lock().files[id as usize].clone().expect("only files that were read have their ids handed out")
    }

    /// The file of a module, or `None` if it is not a sibling.
    pub fn import(&self, path: &ModulePath) -> Option<Result<Arc<File>, Diagnostic>> {
        // No file beside the user's takes the place of what ours import.
        if self.is_standard(path.from) {
            return None;
        }
        let mut loaded = self.lock();
        if !loaded.found.contains_key(path) {
            if loaded.files.len() > limits::FILES {
                let message = format!("the kernel imports more files than the limit of {}", limits::FILES);
                return Some(Err(Diagnostic::without_place(message)));
            }
            let origin = loaded.origins[path.from as usize];
            let Origin { imports, is_library, .. } = &self.origins[origin];
            let linked = path.dotted.strip_prefix("function_").and_then(|number| number.parse::<usize>().ok());
            let id = match linked.filter(|_| *is_library) {
                Some(number) => Some(loaded.add_source(self.origins.get(number + 1)?.main.clone()?, number + 1)),
                None => imports.as_ref()?.find(&loaded.sources[path.from as usize].name, path.level, &path.dotted).map(
                    |file| {
                        // Functions that Python captured from one file have its name, and a text each.
                        let text = decode(&file.name, &file.bytes).unwrap_or_default();
                        let is_same = |(source, &own): (&Arc<Source>, &usize)| {
                            own == origin && source.name == file.name && source.text == text
                        };
                        let known = loaded.sources.iter().zip(&loaded.origins).position(is_same);
                        known.unwrap_or_else(|| loaded.add(file, origin, imports.as_deref()))
                    },
                ),
            };
            loaded.found.insert(path.clone(), id);
        }
        loaded.found[path].map(|id| loaded.files[id].clone())
    }

    fn lock(&self) -> MutexGuard<'_, Loaded> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Loaded {
    fn add(&mut self, file: SourceFile, origin: usize, imports: Option<&dyn Imports>) -> usize {
        let is_generated = imports.is_some_and(|imports| imports.is_generated(&file));
        let SourceFile { name, bytes } = file;
        let mut text = String::new();
        let decoded = decode(&name, &bytes).map(|decoded| text = decoded);
        let id = self.add_source(Arc::new(Source { name, text, is_generated }), origin);
        if let Err(error) = decoded {
            self.files[id] = Err(error);
        }
        id
    }

    fn add_source(&mut self, source: Arc<Source>, origin: usize) -> usize {
        self.files.push(File::new(self.files.len() as u32, source.clone()).map(Arc::new));
        self.sources.push(source);
        self.origins.push(origin);
        self.files.len() - 1
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        // Dropping a syntax tree recurses.
        deep(self.height(), || self.lock().files.clear());
    }
}
