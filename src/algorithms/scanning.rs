//! The launches of a scan, whatever its values come from and wherever its results go.

use std::ops::Range;

use super::array::Array;
use super::lanes::Lanes;
use super::op::Combiner;
use super::operands::{Named, Operands, Step};
use super::reduce::Folding;
use crate::dtype::DType;
use crate::error::Result;
use crate::options::Backend;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::devices::device::Device;
use crate::signature::Number;

/// The values that have one total on a CPU.
const RUN: usize = 1 << 13;
/// Fewer runs than this are not worth a second thread.
const FEW_RUNS: usize = 8;
/// Taking a run's total, which writes nothing, costs about this much of what scanning it does.
const COST_OF_A_TOTAL: f64 = 0.5;
/// How many elements ahead the host fetches.
const AHEAD: usize = 512;
/// Few enough that threads claim the parts one at a time, so that none waits behind the lead.
const PARTS_PER_THREAD: usize = 12;
/// What one work-item's run in a tile stays below, so that a tile takes at most 16 KiB of local memory.
const TILE_RUN_BYTES: usize = 64;
const TILE_RUN_VALUES: usize = 16;

pub struct Scanning<'a> {
    pub device: &'a Device,
    pub combiner: Combiner<'a>,
    pub initial: Option<Number>,
    pub length: usize,
}

/// Where a scan's values come from and its results go. The expressions can use `i` and `args`.
pub struct Ends<'a> {
    pub name: &'a str,
    /// Has the operator, and whatever the expressions call.
    pub operands: Operands,
    pub value: String,
    pub starts_segment: Option<String>,
    /// A statement, which can also use `item`, `prev_item` and, if it says so, `last_item`.
    pub store: String,
    pub needs_last: bool,
    pub args: &'a [Named<'a>],
    /// How many of the first `args` the values and the segments come from. No result changes another index's.
    pub inputs: usize,
}

impl Scanning<'_> {
    /// The arrays have one axis. A segment starts where `flags` is set, and at each multiple of `row`.
    pub fn of_arrays(
        &self,
        out: &Array,
        x: &Array,
        (flags, row): (Option<&Array>, Option<usize>),
        exclusive: bool,
    ) -> Result<()> {
        let (mut args, mut starts) = (vec![Named::new("x", x.arg())], Vec::new());
        if let Some(flags) = flags {
            starts.push(format!("args[{}][i] != 0", args.len()));
            args.push(Named::new("segments", flags.arg()));
        }
        if let Some(row) = row {
            starts.push(format!("i % args[{}] == 0", args.len()));
            args.push(Named::new("pk_row", row.into()));
        }
        let inputs = args.len();
        args.push(Named::new("out", out.arg()));
        self.run(Ends {
            name: "scan",
            operands: self.combiner.operands(),
            value: "args[0][i]".into(),
            starts_segment: (!starts.is_empty()).then(|| starts.join(" or ")),
            store: format!("out = args[{inputs}]; out[i] = {}", if exclusive { "prev_item" } else { "item" }),
            needs_last: false,
            args: &args,
            inputs,
        })
    }

    pub fn run(&self, mut ends: Ends) -> Result<()> {
        self.combiner.initial(self.initial)?;
        if self.length == 0 {
            return Ok(());
        }
        // Gathering results into a vector takes longer than storing them one by one.
        if self.device.backend() == Backend::C {
            ends.store += "; native.keep_apart()";
        }
        let starts = ends.starts_segment.as_deref().unwrap_or("False");
        ends.operands
            .define("load(p, q, i, args) -> T", format_args!("return {}", ends.value))
            .define("starts_segment(i, args)", format_args!("return bool({starts})"))
            .define("store(i, item, prev_item, last_item, args)", &ends.store)
            .flag("HAS_INITIAL", self.initial.is_some())
            .flag("SEGMENTED", ends.starts_segment.is_some())
            .flag("NEEDS_LAST", ends.needs_last);
        match self.device.is_gpu() {
            true => Lanes::as_many_as_allowed(self.device, |lanes| self.in_tiles(&ends, lanes)),
            false => self.in_runs(&ends),
        }
    }

    fn step<'a>(&'a self, ends: &'a Ends, entry: &'a str, lanes: &'a Lanes) -> Step<'a> {
        Step { name: ends.name, entry, device: self.device, lanes: Some(lanes) }
    }

    /// Arrays for the total of each of `parts`, and for whether a segment starts in it.
    fn totals(&self, parts: usize) -> Result<[Array<'static>; 2]> {
        Ok([
            Array::scratch(self.device, self.combiner.dtype, &[parts])?,
            Array::scratch(self.device, DType::Bool, &[parts])?,
        ])
    }

    /// Only the middle runs are read twice. One thread scans the first runs while the others take the middle's totals,
    /// and then one scans the last runs while the others scan the middle.
    fn in_runs(&self, ends: &Ends) -> Result<()> {
        let (runs, threads) = (self.length.div_ceil(RUN), self.device.compute_units());
        let last_share = runs as f64 / (threads as f64 + COST_OF_A_TOTAL);
        let middle = match () {
            _ if ends.needs_last => 0..runs,
            _ if threads == 1 || runs < FEW_RUNS => runs..runs,
            _ => (last_share * COST_OF_A_TOTAL) as usize..runs - last_share as usize,
        };
        let fetch = |position| format!("; native.prefetch(args[{position}], i + {AHEAD})");
        let fetches = |positions: Range<usize>| {
            positions.filter(|_| self.device.backend() == Backend::C).map(fetch).collect::<String>()
        };
        let prefetch =
            format!("pass{}\n    if stores: pass{}", fetches(0..ends.inputs), fetches(ends.inputs..ends.args.len()));
        let mut operands = ends.operands.clone();
        operands.constant("RUN", RUN).define("prefetch(i, stores, args)", prefetch);

        // As floats, these are not analysed, so that one variant serves every launch. Not every device has `f64`.
        let bound =
            |run: usize| if runs <= 1 << f32::MANTISSA_DIGITS { (run as f32).into() } else { Arg::float(run as f64) };
        let alone = &Lanes::new(1);
        let [totals, restarts] = self.totals(runs)?;
        let scan = |lead: Range<usize>, only_totals: bool| {
            let mut own = vec![totals.arg(), restarts.arg()];
            own.extend([lead.start, lead.end, middle.start, middle.end, only_totals.into()].map(bound));
            own.extend([self.length.into(), self.combiner.initial(self.initial)?]);
            operands.launch(
                self.step(ends, "scan.scan_runs", alone),
                1 + middle.len().min(PARTS_PER_THREAD * threads),
                &own,
                ends.args,
            )
        };
        scan(0..middle.start, true)?;
        if !middle.is_empty() {
            let own = [totals.arg(), restarts.arg(), bound(middle.start), bound(middle.end)];
            operands.launch(self.step(ends, "scan.chain_runs", alone), 1, &own, &[])?;
            scan(middle.end..runs, false)?;
        }
        Ok(())
    }

    fn in_tiles(&self, ends: &Ends, lanes: &Lanes) -> Result<()> {
        let run = (TILE_RUN_BYTES / self.combiner.dtype.size()).min(TILE_RUN_VALUES) - 1;
        let tiles = self.length.div_ceil(lanes.count * run);
        let mut operands = ends.operands.clone();
        operands.constant("LANES", lanes.count).constant("RUN", run);
        let [totals, restarts] = self.totals(tiles)?;
        let initial = || self.combiner.initial(self.initial);
        if tiles > 1 || ends.needs_last {
            let mut of_totals = Scanning { length: tiles, combiner: self.combiner.clone(), ..*self };
            if ends.starts_segment.is_some() {
                let own = [totals.arg(), restarts.arg(), self.length.into(), initial()?];
                operands.launch(
                    self.step(ends, "scan.total_tiles", lanes),
                    tiles * lanes.count,
                    &own,
                    &ends.args[..ends.inputs],
                )?;
                of_totals.initial = None;
            } else {
                let folding = Folding { device: self.device, combiner: self.combiner.clone(), initial: None };
                let (inputs, totals) = (&ends.args[..ends.inputs], totals.along(&[(1, 0), (1, 0), totals.axes()[0]]));
                folding.fold_groups(ends.name, ends.operands.clone(), inputs, (self.length, lanes, run), &totals)?;
            }
            of_totals.of_arrays(&totals, &totals, (ends.starts_segment.as_ref().map(|_| &restarts), None), false)?;
        }
        let own = [totals.arg(), self.length.into(), initial()?];
        operands.launch(self.step(ends, "scan.scan_tiles", lanes), tiles * lanes.count, &own, ends.args)
    }
}
