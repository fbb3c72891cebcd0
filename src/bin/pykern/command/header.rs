//! Reads the dictionary at the start of a `.npy` file, which is a Python literal.

use pykern::DType;
use pykern::unstable::MAX_RANK;
use rustpython_parser::ast::{Constant, Expr};
use rustpython_parser::{Mode, Parse, Tok, lexer};

use super::array::{self, KINDS};
use super::table::{Column, Fields};

/// Room for 32 levels of records within records.
const MAX_BRACKETS: usize = 66;

pub struct Header {
    pub element: Element,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

pub enum Element {
    Number { dtype: DType, big_endian: bool },
    Record(Fields),
}

fn damaged() -> String {
    "its header is damaged".to_owned()
}

impl Header {
    /// Reads a dictionary such as `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }`.
    pub fn parse(text: &str) -> Result<Header, String> {
        let text = text.trim();
        let Some(Expr::Dict(dict)) = parse_literal(text) else { return Err(damaged()) };
        let entry = |wanted: &str| {
            let at = dict.keys.iter().position(|key| key.as_ref().and_then(string) == Some(wanted));
            at.filter(|_| dict.keys.len() == 3).map(|at| &dict.values[at]).ok_or_else(damaged)
        };
        let Some(&Constant::Bool(fortran_order)) = constant(entry("fortran_order")?) else { return Err(damaged()) };
        let element = element(entry("descr")?, text)?;
        let shape = shape(entry("shape")?)?;
        if shape.len() > MAX_RANK {
            return Err(format!("it has {} dimensions, and an array has at most {MAX_RANK}", shape.len()));
        }
        Ok(Header { element, fortran_order, shape })
    }
}

/// Reads a structured dtype alone.
pub fn fields_of(descr: &str) -> Result<Fields, String> {
    match element(&parse_literal(descr).ok_or_else(damaged)?, descr)? {
        Element::Record(fields) => Ok(fields),
        Element::Number { .. } => Err(damaged()),
    }
}

/// Only the tokens of a literal reach the parser, so that no header makes a tree that is too deep for the stack.
fn parse_literal(text: &str) -> Option<Expr> {
    let (mut tokens, mut depth, mut follows_value) = (Vec::new(), 0_usize, false);
    for token in lexer::lex(text, Mode::Expression) {
        let (token, range) = token.ok()?;
        match &token {
            // Python 2 wrote an `L` after each number.
            Tok::Name { name } if name == "L" => continue,
            Tok::NonLogicalNewline | Tok::Comment(_) => continue,
            Tok::Lpar | Tok::Lsqb | Tok::Lbrace if !follows_value && depth < MAX_BRACKETS => depth += 1,
            Tok::Rpar | Tok::Rsqb | Tok::Rbrace => (depth, follows_value) = (depth.checked_sub(1)?, true),
            Tok::Comma | Tok::Colon | Tok::Newline => follows_value = false,
            Tok::Minus if !follows_value => follows_value = true,
            Tok::Int { .. } | Tok::True | Tok::False => follows_value = true,
            Tok::String { kind, .. } if !kind.is_any_fstring() => follows_value = true,
            _ => return None,
        }
        tokens.push(Ok((token, range)));
    }
    Expr::parse_tokens(tokens, "").ok()
}

fn constant(literal: &Expr) -> Option<&Constant> {
    literal.as_constant_expr().map(|constant| &constant.value)
}

fn string(literal: &Expr) -> Option<&str> {
    constant(literal)?.as_str().map(String::as_str)
}

fn tuple(literal: &Expr) -> Option<&[Expr]> {
    literal.as_tuple_expr().map(|tuple| &tuple.elts[..])
}

fn shape(literal: &Expr) -> Result<Vec<usize>, String> {
    let extent = |extent: &Expr| constant(extent)?.as_int()?.try_into().ok();
    let extents = tuple(literal).and_then(|extents| extents.iter().map(extent).collect());
    extents.ok_or_else(|| "its header has an impossible shape".into())
}

/// `descr` is a part of `text`.
fn element(descr: &Expr, text: &str) -> Result<Element, String> {
    if let Expr::List(list) = descr {
        let (columns, size) = fields(&list.elts)?;
        return Ok(Element::Record(Fields { descr: text[list.range].to_owned(), columns, size }));
    }
    let descr = string(descr).ok_or_else(damaged)?;
    match without_order(descr)? {
        code if let Some(dtype) = dtype_of(code) => Ok(Element::Number { dtype, big_endian: descr.starts_with('>') }),
        "f12" | "f16" | "c24" | "c32" => {
            Err("it holds long doubles, which kernels do not have: convert it to float64 or complex128".into())
        }
        _ => {
            let shown: String = descr.chars().take(20).collect();
            Err(format!("its dtype is {shown:?}, and kernels take only booleans, integers, floats and complex numbers"))
        }
    }
}

/// The columns of a list such as `[('id', '<i4'), ('', '|V4'), ('position', '<f8', (3,))]`, and the size of a record.
fn fields(list: &[Expr]) -> Result<(Vec<Column>, usize), String> {
    let (mut columns, mut end) = (Vec::new(), 0_usize);
    for field in list {
        let (name, descr, shape) = match tuple(field) {
            Some([name, descr]) => (name, descr, Vec::new()),
            Some([name, descr, extents]) => (name, descr, shape(extents)?),
            _ => return Err(damaged()),
        };
        let name = string(if let Some([_title, name]) = tuple(name) { name } else { name }).ok_or_else(damaged)?;
        let (mut own, size) = if let Expr::List(inner) = descr {
            fields(&inner.elts)?
        } else {
            let descr = string(descr).ok_or_else(damaged)?;
            let code = without_order(descr)?;
            let (dtype, descr) = (dtype_of(code), descr.to_owned());
            let column = Column { path: Vec::new(), offset: 0, descr, dtype, shape: Vec::new() };
            (vec![column], size_of_code(code).ok_or_else(damaged)?)
        };
        let start = end;
        end = start.checked_add(array::byte_count(size, &shape)?).ok_or_else(damaged)?;
        // Padding has no name, and no parameter's field is an array of records.
        own.retain(|column| !name.is_empty() && end > start && (column.path.is_empty() || shape.is_empty()));
        for mut column in own {
            column.path.insert(0, name.to_owned());
            column.shape.extend(&shape);
            columns.push(Column { offset: start + column.offset, ..column });
        }
    }
    Ok((columns, end))
}

fn without_order(descr: &str) -> Result<&str, String> {
    match descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr) {
        code if code.starts_with('O') => Err("it holds pickled Python objects: save an array of numbers".into()),
        code => Ok(code),
    }
}

fn dtype_of(code: &str) -> Option<DType> {
    KINDS.iter().find(|(dtype, kind)| code == format!("{kind}{}", dtype.size())).map(|&(dtype, _)| dtype)
}

/// The bytes of any of NumPy's types, such as `f4`, `U10` or `M8[ns]`.
fn size_of_code(code: &str) -> Option<usize> {
    let (kind, count) = code.split('[').next()?.split_at_checked(1)?;
    count.parse::<usize>().ok()?.checked_mul(if kind == "U" { 4 } else { 1 })
}
