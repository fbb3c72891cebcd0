//! `print` and `printf`. The device sends back the values, and the host formats them as Python would.

use rustpython_format::FormatSpec;
use rustpython_format::cformat::{CFormatPart, CFormatString, CFormatType};
use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::source::syntax;
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::Kind;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;

/// Widths and precisions have at most this many digits.
const DIGITS: usize = 2;
/// The most values in one `print`.
const VALUES: usize = 64;

#[derive(Default)]
struct Line {
    pieces: Vec<Piece>,
    values: Vec<Value>,
}

impl Line {
    fn text(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(earlier)) => earlier.push_str(text),
            _ => self.pieces.push(Piece::Text(text.into())),
        }
    }
}

fn has_long_number(format: &str) -> bool {
    format.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.trim_start_matches('0').len() > DIGITS)
}

impl Lowerer<'_, '_> {
    pub fn print(&mut self, call: &ast::ExprCall) -> Res<()> {
        let (mut separator, mut end) = (" ".into(), "\n".into());
        for keyword in &call.keywords {
            match (keyword.arg.as_deref(), self.expr(&keyword.value)?) {
                (Some("sep"), Value::Text(text)) => separator = text,
                (Some("end"), Value::Text(text)) => end = text,
                (Some("sep" | "end"), Value::None) | (Some("flush"), _) => {}
                _ => {
                    return Err(Diagnostic::new(
                        self.span_of(keyword),
                        "`print` takes the keywords `sep` and `end`, as strings, in a kernel",
                    )
                    .into());
                }
            }
        }
        let mut line = Line::default();
        for (position, arg) in call.args.iter().enumerate() {
            line.text(if position > 0 { &separator } else { "" });
            self.printable(arg, &mut line)?;
        }
        line.text(&end);
        self.send(line, self.span_of(call))
    }

    fn printable(&mut self, expr: &ast::Expr, line: &mut Line) -> Res<()> {
        let span = self.span_of(expr);
        match expr {
            ast::Expr::JoinedStr(joined) => joined.values.iter().try_for_each(|part| self.printable(part, line)),
            ast::Expr::FormattedValue(field) => {
                let spec = match field.format_spec.as_deref() {
                    Some(ast::Expr::JoinedStr(spec)) => {
                        spec.values.iter().map(syntax::string).collect::<Option<String>>()
                    }
                    _ => Some(String::new()),
                };
                let spec = spec.ok_or_else(|| Diagnostic::new(span, "a format must be a constant in a kernel"))?;
                let style =
                    if field.conversion.is_none() || !spec.is_empty() { Style::Format(spec) } else { Style::Str };
                let value = self.after(&mut line.values, |lowerer| lowerer.expr(&field.value))?;
                self.append(value, style, line, span)
            }
            ast::Expr::BinOp(op)
                if op.op == ast::Operator::Mod
                    && let Some(format) = syntax::string(&op.left) =>
            {
                let values = match self.after(&mut line.values, |lowerer| lowerer.expr(&op.right))? {
                    Value::Tuple(values) => values,
                    value => vec![value],
                };
                self.percent(format, values, line, span)
            }
            _ => {
                let value = self.after(&mut line.values, |lowerer| lowerer.expr(expr))?;
                self.append(value, Style::Str, line, span)
            }
        }
    }

    fn append(&mut self, value: Value, style: Style, line: &mut Line, span: Span) -> Res<()> {
        let is_plain =
            style == Style::Str || style == Style::Format(String::new()) || style == Style::Percent("%s".into());
        match value {
            Value::Text(text) if is_plain => line.text(&text),
            Value::None if is_plain => line.text("None"),
            Value::Tuple(items) if is_plain => {
                let last = if items.len() == 1 { ",)" } else { ")" };
                line.text("(");
                for (position, item) in items.into_iter().enumerate() {
                    line.text(if position > 0 { ", " } else { "" });
                    self.append(item, Style::Str, line, span)?;
                }
                line.text(last);
            }
            Value::Object(Object { form: Form::Record(class), items, .. }) if is_plain => {
                line.text(&format!("{}(", class.name));
                for (position, (name, item)) in class.fields.iter().zip(items).enumerate() {
                    line.text(&format!("{}{name}=", if position > 0 { ", " } else { "" }));
                    self.append(item, Style::Str, line, span)?;
                }
                line.text(")");
            }
            Value::Object(_) if is_plain && (value.is_tensor() || Self::is_sequence(&value)) => {
                let separator = if value.is_tensor() { " " } else { ", " };
                line.text("[");
                for (position, item) in self.expect_items(&value, span)?.into_iter().enumerate() {
                    line.text(if position > 0 { separator } else { "" });
                    self.append(item, Style::Str, line, span)?;
                }
                line.text("]");
            }
            value => {
                let scalar = self.expect_scalar(value, span)?;
                let suits = match (&style, scalar.class().kind()) {
                    _ if is_plain => true,
                    (Style::Format(spec), _) if has_long_number(spec) || spec.ends_with(['c', 'n']) => false,
                    (Style::Format(spec), Kind::Float) => {
                        FormatSpec::parse(spec).is_ok_and(|spec| spec.format_float(1.0).is_ok())
                    }
                    (Style::Format(spec), Kind::Bool | Kind::Int) => {
                        FormatSpec::parse(spec).is_ok_and(|spec| spec.format_int(&1.into()).is_ok())
                    }
                    (_, kind) => kind != Kind::Complex,
                };
                if !suits {
                    return Err(Diagnostic::new(
                        span,
                        format!("this format cannot print {} in a kernel", scalar.class().as_type()),
                    )
                    .into());
                }
                let class = scalar.class().computed().at_run_time();
                line.pieces.push(Piece::Value(Printed { dtype: class.dtype, style }));
                line.values.push(Scalar::new(self.convert(scalar, class.dtype, span)?, class).into());
            }
        }
        Ok(())
    }

    /// `format % values`
    fn percent(&mut self, format: &str, values: Vec<Value>, line: &mut Line, span: Span) -> Res<()> {
        let bad = |what: &str| Diagnostic::new(span, format!("this format {what}"));
        let (mut values, mut rest) = (values.into_iter(), format);
        while let Some((text, after)) = rest.split_once('%') {
            line.text(text);
            // C's length letters mean nothing here: each value has a type of its own.
            let end = after
                .find(|c: char| !"-+ #0123456789.hlLzjt".contains(c))
                .ok_or_else(|| bad("ends inside a conversion"))?;
            let (flags, tail) = after.split_at(end);
            let mut tail = tail.chars();
            let letter = tail
                .next()
                .filter(|&letter| "%diuxXoeEfFgGs".contains(letter))
                .ok_or_else(|| bad("has a conversion that kernels do not support"))?;
            rest = tail.as_str();
            if letter == '%' {
                line.text("%");
                continue;
            }
            let conversion = format!("%{}{letter}", flags.trim_end_matches(char::is_alphabetic));
            let is_valid = |parsed: CFormatString| {
                parsed.iter().all(
                    |(_, part)| matches!(part, CFormatPart::Spec(spec) if spec.format_type != CFormatType::Character),
                )
            };
            if has_long_number(&conversion) || !conversion.parse().is_ok_and(is_valid) {
                return Err(bad("has a conversion that kernels do not support").into());
            }
            self.append(
                values.next().ok_or_else(|| bad("has more conversions than values"))?,
                Style::Percent(conversion),
                line,
                span,
            )?;
        }
        line.text(rest);
        if values.next().is_some() { Err(bad("has fewer conversions than values").into()) } else { Ok(()) }
    }

    pub fn printf(&mut self, arguments: Arguments) -> Res<()> {
        let span = arguments.span;
        let mut values = arguments.by_position()?.into_iter().map(|(value, _)| value);
        let Some(Value::Text(format)) = values.next() else {
            return Err(Diagnostic::new(span, "the first argument of `printf` must be a string").into());
        };
        let mut line = Line::default();
        self.percent(&format, values.collect(), &mut line, span)?;
        self.send(line, span)
    }

    fn send(&mut self, Line { pieces, values }: Line, span: Span) -> Res<()> {
        if values.len() > VALUES {
            return Err(Diagnostic::new(span, format!("this prints more than the limit of {VALUES} values")).into());
        }
        let mut exprs = Vec::new();
        for value in values {
            let value = self.expect_scalar(value, span)?.expr;
            if value.ty.is_complex() {
                let value = self.repeatable("printed", value);
                exprs.extend([UnaryOp::Real, UnaryOp::Imaginary].map(|part| Expr::unary(part, value.clone())));
            } else {
                exprs.push(value);
            }
        }
        let site = self.site(span, SiteKind::Print(pieces));
        self.has_effects = true;
        self.emit(StmtKind::Print(site, exprs));
        Ok(())
    }
}
