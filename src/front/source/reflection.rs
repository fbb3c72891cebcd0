//! Finds the code in a file that may assign any module-level name at all, as `globals()["N"] = 5` does.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::scan::Skeleton;

/// Where such code is, and where a function or a class that has some is called. In rising order.
pub fn places(text: &str, skeleton: &Skeleton) -> Vec<usize> {
    // The top-level function or class around a place.
    let definition = |at: usize| {
        let statements = &skeleton.statements[..skeleton.statements.partition_point(|it| it.range.start <= at)];
        let mut words = text[statements.last()?.header..].split(|c: char| c != '_' && !c.is_alphanumeric());
        words.next().filter(|first| ["def", "class"].contains(first)).and(words.find(|word| !word.is_empty()))
    };
    let is_direct = |word: &&Range<usize>| reaches_globals(text, word, definition(word.start).is_some());
    let mut pending: Vec<_> = skeleton.applied.iter().filter(is_direct).map(|word| word.start).collect();
    let mut calls: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for word in skeleton.applied.iter().take_while(|_| !pending.is_empty()) {
        calls.entry(&text[word.clone()]).or_default().push(word.start);
    }
    let mut places = Vec::new();
    while let Some(at) = pending.pop() {
        places.push(at);
        pending.extend(definition(at).and_then(|name| calls.remove(name)).unwrap_or_default());
    }
    places.sort_unstable();
    places
}

/// Whether `word` gets hold of the module's names, other than to read them.
fn reaches_globals(text: &str, word: &Range<usize>, in_definition: bool) -> bool {
    let (before, after) = (&text[..word.start], &text[word.end..]);
    let rest = match &text[word.clone()] {
        "modules" if after.starts_with("[__name__]") => return !before.ends_with("getattr(sys."),
        _ if before.ends_with('.') => return false,
        "exec" => return !in_definition,
        "globals" => after.strip_prefix("()"),
        "locals" | "vars" if !in_definition => after.strip_prefix("()"),
        _ => None,
    };
    rest.and_then(|rest| rest.lines().next().or(Some(""))).is_some_and(|line| {
        let reads = [".get(", ".items(", ".keys(", ".values("].iter().any(|method| line.starts_with(method));
        !(reads || before.ends_with(" in ") || before.ends_with("**") || line.starts_with('[') && !line.contains('='))
    })
}
