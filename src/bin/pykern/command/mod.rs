//! The whole command, as one function of its arguments.
//!
//! It uses only pykern's public API and `pykern::unstable`, never exits the process, and names nothing outside this
//! folder by `crate::`. So a binding can include it with `#[path]`, and offer the same command.

mod arguments;
mod array;
mod compile;
mod header;
mod messages;
mod npy;
mod output;
mod run;
mod slot;
mod subject;
mod table;
mod usage;
mod value;

use std::ffi::OsString;
use std::io;
use std::path::Path;

use clap::{CommandFactory, Parser};
use pykern::{Backend, Cache, Device, Error, Module, unstable};

use self::output::{Destination, print};
use self::subject::Subject;
use self::usage::{CacheAction, Cli, Command, Language, Selection};

/// Why the command stopped, as the whole message.
enum Failure {
    /// The kernel, the input or the launch is at fault.
    Input(String),
    Usage(String),
}

type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    fn input(problem: impl std::fmt::Display) -> Failure {
        Failure::Input(format!("error: {problem}"))
    }

    /// For a call whose `Error::Value` can only mean that the user gave a wrong name.
    fn of_naming(error: Error) -> Failure {
        if let Error::Value(message) = error { Failure::Usage(message) } else { error.into() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Input(error.report().into())
    }
}

/// Runs the command, whose own name is the first argument, and gives its exit status.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(help_or_error) => {
            _ = help_or_error.print();
            return help_or_error.exit_code() as u8;
        }
    };
    messages::write_warnings_as(cli.message_format);
    let outcome = match cli.command {
        Command::Compile(options) => compile::compile(&options),
        Command::Check { files, selection, language } => check(&files, &selection, &language),
        Command::Run(options) => run::run(&options),
        Command::Devices => devices(),
        Command::Cache { action } => cache(action),
        Command::Completions { shell } => completions(shell),
    };
    let (status, message) = match outcome {
        Ok(()) => return 0,
        Err(Failure::Input(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
    };
    messages::write_errors(&message, cli.message_format);
    status
}

fn open(file: &Path, language: &Language) -> Outcome<Module> {
    let mut module = if file == "-" { Module::from_reader("<stdin>", io::stdin()) } else { Module::open(file) }?;
    // Files and words are matched to fields by name, which `arguments` does.
    module = unstable::by_leaves(module).single(language.single).elementwise(language.elementwise);
    if let Some(fp) = language.fp {
        module = module.fp(fp);
    }
    for (name, ty) in &language.types {
        module = module.param_type(name, ty).map_err(|error| Failure::Usage(error.report().into()))?;
    }
    Ok(module)
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

fn check(files: &[std::path::PathBuf], selection: &Selection, language: &Language) -> Outcome {
    let check_one = |file: &Path| {
        let module = open(file, language)?;
        let subjects = Subject::all(&module, selection)?;
        for subject in &subjects {
            match subject {
                // A kernel that waits for a launch's types has not been checked yet, and asking for its source says so.
                Subject::Kernel(kernel) if kernel.params().iter().any(|param| param.dtype.is_none()) => {
                    kernel.source(Backend::C)?;
                }
                Subject::Kernel(_) => {}
                Subject::Function(function) => _ = unstable::array_kernels(function, Backend::C)?,
            }
        }
        let names: Vec<_> = subjects.iter().map(Subject::name).collect();
        print(&format!("{}: ok ({})\n", file.display(), names.join(", ")))
    };
    let mut messages = Vec::new();
    for file in files {
        match check_one(file) {
            Err(Failure::Input(message)) => messages.push(message),
            other => other?,
        }
    }
    if messages.is_empty() { Ok(()) } else { Err(Failure::Input(messages.join("\n\n"))) }
}

fn devices() -> Outcome {
    let describe = |device: Device| {
        let units = if device.backend() == Backend::C { "thread" } else { "compute unit" };
        let memory = device.memory_bytes().map_or(String::new(), |bytes| format!(", {} of memory", in_units(bytes)));
        format!(
            "{device:10}{}\n{:10}{}, {}, groups of up to {}, {} of local memory{memory}\n",
            device.name(),
            "",
            if device.is_gpu() { "GPU" } else { "CPU" },
            counted(device.compute_units(), units),
            device.max_group_size(),
            in_units(device.max_local_bytes() as u64),
        )
    };
    let can_build = |backend| if backend == Backend::C { pykern::unstable::check_c_compiler() } else { Ok(()) };
    let listing = Backend::all().map(|backend| match can_build(backend).and_then(|()| Device::list(backend)) {
        Ok(devices) => devices.into_iter().map(describe).collect(),
        Err(error) => {
            let reason = error.to_string().replace("\n  ", "\n          ");
            format!("{backend:10}not available: {reason}\n")
        }
    });
    print(&listing.collect::<String>())
}

fn cache(action: CacheAction) -> Outcome {
    let cache = Cache::info()?;
    let (folder, contents) = (cache.folder.display(), counted(cache.entries, "kernel"));
    let (used, most) = (in_units(cache.bytes), in_units(cache.max_bytes));
    match action {
        CacheAction::Info => {
            let problem = cache.problem.as_ref().map_or(String::new(), |why| format!("not in use: {why}\n"));
            print(&format!("{folder}\n{contents}, {used} of at most {most}\n{problem}"))
        }
        CacheAction::Clear => {
            Cache::clear()?;
            print(&format!("removed {contents} ({used}) from {folder}\n"))
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pykern", &mut script);
    Destination::Stdout.write(&[&script])
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn in_units(bytes: u64) -> String {
    let step = (bytes.max(1).ilog2() / 10).min(4);
    let number = format!("{:.1}", bytes as f64 / (1_u64 << (10 * step)) as f64);
    format!("{} {}", number.trim_end_matches(".0"), ["B", "KiB", "MiB", "GiB", "TiB"][step as usize])
}
