//! Source for the runtime, with the slots through which it is called.

use serde::Serialize;

use super::plain::{SHARED, carve};
use super::printer::{File, Printer, Restrict, Shell};
use super::templates::{self, Described};
use crate::abi::{Isa, LOG_WORDS, Slot, Target};
use crate::dtype::DType;
use crate::ir::*;
use crate::options::{Backend, Fp};

pub struct Launched {
    pub target: Target,
    pub fp: Fp,
    /// No array that is written overlaps another.
    pub disjoint: bool,
    /// The size of a block, where the code depends on it.
    pub block: Option<[u32; 3]>,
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
    let mut file = File::new(launched.target.backend(), true);
    let mut used = Vec::new();
    for id in program.callees_first() {
        each_stmt(&program.functions[id.0].body, &mut |stmt| {
            used.extend(if let StmtKind::Perform(routine, _) = stmt.kind { Some(routine) } else { None });
            stmt.each_node(&mut |expr| {
                used.extend(if let ExprKind::Routine(routine, _) = expr.kind { Some(routine) } else { None })
            });
        });
    }
    let mut stateful: Vec<_> =
        used.iter().filter(|&&routine| templates::takes_state(routine)).map(|routine| routine.name).collect();
    stateful.sort_unstable();
    stateful.dedup();
    file.stateful = !stateful.is_empty() || matches!(launched.target, Target::Cpu(_));
    let name = file.name_kernel(program);

    let (source, entry, slots) = if let Target::Cpu(cpu) = launched.target {
        let (slots, arguments) = file.add(program, &[], |printer| cpu_kernel(printer, launched, &name));
        (cpu_file(&file, cpu.isa, launched, &name, arguments, stateful), "pk_entry".into(), slots)
    } else {
        let slots = file.add(program, &[], |printer| gpu_kernel(printer, launched, &name, &stateful));
        (gpu_file(&file, launched, stateful), name, slots)
    };
    Printed {
        source,
        entry,
        slots,
        uses_f64: file.types.iter().any(|ty| ty.part() == DType::F64),
        uses_64_bit_atomics: file.uses_64_bit_atomics,
        uses_vector_math: file.routines.iter().any(|routine| ["libmvec", "one"].contains(&routine.name)),
    }
}

/// The slot of a parameter, if the launch supplies it.
fn slot(kernel: &Function, param: &Param) -> Option<Slot> {
    let position = |array: ArrayId| {
        let found = kernel.params.iter().find(|param| param.holder == Holder::Array(array));
        if let Some(Param { meaning: Meaning::Argument(position), .. }) = found {
            *position
        } else {
            unreachable!("only an argument has unknown extents")
        }
    };
    Some(match (param.meaning, param.holder) {
        (Meaning::Argument(param), Holder::Array(array)) if kernel.arrays[array.0].space == Space::Local => {
            Slot::Local { param }
        }
        (Meaning::Argument(param), Holder::Array(_)) => Slot::Buffer { param },
        (meaning @ (Meaning::Argument(param) | Meaning::Imaginary(param)), Holder::Var(var)) => {
            let dtype = if kernel.vars[var.0].ty == DType::Bool { DType::U8 } else { kernel.vars[var.0].ty };
            Slot::Scalar { param, dtype, imaginary: matches!(meaning, Meaning::Imaginary(_)) }
        }
        (Meaning::Extent(array, axis), _) => Slot::Extent { param: position(array), axis },
        (Meaning::Stride(array, axis), _) => Slot::Stride { param: position(array), axis },
        (Meaning::Query(Query::GlobalSize(axis)), _) => Slot::GlobalSize { axis },
        (Meaning::Query(Query::RequestedSize(axis)), _) => Slot::RequestedSize { axis },
        (Meaning::Query(Query::NumGroups(axis)), _) => Slot::NumGroups { axis },
        (Meaning::Query(Query::FirstBlock(hardware_axis)), _) => Slot::FirstBlock { hardware_axis },
        _ => return None,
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
        let next = format!("slots[{}]", slots.len());
        arguments.push(match (param.meaning, slot(printer.function, param)) {
            (Meaning::Query(Query::FirstBlock(axis)), _) => ["x", "y", "z"][axis].into(),
            (Meaning::Query(Query::OpensRun), _) => "left == end - begin".into(),
            (Meaning::Query(Query::ClosesRun), _) => "left == stop - x".into(),
            (Meaning::Scratch(offset), _) => format!("(void *)(context->scratch + {offset})"),
            (_, None) => "stop".into(),
            (_, Some(slot)) => {
                slots.push(slot);
                match slot {
                    Slot::Buffer { .. } => format!("{next}.pointer"),
                    Slot::Local { .. } => {
                        format!("(void *)(context->scratch + {} + {next}.i64)", launched.scratch_bytes)
                    }
                    Slot::Scalar { dtype, .. } => format!("{next}.{dtype}"),
                    _ => format!("{next}.i64"),
                }
            }
        });
    }
    (printer.definition(&shell, &params, &[], &[]), (slots, arguments))
}

fn gpu_kernel(printer: &mut Printer, launched: &Launched, name: &str, stateful: &[&str]) -> (String, Vec<Slot>) {
    let dialect = printer.file.dialect;
    let prefix = match (dialect.backend, launched.block) {
        (Backend::Cuda, Some([x, y, z])) => format!("{} __launch_bounds__({})\n", dialect.kernel, x * y * z),
        (_, Some([x, y, z])) => format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n{} ", dialect.kernel),
        (_, None) => format!("{} ", dialect.kernel),
    };
    // `restrict` says that no other work-item touches an array either, so a compiler may move its accesses across a
    // barrier. Foreign code may hold barriers of its own.
    let has_foreign = printer.program.functions.iter().any(|function| function.foreign.is_some());
    let restrict = match launched.disjoint {
        false => Restrict::None,
        true if printer.effects.barrier || has_foreign => Restrict::ReadOnly,
        true => Restrict::All,
    };
    let shell = Shell { prefix, name: name.into(), restrict };
    let (long, word) = (dialect.scalar(DType::I64), dialect.scalar(DType::U64));
    let (mut params, mut prologue) = (Vec::new(), Vec::new());
    for param in &printer.function.params {
        let slot = slot(printer.function, param).expect("a launch on a GPU supplies every parameter");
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
        for (routine, slot, name) in [("fault", Slot::Fault, "pk_record"), ("print", Slot::Log, "pk_log")] {
            params.extend(
                stateful
                    .contains(&routine)
                    .then(|| (slot, format!("{}{word} *{name}", dialect.pointer_to(Space::Global)))),
            );
            fields.push(if stateful.contains(&routine) { name } else { "0" });
        }
        params.push((Slot::Tag, format!("{word} pk_tag")));
        fields.extend(["pk_tag", "false"]);
        if dialect.backend == Backend::Cuda && stateful.contains(&"fault") {
            params.push((Slot::Halt, "int *pk_halt".into()));
            fields.push("pk_halt");
        }
        if stateful.iter().any(|name| ["any_stopped", "broadcast"].contains(name)) {
            prologue.push(format!("{}{long} pk_board;", dialect.local_array));
            fields.push("&pk_board");
        }
        prologue.push(format!("pk_state pk_launch = {{{}}}, *pk = &pk_launch;", fields.join(", ")));
    }
    let (slots, params): (Vec<_>, Vec<_>) = params.into_iter().unzip();
    (printer.definition(&shell, &params, &[], &prologue), slots)
}

fn cpu_file(
    file: &File,
    isa: Isa,
    launched: &Launched,
    kernel: &str,
    arguments: Vec<String>,
    stateful: Vec<&str>,
) -> String {
    #[derive(Serialize)]
    struct Vectors {
        isa: String,
        /// The size of the processor's vectors.
        bits: usize,
        lanes: usize,
        mask_bits: usize,
        iota: String,
        routines: Vec<Described>,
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
    let routines = file.routines.iter().copied().filter(|&routine| {
        !templates::takes_state(routine)
            && !templates::is_scalar(routine)
            && !["rarely", "rounded"].contains(&routine.name)
    });
    let routines = templates::describe(routines, file.dialect);
    let bits = 128 << isa as usize;
    let (lanes, has_64_bits) = launched.vectors.unwrap_or((bits / 32, false));
    let vectors = (launched.vectors.is_some() || !routines.is_empty()).then(|| {
        let iota = (0..lanes).map(|lane| lane.to_string()).collect::<Vec<_>>().join(", ");
        let mask_bits = if has_64_bits && isa == Isa::Avx2 { 64 } else { 32 };
        templates::VECTOR.render(&Vectors {
            isa: format!("{isa:?}").to_lowercase(),
            bits,
            lanes,
            mask_bits,
            iota,
            routines,
        })
    });
    let (support, vectors) = (templates::scalar_support(file), vectors.unwrap_or_default().trim().to_owned());
    templates::LAUNCHED_CPU.render(&Values {
        sanitiser: if stateful.contains(&"watch") { templates::SANITISER.trim_end() } else { "" },
        recursion: [crate::limits::RECURSION, crate::limits::RECURSION_BYTES],
        stateful,
        support,
        vectors,
        functions: &file.functions,
        kernel,
        streams: file.routines.iter().any(|routine| routine.name == "stream"),
        arguments,
    })
}

fn gpu_file(file: &File, launched: &Launched, stateful: Vec<&str>) -> String {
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
        keeps_apart: file.routines.contains(&Routine::KEEP_APART),
        has_false_exits: file.routines.contains(&Routine::NEVER),
        fences: file.routines.contains(&Routine::FENCE),
        uses_f64: file.types.iter().any(|ty| ty.part() == DType::F64),
        uses_64_bit_atomics: file.uses_64_bit_atomics,
        log_words: LOG_WORDS,
        stateful,
        support: templates::scalar_support(file),
        functions: &file.functions,
    })
}
