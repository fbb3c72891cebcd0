//! Calling a function that is written in the kernel language.

use std::rc::Rc;

use super::call::{Argument, Arguments};
use super::function::Instance;
use super::heap::Level;
use super::lowerer::{Lowerer, Res};
use super::objects::sharing::Write;
use super::passing::{Packing, Passed, is_whole_constant};
use super::results::{Receipt, Returned};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::front::session::signature::{Parameter, Signature};
use crate::front::source::files::SUPPORT;
use crate::front::spellings::Spelling;
use crate::front::types::compound::Type;
use crate::front::types::identity::Token;
use crate::front::types::object::Object;
use crate::front::types::value::{FunctionRef, Scalar, Value};
use crate::ir::*;

/// One call, with a value for each parameter and then for each name that comes with the function.
struct Call {
    function: FunctionRef,
    values: Vec<Argument>,
    names: Vec<Name>,
    span: Span,
    is_statement: bool,
}

impl Lowerer<'_, '_> {
    pub fn call_support(&mut self, name: &str, arguments: Arguments) -> Res<Value> {
        let Ok(function) = self.session.function_named(SUPPORT, name) else {
            let message = format!("`{}` cannot take complex numbers in a kernel", arguments.callee);
            return Err(Diagnostic::new(arguments.span, message).into());
        };
        self.call_helper(function, arguments, Vec::new())
    }

    /// Calls a function in one of the files of `kernels/std`.
    pub fn call_standard(&mut self, file: &'static str, name: &str, arguments: Arguments) -> Res<Value> {
        let function = self.session.standard(file, name)?;
        self.invoke(function, arguments)
    }

    /// For `native.call_by_leaves(function, *leaves)`, which gives a tuple of the numbers in the result.
    pub fn call_by_leaves(&mut self, arguments: Arguments) -> Res<Value> {
        fn assembled(passed: &Passed, leaves: &mut dyn Iterator<Item = Value>) -> Option<Value> {
            let mut each = |items: &[Passed]| items.iter().map(|item| assembled(item, leaves)).collect::<Option<_>>();
            match passed {
                Passed::Tuple(items) => each(items).map(Value::Tuple),
                Passed::Object(form, items) => Some(Object::new(form.clone(), each(items)?).into()),
                _ => leaves.next(),
            }
        }
        let span = arguments.span;
        let mut leaves = arguments.by_position()?.into_iter().map(|(value, _)| value);
        let Some(Value::Function(function)) = leaves.next() else {
            return Err(Diagnostic::new(span, "this is not a plain function").into());
        };
        let (signature, mut call) = (self.session.signature(function)?, Arguments::of("", [], span));
        for (position, param) in signature.params.iter().enumerate() {
            let passed = param.ty.as_ref().map(|ty| self.session.passed_for(ty, span)).transpose()?;
            let Some(value) = assembled(&passed.unwrap_or(Passed::Unused), &mut leaves) else { break };
            match position < signature.positional {
                true => call.positional.push((value, span)),
                false => call.keywords.push((param.name.to_string(), (value, span))),
            }
        }
        let mut numbers = Vec::new();
        self.call_helper(function, call, Vec::new())?.each(&mut |part| {
            numbers.extend(matches!(part, Value::Scalar(_)).then(|| part.clone()));
        });
        Ok(Value::Tuple(numbers))
    }

    /// `surroundings` are the variables that a nested function reads.
    pub fn call_helper(
        &mut self,
        function: FunctionRef,
        arguments: Arguments,
        mut surroundings: Vec<(Name, Value)>,
    ) -> Res<Value> {
        let Arguments { span, is_statement, .. } = arguments;
        if !self.scope.in_function {
            return Err(Diagnostic::new(span, "this call would have to be run").into());
        }
        let (signature, mut values) = (self.session.signature(function)?, Vec::new());
        for (param, (value, span)) in signature.params.iter().zip(matched(&signature, arguments)?) {
            let mut value = self.fit_to_parameter(value, param, signature.spelling, span)?;
            self.resolve_captured(&mut value, span)?;
            self.identify(&mut value, span);
            values.push((value, span));
        }
        if function.file != SUPPORT && !self.session.files.is_standard(function.file) {
            surroundings.extend(self.captured(span)?);
        }
        let (names, hidden): (Vec<_>, Vec<_>) = surroundings.into_iter().unzip();
        values.extend(hidden.into_iter().map(|value| (value, span)));
        let mut call = Call { function, values, names, span, is_statement };
        let (mut packing, mut instance) = self.instance_for(&call)?;
        if instance.result.iter().chain(&instance.changes).any(Returned::has_views) {
            call.values.iter_mut().for_each(|(value, _)| self.settle(value));
            (packing, instance) = self.instance_for(&call)?;
        }
        self.emit_call(&call, &packing, &instance)
    }

    fn fit_to_parameter(&mut self, value: Value, param: &Parameter, spelling: &Spelling, span: Span) -> Res<Value> {
        let suits =
            |given: DType, wanted: DType| spelling.floats_have_any_precision && given.is_float() && wanted.is_float();
        match (&param.ty, value) {
            (None | Some(Type::Tuple(_)), value) => Ok(value),
            (Some(ty), Value::Scalar(scalar)) if let Some(class) = ty.as_scalar() => {
                // A constant keeps its class, so that the helper can take it in the type that it works in.
                if class.python && scalar.class().literal && scalar.dtype() == class.dtype {
                    return Ok(scalar.of_lineage(class.lineage).into());
                }
                let Scalar { expr, ty } = self.assigned_as(scalar, class, span)?;
                Ok(Scalar { expr, ty: crate::front::types::ty::Ty { class, ..ty } }.into())
            }
            (Some(Type::Plain(ty)), Value::Array(view))
                if suits(view.array.dtype, ty.dtype()) && view.rank() == ty.rank() =>
            {
                Ok(Value::Array(view))
            }
            (Some(ty), value) => self.fit(value, ty, &format!("`{}`", param.name), span).map_err(|mut fail| {
                fail.0 = fail.0.into_iter().map(|error| error.label(param.span, "declared here")).collect();
                fail
            }),
        }
    }

    /// The most general instance that suits a call.
    fn instance_for(&mut self, call: &Call) -> Res<(Packing, Rc<Instance>)> {
        let is_standard = self.session.files.is_standard(call.function.file);
        let mut outcome = self.instance_with(call, Packing::new(Vec::new(), is_standard));
        if outcome.as_ref().is_err_and(|fail| !fail.0.is_empty())
            && !is_standard
            && !self.session.is_calling(call.function)
        {
            // It may need a constant, as for a shape.
            let mut has_constants = false;
            for (value, _) in &call.values {
                value.each(&mut |value| {
                    has_constants |= matches!(value, Value::Scalar(number) if is_whole_constant(number))
                });
            }
            if has_constants && call.function.file != SUPPORT {
                outcome = self.instance_with(call, Packing::new(Vec::new(), true)).or(outcome);
            }
        }
        loop {
            let (packing, instance) = outcome?;
            let lent = |array: ArrayId| packing.arrays[array.0].view.id;
            let twice = instance.apart.iter().map(|apart| apart.arrays.map(lent)).find(|[a, b]| a == b);
            let Some([array, _]) = twice else { return Ok((packing, instance)) };
            outcome = self
                .instance_with(call, Packing::new([&packing.shared[..], &[array]].concat(), packing.keeps_constants));
        }
    }

    fn instance_with(&mut self, call: &Call, mut packing: Packing) -> Res<(Packing, Rc<Instance>)> {
        let level = self.level_of(call);
        if level > Level::Kernel {
            packing.lend_heap();
        }
        let mut passed = Vec::from_iter(call.values.iter().map(|(value, span)| packing.add(value, *span)));
        for (passed, name) in passed.iter_mut().rev().zip(call.names.iter().rev()) {
            *passed = Passed::Named(name.clone(), Box::new(passed.clone()));
        }
        if self.session.files.is_standard(call.function.file) {
            passed.push(Passed::CalledAt(self.blamed(call.span)));
        }
        passed.extend((level > Level::Kernel).then_some(Passed::Heap(level)));
        let mut instance = self.session.instance(call.function, passed.clone(), call.span)?;
        if instance.may_lack_result && call.is_statement {
            passed.push(Passed::Unused);
            instance = self.session.instance(call.function, passed, call.span)?;
        }
        Ok((packing, instance))
    }

    /// The libraries for kernels keep to vectors and private arrays, wherever they are called.
    fn level_of(&self, call: &Call) -> Level {
        let (files, file) = (self.session.files, call.function.file);
        let is_for_kernels = file == SUPPORT || files.is_standard(file) && !files.is_whole_library(file);
        match self.level {
            Level::Host if !is_for_kernels => Level::Host,
            _ if call.values.iter().flat_map(|(value, _)| value.views()).any(|view| view.array.is_heap) => Level::Turn,
            _ => Level::Kernel,
        }
    }

    fn emit_call(&mut self, call: &Call, packing: &Packing, instance: &Instance) -> Res<Value> {
        let (span, mut args) = (call.span, self.args_of(packing, &instance.scalars)?);
        for array in &instance.local_arrays {
            args.push(Arg::Array(Place { array: self.add_fixed_array(array.clone(), span)?, indices: Vec::new() }));
        }
        self.callee_private_bytes = self.callee_private_bytes.max(instance.private_bytes);
        self.has_effects |= instance.has_effects;
        self.has_array_code |= instance.has_array_code && !self.in_prange;
        let lent = |array: ArrayId| packing.arrays[array.0].view.id;
        instance
            .apart
            .iter()
            .for_each(|apart| self.keep_apart(lent(apart.arrays[0]), lent(apart.arrays[1]), apart.span));
        if let (Some(Returned::Scalar(class)), false, None) =
            (&instance.result, instance.has_effects, &instance.changes)
        {
            return Ok(Scalar::new(Expr::new(ExprKind::Call(instance.id, args), class.dtype), *class).into());
        }

        let objects = Vec::from_iter(call.values.iter().flat_map(|(value, _)| value.mutable_objects()));
        let passed = objects.iter().map(|object| object.identity.clone()).collect();
        let mut receipt = Receipt { passed, arrays: &packing.arrays, vars: Vec::new(), made: Default::default(), span };
        let mut value =
            instance.result.as_ref().map_or(Value::None, |result| self.receive_result(result, &mut receipt));
        let mut changes =
            instance.changes.as_ref().map_or(Value::None, |changes| self.receive_result(changes, &mut receipt));
        [&mut value, &mut changes]
            .into_iter()
            .try_for_each(|returned| self.bring_home(returned, &call.values, span))?;
        let stmt = StmtKind::Call { callee: instance.id, args, results: receipt.vars };
        match stmt {
            _ if instance.closes_a_cycle => self.emit_counted(stmt, span),
            _ if instance.does_nothing => call.values.iter().for_each(|(value, _)| self.discard(value.clone())),
            _ => self.emit(stmt),
        }
        // Its own local arrays come after those that it is lent.
        // The library of whole arrays fills what it has made, and whoever has it write anything else notes that.
        let is_seen = !self.session.files.is_whole_library(call.function.file);
        let written = instance.written.iter().filter(|array| is_seen && array.0 < packing.arrays.len());
        let written = written.map(|&array| Write::Array(lent(array)));
        written.chain(instance.has_barrier.then_some(Write::Shared)).for_each(|write| self.note_memory_write(write));
        for (&number, changed) in instance.changed.iter().zip(changes.parts()) {
            let object = objects[number];
            let mut sharers = 0;
            let shares =
                |part: &Value| matches!(part, Value::Object(other) if other.identity.may_share(&object.identity));
            call.values.iter().for_each(|(value, _)| value.each(&mut |part| sharers += usize::from(shares(part))));
            if sharers > 1 && !object.identity.tokens.contains(&Token::Outside) {
                let error = Diagnostic::new(span, "this call changes an object that it may be given twice");
                return Err(error.help("pass a `.copy()` for one of them").into());
            }
            self.write_items(object, changed.parts().iter().cloned().enumerate().collect(), span)?;
        }
        self.identify(&mut value, span);
        Ok(value)
    }
}

/// The argument for each parameter, in order.
fn matched(signature: &Signature, arguments: Arguments) -> Result<Vec<Argument>, Diagnostic> {
    let Arguments { span, mut positional, keywords, .. } = arguments;
    let Signature { name, params, .. } = signature;
    let error = |span: Span, message: String| {
        let error = Diagnostic::new(span, message);
        if signature.span.file == SUPPORT { error } else { error.label(signature.span, "defined here") }
    };
    let rest = positional.split_off(signature.positional.min(positional.len()));
    if !rest.is_empty() && !signature.has_rest {
        let (plural, count) = (if signature.positional == 1 { "" } else { "s" }, positional.len() + rest.len());
        return Err(error(
            span,
            format!("`{name}` takes {} argument{plural}, and is given {count}", signature.positional),
        ));
    }
    let mut given: Vec<_> = positional.into_iter().map(Some).collect();
    given.resize(params.len(), None);
    if signature.has_rest {
        given[params.len() - 1] = Some((Value::Tuple(rest.into_iter().map(|(value, _)| value).collect()), span));
    }
    let named = &params[signature.positional_only..params.len() - usize::from(signature.has_rest)];
    for (keyword, argument) in keywords {
        match named.iter().position(|param| param.name == keyword).map(|at| at + signature.positional_only) {
            Some(at) if given[at].is_none() => given[at] = Some(argument),
            Some(_) => return Err(error(argument.1, format!("`{name}` is given the argument `{keyword}` twice"))),
            None => {
                let error = error(argument.1, format!("`{name}` has no keyword parameter `{keyword}`"));
                return Err(error.suggest(&keyword, named.iter().map(|param| param.name.as_str())));
            }
        }
    }
    let complete = |(argument, param): (Option<Argument>, &Parameter)| match (argument, &param.default) {
        (Some(argument), _) => Ok(argument),
        (None, Some(default)) => Ok((default.clone()?, span)),
        (None, None) => Err(error(span, format!("this call of `{name}` is missing the argument `{}`", param.name))),
    };
    given.into_iter().zip(params).map(complete).collect()
}
