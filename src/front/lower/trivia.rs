//! Carries comments, blank lines and docstrings into the IR, for the reader of the generated source.

use rustpython_parser::ast;

use super::lowerer::Lowerer;
use crate::diagnostic::Span;
use crate::front::source::file::File;
use crate::front::source::syntax;
use crate::ir::{Stmt, StmtKind};

/// The text of a comment, unless it speaks only to Python's tools.
fn comment_text(comment: &str) -> Option<&str> {
    let directive =
        ["# noqa", "# type:", "# pylint:", "# pragma:", "# fmt:"].iter().filter_map(|mark| comment.find(mark)).min();
    let text = comment[..directive.unwrap_or(comment.len())].trim_end();
    text.strip_prefix('#').map(|text| text.strip_prefix(' ').unwrap_or(text))
}

/// A function's docstring, or else the comments just above it.
pub fn documentation(file: &File, def: &ast::StmtFunctionDef) -> Option<String> {
    let lines: Vec<&str> = match syntax::docstring(&def.body) {
        Some(text) => {
            let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
            let common = text.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
            text.trim().lines().map(|line| line[indent(line).min(common)..].trim_end()).collect()
        }
        None => {
            let start = def.decorator_list.first().map_or(file.span(def), |first| file.span(first)).start as usize;
            let before = file.source.text.get(..start).unwrap_or("").rsplit('\n').skip(1).map(str::trim_start);
            let mut above: Vec<_> = before.take_while(|line| line.starts_with('#')).collect();
            above.retain(|line| !line.starts_with("#!") && !line.contains("coding:") && !line.contains("coding="));
            above.into_iter().rev().filter_map(comment_text).collect()
        }
    };
    Some(lines.join("\n")).filter(|text| !text.is_empty())
}

impl Lowerer<'_, '_> {
    /// Places the comments and blank lines that come before the offset `end`.
    pub fn trivia_up_to(&mut self, end: usize, first_in_block: bool) {
        let file = &self.scope.file;
        let mut may_be_blank = !first_in_block;
        let first = file.comments.partition_point(|comment| comment.start < self.cursor);
        let comments = file.comments[first..].iter().take_while(|comment| comment.start < end).cloned();
        for comment in comments.chain(std::iter::once(end..end)) {
            let gap = file.source.text.get(self.cursor..comment.start).unwrap_or("");
            let mut inner_lines = gap.rsplit_once('\n').into_iter().flat_map(|(lines, _)| lines.split('\n').skip(1));
            if may_be_blank && inner_lines.any(|line| line.trim().is_empty()) {
                self.emit(StmtKind::Blank);
            }
            if let Some(text) = file.source.text.get(comment.clone()).and_then(comment_text) {
                let kind = StmtKind::Comment { text: text.into(), trailing: false };
                self.out.push(Stmt { kind, span: Span::new(file.id, comment.start, comment.end) });
                may_be_blank = true;
            }
            self.cursor = self.cursor.max(comment.end);
        }
    }

    /// Places the comments inside a simple statement that ends at `end`, and the one at the end of its line.
    pub fn trivia_after(&mut self, end: usize, has_code: bool) {
        let file = &self.scope.file;
        let on_the_line = |at: usize| {
            at < end || file.source.text.get(end..at).is_some_and(|gap| gap.trim_start_matches([' ', '\t']).is_empty())
        };
        let first = file.comments.partition_point(|comment| comment.start < self.cursor);
        self.cursor = self.cursor.max(end);
        for (count, comment) in
            file.comments[first..].iter().take_while(|comment| on_the_line(comment.start)).enumerate()
        {
            if let Some(text) = comment_text(&file.source.text[comment.clone()]) {
                self.emit(StmtKind::Comment { text: text.into(), trailing: has_code && count == 0 });
            }
            self.cursor = self.cursor.max(comment.end);
        }
    }
}
