//! Turns indices into offsets, and what a helper needs to know of its arrays and of the launch into parameters.

use std::collections::BTreeMap;

use crate::dtype::DType::I64;
use crate::ir::*;

pub enum Addressing {
    /// Arrays are in C order. Fixed ones keep their axes, and others those of their elements.
    Dense,
    /// Arrays come with strides, and all are flat.
    Strided {
        /// For each axis of each of the kernel's parameters, its stride if that is to be a constant.
        strides: Vec<Vec<Option<u8>>>,
        /// Every extent, stride and offset fits an `i32`.
        small: bool,
    },
}

impl Addressing {
    fn flattens(&self, array: &Array) -> bool {
        matches!(self, Addressing::Strided { .. }) || array.shape[0] == Dim::Passed
    }
}

/// The kernel's own queries are left for scheduling.
pub fn flatten_arrays(program: &mut Program, addressing: &Addressing) {
    program.each_function_mut(|function| {
        if matches!(addressing, Addressing::Strided { .. }) {
            function.arrays.iter_mut().for_each(|array| array.element_shape.clear());
        }
        declare_ahead(function, addressing);
    });
    for id in program.callees_first() {
        let function = &mut program.functions[id.0];
        let mut function = if function.recursive { function.clone() } else { std::mem::take(function) };
        let is_kernel = id == program.entry;
        let mut strides = vec![&[][..]; function.arrays.len()];
        if let (Addressing::Strided { strides: given, .. }, true) = (addressing, is_kernel) {
            for param in &function.params {
                if let (Holder::Array(array), Meaning::Argument(position)) = (param.holder, param.meaning) {
                    strides[array.0] = &given[position];
                }
            }
        }
        let mut body = std::mem::take(&mut function.body);
        let addresses = Addresses { function: &function, addressing, strides };
        each_stmt_mut(&mut body, &mut |stmt| {
            stmt.each_call_mut(&mut |callee, args| addresses.complete_call(&program.functions[callee.0], args));
            stmt.each_place_mut(&mut |place| addresses.flatten(place));
        });
        function.body = body;
        for array in function.arrays.iter_mut().filter(|array| addressing.flattens(array)) {
            array.is_flat = true;
            array.shape = array.fixed_len().map_or(array.shape.clone(), |len| vec![Dim::Fixed(len as i64)]);
        }
        pass_implicitly(&mut function, !is_kernel);
        program.functions[id.0] = function;
    }
}

/// Some calls of a recursive helper are laid out before it is, so it starts with every parameter that it could need.
fn declare_ahead(function: &mut Function, addressing: &Addressing) {
    if !function.recursive {
        return;
    }
    let is_strided = matches!(addressing, Addressing::Strided { .. });
    // A fault names the work-item.
    let mut meanings = Vec::from_iter(is_strided.then_some(Meaning::Query(Query::GlobalId(0))));
    for (id, array) in function.arrays.iter().enumerate().filter(|(_, array)| array.shape[0] == Dim::Passed) {
        for axis in 0..array.outer_rank() {
            meanings.push(Meaning::Extent(ArrayId(id), axis));
            meanings.extend(is_strided.then_some(Meaning::Stride(ArrayId(id), axis)));
        }
    }
    for meaning in meanings {
        let holder = Holder::Var(function.add_var(&name_for(function, meaning), I64));
        function.params.push(Param { holder, meaning });
    }
}

/// Makes a parameter of each extent, stride and query that the kernel still reads once it has been scheduled.
pub fn pass_sizes(kernel: &mut Function) {
    pass_implicitly(kernel, true);
}

/// Makes a parameter of each extent and stride that the function reads, and perhaps of each query.
fn pass_implicitly(function: &mut Function, queries_too: bool) {
    let mut added = BTreeMap::new();
    let mut body = std::mem::take(&mut function.body);
    each_expr_mut(&mut body, &mut |expr| {
        let meaning = match expr.kind {
            ExprKind::Extent(array, axis) => Meaning::Extent(array, axis),
            ExprKind::Stride(array, axis) => Meaning::Stride(array, axis),
            ExprKind::Query(query) if queries_too => Meaning::Query(query),
            _ => return,
        };
        expr.kind = ExprKind::Var(match function.params.iter().find(|param| param.meaning == meaning) {
            Some(&Param { holder: Holder::Var(declared), .. }) if function.recursive => declared,
            _ => *added.entry(meaning).or_insert_with(|| function.add_var(&name_for(function, meaning), I64)),
        });
    });
    function.body = body;
    function.params.extend(added.into_iter().map(|(meaning, var)| Param { holder: Holder::Var(var), meaning }));
}

fn name_for(function: &Function, meaning: Meaning) -> String {
    match meaning {
        Meaning::Extent(array, axis) => {
            Array::extent_name(&function.arrays[array.0].name, axis, function.arrays[array.0].outer_rank())
        }
        Meaning::Stride(array, axis) => format!("{}_stride_{axis}", function.arrays[array.0].name),
        Meaning::Query(query) => query.name(),
        _ => unreachable!("the source names the other parameters"),
    }
}

struct Addresses<'a> {
    function: &'a Function,
    addressing: &'a Addressing,
    /// Of each array's axes, where they are known.
    strides: Vec<&'a [Option<u8>]>,
}

impl Addresses<'_> {
    /// Marks a part of an offset, which is within the array wherever it is used.
    fn part(&self, mut expr: Expr, array: ArrayId) -> Expr {
        expr.facts.fits_i32 |= matches!(self.addressing, Addressing::Strided { small: true, .. })
            && self.function.arrays[array.0].shape[0] == Dim::Passed
            || self.function.arrays[array.0].fixed_len().is_some_and(|len| i32::try_from(len).is_ok());
        expr
    }

    fn is_dense(&self, array: ArrayId) -> bool {
        matches!(self.addressing, Addressing::Dense) || self.function.arrays[array.0].shape[0] != Dim::Passed
    }

    fn stride(&self, array: ArrayId, axis: usize) -> Expr {
        let rank = self.function.arrays[array.0].outer_rank();
        let is_fixed = |dims: &[Dim]| dims.iter().all(|dim| matches!(dim, Dim::Fixed(_)));
        // A passed array has fixed axes only where they are dense.
        if self.is_dense(array) || is_fixed(&self.function.arrays[array.0].shape[(axis + 1).min(rank - 1)..]) {
            (axis + 1..rank).fold(Expr::int(1, I64), |stride, inner| stride.times(self.function.extent(array, inner)))
        } else if let Some(&Some(stride)) = self.strides[array.0].get(axis) {
            Expr::int(stride.into(), I64)
        } else {
            self.part(Expr::new(ExprKind::Stride(array, axis), I64), array)
        }
    }

    fn flatten(&self, place: &mut Place) {
        let array = place.array;
        if place.indices.is_empty() || !self.addressing.flattens(&self.function.arrays[array.0]) {
            return;
        }
        let within = place.indices.split_off(self.function.arrays[array.0].outer_rank().min(place.indices.len()));
        let (count, mut offset) = (place.indices.len(), Expr::zero(I64));
        for (axis, index) in place.indices.drain(..).enumerate() {
            let index = self.part(index, array);
            offset = match self.is_dense(array) {
                true => self.part(offset.times(self.function.extent(array, axis)), array).plus(index),
                false if self.strides[array.0].get(axis) == Some(&Some(0)) && index.is_harmless() => offset,
                false => offset.plus(self.part(index.times(self.stride(array, axis)), array)),
            };
            offset = self.part(offset, array);
        }
        place.indices.push(if self.is_dense(array) {
            self.part(offset.times(self.stride(array, count - 1)), array)
        } else {
            offset
        });
        place.indices.extend(within);
    }

    /// Adds the arguments for the parameters that laying out has given the callee.
    fn complete_call(&self, callee: &Function, args: &mut Vec<Arg>) {
        let passed_for = |args: &[Arg], array: ArrayId| {
            let at = callee.params.iter().position(|param| param.holder == Holder::Array(array));
            match &args[at.expect("only a parameter has extents that are not known")] {
                Arg::Tail(place) => (place.array, place.indices.len() - 1, place.indices.last().cloned()),
                arg => arg
                    .place()
                    .map(|place| (place.array, place.indices.len(), None))
                    .expect("arguments match parameters"),
            }
        };
        for param in &callee.params[args.len()..] {
            let value = match param.meaning {
                Meaning::Extent(array, axis) => {
                    let (own, rows, start) = passed_for(args, array);
                    start.into_iter().fold(self.function.extent(own, rows + axis), Expr::minus)
                }
                Meaning::Stride(array, axis) => {
                    let (own, rows, _) = passed_for(args, array);
                    self.stride(own, rows + axis)
                }
                Meaning::Query(query) => Expr::query(query),
                _ => unreachable!("the front end passes the others"),
            };
            args.push(Arg::Value(value));
        }
    }
}
