//! The C that makes a library of a file's launched kernels. It does for them what the runtime and the CPU's driver would.

use serde::Serialize;

use super::launcher::{Given, Launcher, size_of_launch};
use super::stem;
use crate::abi::{Abi, Slot, Updated};
use crate::codegen::convention::{Convention, Role};
use crate::codegen::dialect::Dialect;
use crate::codegen::listing::Listing;
use crate::codegen::{literal, templates};
use crate::dtype::DType;
use crate::ir::Query;
use crate::options::Backend;
use crate::structure::Structure;
use crate::{limits, tuning};

pub struct LibraryKernel {
    /// By site, a `printf` format that may take an index and then an extent.
    pub faults: Vec<String>,
    /// The pairs of leaves that must not overlap.
    pub apart: Vec<[usize; 2]>,
    /// The first that is right is run. The last is right for any launch.
    pub variants: Vec<LibraryVariant>,
}

pub struct LibraryVariant {
    /// Its `entry` is no other variant's.
    pub abi: Abi,
    pub needs_avx2: bool,
    /// It is for arrays that are small and disjoint.
    pub is_typical: bool,
}

/// Where one of the launched kernel's parameters lies in an argument of the launch function, or in each of its items.
pub struct Leaf {
    param: usize,
    offset: usize,
    dtype: DType,
    /// Of a tensor in an array.
    shape: Vec<usize>,
    item_bytes: usize,
}

impl Leaf {
    /// Whether its elements along its last axis are neighbours.
    pub fn has_unit_stride(&self) -> bool {
        !self.shape.is_empty() || self.item_bytes == self.dtype.size()
    }

    /// Whether an array of it has no gaps.
    pub fn fills_its_item(&self) -> bool {
        self.item_bytes == self.dtype.size() * self.shape.iter().product::<usize>()
    }

    /// Whether its strides are whole numbers of elements, which a complex field's may not be.
    pub fn has_whole_strides(&self) -> bool {
        self.item_bytes.is_multiple_of(self.dtype.size())
    }
}

impl Convention {
    /// In order.
    pub fn leaves(&self) -> Vec<Leaf> {
        fn visit(whole: &Structure, start: usize, found: &mut impl FnMut(usize, DType, &[usize])) {
            match whole.numbers() {
                Some((dtype, shape)) => found(start, dtype, shape),
                None => whole.c_fields().for_each(|(_, offset, field)| visit(field, start + offset, found)),
            }
        }
        let mut leaves = Vec::new();
        for (param, own) in self.params.iter().enumerate() {
            let item_bytes = own.layout.c_layout().map_or(0, |(bytes, _)| bytes);
            visit(&own.layout, 0, &mut |offset, dtype, shape| match own.role {
                Role::Value(_) => leaves.extend((0..shape.iter().product()).map(|at: usize| Leaf {
                    param,
                    offset: offset + at * dtype.size(),
                    dtype,
                    shape: Vec::new(),
                    item_bytes: dtype.size(),
                })),
                Role::Array { .. } | Role::Local { .. } => {
                    leaves.push(Leaf { param, offset, dtype, shape: shape.into(), item_bytes })
                }
                Role::Extent { .. } | Role::Query(_) => {}
            });
        }
        leaves
    }
}

#[derive(Serialize)]
struct Described {
    name: String,
    launcher: Launcher,
    faults: Vec<String>,
    /// The initialiser of each `pk_array`.
    arrays: Vec<String>,
    apart: Vec<[usize; 2]>,
    variants: Vec<DescribedVariant>,
}

#[derive(Serialize)]
struct DescribedVariant {
    entry: String,
    needs_avx2: bool,
    is_typical: bool,
    /// The initialiser of its `pk_variant`.
    description: String,
    slots: Vec<String>,
    accumulators: Vec<Accumulator>,
}

#[derive(Serialize)]
struct Accumulator {
    slot: usize,
    /// Its position among the `pk_array`s.
    array: usize,
    ty: &'static str,
    /// The type in which it is added, so that integers wrap.
    sum_ty: &'static str,
    combine: &'static str,
}

impl Listing {
    /// There is one of `compiled` for each kernel. `small_size` is the most that a typical launch's sizes may be.
    pub fn library_glue(&self, unit: &str, compiled: &[LibraryKernel], small_size: i64) -> String {
        #[derive(Serialize)]
        struct Values {
            unit: String,
            header: String,
            grid: &'static str,
            runtime: &'static str,
            small_size: i64,
            most_elements: i64,
            most_copied_bytes: i64,
            kernels: Vec<Described>,
        }
        templates::LIBRARY.render(&Values {
            unit: stem(unit),
            header: self.library_header(unit),
            grid: templates::HOST_GRID,
            runtime: templates::LIBRARY_RUNTIME,
            small_size,
            most_elements: limits::ELEMENTS,
            most_copied_bytes: tuning::MAX_PRIVATISED_BYTES,
            kernels: self.kernels.iter().zip(compiled).map(|(kernel, compiled)| describe(kernel, compiled)).collect(),
        })
    }
}

fn describe(kernel: &Convention, compiled: &LibraryKernel) -> Described {
    let (launcher, leaves) = (Launcher::of(kernel, true), kernel.leaves());
    let is_array = |&param: &usize| matches!(kernel.params[param].role, Role::Array { .. });
    let arrays = Vec::from_iter((0..launcher.given.len()).filter(is_array));
    let array = |&param: &usize| {
        let Given { name, extents } = &launcher.given[param];
        let own = leaves.iter().filter(|leaf| leaf.param == param);
        let numbers = own.map(|leaf| leaf.item_bytes / leaf.dtype.size()).max().unwrap_or(1);
        let is_written = matches!(kernel.params[param].role, Role::Array { is_written: true, .. });
        format!("{{{name}, sizeof *{name}, {numbers}, {is_written}, {}, {{{}}}}}", extents.len(), extents.join(", "))
    };
    let position = |leaf: usize| arrays.partition_point(|&param| param < leaves[leaf].param);
    let variant = |LibraryVariant { abi, needs_avx2, is_typical }: &LibraryVariant| DescribedVariant {
        entry: abi.entry.clone(),
        needs_avx2: *needs_avx2,
        is_typical: *is_typical,
        description: description(abi),
        slots: abi.slots.iter().map(|&own| slot(own, &leaves, &launcher.given)).collect(),
        accumulators: abi.updated.iter().filter_map(|array| accumulator(abi, array, position)).collect(),
    };
    Described {
        name: literal::escaped(&kernel.name),
        faults: compiled.faults.iter().map(|format| literal::escaped(format)).collect(),
        arrays: arrays.iter().map(array).collect(),
        apart: compiled.apart.iter().map(|pair| pair.map(position)).filter(|[a, b]| a != b).collect(),
        variants: compiled.variants.iter().map(variant).collect(),
        launcher,
    }
}

/// `position` gives that of a leaf's array.
fn accumulator(abi: &Abi, array: &Updated, position: impl Fn(usize) -> usize) -> Option<Accumulator> {
    let (c, Slot::Buffer { param }) = (Dialect::of(Backend::C), abi.slots[array.buffer]) else { return None };
    Some(Accumulator {
        slot: array.buffer,
        array: position(param),
        ty: c.scalar(array.dtype),
        sum_ty: c.scalar(if array.dtype.is_integer() { DType::U64 } else { array.dtype }),
        combine: array.combine?.name(),
    })
}

fn description(abi: &Abi) -> String {
    let ([x, y, z], [a, b, c]) = (abi.axes, abi.block.expect("code for the CPU has blocks"));
    let fewest = match abi.block_cost {
        // Its work-items must run in order.
        Some(0) => i64::MAX as u64,
        cost => cost.map_or(0, |cost| tuning::MIN_THREADED_LAUNCH_COST / cost).max(2),
    };
    format!("{{{}, {{{x}, {y}, {z}}}, {{{a}, {b}, {c}}}, {}, {fewest}}}", abi.entry, abi.scratch_bytes)
}

fn slot(slot: Slot, leaves: &[Leaf], given: &[Given]) -> String {
    let of = |leaf: usize| (&leaves[leaf], &given[leaves[leaf].param]);
    match slot {
        Slot::Buffer { param } => format!("(uintptr_t){} + {}", of(param).1.name, of(param).0.offset),
        Slot::Extent { param, axis } => {
            let (leaf, Given { extents, .. }) = of(param);
            extents.get(axis).cloned().unwrap_or_else(|| leaf.shape[axis - extents.len()].to_string())
        }
        Slot::Stride { param, axis } => {
            let (leaf, Given { extents, .. }) = of(param);
            match axis.checked_sub(extents.len()) {
                Some(inner) => leaf.shape[inner + 1..].iter().product::<usize>().to_string(),
                None => {
                    let item = (leaf.item_bytes / leaf.dtype.size()).to_string();
                    extents[axis + 1..].iter().fold(item, |stride, extent| format!("{stride} * {extent}"))
                }
            }
        }
        Slot::Scalar { param, dtype, imaginary } => {
            let (leaf, Given { name, .. }) = of(param);
            format!("pk_word(&{name}, {}, {})", leaf.offset + usize::from(imaginary) * dtype.size(), dtype.size())
        }
        Slot::Local { param } => format!("pk_{}_offset", of(param).1.name),
        Slot::GlobalSize { axis } => size_of_launch(Query::GlobalSize(axis)),
        Slot::RequestedSize { axis } => size_of_launch(Query::RequestedSize(axis)),
        Slot::NumGroups { axis } => size_of_launch(Query::NumGroups(axis)),
        Slot::Offset { .. } | Slot::FirstBlock { .. } | Slot::Fault | Slot::Halt | Slot::Log | Slot::Tag => {
            unreachable!("code for the CPU has no {slot:?}")
        }
    }
}
