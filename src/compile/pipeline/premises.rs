//! The everyday bounds that readable source may rest on. It keeps only those that make it simpler, and states them.

use crate::analysis::Interval;
use crate::analysis::ranges::{self, Bounds};
use crate::codegen::{Premise, listed};
use crate::compile::checked::Checked;
use crate::compile::variants::bounds::any_launch;
use crate::dtype::DType::{I32, I64};
use crate::ir::Program;
use crate::limits;
use crate::signature::{Param, ParamType};

/// With more parameters of a kind than this, they are not tried one by one.
const MOST_TRIED: usize = 8;

/// Finds ranges under the premises that are worth having, and gives those. `known` adds what else holds.
pub fn annotate(program: &mut Program, kernel: &Checked, known: impl Fn(&mut Bounds)) -> Vec<Premise> {
    let under = |premises: &[Premise]| {
        let mut bounds = bounds(kernel, premises);
        known(&mut bounds);
        let mut annotated = program.clone();
        ranges::annotate(&mut annotated, &bounds);
        (ranges::plain_form(&annotated), annotated)
    };
    let each = |premise: fn(usize, &Param) -> Option<Premise>| {
        Vec::from_iter(kernel.params.iter().enumerate().filter_map(|(at, param)| premise(at, param)))
    };
    let kinds = [
        each(|at, param| matches!(param.ty, ParamType::Array { .. }).then_some(Premise::NotEmpty(at))),
        each(|at, param| match (param.ty.rank(), param.ty.dtype()) {
            (0, I32) => Some(Premise::Magnitude(at, 30)),
            (0, I64) => Some(Premise::Magnitude(at, 53)),
            _ => None,
        }),
        vec![Premise::Sizes(30), Premise::Sizes(31)],
    ];
    let mut needed = kinds.concat();
    let (simplest, mut annotated) = under(&needed);
    let mut does_without = |dropped: &[Premise]| {
        let fewer = Vec::from_iter(needed.iter().copied().filter(|premise| !dropped.contains(premise)));
        let (form, weaker) = under(&fewer);
        if form == simplest {
            (needed, annotated) = (fewer, weaker);
        }
        form == simplest
    };
    let needs_any = !does_without(&kinds.concat());
    for kind in kinds.iter().filter(|kind| needs_any && !kind.is_empty()) {
        if !does_without(kind) && (2..=MOST_TRIED).contains(&kind.len()) {
            kind.chunks(1).for_each(|one| _ = does_without(one));
        }
    }
    *program = annotated;
    // A tighter bound on sizes says all that a looser one does.
    let bits = size_bits(&needed);
    needed.retain(|premise| premise.size_bits().is_none_or(|own| Some(own) == bits));
    needed
}

fn size_bits(premises: &[Premise]) -> Option<u32> {
    premises.iter().filter_map(|premise| premise.size_bits()).min()
}

fn bounds(kernel: &Checked, premises: &[Premise]) -> Bounds {
    let longest = size_bits(premises).map_or(limits::ELEMENTS, |bits| (1 << bits) - 1);
    let mut bounds = Bounds { trusting: true, ..any_launch(kernel, longest) };
    for &premise in premises {
        match premise {
            Premise::Sizes(_) => {}
            Premise::Magnitude(at, bits) => bounds.params[at][0] = Interval::new(1 - (1 << bits), (1 << bits) - 1),
            Premise::NotEmpty(at) => bounds.params[at].fill(Interval::new(1, longest.into())),
        }
    }
    bounds
}

pub fn sentences(kernel: &Checked, premises: &[Premise]) -> Vec<String> {
    let of_params = |premise: &dyn Fn(usize) -> Premise, rule: String| {
        let named = kernel.params.iter().enumerate().filter(|(at, _)| premises.contains(&premise(*at)));
        let names = listed(named.map(|(_, param)| format!("`{}`", param.name)));
        (!names.is_empty()).then(|| format!("{names} must {rule}."))
    };
    let sizes = size_bits(premises).map(|bits| format!("Sizes and lengths must be below 2^{bits}."));
    let magnitudes =
        [30, 53].map(|bits| of_params(&|at| Premise::Magnitude(at, bits), format!("be below 2^{bits} in magnitude")));
    [sizes]
        .into_iter()
        .chain(magnitudes)
        .chain([of_params(&Premise::NotEmpty, "not be empty".into())])
        .flatten()
        .collect()
}
