//! An argument that is kept for later.

use std::ops::Range;

use crate::compile::Checked;
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::scalar;
use crate::runtime::arrays::storage::Storage;
use crate::runtime::devices::device::Device;
use crate::runtime::kernels::kernel::Kernel;
use crate::runtime::operation::Argument;
use crate::signature::{Number, ParamType};

#[derive(Clone)]
pub enum Operand {
    Scalar(Number, ParamType),
    /// Whoever holds this also keeps the memory alive.
    Host(View),
    Device(Storage, bool),
    Local(usize),
}

// SAFETY: a view's memory belongs to no thread, and only `unsafe` code reaches it.
unsafe impl Send for Operand {}
// SAFETY: as above.
unsafe impl Sync for Operand {}

/// Bytes that an operation may touch.
#[derive(Clone)]
pub struct Access {
    /// The address space, as a footprint numbers them.
    pub space: u64,
    pub bytes: Range<isize>,
    pub written: bool,
}

impl Operand {
    /// `None` stands for a parameter's default.
    pub fn of(arg: &Arg) -> Option<Operand> {
        Some(match arg.value {
            Value::Omitted | Value::Compound(_) => return None,
            Value::Scalar(number, ty) => Operand::Scalar(number, ty),
            Value::Host(view) => Operand::Host(view),
            Value::Device { storage, writable } => Operand::Device(storage.clone(), writable),
            Value::Local(elements) => Operand::Local(elements),
        })
    }

    /// One for each parameter, with the defaults filled in. The binder has accepted `args`.
    pub fn of_launch(kernel: &Kernel, checked: &Checked, args: &[Arg]) -> Vec<Operand> {
        let operand = |at: usize| {
            let default = || kernel.declared()[at].default.map(|it| Operand::Scalar(it, scalar::python_type(it)));
            args.get(at).and_then(Operand::of).or_else(default).expect("the binder found a value for each parameter")
        };
        (0..checked.params.len()).map(operand).collect()
    }

    pub fn as_arg(&self) -> Arg<'_> {
        Arg::new(match *self {
            Operand::Scalar(number, ty) => Value::Scalar(number, ty),
            Operand::Host(view) => Value::Host(view),
            Operand::Device(ref storage, writable) => Value::Device { storage, writable },
            Operand::Local(elements) => Value::Local(elements),
        })
    }

    pub fn layout(&self) -> Option<&Layout> {
        match self {
            Operand::Host(view) => Some(&view.layout),
            Operand::Device(storage, _) => Some(&storage.layout),
            _ => None,
        }
    }

    pub fn storage(&self) -> Option<&Storage> {
        if let Operand::Device(storage, _) = self { Some(storage) } else { None }
    }

    /// Its device, if work there is queued.
    pub fn queue(&self) -> Option<&Device> {
        self.storage().map(|storage| &storage.device).filter(|device| !device.limits().shares_host_memory)
    }

    /// The size of its elements.
    pub fn bytes(&self) -> u64 {
        self.layout().filter(|layout| layout.len() > 0).map_or(0, |layout| layout.distinct().bytes() as u64)
    }

    /// `None` unless it is an array with elements.
    pub fn access(&self, written: bool) -> Option<Access> {
        let footprint = match self {
            Operand::Host(view) => view.footprint(),
            Operand::Device(storage, _) => storage.footprint(),
            _ => None,
        };
        footprint.map(|(space, bytes)| Access { space, bytes, written })
    }
}

/// A launch's arguments, as its operation shows them.
pub fn shown(kernel: &Checked, operands: &[Operand]) -> Vec<(String, Argument)> {
    let named = kernel.params.iter().zip(operands);
    named.map(|(param, operand)| (param.name.clone(), Argument::of(&operand.as_arg().value))).collect()
}

/// The sizes of the arrays that a launch reads, and of those that it writes.
pub fn bytes_moved(kernel: &Checked, operands: &[Operand]) -> u64 {
    let passes = kernel.params.iter().zip(&kernel.uses().reads);
    let passes = passes.map(|(param, &read)| u64::from(read) + u64::from(param.written));
    let bytes = passes.zip(operands).map(|(passes, operand)| passes.saturating_mul(operand.bytes()));
    bytes.fold(0, u64::saturating_add)
}

impl Access {
    pub fn overlaps(&self, other: &Access) -> bool {
        self.space == other.space && self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end
    }
}
