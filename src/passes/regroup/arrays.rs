//! Arrays of structs. An array of vectors is one array of numbers until here, and an array of records is one for each field.

use std::sync::Arc;

use crate::dtype::DType;
use crate::ir::*;
use crate::structure::Structure;

/// Decides which arrays will hold structs, before their indices become offsets. None will if a function is given the
/// inside of an element as an array, or might be.
pub fn choose_elements(program: &mut Program) {
    let mut are_whole = true;
    for id in program.callees_first() {
        let function = &program.functions[id.0];
        function.each_call(&mut |callee, args| {
            let callee = &program.functions[callee.0];
            for (param, arg) in callee.params.iter().zip(args) {
                if let (Holder::Array(inner), Some(place)) = (param.holder, arg.place()) {
                    let is_alike =
                        element_shape(&callee.arrays[inner.0]) == element_shape(&function.arrays[place.array.0]);
                    are_whole &= is_alike && callee.foreign.is_none();
                }
            }
        });
    }
    program.each_function_mut(|function| {
        function.groupings.named.retain(|grouping| are_whole || !grouping.is_array);
        for array in &mut function.arrays {
            array.element_shape = if are_whole { element_shape(array).into() } else { Vec::new() };
        }
        each_expr_mut(&mut function.body, &mut |expr| {
            if let ExprKind::Extent(array, axis) = expr.kind
                && let Some(within) = axis.checked_sub(function.arrays[array.0].outer_rank())
            {
                *expr = number(function.arrays[array.0].element_shape[within]);
            }
        });
    });
}

/// A table that a live function has captured is an array of numbers, though all of its shape is known.
fn element_shape(array: &Array) -> &[usize] {
    if array.outer_rank() == 0 { &[] } else { &array.element_shape }
}

/// Where the elements of an array lie in those of an array of structs.
#[derive(Clone, PartialEq)]
struct Member {
    /// The array that becomes the array of structs.
    whole: ArrayId,
    name: Name,
    element: Arc<Structure>,
    path: Vec<usize>,
}

/// By array.
type Members = Vec<Option<Member>>;

/// Joins the arrays. A helper is copied for each way in which the arrays that it is given lie in arrays of structs.
pub fn join(program: &mut Program) {
    let originals = std::mem::take(&mut program.functions);
    let mut joiner = Joiner { originals: &originals, made: Vec::new(), functions: Vec::new() };
    let entry = &originals[program.entry.0];
    program.entry = joiner.instance(program.entry, own_members(entry, true));
    program.functions = joiner.functions;
}

/// Those of the arrays that a function makes, and perhaps of its parameters.
fn own_members(function: &Function, params_too: bool) -> Members {
    let mut members: Members = vec![None; function.arrays.len()];
    let ids = (0..members.len()).map(ArrayId).filter(|&id| params_too || !function.is_param(Holder::Array(id)));
    let ids = Vec::from_iter(ids);
    for grouping in function.groupings.largest_first() {
        let free = Vec::from_iter(ids.iter().copied().filter(|id| members[id.0].is_none()));
        for (id, member) in members_of(function, &grouping, &free).unwrap_or_default() {
            members[id.0] = Some(member);
        }
    }
    for id in ids {
        let Array { name, dtype, element_shape, .. } = &function.arrays[id.0];
        if members[id.0].is_none() && !element_shape.is_empty() {
            let element = Structure::tensor(*dtype, element_shape).into();
            members[id.0] = Some(Member { whole: id, name: name.clone(), element, path: Vec::new() });
        }
    }
    members
}

/// The arrays that hold an array of records, or else each work-item's copy of a value that is kept across a barrier.
fn members_of(function: &Function, grouping: &Grouping, free: &[ArrayId]) -> Option<Vec<(ArrayId, Member)>> {
    let (mut found, mut types) = (Vec::<(ArrayId, Vec<usize>)>::new(), Vec::new());
    for (leaf, (path, dtype)) in grouping.leaves.iter().zip(grouping.structure.paths()) {
        let is_leaf = |id: &&ArrayId| {
            let array = &function.arrays[id.0];
            array.name == *leaf && (grouping.is_array || matches!(array.shape[..], [Dim::Var(_)]))
        };
        match Vec::from_iter(free.iter().filter(is_leaf))[..] {
            [&id] => {
                let Array { dtype: own, element_shape, .. } = &function.arrays[id.0];
                types.push(*own);
                let path = path[..path.len().checked_sub(element_shape.len())?].to_vec();
                found.extend(found.last().is_none_or(|last| last.0 != id).then_some((id, path)));
            }
            [] if !grouping.is_array => types.push(if dtype == DType::F16 { DType::U16 } else { dtype }),
            _ => return None,
        }
    }
    let layout = |id: ArrayId| {
        let array = &function.arrays[id.0];
        (array.space, &array.shape[..array.outer_rank()], function.is_param(Holder::Array(id)))
    };
    let (whole, element) = (found.first()?.0, Arc::new(grouping.structure.holding(&mut types.into_iter())?));
    let member = |(id, path): (ArrayId, Vec<usize>)| {
        let held = path.iter().fold(Structure::clone(&element), |outer, &at| outer.part(at));
        let is_alike = layout(id) == layout(whole) && held.numbers()?.1 == function.arrays[id.0].element_shape;
        is_alike.then(|| (id, Member { whole, name: grouping.name.clone(), element: element.clone(), path }))
    };
    // Room for numbers that are not kept would be wasted.
    let is_full = grouping.is_array || found.len() == grouping.leaves.len();
    found.into_iter().map(member).collect::<Option<_>>().filter(|_| is_full && element.as_number().is_none())
}

/// For each parameter, the position of the first that means the same once the arrays are joined.
fn first_alike(function: &Function, members: &Members) -> Vec<usize> {
    let whole = |array: ArrayId| members[array.0].as_ref().map_or(array, |member| member.whole);
    let key = |param: &Param| match (param.holder, param.meaning) {
        (Holder::Array(array), _) => (Holder::Array(whole(array)), None),
        (_, Meaning::Extent(array, axis)) => (Holder::Array(whole(array)), Some(axis)),
        (holder, _) => (holder, None),
    };
    let keys = Vec::from_iter(function.params.iter().map(key));
    keys.iter().map(|key| keys.iter().position(|first| first == key).expect("it is among them")).collect()
}

struct Joiner<'a> {
    originals: &'a [Function],
    /// What each of `functions` was made from.
    made: Vec<(FuncId, Members)>,
    functions: Vec<Function>,
}

impl Joiner<'_> {
    fn instance(&mut self, original: FuncId, members: Members) -> FuncId {
        if let Some(at) = self.made.iter().position(|made| made.0 == original && made.1 == members) {
            return FuncId(at);
        }
        let (id, mut function) = (FuncId(self.made.len()), self.originals[original.0].clone());
        self.made.push((original, members.clone()));
        self.functions.push(Function::default());
        merge_parameters(&mut function, &members);
        let mut body = std::mem::take(&mut function.body);
        rewrite(&mut body, &mut |mut stmt, out| {
            stmt.each_call_mut(&mut |callee, args| self.redirect(callee, args, &members));
            stmt.each_place_mut(&mut |place| {
                let Some(Member { whole, path, .. }) = &members[place.array.0] else { return };
                let array = &function.arrays[place.array.0];
                if place.indices.len() == array.indices() {
                    let at = array.indices() - array.element_shape.len();
                    place.indices.splice(at..at, path.iter().copied().map(number));
                }
                place.array = *whole;
            });
            stmt.each_call_mut(&mut |_, args| args.iter_mut().for_each(|arg| keep_whole(arg, &function, &members)));
            match &mut stmt.kind {
                StmtKind::Clear(array) | StmtKind::Declare(array, _)
                    if members[array.0].as_ref().is_some_and(|member| member.whole != *array) => {}
                StmtKind::Declare(array, lengths) => {
                    lengths.truncate(lengths.len().saturating_sub(function.arrays[array.0].element_shape.len()));
                    out.push(stmt);
                }
                _ => out.push(stmt),
            }
        });
        function.body = body;
        for (at, (array, member)) in function.arrays.iter_mut().zip(members).enumerate() {
            array.shape.truncate(array.outer_rank());
            array.element_shape.clear();
            match member {
                Some(member) if member.whole.0 == at => {
                    (array.name, array.element) = (member.name, Some(member.element))
                }
                Some(_) => array.shape = vec![Dim::Fixed(0)],
                None => {}
            }
        }
        self.functions[id.0] = function;
        id
    }

    /// Has a call go to the copy of its callee that takes the arrays of structs, each once.
    fn redirect(&mut self, callee: &mut FuncId, args: &mut Vec<Arg>, ours: &Members) {
        let function = &self.originals[callee.0];
        let (mut members, mut passed) = (own_members(function, false), Vec::new());
        let groupings = function.groupings.largest_first();
        for (param, arg) in function.params.iter().zip(args.iter()) {
            let (Holder::Array(inner), Some(place)) = (param.holder, arg.place()) else { continue };
            let Some(member) = &ours[place.array.0] else { continue };
            let own = &function.arrays[inner.0].name;
            let grouping = groupings.iter().find(|grouping| grouping.is_array && grouping.leaves.contains(own));
            let key = (grouping.map_or(own, |grouping| &grouping.name), member.whole, &place.indices);
            let whole = passed.iter().find(|(known, _)| *known == key).map_or(inner, |&(_, first)| first);
            members[inner.0] = Some(Member { whole, name: key.0.clone(), ..member.clone() });
            passed.push((key, whole));
        }
        let mut is_first = first_alike(function, &members).into_iter().enumerate().map(|(at, first)| at == first);
        args.retain(|_| is_first.next().unwrap_or(true));
        *callee = self.instance(*callee, members);
    }
}

/// A call is given a pointer to structs, and not to their members.
fn keep_whole(arg: &mut Arg, function: &Function, members: &Members) {
    if let Arg::Array(place) | Arg::Tail(place) = arg
        && members[place.array.0].is_some()
    {
        let array = &function.arrays[place.array.0];
        place.indices.truncate(array.indices() - array.element_shape.len());
    }
}

/// Leaves one parameter for each array of structs, and one for each of its lengths.
fn merge_parameters(function: &mut Function, members: &Members) {
    let (firsts, params) = (first_alike(function, members), std::mem::take(&mut function.params));
    let mut renamed = Vec::from_iter((0..function.vars.len()).map(VarId));
    for (at, (mut param, first)) in params.iter().copied().zip(firsts).enumerate() {
        if let (Holder::Var(var), Holder::Var(kept)) = (param.holder, params[first].holder) {
            renamed[var.0] = kept;
            if let Meaning::Extent(array, axis) = param.meaning
                && let Some(Member { whole, name, .. }) = &members[array.0]
            {
                let own = &mut function.vars[var.0].name;
                *own = own.replacen(&*function.arrays[array.0].name, name, 1).into();
                param.meaning = Meaning::Extent(*whole, axis);
            }
        }
        function.params.extend((at == first).then_some(param));
    }
    each_stmt_mut(&mut function.body, &mut |stmt| stmt.rename(&mut |var| renamed[var.0]));
}
