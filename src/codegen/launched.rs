//! Source for the runtime, with the slots through which it is called.
#![deny(clippy::wildcard_enum_match_arm)]

use serde::Serialize;

use super::plain::{SHARED, carve};
use super::printer::{File, Printer, Restrict, Shell};
use super::templates::{self, Described};
use crate::abi::{LOG_WORDS, Slot};
use crate::dtype::DType;
use crate::ir::intrinsic::{Effect, Home};
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::options::{Backend, Fp};
use crate::target::Machine;
use crate::target::{Isa, Target};

pub struct Launched {
    pub target: Target,
    pub fp: Fp,
    /// No array that is written overlaps another.
    pub disjoint: bool,
    /// The size of a block, where the code depends on it.
    pub block: Option<[u32; MAX_AXES]>,
    /// The lanes in a vector, and whether any have 64 bits.
    pub vectors: Option<(usize, bool)>,
    /// Where the local arguments start in a CPU thread's scratch memory.
    pub scratch_bytes: usize,
}

pub struct Printed {
    pub source: String,
    pub entry: String,
    pub slots: Vec<Slot>,
    pub uses_f64: bool,
    pub uses_64_bit_atomics: bool,
    pub uses_vector_math: bool,
}

pub fn launched(program: &Program, launched: &Launched) -> Printed {
    let mut file = File::new(launched.target.backend, true);
    let mut stateful = Vec::new();
    for id in program.callees_first() {
        each_stmt(&program.functions[id.0].body, &mut |stmt| {
            stmt.each_intrinsic(&mut |Overload { intrinsic, .. }, _| {
                if templates::takes_state(intrinsic) && !stateful.contains(&intrinsic) {
                    stateful.push(intrinsic);
                }
            });
        });
    }
    file.stateful = !stateful.is_empty() || launched.target.is_c();
    let name = file.name_kernel(program);

    let (source, entry, slots) = if let Machine::Cpu(cpu) = launched.target.machine {
        let (slots, arguments) = file.add(program, &[], |printer| cpu_kernel(printer, launched, &name));
        (cpu_file(&file, cpu.isa, launched, &name, arguments), "pk_entry".into(), slots)
    } else {
        let slots = file.add(program, &[], |printer| gpu_kernel(printer, launched, &name, &stateful));
        (gpu_file(&file, launched), name, slots)
    };
    Printed {
        source,
        entry,
        slots,
        uses_f64: file.uses_f64(),
        uses_64_bit_atomics: file.uses_64_bit_atomics,
        uses_vector_math: file.uses(Intrinsic::MathLibmvec) || file.uses(Intrinsic::ScalarLibmvec),
    }
}

/// Where a kernel's parameter gets its value.
enum Supply {
    Launch(Slot),
    /// An expression in the CPU's entry point.
    EntryPoint(String),
}

fn supply(kernel: &Function, param: &Param) -> Supply {
    let position = |array: ArrayId| {
        let found = kernel.params.iter().find(|param| param.holder == Holder::Array(array));
        if let Some(Param { meaning: Meaning::Argument(position), .. }) = found {
            *position
        } else {
            unreachable!("only an argument has unknown extents")
        }
    };
    Supply::Launch(match param.meaning {
        Meaning::Argument(at) | Meaning::Imaginary(at) => match param.holder {
            Holder::Array(array) if kernel.arrays[array.0].space == Space::Local => Slot::Local { param: at },
            Holder::Array(_) => Slot::Buffer { param: at },
            Holder::Var(var) => {
                let dtype = if kernel.vars[var.0].ty == DType::Bool { DType::U8 } else { kernel.vars[var.0].ty };
                Slot::Scalar { param: at, dtype, imaginary: matches!(param.meaning, Meaning::Imaginary(_)) }
            }
        },
        Meaning::Extent(array, axis) => Slot::Extent { param: position(array), axis },
        Meaning::Stride(array, axis) => Slot::Stride { param: position(array), axis },
        Meaning::Scratch(offset) => return Supply::EntryPoint(format!("(void *)(context->scratch + {offset})")),
        Meaning::HoistedLocal => unreachable!("a kernel declares its own local arrays"),
        Meaning::Query(query) => match query {
            Query::GlobalSize(axis) => Slot::GlobalSize { axis },
            Query::RequestedSize(axis) => Slot::RequestedSize { axis },
            Query::NumGroups(axis) => Slot::NumGroups { axis },
            Query::FirstBlock(hardware_axis) => Slot::FirstBlock { hardware_axis },
            Query::EndBlock => return Supply::EntryPoint("stop".into()),
            Query::GlobalId(_)
            | Query::GroupId(_)
            | Query::LocalId(_)
            | Query::LocalSize(_)
            | Query::LocalIndex
            | Query::SubgroupLane
            | Query::GroupItems
            | Query::GangLane
            | Query::Interior(_) => {
                unreachable!("scheduling answers {query:?}")
            }
        },
    })
}

/// Gives the slots, and what the entry point passes for each parameter.
fn cpu_kernel(printer: &mut Printer, launched: &Launched, name: &str) -> (String, (Vec<Slot>, Vec<String>)) {
    let shell = Shell {
        prefix: "__attribute__((noinline))\nstatic void ".into(),
        name: name.into(),
        restrict: if launched.disjoint { Restrict::All } else { Restrict::None },
    };
    let (mut params, mut slots, mut arguments) = (vec!["pk_state *pk".to_owned()], Vec::new(), Vec::new());
    for param in &printer.function.params {
        params.push(printer.parameter(param.holder, Some(&shell)));
        arguments.push(match supply(printer.function, param) {
            Supply::EntryPoint(value) => value,
            Supply::Launch(Slot::FirstBlock { hardware_axis }) => ["x", "y", "z"][hardware_axis].into(),
            Supply::Launch(slot) => {
                slots.push(slot);
                read_slot(slot, slots.len() - 1, launched)
            }
        });
    }
    (printer.definition(&shell, &params, &[], &[]), (slots, arguments))
}

/// How the CPU's entry point reads the slot at this position.
fn read_slot(slot: Slot, position: usize, launched: &Launched) -> String {
    use Slot::*;
    let word = format!("slots[{position}]");
    match slot {
        Buffer { .. } => format!("{word}.pointer"),
        Local { .. } => format!("(void *)(context->scratch + {} + {word}.i64)", launched.scratch_bytes),
        Scalar { dtype, .. } => format!("{word}.{dtype}"),
        Extent { .. } | Stride { .. } | GlobalSize { .. } | RequestedSize { .. } | NumGroups { .. } => {
            format!("{word}.i64")
        }
        Offset { .. } | FirstBlock { .. } | Fault | Halt | Log | Tag => unreachable!("the CPU has no {slot:?}"),
    }
}

fn gpu_kernel(printer: &mut Printer, launched: &Launched, name: &str, stateful: &[Intrinsic]) -> (String, Vec<Slot>) {
    let dialect = printer.file.dialect;
    let prefix = match (dialect.backend, launched.block) {
        (Backend::Cuda, Some([x, y, z])) => format!("{} __launch_bounds__({})\n", dialect.kernel, x * y * z),
        (_, Some([x, y, z])) => format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n{} ", dialect.kernel),
        (_, None) => format!("{} ", dialect.kernel),
    };
    let restrict = if launched.disjoint { Restrict::allowed(printer) } else { Restrict::None };
    let shell = Shell { prefix, name: name.into(), restrict };
    let (long, word) = (dialect.scalar(DType::I64), dialect.scalar(DType::U64));
    let (mut params, mut prologue) = (Vec::new(), Vec::new());
    for param in &printer.function.params {
        let Supply::Launch(slot) = supply(printer.function, param) else {
            unreachable!("only the CPU has an entry point")
        };
        let declaration = printer.parameter(param.holder, Some(&shell));
        let offset = format!("pk_offset_{}", params.len());
        match (slot, param.holder) {
            (Slot::Local { .. }, _) if dialect.backend == Backend::Cuda => {
                prologue.extend((!prologue.iter().any(|line| line == SHARED)).then(|| SHARED.to_owned()));
                prologue.push(carve(&declaration.replace(dialect.restrict, ""), &format!("(pk_shared + {offset})")));
                params.push((slot, format!("{long} {offset}")));
            }
            (Slot::Buffer { param }, Holder::Array(array)) if dialect.backend == Backend::OpenCl => {
                prologue.push(format!("{} += {offset};", printer.arrays[array.0]));
                params.extend([(slot, declaration), (Slot::Offset { param }, format!("{long} {offset}"))]);
            }
            _ => params.push((slot, declaration)),
        }
    }
    if !stateful.is_empty() {
        let mut fields = Vec::new();
        for (user, slot, name) in
            [(Intrinsic::Fault, Slot::Fault, "pk_record"), (Intrinsic::Print, Slot::Log, "pk_log")]
        {
            params.extend(
                stateful
                    .contains(&user)
                    .then(|| (slot, format!("{}{word} *{name}", dialect.pointer_to(Space::Global)))),
            );
            fields.push(if stateful.contains(&user) { name } else { "0" });
        }
        params.push((Slot::Tag, format!("{word} pk_tag")));
        fields.extend(["pk_tag", "false"]);
        if dialect.backend == Backend::Cuda && stateful.contains(&Intrinsic::Fault) {
            params.push((Slot::Halt, "int *pk_halt".into()));
            fields.push("pk_halt");
        }
        if stateful.iter().any(|intrinsic| intrinsic.properties().effect == Effect::Waits) {
            prologue.push(format!("{}{long} pk_board;", dialect.local_array));
            fields.push("&pk_board");
        }
        prologue.push(format!("pk_state pk_launch = {{{}}}, *pk = &pk_launch;", fields.join(", ")));
    }
    let (slots, params): (Vec<_>, Vec<_>) = params.into_iter().unzip();
    (printer.definition(&shell, &params, &[], &prologue), slots)
}

/// The names of the intrinsics that the file's own template must define.
fn state_intrinsics(file: &File) -> Vec<&'static str> {
    file.intrinsics_in(Home::State).map(|overload| overload.properties().name).collect()
}

fn cpu_file(file: &File, isa: Isa, launched: &Launched, kernel: &str, arguments: Vec<String>) -> String {
    #[derive(Serialize)]
    struct Vectors {
        isa: String,
        /// The size of the processor's vectors.
        bits: usize,
        lanes: usize,
        mask_bits: usize,
        iota: String,
        intrinsics: Vec<Described>,
    }
    #[derive(Serialize)]
    struct Values<'a> {
        stateful: Vec<&'a str>,
        sanitiser: &'a str,
        support: String,
        vectors: String,
        functions: &'a [String],
        kernel: &'a str,
        streams: bool,
        arguments: Vec<String>,
        recursion: [usize; 2],
    }
    let intrinsics = templates::describe(file.intrinsics_in(Home::Vectors), file.dialect);
    let bits = isa.vector_bits();
    let (lanes, has_64_bits) = launched.vectors.unwrap_or((bits / 32, false));
    let vectors = (launched.vectors.is_some() || !intrinsics.is_empty()).then(|| {
        let iota = (0..lanes).map(|lane| lane.to_string()).collect::<Vec<_>>().join(", ");
        let mask_bits = if has_64_bits && isa == Isa::Avx2 { 64 } else { 32 };
        templates::VECTOR.render(&Vectors {
            isa: format!("{isa:?}").to_lowercase(),
            bits,
            lanes,
            mask_bits,
            iota,
            intrinsics,
        })
    });
    let (support, vectors) = (templates::scalar_support(file), vectors.unwrap_or_default().trim().to_owned());
    templates::LAUNCHED_CPU.render(&Values {
        sanitiser: if file.intrinsics_in(Home::Sanitiser).next().is_some() {
            templates::SANITISER.trim_end()
        } else {
            ""
        },
        recursion: [crate::limits::RECURSION, crate::limits::RECURSION_BYTES],
        stateful: state_intrinsics(file),
        support,
        vectors,
        functions: &file.functions,
        kernel,
        streams: file.uses(Intrinsic::StoreNonTemporal),
        arguments,
    })
}

fn gpu_file(file: &File, launched: &Launched) -> String {
    #[derive(Serialize)]
    struct Values<'a> {
        dialect: &'static str,
        inline: &'static str,
        global: &'static str,
        local: &'static str,
        barrier: &'static str,
        long: &'static str,
        word: &'static str,
        may_contract: bool,
        is_native_code: bool,
        has_empty_fence: bool,
        keeps_apart: bool,
        fences: bool,
        has_false_exits: bool,
        uses_f64: bool,
        uses_64_bit_atomics: bool,
        log_words: usize,
        stateful: Vec<&'a str>,
        support: String,
        functions: &'a [String],
    }
    let dialect = file.dialect;
    templates::LAUNCHED_GPU.render(&Values {
        dialect: dialect.id,
        inline: dialect.inline,
        global: dialect.pointer_to(Space::Global),
        local: dialect.pointer_to(Space::Local),
        barrier: dialect.barrier,
        long: dialect.scalar(DType::I64),
        word: dialect.scalar(DType::U64),
        may_contract: launched.fp == Fp::Fast,
        is_native_code: launched.target.capabilities.is_native_code,
        has_empty_fence: launched.target.quirks.has_empty_fence,
        keeps_apart: file.uses(Intrinsic::KeepApart),
        has_false_exits: file.uses(Intrinsic::Never),
        fences: file.uses(Intrinsic::Fence),
        uses_f64: file.uses_f64(),
        uses_64_bit_atomics: file.uses_64_bit_atomics,
        log_words: LOG_WORDS,
        stateful: state_intrinsics(file),
        support: templates::scalar_support(file),
        functions: &file.functions,
    })
}
