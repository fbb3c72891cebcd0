//! Reductions: of a whole array, along an axis, or of what a function gives for each index.

use super::arguments;
use super::array::{Array, axis_of, device_for, join};
use super::lanes::Lanes;
use super::op::{Combiner, Op, initial_value};
use super::operands::{Named, Operands, Step, item};
use crate::error::{Result, error};
use crate::runtime::arrays::arg::Arg;
use crate::runtime::arrays::element::{self, Element};
use crate::runtime::devices::device::Device;
use crate::runtime::function::handle::Function;
use crate::runtime::scope::call_site::Caller;
use crate::runtime::scope::current::check_readable;
use crate::signature::Number;

/// An axis shorter than this is not worth a group.
const LONG_AXIS: usize = 512;
/// The values that a work-item folds when it works alone.
const LONE_RUN: usize = 64;

/// How the values of a level are divided among groups. A run is the values that one work-item folds.
struct Grain {
    /// Runs grow only once there are this many groups.
    enough_groups: usize,
    /// For the elements of an array, which are cheap to load.
    least_run: usize,
    most_run: usize,
}

impl Grain {
    const GPU: Grain = Grain { enough_groups: 1024, least_run: 8, most_run: 32 };
    const CPU: Grain = Grain { enough_groups: 64, least_run: 64, most_run: 256 };

    fn on(device: &Device) -> Grain {
        if device.is_gpu() { Grain::GPU } else { Grain::CPU }
    }
}

/// Combines all the elements of `x`, as values of the type `T`.
///
/// ```
/// # use pykern::Op;
/// let total: i64 = pykern::reduce(&[1_u8, 200, 200], Op::Sum)?;
/// assert_eq!(total, 401);
/// # Ok::<(), pykern::Error>(())
/// ```
#[track_caller]
pub fn reduce<'a, T: Element>(x: impl Into<Arg<'a>>, op: impl Into<Op>) -> Result<T> {
    let _caller = Caller::enter();
    Reduce::new(op).run(&[x.into()])
}

/// A reduction with options. Floats give the same bits on every run, however many threads there are.
///
/// ```
/// # use pykern::{Module, Op, Reduce, args};
/// let product = Module::new("def product(i, x, y): return x[i] * y[i]")?.function("product")?;
/// let dot: f64 = Reduce::new(Op::Sum).map(&product).run(args![&[1.0, 2.0], &[3.0, 4.0]])?;
/// assert_eq!(dot, 11.0);
/// # Ok::<(), pykern::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing runs until `run` is called"]
pub struct Reduce {
    op: Op,
    initial: Option<Result<Number>>,
    map: Option<Function>,
    axis: Option<isize>,
    device: Option<Device>,
}

impl Reduce {
    /// A reduction of all the elements of one array.
    pub fn new(op: impl Into<Op>) -> Reduce {
        Reduce { op: op.into(), initial: None, map: None, axis: None, device: None }
    }

    /// Starts from this number, which is the result where there are no values.
    pub fn initial<'a>(self, initial: impl Into<Arg<'a>>) -> Reduce {
        Reduce { initial: Some(initial_value(&initial.into())), ..self }
    }

    /// Reduces `map(i, args...)`, which is called once for each `i` below the length of the first array.
    pub fn map(self, map: &Function) -> Reduce {
        Reduce { map: Some(map.clone()), ..self }
    }

    /// Reduces along one axis only. A negative one counts from the end.
    pub fn axis(self, axis: isize) -> Reduce {
        Reduce { axis: Some(axis), ..self }
    }

    /// Sets the device; see [`Launch::on`](crate::Launch::on).
    pub fn on(self, device: &Device) -> Reduce {
        Reduce { device: Some(device.clone()), ..self }
    }

    /// Combines the values as the type `T`, and waits for the result. `args` is one array, or the arguments of `map`.
    #[track_caller]
    pub fn run<T: Element>(&self, args: &[Arg<'_>]) -> Result<T> {
        let _caller = Caller::enter();
        check_readable()?;
        let mut result = [element::from_number::<T>(Number::Int(0))];
        self.run_into(&mut result, args)?;
        Ok(result[0])
    }

    /// As [`run`](Self::run), but leaves the result in an array, which may be on the device. That has one element, or
    /// with an axis, the shape of the other axes.
    #[track_caller]
    pub fn run_into<'a>(&self, out: impl Into<Arg<'a>>, args: &[Arg<'_>]) -> Result<()> {
        let _caller = Caller::enter();
        let out = out.into();
        let inputs: Vec<_> = match &self.map {
            Some(map) => arguments::by_name(map, 1, args).collect(),
            None => args.iter().map(|x| ("x", x)).collect(),
        };
        let device = &device_for(self.device.as_ref(), inputs.into_iter().chain([("out", &out)]))?;
        let out = Array::output(&out, "out")?;
        let combiner = Combiner::new(&self.op, out.dtype())?;
        let folding = Folding { device, combiner, initial: self.initial.clone().transpose()? };
        let one = || match out.len() {
            1 => Ok(out.along(&[(1, 0); 3])),
            _ => Err(error!(Value, "`out` has the shape {:?}, but must have one element", out.shape())),
        };
        match (&self.map, self.axis, args) {
            (Some(map), None, _) => folding.mapped(map, args, &one()?),
            (Some(_), Some(_), _) => Err(error!(Value, "a reduction with `map` has no axis")),
            (None, axis, [x]) => {
                let x = Array::input(x, "x")?;
                folding.combiner.accept(x.dtype())?;
                match axis.map(|axis| axis_of(axis, x.shape().len())).transpose()? {
                    Some(axis) if x.shape().len() > 1 => folding.along(&x, axis, &out),
                    _ => folding.whole(&x, &one()?),
                }
            }
            (None, ..) => Err(error!(Type, "a reduction with no `map` takes one array, but was given {}", args.len())),
        }
    }
}

/// What the levels of one reduction share.
#[derive(Clone)]
pub struct Folding<'a> {
    pub device: &'a Device,
    pub combiner: Combiner<'a>,
    pub initial: Option<Number>,
}

impl Folding<'_> {
    fn whole(&self, x: &Array, out: &Array) -> Result<()> {
        let mut axes = x.axes();
        if self.combiner.commutes {
            axes.sort_by_key(|axis| std::cmp::Reverse(axis.1.unsigned_abs()));
        }
        if let Some(flat) =
            axes.iter().try_fold((1, 0), |outer, &inner| join(outer, inner)).or((x.len() == 0).then_some((0, 0)))
        {
            return self.in_groups(&x.along(&[(1, 0), (1, 0), flat]), out);
        }
        let (x, last) = (x.along(&axes), axes.len() - 1);
        let rows = Array::scratch(self.device, self.combiner.dtype, &x.shape()[..last])?;
        Folding { initial: None, ..self.clone() }.along(&x, last, &rows)?;
        self.whole(&rows, out)
    }

    fn along(&self, x: &Array, axis: usize, out: &Array) -> Result<()> {
        let mut others = x.axes();
        let own = others.remove(axis);
        out.expect_shape("out", &others.iter().map(|axis| axis.0).collect::<Vec<_>>())?;
        if x.overlaps(out) {
            return self.along(&x.copied(self.device)?, axis, out);
        }
        if others.len() > 2 && out.len() > 0 {
            let x = x.around(axis, self.device)?;
            let [p, q] = [x.shape()[0], x.shape()[2]];
            return out.fill_merged(0, self.device, |flat| {
                let stride = flat.axes()[0].1;
                self.along(&x, 1, &flat.along(&[(p, stride * q as isize), (q, stride)]))
            });
        }
        let two = |axes: &[_]| if let [only] = *axes { [(1, 0), only] } else { [axes[0], axes[1]] };
        let ([p, q], [out_p, out_q]) = (two(&others), two(&out.axes()));
        let is_innermost = others.iter().all(|other| other.0 <= 1 || other.1.unsigned_abs() >= own.1.unsigned_abs());
        match out.len() {
            0 => Ok(()),
            _ if is_innermost && own.0 >= LONG_AXIS => {
                self.in_groups(&x.along(&[p, q, own]), &out.along(&[out_p, out_q, (1, 0)]))
            }
            _ => self.in_runs(&x.along(&[p, own, q]), &out.along(&[out_p, (1, 0), out_q])),
        }
    }

    fn mapped(&self, map: &Function, args: &[Arg], out: &Array) -> Result<()> {
        let args = arguments::matched(map, 1, args)?;
        self.combiner.accept(arguments::value_type(map, &args)?)?;
        let mut operands = self.combiner.operands();
        let call = operands.call(map, ["i".to_owned()].into_iter().chain((0..args.len()).map(item)));
        operands.define("load(p, q, i, args) -> T", format_args!("return {call}"));
        // The function may be slow, so even a short reduction is spread over many groups.
        self.level(map.name(), operands, &args, (arguments::length(&args)?, 1), out)
    }

    /// Reduces the last of the three axes of `x`.
    fn in_groups(&self, x: &Array, out: &Array) -> Result<()> {
        let mut operands = self.combiner.operands();
        operands.define("load(p, q, i, args) -> T", "x = args[0]; return x[p, q, i]");
        let least_run = Grain::on(self.device).least_run;
        self.level("reduce", operands, &[Named::new("x", x.arg())], (x.shape()[2], least_run), out)
    }

    /// Launches groups for `length` values, and goes on with their totals if there are several.
    fn level(
        &self,
        name: &str,
        operands: Operands,
        args: &[Named],
        (length, least_run): (usize, usize),
        out: &Array,
    ) -> Result<()> {
        let [p, q] = [out.shape()[0], out.shape()[1]];
        let Grain { enough_groups, most_run, .. } = Grain::on(self.device);
        Lanes::as_many_as_allowed(self.device, |lanes| {
            let run = (length.saturating_mul(p * q) / (lanes.count * enough_groups)).clamp(least_run, most_run);
            let groups = length.div_ceil(run * lanes.count).max(1);
            let totals =
                (groups > 1).then(|| Array::scratch(self.device, self.combiner.dtype, &[p, q, groups])).transpose()?;
            let level = Folding { initial: self.initial_for(length, groups)?, ..self.clone() };
            level.fold_groups(name, operands.clone(), args, (length, lanes, run), totals.as_ref().unwrap_or(out))?;
            totals.map_or(Ok(()), |totals| self.in_groups(&totals, out))
        })
    }

    /// Sets `totals[p, q, group]`, from `length` values and `run` for each work-item. `operands` has `load`.
    pub fn fold_groups(
        &self,
        name: &str,
        mut operands: Operands,
        args: &[Named],
        (length, lanes, run): (usize, &Lanes, usize),
        totals: &Array,
    ) -> Result<()> {
        let (device, shape) = (self.device, totals.shape());
        operands
            .constant("LANES", lanes.count)
            .flag("COMMUTES", self.combiner.commutes)
            .flag("IN_LOCKSTEP", !device.is_gpu());
        let own = [
            totals.arg(),
            length.into(),
            run.into(),
            self.initial.is_some().into(),
            self.combiner.initial(self.initial)?,
        ];
        let step = Step { name, entry: "reduce.fold_groups", device, lanes: Some(lanes) };
        operands.launch(step, [shape[2] * lanes.count, shape[0], shape[1]], &own, args)
    }

    /// Reduces the middle one of the three axes of `x`.
    fn in_runs(&self, x: &Array, out: &Array) -> Result<()> {
        let &[p, length, q] = x.shape() else { unreachable!("it has three axes") };
        let parts = length.div_ceil(LONE_RUN).max(1);
        let totals =
            (parts > 1).then(|| Array::scratch(self.device, self.combiner.dtype, &[p, parts, q])).transpose()?;
        let initial = self.initial_for(length, parts)?;
        let own = [
            totals.as_ref().unwrap_or(out).arg(),
            length.into(),
            LONE_RUN.into(),
            initial.is_some().into(),
            self.combiner.initial(initial)?,
        ];
        let step = Step { name: "reduce", entry: "reduce.fold_runs", device: self.device, lanes: None };
        let mut operands = self.combiner.operands();
        operands.define("load(p, q, i, args) -> T", "x = args[0]; return x[p, i, q]");
        operands.launch(step, [q, parts, p], &own, &[Named::new("x", x.arg())])?;
        totals.as_ref().map_or(Ok(()), |totals| self.in_runs(totals, out))
    }

    /// What a level that makes `parts` totals starts from. Only the last one takes `initial`, but the first refuses it.
    fn initial_for(&self, length: usize, parts: usize) -> Result<Option<Number>> {
        self.combiner.initial(self.initial)?;
        match self.initial {
            None if length == 0 => self.combiner.of_nothing().map(Some),
            initial => Ok(initial.filter(|_| parts == 1)),
        }
    }
}
