//! Gives `run`'s values to the parameters that they name, and cuts them into the leaves that a launch passes.

use std::fs::File;
use std::io;
use std::path::Path;

use pykern::unstable::{SourceParam, Structure};
use pykern::{Arg, DType, LocalMem, Param};

use super::array::{self, Array};
use super::npy::{self, Contents};
use super::output::Destination;
use super::slot::{Given, Slot};
use super::subject::Subject;
use super::table::{self, Table};
use super::value::Value;
use super::{Failure, Outcome, header};

pub struct Arguments<'s> {
    subject: &'s Subject,
    /// Each record comes before its fields.
    slots: Vec<Slot<'s>>,
}

impl<'s> Arguments<'s> {
    /// An array that is made for a parameter with no type holds `untyped`.
    pub fn new(subject: &'s Subject, untyped: DType) -> Arguments<'s> {
        let (mut arguments, mut leaves) = (Arguments { subject, slots: Vec::new() }, 0);
        let dtypes = Vec::from_iter(subject.params().iter().map(|leaf| leaf.dtype.unwrap_or(untyped)));
        for SourceParam { name, structure } in &subject.sources().params {
            arguments.add(name.clone(), structure.as_ref(), 0, &mut leaves, &dtypes);
        }
        arguments
    }

    /// `leaves` counts those so far, and `dtypes` has the type of each.
    fn add(
        &mut self,
        path: String,
        structure: Option<&'s Structure>,
        rank: usize,
        leaves: &mut usize,
        dtypes: &[DType],
    ) {
        if let Some(Structure::Array { rank, element }) = structure {
            return self.add(path, Some(element), *rank, leaves, dtypes);
        }
        let (at, first, dtype) = (self.slots.len(), *leaves, dtypes.get(*leaves).copied().unwrap_or(DType::U8));
        self.slots.push(Slot {
            path: path.clone(),
            structure,
            rank,
            dtype,
            leaves: 0..0,
            family: 0..0,
            given: Given::Nothing,
        });
        match structure {
            Some(Structure::Record { fields, .. }) => fields
                .iter()
                .for_each(|(name, field)| self.add(format!("{path}.{name}"), Some(field), rank, leaves, dtypes)),
            Some(Structure::Tensor { shape, .. }) if rank == 0 => *leaves += shape.iter().product::<usize>(),
            _ => *leaves += 1,
        }
        (self.slots[at].leaves, self.slots[at].family) = (first..*leaves, at..self.slots.len());
    }

    /// The place of a parameter or a field.
    pub fn find(&self, path: &str) -> Outcome<usize> {
        self.slots.iter().position(|slot| slot.path == path).ok_or_else(|| {
            let parent = path.rsplit_once('.').map_or("", |(parent, _)| parent);
            let parent = if self.slots.iter().any(|slot| slot.path == parent) { parent } else { "" };
            let is_beside = |path: &&str| path.rsplit_once('.').map_or("", |(parent, _)| parent) == parent;
            let names = Vec::from_iter(self.slots.iter().map(|slot| slot.path.as_str()).filter(is_beside)).join(", ");
            let (kind, owner) = (self.subject.kind(), self.subject.name());
            let whose = if parent.is_empty() { "its parameters".into() } else { format!("the fields of `{parent}`") };
            Failure::input(format!("{kind} `{owner}` has no parameter `{path}`\n  = note: {whose} are ({names})"))
        })
    }

    /// Whether `--out` could save the slot at `at`, once `values` have been given to theirs.
    pub fn can_save(&self, at: usize, values: &[(usize, &Value)]) -> bool {
        let is_kin = |other: usize| self.slots[at].family.contains(&other) || self.slots[other].family.contains(&at);
        (self.slots[at].rank > 0 || !self.slots[at].is_record())
            && values.iter().any(|&(other, value)| is_kin(other) && matches!(value, Value::File(_) | Value::Made(..)))
    }

    /// The slot at `at`, or the fields within it that are not records.
    fn parts(&mut self, at: usize) -> impl Iterator<Item = &mut Slot<'s>> {
        let family = self.slots[at].family.clone();
        self.slots[family].iter_mut().filter(|slot| !slot.is_record())
    }

    /// It replaces whatever the slot or its fields were given before.
    pub fn give(&mut self, at: usize, value: &Value) -> Outcome {
        let slot = &self.slots[at];
        match value {
            Value::File(path) => self.load(at, path),
            Value::Made(_, shape) if slot.is_record() && shape.0.len() != slot.rank => {
                Err(slot.refusal(format!("an array of shape {:?}", shape.0)))
            }
            Value::Made(fill, shape) => self
                .parts(at)
                .try_for_each(|part| part.make(*fill, &shape.0).map(|array| part.given = Given::Array(array))),
            _ => {
                let values = if let Value::List(values) = value { &values[..] } else { std::slice::from_ref(value) };
                let (count, wanted) = (values.len(), slot.leaves.len());
                let given = format!("{count} value{}", if count == 1 { "" } else { "s" });
                if slot.rank > 0 || count != wanted {
                    let is_one = slot.rank > 0 || wanted == 1;
                    return Err(slot.refusal(if is_one { given } else { format!("{given} in place of {wanted}") }));
                }
                let mut values = values.iter();
                self.parts(at).try_for_each(|part| {
                    let own = values.by_ref().take(part.leaves.len()).map(|value| part.resolve(value));
                    own.collect::<Outcome<_>>().map(|own| part.given = Given::Values(own))
                })
            }
        }
    }

    fn load(&mut self, at: usize, file: &Path) -> Outcome {
        let (name, is_record) = (self.slots[at].path.clone(), self.slots[at].is_record());
        let unreadable = |why| Failure::input(format!("cannot read {} for parameter `{name}`: {why}", file.display()));
        let read_file = || npy::read(File::open(file).map_err(|error| error.to_string())?);
        let contents = if file == Path::new("-") { npy::read(io::stdin()) } else { read_file() };
        self.slots[at].given = match contents.map_err(unreadable)? {
            Contents::Numbers(array) if !is_record => Given::Array(array),
            Contents::Records(table) if is_record && table.shape.len() == self.slots[at].rank => {
                for part in self.parts(at) {
                    let field = table.field(&part.path[name.len() + 1..], part.dtype, part.inner_shape());
                    part.given = Given::Array(field.map_err(unreadable)?);
                }
                Given::Table(table)
            }
            Contents::Numbers(Array { dtype, shape, .. }) => {
                return Err(self.slots[at].refusal(format!("an array of {dtype} of shape {shape:?}, with no fields")));
            }
            Contents::Records(Table { shape, .. }) if is_record => {
                return Err(self.slots[at].refusal(format!("a structured array of shape {shape:?}")));
            }
            Contents::Records(_) => {
                let help = "annotate it with a record of those fields, as in `Array[Particle]`";
                return Err(self.slots[at].refusal(format!("a structured array\n  = help: {help}")));
            }
        };
        Ok(())
    }

    /// The argument for each leaf.
    pub fn leaves(&mut self) -> Outcome<Vec<Arg<'_>>> {
        let mut args = Vec::new();
        for slot in self.slots.iter_mut().filter(|slot| !slot.is_record()) {
            let is_tensor = slot.rank == 0 && !slot.inner_shape().is_empty();
            if let Given::Array(array) = &slot.given
                && is_tensor
                && array.shape != slot.inner_shape()
            {
                return Err(slot.refusal(format!("an array of shape {:?}", array.shape)));
            }
            let named =
                |error| Failure::Input(format!("error: {error}\n  = note: it was given for parameter `{}`", slot.path));
            match &mut slot.given {
                Given::Array(array) => match is_tensor {
                    true => args.extend(array.numbers().map_err(named)?),
                    false => args.push(array.view().map_err(named)?.into()),
                },
                Given::Values(values) => args.extend(values.iter().map(scalar)),
                Given::Nothing | Given::Table(_) => args.extend(slot.leaves.clone().map(|_| Arg::default())),
            }
        }
        Ok(args)
    }

    /// A line for each array that may have been written. `leaves` describes each leaf.
    pub fn summary(&self, leaves: &[Param]) -> String {
        let line = |slot: &Slot| match &slot.given {
            Given::Array(array) if leaves[slot.leaves.start].written => format!("{}: {}\n", slot.path, array.summary()),
            _ => String::new(),
        };
        self.slots.iter().map(line).collect()
    }

    /// Saves an array that a launch has accepted. Records keep the dtype of their file, or else are laid out as in C.
    pub fn save(&mut self, at: usize, destination: &Destination) -> Outcome {
        let (slot, fields) = self.slots[at..].split_first_mut().expect("it is a slot's place");
        if let Given::Array(array) = &slot.given {
            return destination.write(&[&npy::header(&array::descr(array.dtype), &array.shape), &array.bytes]);
        }
        let arrays = Vec::from_iter(fields[..slot.family.len() - 1].iter().filter_map(|field| match &field.given {
            Given::Array(array) => Some((&field.path[slot.path.len() + 1..], array)),
            _ => None,
        }));
        let (Some(structure), Some((_, first))) = (slot.structure, arrays.first()) else {
            return Err(Failure::input(format!("parameter `{}` has no array to save", slot.path)));
        };
        let (shape, mut made) = (&first.shape[..slot.rank], None);
        let table = match &mut slot.given {
            Given::Table(table) if table.shape == shape => table,
            _ => made.insert(zeroed_table(structure, shape).map_err(Failure::input)?),
        };
        arrays.iter().try_for_each(|(path, array)| table.set_field(path, array)).map_err(Failure::input)?;
        destination.write(&[&npy::header(&table.fields.descr, &table.shape), &table.bytes])
    }
}

fn zeroed_table(record: &Structure, shape: &[usize]) -> Result<Table, String> {
    let fields = header::fields_of(&table::descr(record))?;
    Ok(Table { bytes: array::zeros(array::byte_count(fields.size, shape)?)?, fields, shape: shape.to_vec() })
}

fn scalar<'a>(value: &Value) -> Arg<'a> {
    match *value {
        Value::Bool(value) => value.into(),
        Value::Int(value) => Arg::int(value),
        Value::Float(value) => Arg::float(value),
        Value::Complex(re, im) => Arg::complex(re, im),
        Value::Local(elements) => LocalMem::new(elements).into(),
        _ => Arg::default(),
    }
}
