//! A graph in Graphviz's language.

use super::action::Entry;
use super::step::Step;

pub fn draw(entries: &[Entry], steps: &[Step]) -> String {
    let mut lines = vec!["digraph pykern {".to_owned(), "    node [shape=box];".to_owned()];
    let mut nodes: Vec<_> = entries.iter().enumerate().map(|(at, entry)| node(at, entry)).collect();
    for step in steps.iter().filter(|step| step.entries.len() > 1) {
        let (first, last) = (step.entries.start, step.entries.end - 1);
        nodes[step.entries.clone()].iter_mut().for_each(|node| node.insert_str(0, "    "));
        nodes[first].insert_str(0, &format!("    subgraph cluster_{first} {{\n        label=\"fused\";\n"));
        nodes[last].push_str("\n    }");
    }
    lines.extend(nodes);
    for (at, entry) in entries.iter().enumerate() {
        let ordered = entry.after_sequence.iter().filter(|earlier| entry.after_data.binary_search(earlier).is_err());
        lines.extend(entry.after_data.iter().map(|earlier| format!("    n{earlier} -> n{at};")));
        lines.extend(ordered.map(|earlier| format!("    n{earlier} -> n{at} [style=dashed];")));
    }
    lines.join("\n") + "\n}\n"
}

fn node(at: usize, Entry { operation, action, .. }: &Entry) -> String {
    let arguments: Vec<_> = operation.arguments().map(|(name, argument)| format!("{name}={argument}")).collect();
    let (queue, style) = if action.is_aside() { (", io queue", ", style=rounded") } else { ("", "") };
    let place = format!("{}{queue}, from {}", operation.place(), operation.0.source);
    let label = [operation.name(), arguments.join(", "), place].map(|line| escaped(&line)).join("\\n");
    format!("    n{at} [label=\"{label}\"{style}];")
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}
