//! What `--explain` says of a CPU function.

use crate::compile::{Obstacle, Prange};
use crate::runtime::launch::builder::explanation;

/// `sources` has what was compiled for each loop that was launched.
pub fn of_pranges(pranges: &[Prange], sources: &[Option<String>]) -> String {
    if pranges.is_empty() {
        return "It has no `prange`, so it runs on one thread.\n".into();
    }
    let describe = |Prange { place, kernel, obstacle }: &Prange| {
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
                sources[number].as_deref().map_or("This call ran no turn of it in parallel.".into(), explanation);
            text.extend(launch.lines().map(|line| format!("  {line}\n")));
        }
        text
    };
    pranges.iter().map(describe).collect()
}
