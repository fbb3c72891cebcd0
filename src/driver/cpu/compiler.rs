//! Has a C compiler turn a source into the bytes of a shared library.

mod child;
mod libraries;
mod search;
mod zig;

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use self::child::{Ending, timeout, wait};
use self::search::find_program;
use super::interrupt;
use super::processor::Processor;
use super::workspace::{WORK_FILE, workspace};
use crate::abi::Artifact;
use crate::driver::cache::Key;
use crate::driver::signals::Reprieve;
use crate::driver::{DriverError, Result};
use crate::options::Fp;

/// A short loop that straddles two cache lines can take a quarter longer, so loops are aligned to one.
const FLAGS: &str = "-O2 -std=gnu11 -fPIC -shared -pipe -fno-math-errno -fno-trapping-math -fno-strict-aliasing -fwrapv \
                     -fno-stack-protector -falign-loops=64 -w";
/// Never `-ffast-math`, with which a library turns on flush-to-zero in the process that loads it. We reorder sums
/// ourselves, since a compiler that may reassociate could change a comparison that a proof of an index rests on.
const FAST_FLAGS: &str = "-ffp-contract=fast -freciprocal-math -fno-signed-zeros";
/// What clang does at `-O2` unasked: unroll small loops whole, and vectorise scalar code.
const GCC_FLAGS: [&str; 2] = ["-fpeel-loops", "-fvect-cost-model=dynamic"];
/// Those would add half to the time that a longer source takes.
const LONG_SOURCE_BYTES: usize = 200 << 10;
/// Reads C from standard input.
const SOURCE: [&str; 5] = ["-x", "c", "-", "-x", "none"];
const MAX_MESSAGE_BYTES: u64 = 4000;

pub struct Compiler {
    program: PathBuf,
    /// The words of `CC` after the first.
    words: Vec<OsString>,
    /// Changes when the compiler does, and is known without running it.
    identity: String,
    timeout: Duration,
    /// The words that link a kernel with the C library's math, and with its math in vectors.
    math: String,
    vector_math: String,
}

impl Compiler {
    pub fn find() -> Result<Compiler> {
        Compiler::of_command(search::command()?)
    }

    fn of_command(mut words: Vec<OsString>) -> Result<Compiler> {
        let programs = words.iter().filter_map(|word| fs::canonicalize(find_program(word.as_ref())?).ok());
        let stamp = |path: PathBuf| fs::metadata(&path).map(|file| (path, file.len(), file.mtime(), file.mtime_nsec()));
        let identity = format!("{words:?} {:?}", programs.flat_map(stamp).collect::<Vec<_>>());
        let name = words.remove(0);
        let program = find_program(name.as_ref()).ok_or_else(|| {
            DriverError(format!(
                "CC names the C compiler {name:?}, and there is no such program\n  \
                 = help: set CC to gcc or clang, or unset it"
            ))
        })?;
        Ok(Compiler {
            program,
            words,
            identity,
            timeout: timeout()?,
            math: libraries::math(),
            vector_math: libraries::vector_math(),
        })
    }

    pub fn cache_key(&self, artifact: &Artifact, processor: &Processor) -> Key {
        let flags = format!("{:?} {:?} {:?}", self.flags(artifact, processor), self.libraries(artifact), artifact.fp);
        Key::new(["c", env::consts::OS, &self.identity, &processor.identity, &flags, &artifact.source])
    }

    fn flags(&self, artifact: &Artifact, processor: &Processor) -> Vec<&'static str> {
        let fp = if artifact.fp == Fp::Fast { FAST_FLAGS } else { "-ffp-contract=off" };
        FLAGS.split(' ').chain(fp.split(' ')).chain(processor.flags.iter().copied()).collect()
    }

    fn libraries(&self, artifact: &Artifact) -> Vec<&str> {
        Vec::from_iter(artifact.abi.uses_vector_math.then_some(&*self.vector_math).into_iter().chain([&*self.math]))
    }

    /// Leaves out libc, which the process already has, and whose reading takes a third of the link.
    fn omit_libc(&self, command: &mut Command) {
        if libraries::HAS_GLIBC && zig::is_zig(&self.program) {
            // Its own helpers take seconds to build, and would replace the C library's math functions.
            command.arg("-nostdlib").args(libraries::shared_helpers());
        } else if libraries::HAS_GLIBC && self.words.is_empty() {
            // Options in `CC` might have needed their runtime. With these last two, a kernel takes two of the process's
            // 65,530 mappings, not five.
            command.args(["-nostdlib", "-lgcc", "-Wl,-z,noseparate-code,-z,norelro"]);
        }
    }

    pub fn compile(&self, artifact: &Artifact, processor: &Processor) -> Result<Vec<u8>> {
        self.build(&artifact.source, |command, folder| {
            self.add_flags(command, artifact, processor, folder)?;
            command.args(SOURCE).args(self.libraries(artifact));
            self.omit_libc(command);
            Ok(())
        })
    }

    /// A library of plain C that calls no function by name.
    pub fn compile_glue(&self, source: &str) -> Result<Vec<u8>> {
        self.build(source, |command, _| {
            command.args(FLAGS.split(' ')).args(SOURCE);
            self.omit_libc(command);
            Ok(())
        })
    }

    /// A library of kernels, each with the name for its entry, and of the `glue` that calls them.
    pub fn link_library<'a>(
        &self,
        glue: &str,
        parts: impl Iterator<Item = (&'a Artifact, &'a Processor, &'a str)>,
    ) -> Result<Vec<u8>> {
        let (mut objects, mut uses_vector_math) = (Vec::new(), false);
        for (artifact, processor, entry) in parts {
            uses_vector_math |= artifact.abi.uses_vector_math;
            objects.push(self.build(&artifact.source, |command, folder| {
                self.add_flags(command, artifact, processor, folder)?;
                command.args(["-c", "-fvisibility=hidden", &format!("-D{}={entry}", artifact.abi.entry)]).args(SOURCE);
                Ok(())
            })?);
        }
        self.build(glue, |command, folder| {
            command.args(FLAGS.split(' ')).args(["-fvisibility=hidden", "-pthread"]).args(SOURCE);
            for (at, object) in objects.iter().enumerate() {
                let path = folder.join(format!("{at}.o"));
                fs::write(&path, object).map_err(|error| self.cannot_run(error))?;
                command.arg(path);
            }
            // Its threads never end, so it is never unloaded.
            command.args(cfg!(target_os = "linux").then_some("-Wl,-z,nodelete"));
            command.args(uses_vector_math.then_some(&self.vector_math)).arg(&self.math);
            Ok(())
        })
    }

    fn add_flags(
        &self,
        command: &mut Command,
        artifact: &Artifact,
        processor: &Processor,
        folder: &Path,
    ) -> Result<()> {
        let (flags, is_zig) = (self.flags(artifact, processor), zig::is_zig(&self.program));
        command.args(flags.into_iter().map(|flag| if is_zig { zig::spelling(flag) } else { flag.into() }));
        if is_zig || self.is_clang(folder)? {
            command.arg("-fbracket-depth=4096");
        } else {
            command.args(GCC_FLAGS.iter().filter(|_| artifact.source.len() < LONG_SOURCE_BYTES));
            // With -fno-trapping-math, that pass can merge two comparisons into one that NaN passes.
            command.arg("-fdisable-tree-ifcombine");
            // Without these gcc loses the sign of some zeros: it turns `0.0 - (double)i` into `-(double)i`.
            command.args(["-frounding-math", "-fsignaling-nans"].iter().filter(|_| artifact.fp == Fp::Exact));
        }
        Ok(())
    }

    /// Gives the file that the compiler makes of `source`, with the arguments that `complete` adds.
    fn build(&self, source: &str, complete: impl FnOnce(&mut Command, &Path) -> Result<()>) -> Result<Vec<u8>> {
        // The compiler and its folder must not outlive the process.
        let _reprieve = Reprieve::start();
        let folder = workspace(source.as_bytes())?;
        let (source, library) = (folder.path().join(WORK_FILE), folder.path().join("kernel.so"));
        let mut command = self.command();
        if zig::is_zig(&self.program) {
            command.args(zig::FLAGS).envs(zig::CACHE_VARIABLES.map(|name| (name, folder.path())));
        }
        complete(&mut command, folder.path())?;
        command.arg("-o").arg(&library);
        command.stdin(File::open(source).map_err(|error| self.cannot_run(error))?);
        let (status, said) = self.run(command, folder.path())?;
        let ending = match fs::read(library) {
            Ok(bytes) if status.success() => return Ok(bytes),
            Err(_) if status.success() => "wrote no library".into(),
            _ => format!("failed ({status})"),
        };
        Err(DriverError(format!(
            "the C compiler {} {ending} on a kernel\n{said}  \
             = help: CC must be gcc or clang, able to link a shared library; if it is, this is a bug in pykern",
            self.program.display(),
        )))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.words).stdin(Stdio::null());
        command
    }

    /// Asks the compiler only when its file name does not tell.
    fn is_clang(&self, folder: &Path) -> Result<bool> {
        let real = fs::canonicalize(&self.program).unwrap_or_default();
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        if name.contains("clang") {
            return Ok(true);
        }
        if name.contains("gcc") && !cfg!(target_os = "macos") {
            return Ok(false);
        }
        let mut command = self.command();
        command.arg("--version");
        Ok(self.run(command, folder)?.1.contains("clang"))
    }

    /// Gives the exit status and the start of the output.
    fn run(&self, mut command: Command, folder: &Path) -> Result<(ExitStatus, String)> {
        let mut run = || {
            // A file, unlike a pipe, cannot fill up or be held open by a process that the compiler leaves behind.
            let path = folder.join("output");
            let output = File::create(&path)?;
            command.stdout(output.try_clone()?).stderr(output).env("TMPDIR", folder).process_group(0);
            let status = wait(command.spawn()?, self.timeout)?;
            let mut said = Vec::new();
            File::open(path)?.take(MAX_MESSAGE_BYTES).read_to_end(&mut said)?;
            Ok((status, String::from_utf8_lossy(&said).lines().map(|line| format!("  | {line}\n")).collect()))
        };
        match run().map_err(|error| self.cannot_run(error))? {
            (Ending::Exited(status), said) => Ok((status, said)),
            (Ending::Interrupted, _) => Err(interrupt::stopped()),
            (Ending::TimedOut, _) => Err(DriverError(format!(
                "the C compiler {} did not finish in {} s\n  \
                 = help: check that CC names a working compiler, or raise PYKERN_CC_TIMEOUT",
                self.program.display(),
                self.timeout.as_secs_f64(),
            ))),
        }
    }

    fn cannot_run(&self, error: io::Error) -> DriverError {
        DriverError(format!("cannot run the C compiler {}: {error}", self.program.display()))
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod avx512_tests;
