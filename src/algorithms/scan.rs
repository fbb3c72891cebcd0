//! Scans: inclusive or exclusive, whole or in segments.

use super::array::{Array, axis_of, device_for};
use super::op::{Combiner, Op, initial_value};
use super::scanning::Scanning;
use crate::error::{Result, error};
use crate::runtime::arrays::arg::Arg;
use crate::runtime::devices::device::Device;
use crate::runtime::scope::call_site::Caller;
use crate::signature::Number;

/// Sets each element of `out` to the combination of `x`'s up to and including it, as values of `out`'s type.
///
/// ```
/// # use pykern::Op;
/// let mut sums = [0; 3];
/// pykern::scan(&mut sums, &[1, 2, 3], Op::Sum)?;
/// assert_eq!(sums, [1, 3, 6]);
/// # Ok::<(), pykern::Error>(())
/// ```
#[track_caller]
pub fn scan<'a, 'b>(out: impl Into<Arg<'a>>, x: impl Into<Arg<'b>>, op: impl Into<Op>) -> Result<()> {
    let _caller = Caller::enter();
    Scan::new(op).run(out, x)
}

/// A scan with options. Floats give the same bits on every run, however many threads there are.
#[derive(Clone, Debug)]
#[must_use = "nothing runs until `run` is called"]
pub struct Scan {
    pub(super) op: Op,
    pub(super) initial: Option<Result<Number>>,
    exclusive: bool,
    axis: Option<isize>,
    pub(super) device: Option<Device>,
}

impl Scan {
    /// An inclusive scan of all the elements of an array, in C order.
    pub fn new(op: impl Into<Op>) -> Scan {
        Scan { op: op.into(), initial: None, exclusive: false, axis: None, device: None }
    }

    /// Starts, and starts each segment, from this number.
    pub fn initial<'a>(self, initial: impl Into<Arg<'a>>) -> Scan {
        Scan { initial: Some(initial_value(&initial.into())), ..self }
    }

    /// Leaves each element out of its own result. The first result is `initial`, or else the operator's identity.
    pub fn exclusive(self, exclusive: bool) -> Scan {
        Scan { exclusive, ..self }
    }

    /// Scans along one axis only. A negative one counts from the end.
    pub fn axis(self, axis: isize) -> Scan {
        Scan { axis: Some(axis), ..self }
    }

    /// Sets the device; see [`Launch::on`](crate::Launch::on).
    pub fn on(self, device: &Device) -> Scan {
        Scan { device: Some(device.clone()), ..self }
    }

    /// Scans `x` into `out`, which has its shape or, with no axis, as many elements.
    #[track_caller]
    pub fn run<'a, 'b>(&self, out: impl Into<Arg<'a>>, x: impl Into<Arg<'b>>) -> Result<()> {
        let _caller = Caller::enter();
        self.of_arrays(&out.into(), &x.into(), None)
    }

    /// As [`run`](Self::run), but starts again wherever `segments`, which has the shape of `x`, is not zero.
    #[track_caller]
    pub fn run_segmented<'a, 'b, 'c>(
        &self,
        out: impl Into<Arg<'a>>,
        x: impl Into<Arg<'b>>,
        segments: impl Into<Arg<'c>>,
    ) -> Result<()> {
        let _caller = Caller::enter();
        self.of_arrays(&out.into(), &x.into(), Some(&segments.into()))
    }

    fn of_arrays<'a>(&self, out: &Arg<'a>, x: &Arg<'a>, segments: Option<&Arg<'a>>) -> Result<()> {
        let arrays = [("x", x), ("out", out)].into_iter().chain(segments.map(|segments| ("segments", segments)));
        let device = &device_for(self.device.as_ref(), arrays)?;
        let (out, x) = (Array::output(out, "out")?, Array::input(x, "x")?);
        let segments = segments.map(|segments| Array::input(segments, "segments")).transpose()?;
        segments.iter().try_for_each(|segments| segments.expect_shape("segments", x.shape()))?;
        let axis = self.axis.map(|axis| axis_of(axis, x.shape().len())).transpose()?;
        if axis.is_some() || out.shape() != [x.len()] {
            out.expect_shape("out", x.shape())?;
        }
        let combiner = Combiner::new(&self.op, out.dtype())?;
        combiner.accept(x.dtype())?;
        let initial = match self.initial.clone().transpose()? {
            None if self.exclusive => Some(combiner.identity().ok_or_else(|| {
                error!(Value, "an exclusive scan by a function needs `initial`, which is its first result")
            })?),
            initial => initial,
        };

        let in_order = |array: &Array<'a>| {
            axis.map_or_else(|| array.clone(), |axis| array.with_last(axis)).merged_or_copied(0, device)
        };
        let row = axis.map(|axis| x.shape()[axis]).filter(|&row| row < x.len());
        let (x, segments) = (in_order(&x)?, segments.as_ref().map(in_order).transpose()?);
        axis.map_or_else(|| out.clone(), |axis| out.with_last(axis)).fill_merged(0, device, |out| {
            let apart = |array: &Array<'a>| array.apart_from(std::slice::from_ref(out), device);
            let scanning = Scanning { device, combiner, initial, length: x.len() };
            scanning.of_arrays(
                out,
                &apart(&x)?,
                (segments.as_ref().map(apart).transpose()?.as_ref(), row),
                self.exclusive,
            )
        })
    }
}
