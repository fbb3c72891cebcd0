//! The operands of a request, from its words to the arguments of a launch.

use super::heap::{Elements, HeapView};
use crate::abi::heap::{Operand, Request};
use crate::dtype::DType;
use crate::error::Result;
use crate::runtime::arrays::arg::{Arg, PerParam, Value};
use crate::runtime::arrays::scalar::from_words;
use crate::signature::{Number, ParamType};

/// An operand, as it has been read from the words.
#[derive(Clone, PartialEq)]
pub enum Received {
    Number(Number, DType),
    View { view: HeapView, is_in_step: bool },
}

impl Received {
    pub fn int(&self) -> i64 {
        match *self {
            Received::Number(Number::Int(value), _) => value as i64,
            Received::Number(Number::Bool(value), _) => value.into(),
            _ => unreachable!("the service takes an integer here"),
        }
    }

    pub fn view(&self) -> &HeapView {
        let Received::View { view, .. } = self else { unreachable!("the service takes a view here") };
        view
    }
}

/// `whole` gives all of a block.
pub fn receive(
    request: &Request,
    words: &mut impl Iterator<Item = i64>,
    whole: impl Fn(i64, DType) -> HeapView,
    operands: &mut PerParam<Received>,
) {
    for &operand in &request.operands {
        let mut next = || words.next().expect("the plan counts the words");
        operands.push(match operand {
            Operand::View { dtype, rank, is_in_step } => {
                Received::View { view: HeapView::read(dtype, rank, words), is_in_step }
            }
            Operand::Block(dtype) => Received::View { view: whole(next(), dtype), is_in_step: false },
            Operand::Number(dtype) => Received::Number(from_words(dtype, || next() as u64), dtype),
        });
    }
}

/// Calls `work` with the operands as a kernel's arguments.
pub fn as_arguments(
    operands: &[Received],
    elements: impl Fn(&HeapView) -> Result<Elements>,
    work: impl FnOnce(&[Arg]) -> Result<()>,
) -> Result<()> {
    let mut arrays = PerParam::new();
    for operand in operands {
        if let Received::View { view, .. } = operand {
            arrays.push(elements(view)?);
        }
    }
    let (mut arrays, mut args) = (arrays.iter().map(Elements::arg), PerParam::new());
    for operand in operands {
        args.push(match *operand {
            Received::Number(number, dtype) => Arg::new(Value::Scalar(number, ParamType::Sized(dtype))),
            Received::View { .. } => arrays.next().expect("there is one for each view"),
        });
    }
    work(&args)
}
