//! Users' functions of an index and some arrays, fused into a reduction or a scan, as compyle's are.

use super::arguments::{INDEX, length, named, type_of};
use super::array::{Array, device_for};
use super::map;
use super::op::Combiner;
use super::operands::{Named, Operands, item};
use super::scan::Scan;
use super::scanning::{Ends, Scanning};
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::runtime::arrays::arg::Arg;
use crate::runtime::function::handle::Function;
use crate::signature::{Declared, ParamType};

/// What a scan gives its output function.
const RESULTS: [&str; 3] = ["item", "prev_item", "last_item"];
const LENGTH: &str = "N";

/// The functions around a scan. Each takes an index first, and finds its other arguments by their names.
pub struct Fused {
    /// Gives a value. With none, the values are the array named `input`.
    pub input: Option<Function>,
    /// Says whether a segment starts.
    pub segment: Option<Function>,
    /// Takes a result, as `item`, `prev_item` or `last_item`. Any of the three may take the length, as `N`.
    pub output: Function,
}

impl Fused {
    /// The names of the arguments that a call gives, in order.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::from_iter(self.input.is_none().then_some("input"));
        for param in self.functions().flat_map(|function| function.declared().iter().skip(1)) {
            let name = param.name.as_str();
            names.extend((!names.contains(&name) && !RESULTS.contains(&name) && name != LENGTH).then_some(name));
        }
        names
    }

    fn functions(&self) -> impl Iterator<Item = &Function> {
        self.input.iter().chain(&self.segment).chain([&self.output])
    }

    /// The length as `N`, and then one argument for each name.
    fn arguments<'a>(&'a self, args: &[Arg<'a>]) -> Result<Vec<Named<'a>>> {
        let mut all = Vec::new();
        for (position, name) in self.names().into_iter().enumerate() {
            let arg = args.get(position).map_or_else(Arg::default, Arg::again);
            let uses = self
                .functions()
                .flat_map(|function| function.declared().iter().skip(1).map(move |param| (function, param)));
            all.push(match uses.filter(|(_, param)| param.name == name).min_by_key(|(_, param)| param.ty.is_none()) {
                Some((function, param)) if name != "input" || self.input.is_some() => named(function, param, &arg)?,
                _ => Array::input(&arg, name).map(|_| Named::new(name, arg))?,
            });
        }
        all.insert(0, Named::new(LENGTH, length(&all)?.into()));
        Ok(all)
    }

    /// The type of the values.
    pub fn value_type(&self, args: &[Arg]) -> Result<DType> {
        let args = self.arguments(args)?;
        match &self.input {
            Some(input) => input.scalar_result(&Call::of(input, &args, None)?.types),
            None => Ok(type_of(&args[1].arg).dtype()),
        }
    }

    /// Scans as values of `dtype`. Every input is as it was before any output.
    pub fn run(&self, scan: &Scan, dtype: DType, args: &[Arg]) -> Result<()> {
        let device = &device_for(scan.device.as_ref(), self.names().into_iter().zip(args))?;
        let combiner = Combiner::new(&scan.op, dtype)?;
        combiner.accept(self.value_type(args)?)?;
        let args = self.arguments(args)?;
        let [input, segment] = [&self.input, &self.segment]
            .map(|function| function.as_ref().map(|function| Call::of(function, &args, None)));
        let (input, segment, output) =
            (input.transpose()?, segment.transpose()?, Call::of(&self.output, &args, Some(combiner.dtype))?);
        segment.iter().try_for_each(|segment| segment.function.scalar_result(&segment.types).map(drop))?;

        let readers = || input.iter().chain(&segment);
        let last_read = readers().flat_map(|call| call.positions.iter().flatten().copied()).max();
        let inputs = 1 + last_read.unwrap_or(0).max(usize::from(input.is_none()));
        let writes = &self.output.summary(&output.types)?.writes;
        let written =
            output.positions.iter().zip(&writes[1..]).filter_map(|(position, &writes)| position.filter(|_| writes));
        let mut must_buffer = written.filter_map(|position| Array::of(&args[position].arg)).any(|written| {
            args[..inputs].iter().filter_map(|named| Array::of(&named.arg)).any(|read| read.overlaps(&written))
        });
        for call in readers() {
            must_buffer |= call.function.summary(&call.types)?.has_effects;
        }

        let scanning =
            Scanning { device, initial: scan.initial.clone().transpose()?, length: length(&args)?, combiner };
        let mut operands = scanning.combiner.operands();
        let mut value = input.map_or("args[1][i]".into(), |input| input.text(&mut operands));
        let mut starts_segment = segment.map(|segment| segment.text(&mut operands));
        let (name, needs_last) =
            (self.output.name(), self.output.declared().iter().any(|param| param.name == "last_item"));
        if !must_buffer {
            let store = output.text(&mut operands);
            return scanning.run(Ends {
                name,
                operands,
                value,
                starts_segment,
                store,
                needs_last,
                args: &args,
                inputs,
            });
        }

        let flags = if starts_segment.is_some() { scanning.length } else { 0 };
        let buffers = [
            Array::scratch(device, scanning.combiner.dtype, &[scanning.length])?,
            Array::scratch(device, DType::Bool, &[flags])?,
        ];
        let with_buffers = |count| {
            Vec::from_iter(
                args[..count].iter().map(Named::again).chain(
                    ["pk_values", "pk_starts"]
                        .into_iter()
                        .zip(&buffers)
                        .map(|(name, buffer)| Named::new(name, buffer.arg())),
                ),
            )
        };
        let mut fill = format!("values, starts = {}, {}; values[i] = {value}", item(inputs), item(inputs + 1));
        fill.extend(starts_segment.iter().map(|starts| format!("; starts[i] = {starts}")));
        map::launch(name, device, operands, &fill, &[scanning.length], &with_buffers(inputs))?;

        let (mut operands, count) = (scanning.combiner.operands(), args.len());
        (value, starts_segment) =
            (format!("args[{count}][i]"), starts_segment.map(|_| format!("args[{}][i]", count + 1)));
        let (store, args) = (output.text(&mut operands), with_buffers(count));
        scanning.run(Ends { name, operands, value, starts_segment, store, needs_last, inputs: args.len(), args: &args })
    }
}

/// A call of one of a scan's functions.
struct Call<'a> {
    function: &'a Function,
    /// Where in `args` each parameter but the index is. `None` is for one of the results.
    positions: Vec<Option<usize>>,
    types: Vec<ParamType>,
}

impl<'a> Call<'a> {
    /// `results` is their type, if the function may take them.
    fn of(function: &'a Function, args: &[Named], results: Option<DType>) -> Result<Call<'a>> {
        let mut call = Call { function, positions: Vec::new(), types: vec![INDEX] };
        for Declared { name, .. } in function.declared().iter().skip(1) {
            let position = args.iter().position(|named| named.name == name);
            let ty = position.map(|position| type_of(&args[position].arg)).or(results.map(ParamType::Sized));
            call.types.push(ty.ok_or_else(|| error!(Type, "only the output function of a scan can take `{name}`"))?);
            call.positions.push(position);
        }
        Ok(call)
    }

    fn text(&self, operands: &mut Operands) -> String {
        let params = self.positions.iter().zip(self.function.declared().iter().skip(1));
        let values = params.map(|(position, param)| position.map_or_else(|| param.name.clone(), item));
        operands.call(self.function, ["i".to_owned()].into_iter().chain(values))
    }
}
