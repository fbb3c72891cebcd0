//! How the parameters of a kernel or a function, as its source has them, stand to the leaves that a launch passes.

use super::cut;
use crate::dtype::DType;
use crate::error::{Error, Result, error};
use crate::runtime::arrays::arg::{self, Arg};
use crate::signature::Declared;
use crate::structure::{SourceParam, Sources, Structure};

/// A parameter that a launch passes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// Its name in the source.
    pub name: String,
    /// Its type, or that of its numbers. `None` when that will come from the argument, and for records and enums.
    pub dtype: Option<DType>,
    /// Whether it is or holds an array that the kernel may write. False until every parameter has a type.
    pub written: bool,
}

/// The default is that of a kernel which the compiler has made, whose parameters are its leaves.
#[derive(Default)]
pub struct Leaves {
    pub sources: Sources,
    /// Its callers pass whole parameters, and some of those are compound.
    pub are_cut: bool,
    /// How many of the last leaves hold what was captured.
    pub captured: usize,
    siblings: Vec<Siblings>,
}

/// Two fields of one array of records, by their places among the leaves. Their first `rank` axes are that array's.
struct Siblings {
    pair: [usize; 2],
    rank: usize,
}

impl Leaves {
    /// With `are_passed`, its callers cut their own arguments.
    pub fn new(sources: Sources, are_passed: bool) -> Leaves {
        let is_compound = |param: &SourceParam| !matches!(param.structure, None | Some(Structure::Plain(_)));
        let (mut siblings, mut first) = (Vec::new(), 0);
        for param in &sources.params {
            param.structure.iter().for_each(|structure| find_siblings(structure, first, &mut siblings));
            first += param.leaf_count();
        }
        Leaves {
            are_cut: !are_passed && sources.params.iter().any(is_compound),
            captured: sources.params.iter().rev().take(sources.captured).map(SourceParam::leaf_count).sum(),
            siblings,
            sources,
        }
    }

    /// Calls `work` with the leaves of a caller's arguments. `owner` is "kernel" or "function", and its name.
    #[inline(always)]
    pub fn of<R>(&self, owner: (&str, &str), args: &[Arg], work: impl FnOnce(&[Arg]) -> Result<R>) -> Result<R> {
        if !self.are_cut {
            return work(args);
        }
        if args.len() > self.sources.params.len() {
            let ((kind, name), count) = (owner, self.sources.params.len());
            let problem = format!("{kind} `{name}` was given {} arguments, but takes {count}", args.len());
            return Err(self.wrong_count(problem, &[]));
        }
        cut::with_leaves(owner, &self.sources.params, args, work)
    }

    /// Refuses an array of records whose fields differ in shape.
    #[inline]
    pub fn check_siblings(&self, declared: &[Declared], args: &[Arg]) -> Result<()> {
        for &Siblings { pair, rank } in &self.siblings {
            if let [Some(a), Some(b)] = pair.map(|at| arg::value_at(args, at).layout()?.shape().get(..rank))
                && a != b
            {
                let [first, other] = pair.map(|at| &declared[at].name);
                return Err(error!(
                    Value,
                    "`{first}` and `{other}` are fields of one array, but were given the shapes {a:?} and {b:?}"
                ));
            }
        }
        Ok(())
    }

    /// The parameters that a caller passes, from a description of each leaf.
    pub fn params(&self, leaves: Vec<Param>) -> Vec<Param> {
        if !self.are_cut {
            return leaves;
        }
        let mut leaves = leaves.into_iter();
        let gather = |source: &SourceParam| {
            let own = Vec::from_iter(leaves.by_ref().take(source.leaf_count()));
            let is_numbers = |structure: &Structure| match structure {
                Structure::Array { element, .. } => matches!(**element, Structure::Tensor { .. }),
                other => matches!(other, Structure::Plain(_) | Structure::Tensor { .. }),
            };
            let dtype = own.first().filter(|_| source.structure.iter().all(is_numbers)).and_then(|leaf| leaf.dtype);
            Param { name: source.name.clone(), dtype, written: own.iter().any(|leaf| leaf.written) }
        };
        self.sources.params.iter().map(gather).collect()
    }

    /// What to call the leaf at this place when it has no argument: its whole parameter, if that starts with it.
    pub fn name_of_missing<'a>(&'a self, at: usize, leaf: &'a Declared) -> &'a str {
        let mut starts = self.sources.params.iter().scan(0, |end, param| {
            *end += param.leaf_count();
            Some((*end - param.leaf_count()..*end, param))
        });
        let whole = starts.find(|(own, _)| own.start == at && !own.is_empty()).map(|(_, param)| param);
        let is_given_whole = |param: &&SourceParam| !matches!(param.structure, Some(Structure::Record { .. }));
        whole.filter(|param| self.are_cut || is_given_whole(param)).map_or(&leaf.name, |param| &param.name)
    }

    /// `problem`, with a list of the parameters.
    #[cold]
    pub fn wrong_count(&self, problem: String, declared: &[Declared]) -> Error {
        let own = &self.sources.params[..self.sources.params.len().saturating_sub(self.sources.captured)];
        let shown = if own.iter().all(|param| matches!(param.structure, None | Some(Structure::Plain(_)))) {
            let own = declared.iter().take(declared.len().saturating_sub(self.captured));
            Vec::from_iter(own.map(|param| annotated(&param.name, param.ty)))
        } else {
            Vec::from_iter(own.iter().map(|param| annotated(&param.name, param.structure.as_ref())))
        };
        error!(Type, "{problem}\n  = note: its parameters are ({})", shown.join(", "))
    }
}

fn annotated(name: &str, ty: Option<impl std::fmt::Display>) -> String {
    ty.map_or(name.to_owned(), |ty| format!("{name}: {ty}"))
}

/// `first` is the place of its first leaf.
fn find_siblings(structure: &Structure, mut first: usize, found: &mut Vec<Siblings>) {
    match *structure {
        Structure::Array { rank, .. } => {
            found.extend((1..structure.leaves("").len()).map(|other| Siblings { pair: [first, first + other], rank }))
        }
        Structure::Record { ref fields, .. } => fields.iter().for_each(|(_, field)| {
            find_siblings(field, first, found);
            first += field.leaves("").len();
        }),
        _ => {}
    }
}
