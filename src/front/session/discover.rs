//! Which functions of a file are its kernels, and which its CPU functions.

use rustc_hash::FxHashSet;

use super::Session;
use super::names::AT_END;
use crate::diagnostic::Diagnostic;
use crate::front::library::vocabulary::Builtin;
use crate::front::source::files::MAIN;
use crate::front::source::{scopes, syntax};
use crate::front::types::value::FunctionRef;

impl Session<'_> {
    /// The `@kernel` functions, and the annotated ones that return nothing and that no other of these reaches.
    pub fn kernel_names(&mut self) -> Result<Vec<String>, Diagnostic> {
        let file = self.files.get(MAIN);
        let is_current = |&binding: &usize| file.binding_of(&file.bindings[binding].name, AT_END) == Some(binding);
        let (mut candidates, mut to_search, mut first_error) = (Vec::new(), self.cpu_functions(), None);
        for binding in (0..file.bindings.len()).filter(is_current) {
            let (marked, annotated, returns) = match file.function(binding) {
                None => continue,
                Some(Ok(def)) => {
                    let (marked, annotated) = self.markings(FunctionRef::new(MAIN, binding), def);
                    (marked, annotated, syntax::returns_a_value(def))
                }
                // A kernel with a syntax error is still a kernel, so that the error is reported.
                Some(Err(error)) => {
                    first_error.get_or_insert(error);
                    let heading = file.heading(binding);
                    let decorated =
                        |word| heading.lines().any(|line| line.trim_start().starts_with('@') && line.contains(word));
                    (
                        decorated("kernel") || decorated("elementwise"),
                        decorated("annotate") || decorated("cuda.jit") || heading.contains("Array"),
                        false,
                    )
                }
            };
            if marked || annotated {
                to_search.push(binding);
                candidates.extend((marked || !returns).then_some((binding, marked)));
            }
        }

        let (mut searched, mut called) = (FxHashSet::default(), FxHashSet::default());
        while let Some(caller) = to_search.pop() {
            if let (true, Some(Ok(def))) = (searched.insert(caller), file.function(caller)) {
                for name in scopes::free_names(def) {
                    let callee = file.binding_of(&name, AT_END).filter(|&callee| callee != caller);
                    called.extend(callee);
                    to_search.extend(callee);
                }
            }
        }
        candidates.retain(|(binding, marked)| *marked || !called.contains(binding));
        if candidates.is_empty() {
            return Err(first_error.or_else(|| file.first_syntax_error.clone()).unwrap_or_else(|| {
                Diagnostic::without_place(format!("{} has no kernel", file.source.name))
                    .help("put `@kernel` above a function, or pick one by its name (`--kernel` in the command)")
            }));
        }
        Ok(candidates.into_iter().map(|(binding, _)| file.bindings[binding].name.clone()).collect())
    }

    /// The functions that a decorator marks as CPU functions, in order.
    pub fn function_names(&mut self) -> Vec<String> {
        let file = self.files.get(MAIN);
        self.cpu_functions().into_iter().map(|binding| file.bindings[binding].name.clone()).collect()
    }

    fn cpu_functions(&mut self) -> Vec<usize> {
        let file = self.files.get(MAIN);
        let is_marked = |&binding: &usize| {
            file.binding_of(&file.bindings[binding].name, AT_END) == Some(binding)
                && matches!(file.function(binding), Some(Ok(def))
                    if self.decorators(FunctionRef::new(MAIN, binding), def).contains(&Builtin::Function))
        };
        (0..file.bindings.len()).filter(is_marked).collect()
    }
}
