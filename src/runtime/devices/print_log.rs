//! Writes out what a kernel printed on a device with memory of its own.

use std::io::{self, Write};

use crate::compile::Checked;
use crate::driver::Finished;
use crate::runtime::output::write_out;

/// Each record starts with its site and its tag.
const HEADER_WORDS: usize = 2;

pub fn print_log(kernel: &Checked, finished: &Finished) {
    let (mut rest, mut text, mut shown, mut longest) = (&finished.log[..], String::new(), 0, HEADER_WORDS);
    while let [site @ (1..), _tag, after @ ..] = rest
        && let Some((values, after)) = kernel.print_arity(site - 1).and_then(|arity| after.split_at_checked(arity))
    {
        text += &kernel.format_print(site - 1, values);
        (rest, shown, longest) = (after, shown + 1, longest.max(values.len() + HEADER_WORDS));
    }
    write_out(&text);
    // Kernels stop counting soon after the log is full, so the number is a lower bound.
    let lost_words = finished.log_words_asked - (finished.log.len() - rest.len());
    if lost_words > 0 {
        let (name, lost) = (&kernel.name, (lost_words / longest).max(1));
        _ = writeln!(
            io::stderr(),
            "warning: kernel `{name}` printed too much: {shown} prints shown, at least {lost} dropped"
        );
    }
}
