//! A web page that sets each line of Python beside the source that came from it. It has no script.

use std::ops::Range;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::dialect::Dialect;
use super::listing::{Listing, Origin};
use super::{literal, templates};

#[derive(Serialize)]
struct Line {
    number: String,
    class: &'static str,
    /// Escaped.
    text: String,
}

impl Line {
    fn new(at: usize, text: &str, comment: &str) -> Line {
        let class = if text.trim_start().starts_with(comment) { "comment" } else { "" };
        Line { number: (at + 1).to_string(), class, text: escaped(text) }
    }
}

/// Text that a browser shows as it is, and in its own order.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '<' | '>' | '"' | '\'' => format!("&#{};", u32::from(c)),
        _ if c != '\t' && literal::misleads(c) => c.escape_unicode().collect(),
        _ => c.into(),
    };
    text.chars().map(escape).collect()
}

impl Listing {
    /// It must have been traced.
    pub fn page(&self) -> String {
        #[derive(Serialize)]
        struct Values {
            title: String,
            language: &'static str,
            rows: Vec<[Vec<Line>; 2]>,
        }
        let lines = Vec::from_iter(self.lines().into_iter().enumerate());
        let mut python = Python {
            files: self.sources.iter().map(|source| source.text.lines().collect()).collect(),
            traced: lines.iter().filter_map(|(_, (origin, _))| *origin).collect(),
            shown: FxHashSet::default(),
        };
        let (mut rows, mut file) = (Vec::<[Vec<Line>; 2]>::new(), self.main);
        for run in
            lines.chunk_by(|(_, (first, _)), (_, (next, text))| first == next || next.is_none() && is_inner(text))
        {
            let mut left = Vec::new();
            if let (_, (Some(origin), _)) = run[0] {
                if std::mem::replace(&mut file, origin.file) != origin.file {
                    let name = self.sources[file].file_name().unwrap_or(&self.sources[file].name);
                    left.push(Line { number: String::new(), class: "file", text: escaped(name) });
                }
                left.extend(python.lines_for(origin));
            }
            rows.push([left, run.iter().map(|(at, (_, text))| Line::new(*at, text, "//")).collect()]);
        }
        // What comes before the first function goes beside the heading and the macros.
        if let (Some([left, _]), Some(main)) = (rows.first_mut(), python.files.get(self.main)) {
            let first = python.shown.iter().filter(|own| own.file == self.main).map(|own| own.line).min().unwrap_or(0);
            *left = main[..first].iter().enumerate().map(|(at, text)| Line::new(at, text, "#")).collect();
        }
        let language = Dialect::of(self.backend).title;
        let name = self.file_name().unwrap_or("Kernels");
        templates::PAGE.render(&Values { title: escaped(&format!("{name} as {language}")), language, rows })
    }
}

/// Whether a line with no place of its own belongs with the one before it, as a parameter or a brace does.
fn is_inner(text: &str) -> bool {
    text.starts_with([' ', '{', '}'])
}

struct Python<'a> {
    files: Vec<Vec<&'a str>>,
    /// The lines that some code came from.
    traced: FxHashSet<Origin>,
    shown: FxHashSet<Origin>,
}

impl Python<'_> {
    /// The line, with those around it that gave no code of their own. If it has been shown already, it is shown faintly.
    fn lines_for(&mut self, origin: Origin) -> Vec<Line> {
        let (file, texts) = (origin.file, &self.files[origin.file]);
        if self.shown.contains(&origin) {
            return vec![Line { class: "again", ..Line::new(origin.line, texts[origin.line], "#") }];
        }
        let lines = self.around(origin);
        self.shown.extend(lines.clone().map(|line| Origin { file, line }));
        lines.map(|line| Line::new(line, texts[line], "#")).collect()
    }

    fn around(&self, Origin { file, line }: Origin) -> Range<usize> {
        let texts = &self.files[file];
        let indent = |at: usize| texts[at].len() - texts[at].trim_start().len();
        let is_free =
            |&line: &usize| [&self.traced, &self.shown].iter().all(|set| !set.contains(&Origin { file, line }));
        // A decorator or an `else` leads up to it.
        let leads = |&at: &usize| texts[at].trim_start().starts_with('@') || indent(at) > 0 || indent(line) > 0;
        let follows = |&at: &usize| indent(at) >= indent(line).max(1) || texts[at].trim_start().starts_with([')', ']']);
        let start = (0..line).rev().take_while(|at| is_free(at) && leads(at)).last().unwrap_or(line);
        start..(line + 1..texts.len()).take_while(|at| is_free(at) && follows(at)).last().unwrap_or(line) + 1
    }
}
