//! Rewrites the syntax of Python 3.12 to 3.14 that the parser lacks. The text keeps its length, and so its spans.
//!
//! Host code cannot simply be skipped: it may change a constant, or share a class or an `if` with a kernel.

use rustpython_parser::{Parse, ast};

use super::scan::{self, is_word};

/// How far a list of exceptions or of type parameters is followed, so that the time taken stays linear.
const MOST_BYTES: usize = 4096;

/// The text of a statement that is within the limits, as the parser can read it.
pub fn as_older(text: &str) -> String {
    let skeleton = scan::skeleton(text);
    // With no strings and comments in the way.
    let mut code = text.as_bytes().to_vec();
    skeleton.comments.iter().for_each(|comment| code[comment.clone()].fill(b' '));
    skeleton.strings.iter().for_each(|string| code[string.clone()].fill(b'_'));

    let mut older = text.as_bytes().to_vec();
    for at in (0..code.len()).filter(|&at| at == 0 || !is_word(code[at - 1])) {
        match word_at(&code, at) {
            b"except" => keep_first_exception(&code, at, &mut older),
            keyword @ (b"def" | b"class" | b"type") => drop_type_defaults(&code, at + keyword.len(), &mut older),
            _ => {}
        }
    }
    for string in skeleton.formatted {
        // It may have been blanked with what was around it.
        if older[string.start] != b' ' && !is_readable(&text[string.clone()]) {
            simplify_string(&mut older[string]);
        }
    }
    String::from_utf8(older).unwrap_or_else(|_| text.into())
}

/// Whether the parser reads this string as it is written. If not, [`as_older`] changes its value.
pub fn is_readable(string: &str) -> bool {
    ast::Expr::parse(string, "").is_ok()
}

fn word_at(code: &[u8], at: usize) -> &[u8] {
    &code[at..at + code[at..].iter().take_while(|&&byte| is_word(byte)).count()]
}

fn after_spaces(code: &[u8], at: usize) -> usize {
    at + code[at..].iter().take_while(|byte| b" \t".contains(byte)).count()
}

/// The bytes from `start` that are in no further brackets, up to and with the bracket that closes around them.
fn outermost(code: &[u8], start: usize) -> impl Iterator<Item = (usize, u8)> {
    let depths = code.iter().enumerate().skip(start).take(MOST_BYTES).scan(0, |depth, (at, &byte)| {
        let before = *depth;
        *depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
        (before >= 0).then_some((before, at, byte))
    });
    depths.filter(|&(depth, ..)| depth == 0).map(|(_, at, byte)| (at, byte))
}

/// `except A, B:` becomes `except A   :`.
fn keep_first_exception(code: &[u8], start: usize, older: &mut [u8]) {
    let first_of = |wanted: &[u8]| outermost(code, start).find(|(_, byte)| wanted.contains(byte));
    if let (Some((comma, b',')), Some((colon, _))) = (first_of(b",:"), first_of(b":")) {
        older[comma..colon].fill(b' ');
    }
}

/// `first[T = int]` becomes `first[T      ]`.
fn drop_type_defaults(code: &[u8], start: usize, older: &mut [u8]) {
    let name = after_spaces(code, start);
    let bracket = after_spaces(code, name + word_at(code, name).len());
    if word_at(code, name).is_empty() || code.get(bracket) != Some(&b'[') {
        return;
    }
    let mut default = None;
    for (at, byte) in outermost(code, bracket + 1) {
        match byte {
            b'=' => _ = default.get_or_insert(at),
            b',' | b']' if let Some(start) = default.take() => older[start..at].fill(b' '),
            _ => {}
        }
    }
}

/// Makes an f-string of a t-string, or of one with strings or comments in its fields. The fields stay if they can, since
/// they may call something that changes a constant.
fn simplify_string(string: &mut [u8]) {
    let prefix = word_at(string, 0).len();
    string[..prefix].iter_mut().filter(|letter| b"tT".contains(letter)).for_each(|letter| *letter = b'f');
    let skeleton = scan::skeleton(&String::from_utf8_lossy(string));
    skeleton.comments.into_iter().for_each(|comment| string[comment].fill(b' '));
    skeleton.strings.into_iter().filter(|inner| inner.start > 0).for_each(|inner| string[inner].fill(b'_'));
    string.iter_mut().filter(|byte| **byte == b'\n').for_each(|byte| *byte = b' ');
    if !is_readable(&String::from_utf8_lossy(string)) {
        let quote = if string[prefix..].starts_with(&[string[prefix]; 3]) { 3 } else { 1 };
        let end = string.len().saturating_sub(quote);
        string.iter_mut().take(end).skip(prefix + quote).for_each(|byte| *byte = b' ');
    }
}
