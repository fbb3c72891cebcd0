//! Identifiers: the user's own wherever they are safe in all three languages.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::math;

#[derive(Default)]
struct Words {
    whole: FxHashSet<&'static str>,
    prefixes: Vec<&'static str>,
}

impl Words {
    fn hold(&self, name: &str) -> bool {
        self.whole.contains(name)
            || self
                .prefixes
                .iter()
                .any(|prefix| prefix.bytes().next() == name.bytes().next() && name.starts_with(prefix))
    }
}

/// The words that nothing may be called, those that a function may not, and those that the C library exports.
static RESERVED: LazyLock<[Words; 3]> = LazyLock::new(|| {
    let mut lists = <[Words; 3]>::default();
    for (list, section) in lists.iter_mut().zip(include_str!("reserved.txt").split("# ").skip(1)) {
        for word in section.lines().skip(1).flat_map(str::split_whitespace) {
            match word.strip_suffix('*') {
                Some(prefix) => list.prefixes.push(prefix),
                None => _ = list.whole.insert(word),
            }
        }
    }
    lists
});

static MATH: LazyLock<FxHashSet<&str>> = LazyLock::new(|| math::ALL.iter().map(|function| function.name).collect());

fn is_vector_type(name: &str) -> bool {
    let element = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let elements = ["bool", "char", "short", "int", "long", "longlong", "half", "float", "double"];
    element.len() < name.len() && elements.contains(&element.strip_prefix('u').unwrap_or(element))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Variable,
    Function,
    /// A function that a linker sees.
    Symbol,
    /// A macro, which also replaces the names of fields.
    Constant,
}

fn is_reserved(name: &str, usage: Usage) -> bool {
    let stems = || [Some(name), name.strip_suffix('f'), name.strip_suffix('l')].into_iter().flatten();
    RESERVED[0].hold(name)
        || is_vector_type(name)
        || stems().any(|stem| MATH.contains(stem))
        || usage != Usage::Variable && (name.ends_with("_t") || stems().any(|stem| RESERVED[1].hold(stem)))
        || usage == Usage::Symbol && RESERVED[2].hold(name)
        || usage == Usage::Constant && ["x", "y", "z", "w", "at", "row", "re", "im"].contains(&name)
}

/// An identifier like `name` that no language claims. With `cautious` it ends in `_`, as none of theirs does.
pub fn safe(name: &str, usage: Usage, cautious: bool) -> String {
    const LONGEST: usize = 100;
    let ascii = if name.is_ascii() { name.into() } else { deunicode::deunicode(name) };
    let ascii = ascii.strip_prefix("M_").filter(|_| usage == Usage::Constant).unwrap_or(&ascii);
    let mut safe: String =
        ascii.chars().take(LONGEST).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    safe = match safe.trim_start_matches('_') {
        "" => "unused".into(),
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) || rest.starts_with("pk_") => format!("v_{rest}"),
        rest => rest.into(),
    };
    if cautious || is_reserved(&safe, usage) {
        safe.push('_');
    }
    safe
}

/// A Python name, and a word for the type that it has.
pub type Owner = (crate::ir::Name, String);

/// The identifiers in use at one point of a file.
#[derive(Clone, Default)]
pub struct Namer {
    /// With the type of each that several variables of one Python name may share.
    visible: FxHashMap<String, Option<Owner>>,
    order: Vec<String>,
    /// The next number to try after each name.
    numbers: FxHashMap<String, usize>,
}

impl Namer {
    pub fn is_taken(&self, name: &str) -> bool {
        self.visible.contains_key(name)
    }

    /// `name`, or else it with `hint` or a number added.
    pub fn take(&mut self, name: String, hint: Option<&str>, shared_by: Option<Owner>) -> String {
        let chosen = if self.is_taken(&name) { self.vary(&name, hint) } else { name };
        self.visible.insert(chosen.clone(), shared_by);
        self.order.push(chosen.clone());
        chosen
    }

    fn vary(&mut self, name: &str, hint: Option<&str>) -> String {
        let stem = name.trim_end_matches('_');
        let ending = &name[stem.len()..];
        let mut candidate = hint.map(|hint| format!("{stem}_{hint}{ending}"));
        loop {
            if let Some(free) = candidate.filter(|candidate| !self.is_taken(candidate)) {
                return free;
            }
            let number = self.numbers.entry(stem.to_owned()).or_insert(1);
            *number += 1;
            candidate = Some(format!("{stem}_{number}{ending}"));
        }
    }

    /// A visible variable that was declared for this Python name and type.
    pub fn shared(&self, name: &str, owner: &Owner) -> Option<String> {
        let stem = name.trim_end_matches('_');
        let candidates = [name.to_owned(), format!("{stem}_{}{}", owner.1, &name[stem.len()..])];
        candidates
            .into_iter()
            .find(|candidate| self.visible.get(candidate).is_some_and(|held| held.as_ref() == Some(owner)))
    }

    /// A point to return to when a block ends.
    pub fn mark(&self) -> usize {
        self.order.len()
    }

    pub fn release(&mut self, mark: usize) {
        self.order.drain(mark..).for_each(|name| _ = self.visible.remove(&name));
    }
}
