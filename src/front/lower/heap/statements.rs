//! A statement on a whole array. It is a launch, or a plain loop in the function itself if it is small and on the host.

use rustpython_parser::ast;

use super::{Level, Operands};
use crate::abi::heap::{Manner, Service};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::Bool;
use crate::front::library::whole::CORE;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::lower::passing::{Carried, Packing, Passed};
use crate::front::types::geometry::compared;
use crate::front::types::object::{Elementwise, Form, Lazy, Recipe};
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::View;
use crate::ir::Comparison::{Equal, Less};
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::tuning;

fn counts(lengths: &[Expr]) -> impl Iterator<Item = Value> {
    lengths.iter().map(|length| Scalar::count(length.clone()).into())
}

fn mark_as_statement(block: &mut Block, rank: usize) {
    for stmt in block.iter_mut().filter(|_| rank > 0) {
        if let StmtKind::For(range) = &mut stmt.kind {
            range.origin = Origin::Statement;
            mark_as_statement(&mut range.body, rank - 1);
        }
    }
}

/// Whether a block has only real arithmetic that the processor has instructions for.
fn is_plain(block: &Block) -> bool {
    let mut is_plain = true;
    each_stmt(block, &mut |stmt| {
        stmt.each_call(&mut |_, _| is_plain = false);
        stmt.each_node(&mut |expr| {
            is_plain &= match &expr.kind {
                ExprKind::Math(function, _) => function.is_instruction(),
                ExprKind::Binary(BinaryOp::Power | BinaryOp::Remainder | BinaryOp::FloorDivide, _) => false,
                _ => !expr.ty.is_complex(),
            }
        });
    });
    is_plain
}

impl Lowerer<'_, '_> {
    /// Whether work on so many elements is done without a launch.
    pub fn is_small(&self, elements: Expr) -> Expr {
        match self.session.residence.on_device {
            true => Expr::bool(false),
            false => compared(&elements, Less, &number(tuning::MIN_LAUNCHED_ELEMENTS)),
        }
    }

    /// The loops that do an assignment without a launch, and when they may.
    fn as_loops(&mut self, target: &View, mut value: Value, is_masked: bool, span: Span) -> Res<(Block, Expr)> {
        if self.session.residence.on_device {
            return Ok((Block::new(), Expr::bool(false)));
        }
        let (shape, has_unit_steps) = (target.shape(), self.assume_unit_steps(&mut value, target));
        let turn = &mut |lowerer: &mut Self, position: &[Expr]| {
            let (condition, value) = match value.parts() {
                [mask, value, _] if is_masked => (lowerer.element_of(mask, position)?.expr, value),
                _ => (Expr::bool(true), &value),
            };
            let store = |lowerer: &mut Self| {
                let element = lowerer.element_of(value, position)?;
                lowerer.put(target.place(position), element, span)
            };
            lowerer.either(condition, store, |_| Ok(()))
        };
        let (mut loops, ()) = self.capture(|lowerer| lowerer.small_loops(&shape, turn))?;
        mark_as_statement(&mut loops, shape.len());
        let limit = if is_plain(&loops) { tuning::MIN_LAUNCHED_PLAIN_ELEMENTS } else { tuning::MIN_LAUNCHED_ELEMENTS };
        let elements = shape.iter().cloned().fold(number(1), Expr::times);
        // These loops cannot be interrupted, and an empty array may have any number of rows.
        let is_brief = if shape.len() > 1 { compared(&number(0), Less, &elements) } else { Expr::bool(true) };
        Ok((loops, compared(&elements, Less, &number(limit)).and(is_brief).and(has_unit_steps)))
    }

    /// `target[...] = value`, or with an operator `target += value` and its kin. Both have been pinned.
    pub fn fill_whole(&mut self, target: Value, op: Option<ast::Operator>, value: Value, span: Span) -> Res<()> {
        let Value::Array(mut target) = target else { unreachable!("one view can be any on the heap") };
        target.element_rank = 0;
        let value = self.in_memory(value, span)?;
        let mut value = self.broadcast_to(value, &target.shape(), span)?;
        if let Some(op) = op {
            value =
                self.map(Elementwise::Binary(op), vec![(Value::Array(target.clone()), span), (value, span)], span)?;
        }
        let id = target.id;
        self.assign_whole(&target, value, true, span).map(|()| self.note_write(id))
    }

    /// Writes each element of `target` from `value`, which is a number or has its shape.
    pub fn assign_whole(&mut self, target: &View, mut value: Value, may_overlap: bool, span: Span) -> Res<()> {
        // A view that is written several times is passed once.
        let (mut in_step, mut is_update) = (vec![target.clone()], false);
        value.each_view_in_step(&mut |view| {
            match in_step.iter().find(|known| self.lie_alike(known, view)) {
                Some(known) => view.clone_from(known),
                None => in_step.push(view.clone()),
            }
            is_update |= view == target;
        });
        let (mut anywhere, mut is_uniform) = (Vec::new(), true);
        value.each(&mut |part| {
            anywhere.extend(part.views().into_iter().filter(|_| part.is_function()).cloned());
            is_uniform &= !matches!(part.form(), Some(Form::Lazy(Lazy { recipe: Recipe::Ramp, .. })));
        });
        let is_uniform = is_uniform && anywhere.is_empty();

        // This is how the library stores under a mask. Another thread may be writing the elements that it leaves.
        let is_masked = self.is_in_whole_library()
            && matches!(value.form(), Some(Form::Lazy(Lazy { recipe: Recipe::Map(Elementwise::Where), .. })))
            && matches!(value.parts(), [_, _, Value::Array(rest)] if self.start_alike(rest, target));
        is_update |= is_masked;

        let (loops, mut is_small) = self.as_loops(target, value.clone(), is_masked, span)?;
        self.pin_expr("is_small", &mut is_small);
        let sources = in_step[1..].iter().map(|view| (view, true)).chain(anywhere.iter().map(|view| (view, false)));
        let suspects =
            sources.filter(|_| may_overlap).map(|(view, in_step)| self.may_be_in_the_way(view, target, in_step));
        let must_ask = suspects.fold(is_small.clone().negated(), Expr::or);

        let is_left = self.function.add_var("is_left", Bool);
        let ask = |lowerer: &mut Self| {
            let (name, sources) =
                if is_masked { ("assign_where", value.parts()[..2].into()) } else { ("assign", vec![value]) };
            let arguments = [vec![Value::Array(target.clone())], sources].concat();
            let operands = Operands::default().numbers([is_small.clone()]);
            let (kernel, operands) = lowerer.kernel_for(name, &arguments, operands, span)?;
            let answer =
                lowerer.request(Service::Assign { kernel, is_uniform, is_update }, operands, &[Bool], span).remove(0);
            lowerer.emit(StmtKind::Assign(is_left, answer));
            Ok(())
        };
        self.either(must_ask, ask, |lowerer| {
            lowerer.emit(StmtKind::Assign(is_left, Expr::bool(true)));
            Ok(())
        })?;
        if is_small.as_int() != Some(0) {
            self.emit(StmtKind::If {
                condition: is_small.and(self.function.read(is_left)),
                then: loops,
                otherwise: Block::new(),
            });
        }
        Ok(())
    }

    /// Gives a step of one to each row that has it unless it is broadcast, so that a loop can run in vectors. That is right
    /// if the result holds.
    fn assume_unit_steps(&mut self, value: &mut Value, target: &View) -> Expr {
        let mut doubtful = Vec::new();
        value.each_view_in_step(&mut |view| {
            let step = &mut view.geometry.axes.last_mut().expect("it has the target's axes").step;
            if self.before_broadcasting(step).as_int() == Some(1) && !step.is_literal() {
                let step = std::mem::replace(step, number(1));
                doubtful.extend((!doubtful.contains(&step)).then_some(step));
            }
        });
        let are_units = doubtful.iter().map(|step| compared(step, Equal, &number(1))).fold(Expr::bool(true), Expr::and);
        are_units.or(compared(&target.length(target.geometry.axes.len() - 1), Less, &number(2)))
    }

    /// Loops over a shape that is known to be small.
    fn small_loops(&mut self, shape: &[Expr], turn: &mut dyn FnMut(&mut Self, &[Expr]) -> Res<()>) -> Res<()> {
        self.at_most(Level::Turn, |lowerer| lowerer.each_position(shape, &[], &mut |lowerer, at| turn(lowerer, at)))
    }

    /// A store that no lazy array can see, as one to a new array is.
    pub fn put(&mut self, place: Place, value: Scalar, span: Span) -> Res<()> {
        let value = self.convert(value, self.function.arrays[place.array.0].dtype, span)?;
        self.emit(StmtKind::Store(place, value));
        self.has_effects = true;
        Ok(())
    }

    /// Calls `turn` with each position in a shape, one after another. With no axes, it gives the one result.
    pub fn call_in_order(&mut self, turn: Value, shape: &[Expr], span: Span) -> Res<Value> {
        let mut result = Value::None;
        self.small_loops(shape, &mut |lowerer, position| {
            result = lowerer.call_with(turn.clone(), counts(position), span)?;
            Ok(())
        })?;
        Ok(if shape.is_empty() { result } else { Value::None })
    }

    /// The same in a launch, in any order.
    pub fn launch(&mut self, turn: Value, shape: &[Expr], manner: Manner, span: Span) -> Res<()> {
        let (outer, inner) = shape.split_at(shape.len().saturating_sub(MAX_AXES - 1).max(1).min(shape.len()));
        let size = [outer.iter().cloned().fold(number(1), Expr::times)].into_iter().chain(inner.iter().cloned());
        // The kernel needs only the lengths that it must take an id apart by.
        let lengths = counts(shape)
            .enumerate()
            .map(|(axis, length)| if (1..outer.len()).contains(&axis) { length } else { Value::None });
        let arguments = [turn, Value::Tuple(lengths.collect())];
        let (kernel, operands) = self.kernel_for("take_turn", &arguments, Operands::default().numbers(size), span)?;
        self.request(Service::Launch { kernel, axes: 1 + inner.len(), manner }, operands, &[], span);
        Ok(())
    }

    /// Lowers a function of the library's core as a kernel, which takes each view as an array of its own. Adds its
    /// arguments to `operands`.
    fn kernel_for(
        &mut self,
        name: &str,
        arguments: &[Value],
        mut operands: Operands,
        span: Span,
    ) -> Res<(usize, Operands)> {
        if arguments.iter().flat_map(Value::views).any(|view| !view.array.is_heap) {
            return Err(Diagnostic::new(span, "array code cannot use this private array")
                .help("make it with `np.zeros`")
                .into());
        }
        let Value::Function(function) = self.session.standard(CORE, name)? else { unreachable!("it is a `def`") };
        let mut packing = Packing::for_launch();
        let mut arguments = arguments.to_vec();
        arguments.iter_mut().for_each(|argument| argument.each_mut(&mut |part| self.name_after_block(part)));
        let mut passed = Vec::from_iter(arguments.iter().map(|argument| packing.add(argument, span)));
        passed.push(Passed::CalledAt(self.blamed(span)));
        let was_in_kernel = std::mem::replace(&mut self.session.in_kernel, true);
        let instance = self.session.instance(function, passed, span);
        self.session.in_kernel = was_in_kernel;
        let instance = instance?;
        for carried in self.carried_by(&packing, &instance.scalars)? {
            operands = match carried {
                Carried::Number(number) => operands.numbers([number]),
                Carried::Array(lent) => operands.view(&lent.view, lent.is_in_step),
            };
        }
        Ok((instance.id.0, operands))
    }

    /// Gives a view the name that the source has for it, which its kernel's parameter then takes.
    fn name_after_block(&self, value: &mut Value) {
        if let Value::Array(view) = value {
            let name = view.geometry.origin[0].as_var().and_then(|block| self.name_of(block));
            view.array.name = name.filter(|name| !name.contains('.')).unwrap_or_default();
        }
    }
}
