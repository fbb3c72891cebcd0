//! A launch that an embedder's interpreter runs, and that is recorded, shown and timed like any other.

use std::sync::Arc;

use super::operand::{self, Operand};
use crate::compile::Checked;
use crate::error::Result;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::kernels::kernel::Kernel;
use crate::runtime::launch::bind::{self, Bound};
use crate::runtime::operation::{Argument, Operation};
use crate::runtime::profile::profiles::Profiles;
use crate::signature::Number;

/// Runs the kernel, given each parameter's scalar if it has one, and any operation that a fault should name.
pub type Interpreter = Arc<dyn Fn(&[Option<Number>], Option<&Operation>) -> Result<()> + Send + Sync>;

/// The arguments of a launch that has passed every check. It keeps no array alive.
#[derive(Clone)]
pub struct Interpreted {
    pub(in crate::runtime) checked: Arc<Checked>,
    /// As their parameters' types hold them.
    pub(in crate::runtime) scalars: Vec<Option<Number>>,
    shown: Vec<(String, Argument)>,
    pub(in crate::runtime) bytes: u64,
}

impl Interpreted {
    pub(in crate::runtime) fn new(kernel: &Kernel, checked: &Arc<Checked>, args: &[Arg], bound: &[Bound]) -> Self {
        let operands = Operand::of_launch(kernel, checked, args);
        let scalar = |arg: &Bound| if let Bound::Scalar(number) = arg { Some(*number) } else { None };
        Interpreted {
            checked: checked.clone(),
            scalars: bound.iter().map(scalar).collect(),
            shown: operand::shown(checked, &operands),
            bytes: operand::bytes_moved(checked, &operands),
        }
    }

    pub(in crate::runtime) fn run(
        &self,
        interpreter: &Interpreter,
        operation: &Operation,
        profiles: &Profiles,
    ) -> Result<()> {
        profiles.time(operation, || interpreter(&self.scalars, Some(operation)))
    }

    /// The same launch with new values for the scalars at these places.
    pub(in crate::runtime) fn with_scalars(&self, values: &[(usize, Number)]) -> Result<Interpreted> {
        let mut changed = self.clone();
        for &(at, value) in values {
            changed.scalars[at] = Some(bind::convert_scalar(&self.checked, at, value)?);
            changed.shown[at].1 = Argument::Scalar(value);
        }
        Ok(changed)
    }

    pub(in crate::runtime) fn arguments(&self) -> Vec<(String, Argument)> {
        self.shown.clone()
    }
}
