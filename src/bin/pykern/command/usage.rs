//! The command line's grammar and help.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use pykern::{Checks, Fp};

use super::value::{self, Value};

/// Compiles annotated Python functions to OpenCL C, CUDA C or C, and launches them
#[derive(Parser)]
#[command(name = "pykern", bin_name = "pykern", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// How errors and warnings are written to standard error
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    pub message_format: MessageFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum MessageFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Make OpenCL C, CUDA C or C of a file's kernels, or a header or a library that launches them
    #[command(after_help = COMPILE_EXAMPLES)]
    Compile(Compile),
    /// Report the errors in kernel files
    #[command(after_help = CHECK_EXAMPLES)]
    Check {
        /// Python files, or - for standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        language: Language,
    },
    /// Launch a kernel or call a CPU function, and summarise the arrays that it writes
    #[command(after_help = VALUES)]
    Run(Run),
    /// List the devices, and why any back end has none
    Devices,
    /// Look at or empty the disk cache of compiled kernels
    Cache {
        #[command(subcommand)]
        action: CacheAction,
    },
    /// Print a script that completes this command in a shell
    #[command(after_help = "Example:\n  pykern completions bash > ~/.local/share/bash-completion/completions/pykern")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

const EXAMPLES: &str = "\
Examples:
  pykern check saxpy.py
  pykern compile saxpy.py -o saxpy.cl
  pykern run saxpy.py y=ones:1000 x=linspace:0,1,1000 a=2";

const COMPILE_EXAMPLES: &str = "\
Examples:
  pykern compile saxpy.py -o saxpy.cl
  pykern compile saxpy.py -o saxpy.cl --check
  pykern compile saxpy.py --backend opencl --emit header -o saxpy.h
  pykern compile saxpy.py --backend cuda --emit html -o saxpy.html
  pykern compile saxpy.py --emit library -o libsaxpy.so
  pykern compile saxpy.py --emit cubin --arch sm_90 -o saxpy.cubin";

const CHECK_EXAMPLES: &str = "\
Examples:
  pykern check saxpy.py heat.py
  pykern check saxpy.py --message-format json";

#[derive(Clone, Copy, ValueEnum)]
pub enum Emit {
    /// Readable source, with no run-time checks
    Source,
    /// A C header that holds the source, and a function that launches each kernel
    Header,
    /// The source, and how to launch each kernel
    Json,
    /// A page that sets the Python beside the source
    Html,
    /// A shared library of the threaded, vectorised and checked code for the CPU
    Library,
    /// The C header for that library
    LibraryHeader,
    /// The CUDA source, compiled to PTX
    Ptx,
    /// The CUDA source, compiled for one architecture
    Cubin,
}

impl std::fmt::Display for Emit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.to_possible_value().expect("none is skipped").get_name())
    }
}

const VALUES: &str = "\
Values:
  3  -0x1f  2.5  inf  (1+2j)  True    a scalar
  0,-9.8,0                            a vector, a matrix by rows, or a record's fields in order
  WATER                               a member of an enum
  FILE.npy                            an array, structured for records, or a scalar if it has no dimensions
  zeros:SHAPE  ones:SHAPE             an array of the parameter's type; SHAPE is N[,N]...
  random:SHAPE                        floats in [0, 1) or integers in [0, 100), the same each time
  linspace:A,B,N                      N numbers from A to B
  local:K                             local memory, K elements for each work-item

A NAME such as settings.dt or particles.mass gives or saves one field of a record.

Example:
  pykern run saxpy.py y=ones:1000 x=linspace:0,1,1000 a=2 --out y=y.npy";

#[derive(Clone, Copy, Subcommand)]
pub enum CacheAction {
    /// Show the cache's folder and size
    Info,
    /// Remove every compiled kernel
    Clear,
}

const FOR_READABLE_SOURCE: [&str; 5] = ["emit", "local_size", "trust_integers", "line_directives", "arch"];

#[derive(Args)]
pub struct Compile {
    /// A Python file, or - for standard input
    pub file: PathBuf,
    /// c, opencl or cuda [default: by OUT's extension, or PYKERN_BACKEND, or else c]
    #[arg(long, value_name = "B")]
    pub backend: Option<String>,
    #[command(flatten)]
    pub selection: Selection,
    /// Write to this file
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// What to make [default: by OUT's extension, or else source]
    #[arg(long, value_name = "KIND")]
    pub emit: Option<Emit>,
    /// Write nothing, and fail unless OUT is what would be written
    #[arg(long, requires = "output")]
    pub check: bool,
    /// The number of work-items in a group, for a kernel that uses groups
    #[arg(long, value_name = "N[,N[,N]]", value_parser = value::size)]
    pub local_size: Option<value::Shape>,
    /// Take it that indices and the operands of // and % are not negative, and that signed arithmetic does not overflow
    #[arg(long)]
    pub trust_integers: bool,
    /// Add #line directives, so that compilers and debuggers name the Python's lines
    #[arg(long)]
    pub line_directives: bool,
    /// The GPU's architecture, for ptx and cubin [default: sm_75]
    #[arg(long, value_name = "sm_NN", value_parser = architecture)]
    pub arch: Option<u16>,
    /// Print what a launch really compiles, with its checks and vector code
    #[arg(long, conflicts_with_all = FOR_READABLE_SOURCE)]
    pub as_launched: bool,
    /// With --as-launched, print the compiler's own form of the kernel after each pass. It is for those who change pykern
    #[arg(long, hide = true, requires = "as_launched")]
    pub dump_ir: bool,
    /// Print only what form --as-launched chooses, and why, and which prange loops run in parallel
    #[arg(long, conflicts_with = "as_launched", conflicts_with_all = FOR_READABLE_SOURCE)]
    pub explain: bool,
    /// What --as-launched checks [default: the decorator's, or else bounds]
    #[arg(long, value_name = "C", value_parser = one_of(Checks::all(), Checks::name), requires = "as_launched")]
    pub checks: Option<Checks>,
    #[command(flatten)]
    pub language: Language,
}

#[derive(Args)]
pub struct Run {
    /// A Python file, or - for standard input
    pub file: PathBuf,
    /// An argument for each parameter that has no default
    #[arg(value_name = "NAME=VALUE", value_parser = OsStringValueParser::new().try_map(argument))]
    pub arguments: Vec<(String, Value)>,
    #[command(flatten)]
    pub selection: Selection,
    /// c, opencl, cuda, cpu or gpu, with an optional device as in opencl:1 [default: PYKERN_BACKEND, or else cpu]
    #[arg(long, value_name = "B")]
    pub backend: Option<String>,
    /// The number of work-items [default: the first array's shape]
    #[arg(long, value_name = "N[,N[,N]]", value_parser = value::size)]
    pub global_size: Option<value::Shape>,
    /// The number of work-items in a group [default: chosen to suit the device]
    #[arg(long, value_name = "N[,N[,N]]", value_parser = value::size)]
    pub local_size: Option<value::Shape>,
    /// What is checked while the kernel runs [default: the decorator's, or else bounds]
    #[arg(long, value_name = "C", value_parser = one_of(Checks::all(), Checks::name))]
    pub checks: Option<Checks>,
    /// Say what form was chosen for this launch, and why, and which prange loops ran in parallel
    #[arg(long)]
    pub explain: bool,
    /// Save an array after the launch, or as `return` the one that a function returns
    #[arg(long, value_name = "NAME=FILE.npy", value_parser = OsStringValueParser::new().try_map(output))]
    pub out: Vec<(String, PathBuf)>,
    /// Print the device time, the bytes moved and the compile time; with a file, also save a trace for Perfetto
    #[arg(long, value_name = "TRACE.json", require_equals = true)]
    pub profile: Option<Option<PathBuf>>,
    #[command(flatten)]
    pub language: Language,
}

#[derive(Args)]
pub struct Selection {
    /// The function to take as the kernel
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
}

#[derive(Args)]
pub struct Language {
    /// How closely floating point follows NumPy [default: the decorator's, or else precise]
    #[arg(long, value_name = "F", value_parser = one_of(Fp::all(), Fp::name))]
    pub fp: Option<Fp>,
    /// Make every 64-bit float an f32
    #[arg(long)]
    pub single: bool,
    /// Make the first parameter the work-item's index
    #[arg(long)]
    pub elementwise: bool,
    /// Give a type to an untyped parameter, as in 'x=Array[f32]'
    #[arg(long = "type", value_name = "NAME=TYPE", value_parser = typing)]
    pub types: Vec<(String, String)>,
}

fn one_of<T>(choices: impl Iterator<Item = T>, name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    let choices = Vec::from_iter(choices);
    PossibleValuesParser::new(choices.iter().copied().map(name))
        .map(move |word| *choices.iter().find(|&&choice| name(choice) == word).expect("it is a possible value"))
}

fn split_at_equals<'a>(word: &'a OsStr, example: &str) -> Result<(String, &'a OsStr), String> {
    match word.as_bytes().splitn(2, |&byte| byte == b'=').collect::<Vec<_>>()[..] {
        [name @ [_, ..], rest @ [_, ..]] => Ok((String::from_utf8_lossy(name).into_owned(), OsStr::from_bytes(rest))),
        _ => Err(format!("start with the parameter's name and `=`, as in {example}")),
    }
}

fn argument(word: OsString) -> Result<(String, Value), String> {
    let (name, text) = split_at_equals(&word, "x=data.npy")?;
    Ok((name, value::parse(text)?))
}

fn output(word: OsString) -> Result<(String, PathBuf), String> {
    split_at_equals(&word, "y=result.npy").map(|(name, path)| (name, path.into()))
}

fn architecture(word: &str) -> Result<u16, &'static str> {
    word.strip_prefix("sm_").unwrap_or(word).parse().map_err(|_| "name one such as sm_80")
}

fn typing(word: &str) -> Result<(String, String), String> {
    split_at_equals(word.as_ref(), "'x=Array[f32]'").map(|(name, ty)| (name, ty.to_string_lossy().into_owned()))
}
