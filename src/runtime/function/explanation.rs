//! What `--explain` says of a CPU function.

use crate::abi::heap::Service;
use crate::compile::{Checked, HeapPlan, Obstacle, Prange};
use crate::runtime::launch::builder::explanation;

/// For each line with array code, what it may ask of the runtime.
pub fn of_array_code(function: &Checked, plan: &HeapPlan) -> String {
    let mut spans = Vec::from_iter(plan.requests.iter().map(|request| request.span));
    spans.sort_by_key(|span| (span.file, span.start));
    let mut places = Vec::from_iter(spans.into_iter().map(|span| function.place_of(span)));
    places.dedup();
    let describe = |place: String| {
        let services = Vec::from_iter(
            plan.requests
                .iter()
                .filter(|request| function.place_of(request.span) == place)
                .map(|request| request.service),
        );
        let count =
            |noun: &str, is_it: fn(&Service) -> bool| match services.iter().filter(|service| is_it(service)).count() {
                0 => None,
                1 => Some(format!("1 {noun}")),
                count => Some(format!("{count} {noun}s")),
            };
        let counts = [
            count("kernel", |service| service.kernel().is_some()),
            count("sort", |service| matches!(service, Service::Sort { .. })),
            count("new array", |service| matches!(service, Service::Allocate { .. })),
            count("wait", |service| *service == Service::Read),
        ];
        let counts = Vec::from_iter(counts.into_iter().flatten()).join(", ");
        (!counts.is_empty()).then(|| format!("The array code at {place} has up to {counts}.\n"))
    };
    places.into_iter().filter_map(describe).collect()
}

/// `sources` has what was compiled for each loop that was launched.
pub fn of_pranges(pranges: &[Prange], sources: &[Option<String>]) -> String {
    if pranges.is_empty() {
        return "It has no `prange`, so it runs on one thread.\n".into();
    }
    let describe = |Prange { place, kernel, obstacle, .. }: &Prange| {
        let mut text = format!("The `prange` at {place} runs ");
        text += &match (kernel, obstacle) {
            (_, None) => "in parallel.\n".into(),
            (None, Some(Obstacle { reason, .. })) => format!("in order, because {reason}.\n"),
            (Some(_), Some(Obstacle { reason, .. })) => {
                format!("in parallel.\n  Fallback: {reason}. If so, or if its arrays overlap, it runs in order.\n")
            }
        };
        text.extend(obstacle.iter().map(|obstacle| format!("  Help: {}.\n", obstacle.help)));
        if let Some(number) = *kernel {
            let launch =
                sources[number].as_deref().map_or("This call ran no iteration of it in parallel.".into(), explanation);
            text.extend(launch.lines().map(|line| format!("  {line}\n")));
        }
        text
    };
    pranges.iter().map(describe).collect()
}
