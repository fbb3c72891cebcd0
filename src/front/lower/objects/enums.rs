//! The members of an `Enum`, an `IntEnum` or an `IntFlag`.

use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::constant::Const;
use crate::front::types::geometry::{chosen, compared};
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::{Class, Lineage};
use crate::front::types::value::{ClassKind, ClassRef, Scalar, Value};
use crate::ir::*;

impl Lowerer<'_, '_> {
    pub fn members_of(&mut self, class: &ClassRef) -> Res<Vec<Value>> {
        let lineage = self.lineage_of(class)?;
        let member = |(position, value): (usize, &Value)| match (class.kind, value) {
            (ClassKind::IntEnum { .. }, Value::Scalar(number)) => {
                let number = number.named(&class.fields[position]).unwrap_or_else(|| number.clone());
                number.of_lineage(lineage).into()
            }
            _ => {
                let number = Scalar::count(number(position));
                let number = number.named(&class.fields[position]).unwrap_or(number);
                Object::new(Form::Member(class.clone()), vec![number.into()]).into()
            }
        };
        Ok(self.session.class(class).values.iter().enumerate().map(member).collect())
    }

    /// Those that a loop over the class gives. An `IntFlag` leaves out zero and the unions of other members.
    pub fn listed_members(&mut self, class: &ClassRef) -> Res<Vec<Value>> {
        let mut members = self.members_of(class)?;
        if class.kind == (ClassKind::IntEnum { is_flag: true }) {
            members.retain(|member| {
                matches!(member, Value::Scalar(flag) if flag.known_int().is_some_and(|bits| bits.count_ones() == 1))
            });
        }
        Ok(members)
    }

    fn lineage_of(&mut self, class: &ClassRef) -> Res<Lineage> {
        if class.kind != (ClassKind::IntEnum { is_flag: true }) {
            return Ok(Lineage::Subclass);
        }
        let known = |value: &Value| if let Value::Scalar(number) = value { number.known_int() } else { None };
        let all = self.session.class(class).values.iter().filter_map(known).fold(0, |all, value| all | value);
        Ok(Lineage::Flag(i64::try_from(all).ok().filter(|&all| all >= 0).map(|all| 64 - all.leading_zeros() as u8)))
    }

    /// `~flags`, for a class whose members use this many bits.
    pub fn other_flags(&mut self, flags: Scalar, bits: u8, span: Span) -> Res<Scalar> {
        let all = Scalar::constant(Const::int((1_i128 << bits) - 1), I64, true);
        let flags = Scalar { expr: self.repeatable("flags", flags.expr), ty: flags.ty };
        let has_more =
            self.comparison(ast::CmpOp::Gt, (flags.clone().into(), span), (all.clone().into(), span), span)?;
        let reason = "`~` of an `IntFlag` that has bits past those of its members".into();
        self.fault_if(has_more, SiteKind::Invalid(reason), Vec::new(), span);
        self.arithmetic(BinaryOp::BitXor, (flags, span), (all, span), span)
    }

    /// `wanted in flags`
    pub fn has_flags(&mut self, flags: Scalar, wanted: Scalar, span: Span) -> Res<Expr> {
        let wanted = Scalar { expr: self.repeatable("wanted", wanted.expr), ty: wanted.ty };
        let common = self.arithmetic(BinaryOp::BitAnd, (flags, span), (wanted.clone(), span), span)?;
        self.comparison(ast::CmpOp::Eq, (common.into(), span), (wanted.into(), span), span)
    }

    /// `.value` or `.name`
    pub fn member_attribute(&mut self, class: &ClassRef, member: Object, name: &str, span: Span) -> Res<Value> {
        let mut options = match name {
            "value" => self.session.class(class).values.clone(),
            _ => class.fields.iter().map(|name| Value::Text((**name).into())).collect(),
        };
        let position = member.element(0).clone();
        if let Some(at) = position.known_int() {
            return Ok(options.swap_remove(at as usize));
        }
        let mut position = self.convert(position, I64, span)?;
        self.pin_expr("member", &mut position);
        self.pick(options, &position, span)
    }

    /// `Kind(value)`
    pub fn member_with_value(&mut self, class: &ClassRef, arguments: Arguments) -> Res<Value> {
        let (span, [(mut value, _)]) = (arguments.span, arguments.named(["value"])?);
        self.pin("value", &mut value);
        let mut position = number(class.fields.len());
        for (at, own) in self.session.class(class).values.iter().enumerate().rev() {
            let is_equal = self.comparison(ast::CmpOp::Eq, (value.clone(), span), (own.clone(), span), span)?;
            position = chosen(is_equal, number(at), position);
        }
        self.pin_expr("member", &mut position);
        // A flag keeps any bits.
        if class.kind != (ClassKind::IntEnum { is_flag: true }) {
            let reason = format!("this is not the value of a member of `{}`", class.name);
            let is_missing = compared(&position, Comparison::Equal, &number(class.fields.len()));
            if is_missing.as_int() == Some(1) {
                return Err(Diagnostic::new(span, reason).into());
            }
            self.fault_if(is_missing, SiteKind::Invalid(reason), Vec::new(), span);
        }
        match class.kind {
            ClassKind::IntEnum { is_flag } => {
                let value = self.expect_scalar(value, span)?;
                let class = Class::subclass(I64, is_flag).with_lineage(self.lineage_of(class)?);
                Ok(self.assigned_as(value, class, span)?.into())
            }
            _ => Ok(Object::new(Form::Member(class.clone()), vec![Scalar::count(position).into()]).into()),
        }
    }
}
