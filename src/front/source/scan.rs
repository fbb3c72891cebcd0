//! Cuts a file into its top-level statements without parsing it.
//!
//! Each is then parsed by itself, so that host code which the parser cannot read does not stop a kernel beside it.
//! The parser recurses, so depth is measured here first.

use std::ops::Range;

use crate::limits;

#[derive(Default)]
pub struct Skeleton {
    pub statements: Vec<Extent>,
    pub comments: Vec<Range<usize>>,
    /// With their prefixes. Those within an f-string's fields come before it.
    pub strings: Vec<Range<usize>>,
    /// The f-strings and t-strings that are within no other.
    pub formatted: Vec<Range<usize>>,
    /// The names in `global` statements.
    pub globals: Vec<Range<usize>>,
    /// The words that a `(` or a `[` follows.
    pub applied: Vec<Range<usize>>,
    /// A bracket or string that runs to the end of the file, and so hides whatever follows it.
    pub unclosed: Option<Problem>,
    /// A bound on the height of any statement that is within the limits.
    pub height: usize,
}

/// One top-level statement, from the start of its first line.
pub struct Extent {
    pub range: Range<usize>,
    /// Where its first line that is not a decorator begins.
    pub header: usize,
    pub indented: bool,
    /// The names that `:=` assigns in it.
    pub named: Vec<Range<usize>>,
    pub problem: Option<Problem>,
}

/// The calls and subscripts around a chain of operators add to its measured height.
const SLACK: usize = 8;

pub type Problem = (usize, String);

pub fn skeleton(text: &str) -> Skeleton {
    let mut scanner = Scanner { text: text.as_bytes(), at: 0, skeleton: Skeleton::default(), indents: Vec::new() };
    scanner.file();
    scanner.skeleton
}

/// The indentation of a block: its width with tabs of eight and of one, which must agree on every comparison.
#[derive(Clone, Copy, Default)]
struct Indent {
    wide: usize,
    narrow: usize,
    elifs: usize,
}

/// The levels of precedence, loosest first.
#[derive(Clone, Copy)]
enum Level {
    Logic,
    Comparison,
    Or,
    Xor,
    And,
    Shift,
    Sum,
    /// Products, powers and unary operators.
    Tight,
}

const LEVELS: usize = Level::Tight as usize + 1;

/// An upper bound on the height of the tree inside one pair of brackets.
#[derive(Default)]
struct Height {
    /// Of the items before the last comma.
    finished: usize,
    /// By level of precedence: the operators since the last looser one, and the most that there have been.
    operators: [(usize, usize); LEVELS],
    lambdas: usize,
    /// Calls, subscripts and attributes since the last operator.
    trailers: usize,
    /// The tallest run of those in this item.
    longest_trail: usize,
    /// The tallest bracket in this item.
    inner: usize,
}

impl Height {
    fn total(&self) -> usize {
        let operators: usize = self.operators.iter().map(|(_, most)| most).sum();
        self.finished.max(operators + self.lambdas + self.longest_trail + self.inner)
    }

    fn operator(&mut self, level: Level) {
        let (run, most) = &mut self.operators[level as usize];
        (*run, *most) = (*run + 1, (*run + 1).max(*most));
        self.operators[level as usize + 1..].iter_mut().for_each(|(run, _)| *run = 0);
        self.trailers = 0;
    }

    fn trailer(&mut self) {
        self.trailers += 1;
        self.longest_trail = self.longest_trail.max(self.trailers);
    }

    fn comma(&mut self) {
        *self = Height { finished: self.total(), lambdas: self.lambdas, ..Height::default() };
    }
}

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    skeleton: Skeleton,
    indents: Vec<Indent>,
}

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

impl<'a> Scanner<'a> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn complain(&mut self, at: usize, message: String) {
        if let Some(statement) = self.skeleton.statements.last_mut() {
            statement.problem.get_or_insert((at, message));
        }
    }

    fn file(&mut self) {
        let mut decorated = false;
        while self.at < self.text.len() {
            let line = self.at;
            let indent = self.indentation();
            match self.peek() {
                Some(b'#') => self.comment(),
                Some(b'\n') | None => self.at += 1,
                Some(first) => {
                    let start = self.at;
                    let word = self.word();
                    self.at = start;
                    let top = self.indents.first().is_none_or(|base| indent.wide <= base.wide);
                    let continues = decorated || [&b"elif"[..], b"else", b"except", b"finally"].contains(&word);
                    if top && (!continues || self.indents.is_empty()) {
                        let indented = indent.wide > 0;
                        self.skeleton.statements.push(Extent {
                            range: line..line,
                            header: start,
                            indented,
                            named: Vec::new(),
                            problem: None,
                        });
                        self.indents = vec![indent];
                    }
                    self.enter(indent, word == b"elif" || word == b"case", word == b"else");
                    let height = self.code(0, false);
                    let blocks: usize = self.indents.iter().map(|indent| 1 + indent.elifs).sum();
                    self.skeleton.height = self.skeleton.height.max(height + blocks);
                    if height > limits::CHAIN + SLACK {
                        self.complain(
                            start,
                            format!("this expression chains more than the limit of {} operators", limits::CHAIN),
                        );
                    }
                    if let Some(statement) = self.skeleton.statements.last_mut() {
                        statement.range.end = self.at.min(self.text.len());
                        if top && decorated {
                            statement.header = start;
                        }
                    }
                    decorated = top && first == b'@';
                }
            }
        }
    }

    fn global_names(&mut self) {
        while self.peek().is_some_and(|byte| b" ,\t".contains(&byte)) {
            let start = self.at + 1;
            self.at = start;
            if !self.word().is_empty() {
                self.skeleton.globals.push(start..self.at);
            }
        }
    }

    fn indentation(&mut self) -> Indent {
        let mut indent = Indent::default();
        loop {
            match self.peek() {
                Some(b' ') => indent = Indent { wide: indent.wide + 1, narrow: indent.narrow + 1, elifs: 0 },
                Some(b'\t') => indent = Indent { wide: (indent.wide / 8 + 1) * 8, narrow: indent.narrow + 1, elifs: 0 },
                Some(b'\x0c') => indent = Indent::default(),
                _ => return indent,
            }
            self.at += 1;
        }
    }

    /// Keeps the stack of blocks in step with a line that has this indentation.
    fn enter(&mut self, indent: Indent, is_elif: bool, is_else: bool) {
        while self.indents.len() > 1 && self.indents.last().is_some_and(|last| last.wide > indent.wide) {
            self.indents.pop();
        }
        let Some(last) = self.indents.last_mut() else { return };
        let consistent = indent.wide.cmp(&last.wide) == indent.narrow.cmp(&last.narrow);
        if indent.wide > last.wide {
            self.indents.push(indent);
        } else if !is_else {
            last.elifs = if is_elif { last.elifs + 1 } else { 0 };
        }
        if !consistent {
            self.complain(self.at, "this indentation mixes tabs and spaces ambiguously".into());
        } else if self.indents.len() > limits::NESTING + 1 {
            self.complain(self.at, format!("blocks nest deeper than the limit of {}", limits::NESTING));
        } else if is_elif && self.indents.iter().map(|indent| indent.elifs).sum::<usize>() > limits::CHAIN {
            self.complain(
                self.at,
                format!("there are more `elif` or `case` branches than the limit of {}", limits::CHAIN),
            );
        }
    }

    fn comment(&mut self) {
        let start = self.at;
        while self.peek().is_some_and(|byte| byte != b'\n') {
            self.at += 1;
        }
        self.skeleton.comments.push(start..self.at);
    }

    fn word(&mut self) -> &'a [u8] {
        let start = self.at;
        while self.peek().is_some_and(is_word) {
            self.at += 1;
        }
        &self.text[start..self.at]
    }

    /// Reads a logical line, or an f-string's field up to its `}` or `:`. Gives a bound on the height of its tree.
    fn code(&mut self, depth: usize, in_field: bool) -> usize {
        let mut outer: Vec<(usize, Height)> = Vec::new();
        let (mut height, mut last_word, mut follows_operand) = (Height::default(), 0..0, false);
        while let Some(byte) = self.peek() {
            let start = self.at;
            match byte {
                b'\n' if outer.is_empty() && !in_field => {
                    self.at += 1;
                    break;
                }
                b'}' | b':' if outer.is_empty() && in_field => break,
                b'#' => self.comment(),
                b'"' | b'\'' => height.inner = height.inner.max(self.string(b"", depth + outer.len())),
                _ if is_word(byte) => match self.word() {
                    prefix if prefix.len() <= 2 && matches!(self.peek(), Some(b'"' | b'\'')) => {
                        height.inner = height.inner.max(self.string(prefix, depth + outer.len()));
                    }
                    b"lambda" => height.lambdas += 1,
                    b"not" | b"if" | b"and" | b"or" | b"yield" => height.operator(Level::Logic),
                    b"await" => height.operator(Level::Tight),
                    b"else" | b"in" => height.trailers = 0,
                    b"global" => self.global_names(),
                    _ => last_word = start..self.at,
                },
                _ => {
                    self.at += 1;
                    match byte {
                        b'\\' => self.at += 1,
                        b'(' | b'[' | b'{' => {
                            self.skeleton.applied.extend((last_word.end == start).then(|| last_word.clone()));
                            height.trailer();
                            outer.push((start, std::mem::take(&mut height)));
                            if depth + outer.len() > limits::NESTING {
                                self.complain(
                                    start,
                                    format!("brackets nest deeper than the limit of {}", limits::NESTING),
                                );
                            }
                        }
                        b')' | b']' | b'}' => {
                            if let Some((_, around)) = outer.pop() {
                                height = Height { inner: around.inner.max(height.total()), ..around };
                            }
                        }
                        b',' | b';' => height.comma(),
                        b'.' => height.trailer(),
                        b':' if self.peek() == Some(b'=') => self
                            .skeleton
                            .statements
                            .last_mut()
                            .into_iter()
                            .for_each(|it| it.named.push(last_word.clone())),
                        b'*' | b'/' if self.peek() == Some(byte) => {}
                        b'<' | b'>' if self.peek() == Some(byte) => {
                            self.at += 1;
                            height.operator(Level::Shift)
                        }
                        b'<' | b'>' => height.operator(Level::Comparison),
                        b'|' => height.operator(Level::Or),
                        b'^' => height.operator(Level::Xor),
                        b'&' => height.operator(Level::And),
                        // After an `e`, it may be the sign of an exponent.
                        b'+' | b'-' if follows_operand && !b"eE".contains(&self.text[start - 1]) => {
                            height.operator(Level::Sum)
                        }
                        b'+' | b'-' | b'*' | b'/' | b'%' | b'~' | b'@' => height.operator(Level::Tight),
                        _ => {}
                    }
                }
            }
            if !byte.is_ascii_whitespace() && !b"#\\".contains(&byte) {
                follows_operand = is_word(byte) && &self.text[start..self.at] != b"await" || b")]}.\"'".contains(&byte);
            }
        }
        if let Some(&(start, _)) = outer.first() {
            let bracket = char::from(self.text[start]);
            self.skeleton.unclosed.get_or_insert((start, format!("this `{bracket}` is never closed")));
        }
        height.total()
    }

    /// Reads a string from its opening quote, and gives the height of the tallest field in it.
    fn string(&mut self, prefix: &[u8], depth: usize) -> usize {
        let has_fields =
            prefix.iter().any(|byte| b"ftFT".contains(byte)) && prefix.iter().all(|byte| b"ftrFTR".contains(byte));
        // A keyword may touch a string, as in `if"a"in names`.
        let is_prefix = prefix.iter().all(|byte| b"bfrtuBFRTU".contains(byte));
        let (start, earlier) = (self.at - if is_prefix { prefix.len() } else { 0 }, self.skeleton.formatted.len());
        let height = self.quoted(has_fields, is_prefix && prefix.iter().any(|byte| b"rR".contains(byte)), depth);
        let range = start..self.at.min(self.text.len());
        self.skeleton.formatted.truncate(earlier);
        self.skeleton.formatted.extend(has_fields.then(|| range.clone()));
        self.skeleton.strings.push(range);
        height
    }

    fn quoted(&mut self, has_fields: bool, is_raw: bool, depth: usize) -> usize {
        let start = self.at;
        let triple = [self.text[start]; 3];
        let quote = if self.text[start..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
        let mut height = 0;
        self.at += quote.len();
        while let Some(byte) = self.peek() {
            if self.text[self.at..].starts_with(quote) {
                self.at += quote.len();
                return height;
            }
            let next = self.text.get(self.at + 1).copied();
            match byte {
                b'\n' if quote.len() == 1 => return height,
                b'\\' if has_fields && next == Some(b'{') => self.at += 1,
                b'\\' if !is_raw && self.text[self.at..].starts_with(b"\\N{") => self.at += 3,
                b'\\' => self.at += 2,
                b'{' if has_fields && next == Some(b'{') => self.at += 2,
                b'{' if has_fields && depth < limits::NESTING => {
                    self.at += 1;
                    height = height.max(self.code(depth + 1, true) + 1);
                }
                b'{' if has_fields => {
                    self.complain(self.at, format!("f-strings nest deeper than the limit of {}", limits::NESTING));
                    self.at += 1;
                }
                _ => self.at += 1,
            }
        }
        self.skeleton.unclosed.get_or_insert((start, "this string is never closed".into()));
        height
    }
}
