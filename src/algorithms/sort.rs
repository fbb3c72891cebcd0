//! Stable sorts, in NumPy's order: NaNs come last.

use super::array::{Array, axis_of, device_for};
use super::lanes::Lanes;
use super::op::{Combiner, Op};
use super::operands::{Named, Operands, Step};
use super::scanning::Scanning;
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::options::Backend;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::devices::device::Device;
use crate::runtime::scope::call_site::Caller;
use crate::signature::Number;

/// In a row this short, comparing every pair of keys is quicker than counting digits.
const SHORT_ROW: usize = 128;
/// Of a digit. Each pass reads the keys twice and writes them once.
const BITS: usize = 8;
/// The keys that one thread of a CPU takes at a time.
const CPU_SPAN: usize = 1 << 16;
/// With this many groups for each compute unit, a group takes more tiles, so that the counts are few beside the keys.
const ENOUGH_GROUPS: usize = 4;
/// With fewer tiles in a group, its counts would add more than a twelfth to what a sort moves.
const FEWEST_TILES: usize = 3;
const MOST_TILES: usize = 8;

/// Sets `out` to `x` with each row, along the last axis, in rising order.
///
/// ```
/// let mut sorted = [0.0; 3];
/// pykern::sort(&mut sorted, &[2.0, -1.0, 0.5])?;
/// assert_eq!(sorted, [-1.0, 0.5, 2.0]);
/// # Ok::<(), pykern::Error>(())
/// ```
#[track_caller]
pub fn sort<'a, 'b>(out: impl Into<Arg<'a>>, x: impl Into<Arg<'b>>) -> Result<()> {
    Sort::new().run(out, x)
}

/// Sets `out`, an array of integers, to the indices that would [`sort`] `x`. Equal elements keep their order.
#[track_caller]
pub fn argsort<'a, 'b>(out: impl Into<Arg<'a>>, x: impl Into<Arg<'b>>) -> Result<()> {
    Sort::new().indices(out, x)
}

/// Sets `out` to `values` in the order that would [`sort`] `keys`. Those with equal keys keep their order.
#[track_caller]
pub fn sort_by_key<'a, 'b, 'c>(
    out: impl Into<Arg<'a>>,
    values: impl Into<Arg<'b>>,
    keys: impl Into<Arg<'c>>,
) -> Result<()> {
    Sort::new().by_key(out, values, keys)
}

/// The sorts, with an axis or a device.
#[derive(Clone, Debug, Default)]
#[must_use = "nothing runs until `run`, `indices` or `by_key` is called"]
pub struct Sort {
    axis: Option<isize>,
    device: Option<Device>,
}

impl Sort {
    /// A sort along the last axis.
    pub fn new() -> Sort {
        Sort::default()
    }

    /// Sorts along this axis. A negative one counts from the end.
    pub fn axis(self, axis: isize) -> Sort {
        Sort { axis: Some(axis), ..self }
    }

    /// Sets the device; see [`Launch::on`](crate::Launch::on).
    pub fn on(self, device: &Device) -> Sort {
        Sort { device: Some(device.clone()), ..self }
    }

    /// As [`sort`].
    #[track_caller]
    pub fn run<'a, 'b>(&self, out: impl Into<Arg<'a>>, x: impl Into<Arg<'b>>) -> Result<()> {
        self.give(&out.into(), Sorted::Keys, &x.into())
    }

    /// As [`argsort`].
    #[track_caller]
    pub fn indices<'a, 'b>(&self, out: impl Into<Arg<'a>>, x: impl Into<Arg<'b>>) -> Result<()> {
        self.give(&out.into(), Sorted::Indices, &x.into())
    }

    /// As [`sort_by_key`].
    #[track_caller]
    pub fn by_key<'a, 'b, 'c>(
        &self,
        out: impl Into<Arg<'a>>,
        values: impl Into<Arg<'b>>,
        keys: impl Into<Arg<'c>>,
    ) -> Result<()> {
        self.give(&out.into(), Sorted::Values(&values.into()), &keys.into())
    }

    #[track_caller]
    fn give<'a>(&self, out: &Arg<'a>, sorted: Sorted<'a>, keys: &Arg<'a>) -> Result<()> {
        let _caller = Caller::enter();
        sort_on(self.device.as_ref(), out, sorted, keys, self.axis.unwrap_or(-1))
    }
}

/// What a sort gives, in the order of its keys.
#[derive(Clone, Copy)]
pub enum Sorted<'a> {
    /// The keys themselves.
    Keys,
    /// Where each was.
    Indices,
    /// The elements of another array.
    Values(&'a Arg<'a>),
}

/// Any of the sorts along any axis, on a device that the arrays need not name.
pub fn sort_on<'a>(
    device: Option<&Device>,
    out: &Arg<'a>,
    sorted: Sorted<'a>,
    keys: &Arg<'a>,
    axis: isize,
) -> Result<()> {
    let values = if let Sorted::Values(values) = sorted { Some(values) } else { None };
    let name = if values.is_some() { "keys" } else { "x" };
    let arrays = [(name, keys), ("out", out)].into_iter().chain(values.map(|values| ("values", values)));
    let device = &device_for(device, arrays)?;
    let (out, keys) = (Array::output(out, "out")?, Array::input(keys, name)?);
    let values = values.map(|values| Array::input(values, "values")).transpose()?;
    let axis = axis_of(axis, keys.shape().len())?;
    values.iter().try_for_each(|values| values.expect_shape("values", keys.shape()))?;
    out.expect_shape("out", keys.shape())?;
    let (length, wanted) = (keys.shape()[axis], values.as_ref().unwrap_or(&keys).dtype());
    match sorted {
        Sorted::Indices
            if !out.dtype().is_integer() || out.dtype().limits().is_some_and(|(_, most)| most < length as i128 - 1) =>
        {
            return Err(error!(Type, "`out` is an array of {}, which cannot hold {length} indices", out.dtype()));
        }
        Sorted::Keys | Sorted::Values(_) if out.dtype() != wanted => {
            return Err(error!(Type, "`out` is an array of {}, but must be one of {wanted}", out.dtype()));
        }
        _ if keys.len() == 0 => return Ok(()),
        _ => {}
    }

    let as_rows = |array: &Array<'a>| {
        let rows = array.with_last(axis).as_bits();
        if array.overlaps(&out) { rows.copied(device)? } else { rows }.merged_or_copied(1, device)
    };
    let sorting = Sorting { device, key_type: keys.dtype(), has_payload: !matches!(sorted, Sorted::Keys) };
    let (keys, values) = (as_rows(&keys)?, values.as_ref().map(as_rows).transpose()?);
    out.with_last(axis).as_bits().fill_merged(1, device, |out| sorting.sort_rows(out, &keys, values.as_ref()))
}

struct Sorting<'a> {
    device: &'a Device,
    key_type: DType,
    /// The result is indices or values, rather than keys.
    has_payload: bool,
}

/// Where one pass takes keys and their payload, which with no source is their indices.
#[derive(Clone, Copy)]
struct Pass<'a> {
    keys: &'a Array<'a>,
    to_keys: Option<&'a Array<'a>>,
    payload: Option<&'a Array<'a>>,
    to_payload: Option<&'a Array<'a>>,
}

impl Sorting<'_> {
    /// The arrays have two axes, and hold bits.
    fn sort_rows(&self, out: &Array, keys: &Array, values: Option<&Array>) -> Result<()> {
        let &[rows, length] = keys.shape() else { unreachable!("it has two axes") };
        let device = self.device;
        let (to_keys, to_payload) = if self.has_payload { (None, Some(out)) } else { (Some(out), None) };
        let whole = Pass { keys, to_keys, payload: values, to_payload };
        if length <= SHORT_ROW {
            let step = Step { name: "sort", entry: "sort.sort_short_rows", device, lanes: None };
            self.move_keys(&self.operands(), (step, [length, rows]), Vec::new(), whole)
        } else if device.is_gpu() {
            // With these, a group takes under the 32 KiB of local memory that every device has.
            let run = match self.key_type.size() {
                ..=4 => 9,
                8 => 5,
                _ => 3,
            };
            Lanes::as_many_as_allowed(device, |lanes| {
                let tile = lanes.count * run;
                let groups = ENOUGH_GROUPS * device.compute_units();
                let span = tile * (keys.len() / tile / groups).clamp(FEWEST_TILES, MOST_TILES);
                self.by_digits(whole, ["sort.count_tiles", "sort.move_tiles"], (lanes, run, span))
            })
        } else {
            self.by_digits(whole, ["sort.count_runs", "sort.move_runs"], (&Lanes::new(1), 1, CPU_SPAN))
        }
    }

    /// A group takes `span` keys of a row, and each of its work-items `run` at a time.
    fn by_digits(
        &self,
        whole: Pass,
        [count, place]: [&str; 2],
        (lanes, run, span): (&Lanes, usize, usize),
    ) -> Result<()> {
        let Pass { keys, to_keys, payload: values, to_payload } = whole;
        let &[rows, length] = keys.shape() else { unreachable!("it has two axes") };
        let (device, width, mut operands) = (self.device, self.key_type.part().bits() as usize, self.operands());
        operands.constant("LANES", lanes.count).constant("RUN", run);
        let parts = length.div_ceil(span);
        let size = [parts * lanes.count, rows];
        let step = |entry| Step { name: "sort", entry, device, lanes: Some(lanes) };
        let count_type = if u32::try_from(keys.len()).is_ok() { DType::U32 } else { DType::I64 };
        let counts = Array::scratch(device, count_type, &[rows, 1 << BITS, parts])?;
        let all_counts = counts.merged_or_copied(0, device)?;
        let combiner = Combiner::new(&Op::Sum, count_type)?;
        let offsets = Scanning { device, combiner, initial: Some(Number::Int(0)), length: counts.len() };

        // Complex keys have two parts, and a last digit that tells which of those are NaN.
        let passes = if self.key_type.is_complex() { 2 * width / BITS + 1 } else { width / BITS };
        let index_type = if u32::try_from(length).is_ok() { DType::U32 } else { DType::U64 };
        let spares = |dtype, count: usize| {
            (0..count.min(passes - 1)).map(|_| Array::scratch(device, dtype, keys.shape())).collect::<Result<Vec<_>>>()
        };
        // The host's passes take turns with the result itself, which saves a copy of the keys.
        let result = to_keys.filter(|_| device.backend() == Backend::C);
        let spare_keys = spares(keys.dtype(), if result.is_some() { 1 } else { 2 })?;
        let keys_after = |number: usize| match result {
            Some(result) if (passes - number) % 2 == 1 => Some(result),
            Some(_) => spare_keys.first(),
            None => spare_keys.get(number % 2),
        };
        let spare_payloads = spares(values.map_or(index_type, Array::dtype), if self.has_payload { 2 } else { 0 })?;
        let (mut keys, mut payload) = (keys, values);
        for number in 0..passes {
            let own = || vec![counts.arg(), (number * BITS).into(), span.into()];
            operands.launch(step(count), size, &own(), &[Named::new("keys", keys.arg())])?;
            offsets.of_arrays(&all_counts, &all_counts, (None, None), true)?;
            let (to_keys, to_payload) = match number + 1 == passes {
                true => (to_keys, to_payload),
                false => (keys_after(number), spare_payloads.get(number % 2)),
            };
            self.move_keys(&operands, (step(place), size), own(), Pass { keys, to_keys, payload, to_payload })?;
            (keys, payload) = (to_keys.unwrap_or(keys), to_payload);
        }
        spare_keys.into_iter().chain(spare_payloads).for_each(Array::discard);
        Ok(())
    }

    fn operands(&self) -> Operands {
        let (dtype, mut operands) = (self.key_type, Operands::default());
        let kinds = [(dtype.is_complex(), "complex"), (dtype.is_float(), "float"), (dtype.is_signed(), "signed")];
        let infinity = match dtype.part() {
            DType::F16 => half::f16::INFINITY.to_bits().into(),
            DType::F32 => f32::INFINITY.to_bits().into(),
            _ => f64::INFINITY.to_bits(),
        };
        operands
            .constant("KIND", format_args!("{:?}", kinds.iter().find(|kind| kind.0).map_or("unsigned", |kind| kind.1)))
            .dtype("U", dtype.part().as_bits())
            .constant("WIDTH", dtype.part().bits())
            .constant("INFINITY_BITS", infinity)
            .flag("HAS_PAYLOAD", self.has_payload);
        operands
    }

    /// Empty arrays stand in for those that the pass lacks, so that most passes are one kernel.
    fn move_keys<'a>(
        &self,
        operands: &Operands,
        (step, size): (Step, [usize; 2]),
        mut own: Vec<Arg<'a>>,
        pass: Pass,
    ) -> Result<()> {
        let none = |like: &Array| Array::scratch(self.device, like.dtype(), &[0, 0]);
        let (no_keys, no_payload) = (none(pass.keys)?, pass.to_payload.map(none).transpose()?);
        let mut args =
            vec![Named::new("keys", pass.keys.arg()), Named::new("to_keys", pass.to_keys.unwrap_or(&no_keys).arg())];
        if let (Some(to_payload), Some(no_payload)) = (pass.to_payload, &no_payload) {
            args.extend([
                Named::new("payload", pass.payload.unwrap_or(no_payload).arg()),
                Named::new("to_payload", to_payload.arg()),
            ]);
        }
        own.extend([pass.to_keys.is_some().into(), pass.payload.is_none().into()]);
        operands.launch(step, size, &own, &args)
    }
}
