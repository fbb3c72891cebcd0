//! The comment that tells a reader how to launch a kernel without pykern.

use super::plain::PlainKernel;
use super::printer::{Printer, WIDTH};
use crate::dtype::DType;
use crate::ir::*;
use crate::options::Backend;
use crate::structure::Structure;

/// `offsets` names the parameters that place CUDA's local arguments after the first.
pub fn notes(kernel: &PlainKernel, printer: &Printer, offsets: &[(ArrayId, String)]) -> Vec<String> {
    let (function, backend) = (printer.function, printer.file.dialect.backend);
    let dimensions = ["one dimension", "two dimensions", "three dimensions"][kernel.axes - 1];
    let axes = ["x", "x and y", "x, y and z"][kernel.axes - 1];
    let mut sentences = vec![match (backend, kernel.whole_groups) {
        (Backend::C, false) => {
            format!("One call runs every work-item of a launch in {dimensions}, on the calling thread.")
        }
        (Backend::C, true) => format!("One call runs every group of a launch in {dimensions}, on the calling thread."),
        (Backend::OpenCl, false) => {
            format!("Launch it in {dimensions}, with a global size of exactly the work-items wanted.")
        }
        (Backend::OpenCl, true) => format!("Launch it in {dimensions}."),
        (Backend::Cuda, false) => {
            format!("Launch it along {axes}, with blocks of any size that cover the global size.")
        }
        (Backend::Cuda, true) => format!("Launch it along {axes}; a block is a group."),
    }];
    if kernel.whole_groups {
        sentences.push("Every work-item of every group runs, so the size must be a multiple of the group's unless the kernel tests its ids.".into());
    }
    let per_item = function.arrays.iter().filter(|array| matches!(array.shape[0], Dim::Var(_)));
    let bytes: usize =
        per_item.map(|array| Array { shape: array.shape[1..].into(), ..array.clone() }.fixed_bytes()).sum();
    sentences.extend((bytes > 0).then(|| format!("It takes {bytes} bytes of stack for each work-item of a group.")));
    let holds_records = |param: &Param| match param.holder {
        Holder::Array(array) => matches!(function.arrays[array.0].element.as_deref(), Some(Structure::Record { .. })),
        Holder::Var(_) => false,
    };
    if function.params.iter().any(holds_records) {
        sentences
            .push("An array of records is laid out as C lays out their structs, which is NumPy's `align=True`.".into());
    }
    sentences.extend(kernel.assumptions.iter().map(|assumption| (*assumption).to_owned()));
    let mut lines = wrap(&sentences.join(" "));

    let mut rows = Vec::new();
    for param in &function.params {
        let name = match param.holder {
            Holder::Var(var) => &printer.vars[var.0],
            Holder::Array(array) => &printer.arrays[array.0],
        };
        let meaning = match (param.meaning, param.holder) {
            (Meaning::Extent(array, _), _) if function.arrays[array.0].shape.len() == 1 => {
                format!("the number of elements in {}", printer.arrays[array.0])
            }
            (Meaning::Extent(array, axis), _) => format!("{}.shape[{axis}]", printer.arrays[array.0]),
            (Meaning::Query(Query::GlobalSize(axis)), _) => format!("the number of work-items along axis {axis}"),
            (Meaning::Query(Query::LocalSize(axis)), _) => format!("the size of a group along axis {axis}"),
            (Meaning::Query(Query::NumGroups(axis)), _) => format!("the number of groups along axis {axis}"),
            (Meaning::Argument(position), Holder::Array(array)) => {
                let Array { space, shape, element, .. } = &function.arrays[array.0];
                let place = match backend {
                    _ if *space != Space::Local => {
                        (shape.len() > 1).then(|| format!("{} dimensions, in C order", shape.len()))
                    }
                    Backend::C => Some("room for one group's local memory".into()),
                    Backend::OpenCl => Some("local memory for the whole group".into()),
                    Backend::Cuda if offsets.iter().any(|(placed, _)| *placed == array) => continue,
                    Backend::Cuda => Some("starts the dynamic shared memory, and is not passed".into()),
                };
                let whole =
                    element.as_deref().map(|element| Structure::Array { rank: 1, element: element.clone().into() });
                let leaves = kernel.types.iter().skip(position).take(whole.map_or(1, |whole| whole.leaves("").len()));
                let halves = leaves.copied().any(|ty| ty == DType::F16).then(|| match element {
                    Some(_) => "a half-precision float is held as its bits".to_owned(),
                    None => "the bits of half-precision floats".to_owned(),
                });
                place.into_iter().chain(halves).collect::<Vec<_>>().join("; ")
            }
            (Meaning::Argument(_), Holder::Var(var)) => members_of(function, var).unwrap_or_default(),
            _ => continue,
        };
        rows.extend((!meaning.is_empty()).then_some((name, meaning)));
    }
    rows.extend(offsets.iter().map(|(array, name)| {
        (
            name,
            format!(
                "where {} starts in the dynamic shared memory, in bytes; a multiple of 16",
                printer.arrays[array.0]
            ),
        )
    }));
    let widest = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    lines.extend(rows.into_iter().map(|(name, meaning)| format!("  {name:widest$}  {meaning}")));
    lines
}

/// What a number means, if it is a member of an enum.
fn members_of(function: &Function, var: VarId) -> Option<String> {
    function.groupings.named.iter().find_map(|grouping| match &grouping.structure {
        Structure::Enum { name, members } if grouping.name == function.vars[var.0].name => {
            let members = members.iter().enumerate().map(|(at, member)| format!("{at} for {member}"));
            Some(format!("a member of {name}: {}", Vec::from_iter(members).join(", ")))
        }
        _ => None,
    })
}

fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| "// ".len() + line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into()),
        }
    }
    lines
}
