//! A CPU function with array code: the kernel that runs it on the host, and those that it launches.

use std::sync::Arc;

use super::cpu_function::{CpuFunction, Parts, summary};
use crate::abi::function::Input;
use crate::abi::heap::{Manner, Operand, Request, Service};
use crate::compile::checked::{Checked, in_precision};
use crate::compile::pipeline::settle;
use crate::compile::{Module, Settings};
use crate::diagnostic::Diagnostic;
use crate::front::{HeapEntry, Lowered, LoweredFunction};
use crate::ir::*;
use crate::limits;
use crate::options::Fp;
use crate::passes::derive::heap::origins::Origins;
use crate::passes::derive::heap::{self, blocks, offload, requests};
use crate::passes::derive::prange;
use crate::passes::simplify::{inline, scopes, unused};
use crate::signature::ParamType;

/// What the runtime needs to serve such a function.
pub struct HeapPlan {
    pub requests: Vec<Request>,
    /// The kernels that those launch, by their numbers there.
    pub kernels: Vec<Arc<Checked>>,
    /// How many words it needs.
    pub words: usize,
}

impl Module {
    pub(super) fn split_array_function(
        &self,
        (function, HeapEntry { words, blocks }): (LoweredFunction, HeapEntry),
        settings: &Settings,
    ) -> Result<CpuFunction, Vec<Diagnostic>> {
        let (mut summary, mut lowered) = (summary(&function), function.lowered);
        let (program, span) = (&mut lowered.program, lowered.span);
        prange::name_updates(program);
        if inline::growth(program, |_| true) > limits::ARRAY_CODE_EXPANSION {
            let limit = limits::ARRAY_CODE_EXPANSION;
            let message =
                format!("writing out the helpers of this array code would pass the limit of {limit} operations");
            return Err(vec![Diagnostic::new(span, message).help("call them from a loop")]);
        }
        write_out_helpers(program, true);
        let origins_of =
            |program: &Program| Origins::of(program.kernel(), &program.functions, blocks.iter().map(|block| block.1));
        let written = origins_of(program).written_by_entry(program);
        summary.writes = vec![false; lowered.params.len()];
        blocks.iter().for_each(|(position, block)| summary.writes[*position] = written.contains(block));

        origins_of(program).tell_apart(program, &Vec::from_iter(blocks.iter().map(|block| block.1)));

        let on_device = settings.residence.on_device;
        let mut verdicts = prange::keep_in_order(program, heap::needs_the_runtime, on_device)?;
        if on_device {
            if any_stmt(&program.kernel().body, &mut |stmt| heap::lends_the_heap(program.kernel(), stmt)) {
                let error = Diagnostic::new(span, "a function on a device's arrays cannot pass them through recursion");
                return Err(vec![error.help("write a loop, or pass host arrays")]);
            }
            offload::offload(program, &origins_of(program), span);
        }
        let asked = requests::write_out(program, words, &origins_of(program));
        let results = into_kernel(program.kernel_mut(), words);
        let mut split = prange::split_kernel(program, results, span)?;
        for (kernel, plan) in split.loops.iter_mut().zip(&mut split.plan.loops) {
            let input = |(at, block): (usize, Option<_>)| match (plan.inputs[at], block) {
                (Input::Saved(word), Some(dtype)) => Input::Block(word, dtype),
                (input, _) => input,
            };
            plan.inputs = blocks::take_blocks(kernel).into_iter().map(input).collect();
        }
        program.functions.iter_mut().chain([&mut split.serial]).for_each(blocks::address_directly);
        verdicts.append(&mut split.verdicts);
        verdicts.sort_by_key(|verdict| (verdict.span.file, verdict.span.start));
        split.verdicts = verdicts;

        let name = split.serial.name.clone();
        let heap = self.plan_requests(asked, &lowered, &name, settings)?;
        let parts = Parts { split, written: &summary.writes.clone(), heap: Some(heap) };
        self.check_parts(lowered, parts, summary, settings)
    }

    /// Numbers the kernels from zero, and checks each.
    fn plan_requests(
        &self,
        asked: requests::Requests,
        function: &Lowered,
        name: &Name,
        settings: &Settings,
    ) -> Result<HeapPlan, Vec<Diagnostic>> {
        let (mut requests, mut launched) = (asked.all, Vec::<(usize, _, _)>::new());
        for request in &mut requests {
            let narrow = |dtype: &mut _| *dtype = in_precision(ParamType::Sized(*dtype), settings).dtype();
            for operand in &mut request.operands {
                let (Operand::Number(dtype) | Operand::View { dtype, .. } | Operand::Block(dtype)) = operand;
                narrow(dtype);
            }
            let manner = if let Service::Launch { manner, .. } = request.service { manner } else { Manner::Usual };
            match &mut request.service {
                Service::Allocate { dtype, .. } => narrow(dtype),
                Service::Launch { kernel, .. } | Service::Assign { kernel, .. } => {
                    let known = launched.iter().position(|&(id, ..)| id == *kernel);
                    launched.extend(known.is_none().then_some((*kernel, request.span, manner)));
                    *kernel = known.unwrap_or(launched.len() - 1);
                }
                Service::Reshape | Service::Sort { .. } | Service::Read => {}
            }
        }
        let check = |(id, span, manner)| {
            let mut program = function.program.part_from(FuncId(id));
            program.kernel_mut().name = name.clone();
            let mut lowered = Lowered { span, ..function.of_part(program, &[]) };
            if lowered.params.len() > limits::PARAMETERS {
                let message = format!("this takes more arrays and numbers than the limit of {}", limits::PARAMETERS);
                return Err(vec![Diagnostic::new(span, message).help("cut it into several statements")]);
            }
            settle(&mut lowered, settings.single);
            let fp = if manner == Manner::Fused && settings.fp == Fp::Precise { Fp::Fused } else { settings.fp };
            // Only the user's own loops can race, and they are not among these.
            let checked =
                Checked::new(lowered, &Settings { sanitised: false, fp, ..settings.clone() }, self.0.sources())?;
            Ok(Arc::new(Checked { in_function: true, array_code: Some(manner), ..checked }))
        };
        Ok(HeapPlan {
            requests,
            kernels: launched.into_iter().map(check).collect::<Result<_, _>>()?,
            words: asked.words,
        })
    }
}

/// Inlines every helper, if that is wanted, and tidies what is left.
pub(super) fn write_out_helpers(program: &mut Program, is_wanted: bool) {
    inline::inline(program, |_| is_wanted);
    for tidy in [unused::strip_trivia, scopes::flatten_scopes, unused::drop_unused] {
        program.each_function_mut(tidy);
    }
}

/// Makes parameters of the words and of the heap, and gives the variables that hold the results at the end.
fn into_kernel(entry: &mut Function, words: ArrayId) -> Vec<VarId> {
    entry.take(Holder::Array(words));
    let mut used = std::collections::BTreeSet::new();
    each_stmt(&entry.body, &mut |stmt| stmt.each_mention(&mut |holder| _ = used.insert(holder)));
    for id in (0..entry.arrays.len()).map(ArrayId) {
        if entry.arrays[id.0].is_heap && used.contains(&Holder::Array(id)) {
            entry.take(Holder::Array(id));
        }
    }
    let mut body = std::mem::take(&mut entry.body);
    let values = match body.pop_if(|last| matches!(last.kind, StmtKind::Return(_))) {
        Some(Stmt { kind: StmtKind::Return(values), .. }) => values,
        _ => Vec::new(),
    };
    let results = values.into_iter().flat_map(|value| entry.save("result", value, &mut body).as_var()).collect();
    (entry.body, entry.results) = (body, Vec::new());
    results
}
