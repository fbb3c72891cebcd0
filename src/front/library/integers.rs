//! `math`'s functions of integers, and `pow` with a modulus. Each gives a Python `int`, which is exact for constants.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::vocabulary::{Builtin, Table, Word, add};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{I64, U64};
use crate::front::lower::arithmetic::too_large;
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::constant::Const;
use crate::front::types::ty::Class;
use crate::front::types::value::Scalar;
use crate::ir::{BinaryOp, Comparison, Expr};
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OfIntegers {
    Gcd,
    Lcm,
    Isqrt,
    Factorial,
    Comb,
    Perm,
    ModularPower,
}

pub fn words() -> Table {
    use OfIntegers::*;
    let mut table = Table::default();
    let all = [("gcd", Gcd), ("lcm", Lcm), ("isqrt", Isqrt), ("factorial", Factorial), ("comb", Comb), ("perm", Perm)];
    add(&mut table, |function| Word::Function(Builtin::OfIntegers(function)), all);
    table
}

/// The ways to pick `k` of `n`, or `None` if they are too many for a constant.
fn ways(n: &BigInt, k: &BigInt, in_order: bool) -> Option<BigInt> {
    if k > n {
        return Some(BigInt::zero());
    }
    let factors = if in_order { k.clone() } else { k.clone().min(n - k) };
    (0..factors.to_u64()?).try_fold(BigInt::one(), |ways, taken| {
        Some(ways * (n - taken) / if in_order { 1 } else { taken + 1 })
            .filter(|ways| ways.bits() <= limits::CONSTANT_BITS)
    })
}

fn known(operand: &Scalar) -> Option<&BigInt> {
    if let Some(Const::Int(value)) = &operand.ty.known { Some(value) } else { None }
}

impl Lowerer<'_, '_> {
    pub fn of_integers(&mut self, function: OfIntegers, arguments: Arguments) -> Res<Scalar> {
        use OfIntegers::*;
        let (span, name) = (arguments.span, arguments.callee.clone());
        let count = match function {
            Gcd | Lcm => arguments.positional.len(),
            Isqrt | Factorial => 1,
            Comb | Perm => arguments.positional.len().clamp(if function == Perm { 1 } else { 2 }, 2),
            ModularPower => 3,
        };
        let mut operands = Vec::new();
        for (mut value, span) in arguments.exactly(count)? {
            self.freeze("operand", &mut value);
            operands.push(self.expect_integer(value, &format!("an argument of `{name}`"), span)?);
        }
        let signed = match function {
            Gcd | Lcm => count,
            _ => usize::from(function == ModularPower),
        };
        for operand in &operands[signed..] {
            let message = format!("an argument of `{name}` is negative");
            if known(operand).is_some_and(Signed::is_negative) {
                return Err(Diagnostic::new(span, message).into());
            } else if known(operand).is_none() && !operand.class().is_non_negative() {
                let is_negative = Expr::compare(Comparison::Less, operand.expr.clone(), Expr::zero(operand.dtype()));
                self.raise_if(is_negative, &format!("ValueError: {message}"), span);
            }
        }
        match (function, operands.as_slice()) {
            (Gcd | Lcm, _) => {
                let unit = Scalar::literal(Const::int(u8::from(function == Lcm)));
                let mut operands = operands.into_iter();
                let first = if count > 1 { operands.next() } else { None }.unwrap_or(unit);
                operands.try_fold(first, |so_far, next| self.common(function, so_far, next, span))
            }
            (Isqrt, [n]) => match known(n) {
                Some(n) => Ok(Scalar::literal(Const::Int(n.sqrt()))),
                None => self.of_magnitudes("isqrt", [n.clone()], span).map(|root| Scalar::count(root.expr.to(I64))),
            },
            (ModularPower, [base, exponent, modulus]) => self.modular_power([base, exponent, modulus], span),
            (_, [n, .., k] | [n @ k]) => {
                if let (Some(n), Some(k)) = (known(n), known(k)) {
                    return Ok(Scalar::literal(Const::Int(
                        ways(n, k, function != Comb).ok_or_else(|| too_large(span))?,
                    )));
                }
                let counting = if function == Comb { "combinations" } else { "permutations" };
                let ways = self.of_magnitudes(counting, [n.clone(), k.clone()], span)?;
                Ok(self.as_count(ways, span))
            }
            _ => unreachable!("the count was checked"),
        }
    }

    /// An integer's absolute value, as a `u64`.
    fn magnitude(&mut self, integer: Scalar, span: Span) -> Res<Scalar> {
        if let Some(value) = known(&integer) {
            return self.cast(Scalar::literal(Const::Int(value.abs())), Class::sized(U64), span);
        }
        let integer = self.as_unsigned(integer, span)?;
        // A cast to `u64` would let a Python `int` overflow unseen.
        self.support("magnitude", [Scalar::new(integer.expr.clone(), Class::sized(integer.dtype()))], span)
    }

    fn of_magnitudes<const N: usize>(&mut self, name: &str, operands: [Scalar; N], span: Span) -> Res<Scalar> {
        let magnitudes = operands.into_iter().map(|operand| self.magnitude(operand, span)).collect::<Res<Vec<_>>>()?;
        self.support(name, magnitudes, span)
    }

    /// The Python `int` that a `u64` is, which is a fault past 63 bits.
    fn as_count(&mut self, unsigned: Scalar, span: Span) -> Scalar {
        let count = self.save("result", unsigned.expr.to(I64));
        let overflows = Expr::compare(Comparison::Less, count.clone(), Expr::zero(I64));
        self.raise_if(overflows, "OverflowError: the result does not fit in a 64-bit `int`", span);
        Scalar::count(count)
    }

    /// The greatest common divisor, or the least common multiple.
    fn common(&mut self, function: OfIntegers, a: Scalar, b: Scalar, span: Span) -> Res<Scalar> {
        if let (Some(a), Some(b)) = (known(&a), known(&b)) {
            let result = if function == OfIntegers::Gcd { a.gcd(b) } else { a.lcm(b) };
            let fits = result.bits() <= limits::CONSTANT_BITS;
            return if fits { Ok(Scalar::literal(Const::Int(result))) } else { Err(too_large(span)) };
        }
        let result =
            self.of_magnitudes(if function == OfIntegers::Gcd { "euclid" } else { "least_multiple" }, [a, b], span)?;
        Ok(self.as_count(result, span))
    }

    fn modular_power(&mut self, [base, exponent, modulus]: [&Scalar; 3], span: Span) -> Res<Scalar> {
        if let (Some(base), Some(exponent), Some(modulus)) = (known(base), known(exponent), known(modulus))
            && !modulus.is_zero()
        {
            return Ok(Scalar::literal(Const::Int(base.modpow(exponent, modulus))));
        }
        let int = Class::python(I64);
        let (base, modulus) = (self.cast(base.clone(), int, span)?, self.cast(modulus.clone(), int, span)?);
        let reduced = self.arithmetic(BinaryOp::Modulo, (base, span), (modulus.clone(), span), span)?;
        let power = self.of_magnitudes("modular_power", [reduced, exponent.clone(), modulus], span)?;
        Ok(Scalar::count(power.expr.to(I64)))
    }
}
