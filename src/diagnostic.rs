//! Places in source files, and messages about them.

use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// A decoded file. Lines end in `\n`.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// The Python package wrote it, and no user has seen it. So messages do not point into it.
    pub is_generated: bool,
}

impl Source {
    pub fn new(name: String, text: String) -> Source {
        Source { name, text, is_generated: false }
    }

    /// The last part of its path, if it is a file.
    pub fn file_name(&self) -> Option<&str> {
        self.name.rsplit('/').next().filter(|_| !self.name.starts_with('<'))
    }

    /// The line on which a span starts, counted from 1.
    pub fn line_of(&self, span: Span) -> usize {
        line_at(self.text.as_bytes(), span.start as usize)
    }

    /// As in `saxpy.py:3`.
    pub fn place_of(&self, span: Span) -> String {
        format!("{}:{}", self.name, self.line_of(span))
    }

    pub fn text_of(&self, span: Span) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }
}

pub fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// A range of bytes in one of a module's sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: u32, start: usize, end: usize) -> Span {
        Span { file, start: start as u32, end: end as u32 }
    }
}

/// An error. Boxed, because most results that might hold one do not.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Parts {
    message: String,
    span: Option<Span>,
    labels: Vec<(Span, String)>,
    /// The calls that led here, innermost first, each with the name of the function called.
    calls: Vec<(Span, String)>,
    notes: Vec<String>,
    help: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic(Box::new(Parts { message: message.into(), span: Some(span), ..Parts::default() }))
    }

    pub fn without_place(message: impl Into<String>) -> Diagnostic {
        Diagnostic(Box::new(Parts { message: message.into(), ..Parts::default() }))
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.0.labels.push((span, text.into()));
        self
    }

    pub fn called_from(mut self, span: Span, callee: &str) -> Diagnostic {
        self.0.calls.push((span, callee.to_owned()));
        self
    }

    /// The same message about another place, with no trace of the first.
    pub fn moved_to(mut self, span: Span) -> Diagnostic {
        (self.0.span, self.0.labels, self.0.calls) = (Some(span), Vec::new(), Vec::new());
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Diagnostic {
        self.0.notes.push(text.into());
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.0.help = Some(text.into());
        self
    }

    /// Adds "did you mean" for the candidate nearest to `word`, if one is near enough.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        let word = word.to_lowercase();
        let tolerance = (word.chars().count() / 3).clamp(1, 3);
        let nearest = candidates
            .into_iter()
            .filter(|candidate| candidate.len().abs_diff(word.len()) <= 4 * tolerance && word.len() <= 200)
            .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
            .min_by_key(|&(distance, _)| distance);
        match nearest {
            Some((distance, name)) if distance <= tolerance && distance < word.len() => {
                self.help(format!("did you mean `{name}`?"))
            }
            _ => self,
        }
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether it refuses input that is past one of `limits.rs`. Each such message names "the limit of" so much.
    pub fn is_about_a_limit(&self) -> bool {
        self.0.message.contains("the limit of")
    }

    pub fn span(&self) -> Option<Span> {
        self.0.span
    }

    /// Whether the two report one mistake, perhaps reached by different calls.
    pub fn repeats(&self, other: &Diagnostic) -> bool {
        (self.0.span, &self.0.message) == (other.0.span, &other.0.message)
    }

    pub fn render(&self, sources: &[Arc<Source>]) -> String {
        self.render_as(Level::ERROR, sources)
    }

    pub fn render_as_warning(&self, sources: &[Arc<Source>]) -> String {
        self.render_as(Level::WARNING, sources)
    }

    fn render_as(&self, level: Level<'static>, sources: &[Arc<Source>]) -> String {
        const CALLS_SHOWN: usize = 8;
        let Parts { message, span, labels, calls, notes, help } = &*self.0;
        let mut main = Group::with_title(level.primary_title(printable(message)));
        let mut marks: Vec<_> = span.iter().map(|&span| (span, AnnotationKind::Primary, None)).collect();
        marks.extend(labels.iter().map(|(span, text)| (*span, AnnotationKind::Context, Some(text.as_str()))));
        for same_file in marks.chunk_by(|a, b| a.0.file == b.0.file) {
            main = main.element(snippet(sources, same_file));
        }
        main = main.elements(notes.iter().map(|note| Level::NOTE.message(printable(note))));
        main = main.elements(help.iter().map(|help| Level::HELP.message(printable(help))));

        let mut groups = vec![main];
        let calls = Vec::from_iter(calls.iter().filter(|(span, _)| !sources[span.file as usize].is_generated));
        for (depth, (span, callee)) in calls.iter().enumerate() {
            if depth < CALLS_SHOWN || depth + 1 == calls.len() {
                let title = Level::NOTE.secondary_title(format!("in `{callee}`, called here"));
                groups.push(title.element(snippet(sources, &[(*span, AnnotationKind::Primary, None)])));
            }
        }
        Renderer::plain().render(&groups)
    }
}

type Mark<'a> = (Span, AnnotationKind, Option<&'a str>);

/// The marked lines of one file. A mark stops at the end of its first line.
fn snippet<'a>(sources: &'a [Arc<Source>], marks: &[Mark<'a>]) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let source = &sources[marks[0].0.file as usize];
    let text = source.text.as_str();
    let boundary = |offset: u32| (0..=text.len().min(offset as usize)).rfind(|&at| text.is_char_boundary(at));
    let line_end = |offset: usize| text[offset..].find('\n').map_or(text.len(), |length| offset + length);
    let ranges: Vec<_> = marks
        .iter()
        .map(|(span, ..)| {
            let start = boundary(span.start).unwrap_or(0);
            start..boundary(span.end).unwrap_or(0).clamp(start, line_end(start))
        })
        .collect();
    // Handing over only these lines keeps a message about a large file cheap.
    let first = ranges.iter().map(|range| range.start).min().unwrap_or(0);
    let first = text[..first].rfind('\n').map_or(0, |newline| newline + 1);
    let last = line_end(ranges.iter().map(|range| range.end).max().unwrap_or(0));
    let annotations = marks
        .iter()
        .zip(ranges)
        .map(|(&(_, kind, label), range)| kind.span(range.start - first..range.end - first).label(label));
    Snippet::source(&text[first..last])
        .line_start(line_at(text.as_bytes(), first))
        .path(source.name.as_str())
        .annotations(annotations)
}

/// Messages quote users' text, which must not steer the terminal or fill it.
fn printable(text: &str) -> String {
    const LONGEST: usize = 1000;
    let shown = text.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain(text.chars().nth(LONGEST).map(|_| '…')).collect()
}
