//! Finds a C compiler, and turns a source into the bytes of a shared library.

mod libraries;
mod zig;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

use super::interrupt;
use super::processor::Processor;
use crate::abi::Artifact;
use crate::driver::cache::{self, Key};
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
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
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
        match env::var_os("CC").filter(|cc| !cc.as_bytes().trim_ascii().is_empty()) {
            Some(cc) => Compiler::of_command(split_command(cc)?),
            None => Compiler::of_command(default_command()?),
        }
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

enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

/// Waits for a child that leads its own process group, and kills the group if it is not left to end by itself.
fn wait(mut child: Child, timeout: Duration) -> io::Result<Ending> {
    let start = Instant::now();
    let ending = loop {
        // A signal's handler may reap the child, so this comes first.
        let is_interrupted = Reprieve::is_over() || interrupt::check().is_err();
        let exited = match child.try_wait() {
            // A host that ignores SIGCHLD gets no status: the library's presence then tells.
            Err(error) if error.raw_os_error() == Some(libc::ECHILD) => Some(ExitStatus::default()),
            other => other?,
        };
        match exited {
            Some(_) if is_interrupted => return Ok(Ending::Interrupted),
            Some(status) => return Ok(Ending::Exited(status)),
            None if is_interrupted => break Ending::Interrupted,
            None if start.elapsed() >= timeout => break Ending::TimedOut,
            None => thread::sleep((start.elapsed() / 100).clamp(Duration::from_micros(200), interrupt::PERIOD / 4)),
        }
    };
    // SAFETY: the child has not been reaped, so its id still names its group and no other.
    unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
    _ = child.wait();
    Ok(ending)
}

pub const WORK_FILE: &str = "input";

/// The places to try for temporary files, best first.
pub fn temporary_folders() -> impl Iterator<Item = PathBuf> {
    let cache = std::iter::once_with(|| cache::Folder::from_environment().filter(|folder| folder.prepare().is_ok()));
    [env::temp_dir(), "/tmp".into()].into_iter().chain(cache.flatten().map(|folder| folder.path))
}

/// A new private folder in `parent` that holds `bytes` as [`WORK_FILE`].
pub fn workspace_in(parent: &Path, bytes: &[u8]) -> io::Result<TempDir> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("pykern-").permissions(private).tempdir_in(parent)?;
    fs::write(folder.path().join(WORK_FILE), bytes)?;
    Ok(folder)
}

fn workspace(source: &[u8]) -> Result<TempDir> {
    temporary_folders().find_map(|parent| workspace_in(&parent, source).ok()).ok_or_else(|| {
        DriverError("the C compiler needs a temporary folder\n  = help: set TMPDIR to one that can be written".into())
    })
}

/// Splits `CC` as a shell would, unless the whole of it is a program's path.
fn split_command(cc: OsString) -> Result<Vec<OsString>> {
    if find_program(cc.as_ref()).is_some() {
        return Ok(vec![cc]);
    }
    match shlex::bytes::split(cc.as_bytes()) {
        Some(words) if !words.is_empty() => Ok(words.into_iter().map(OsString::from_vec).collect()),
        _ => Err(DriverError(format!("CC is {cc:?}, which is not a command: check its quotes"))),
    }
}

fn default_command() -> Result<Vec<OsString>> {
    if let Some(name) = ["cc", "gcc", "clang"].into_iter().find(|name| find_program(name.as_ref()).is_some()) {
        return Ok(vec![name.into()]);
    }
    let zig = zig::programs().find_map(|program| find_program(&program));
    zig.map(|program| vec![program.into(), "cc".into()]).ok_or_else(|| {
        DriverError(
            "the `c` back end needs a C compiler, and there is no cc, gcc or clang on the PATH\n  \
             = help: install gcc or clang, set CC, or run `pip install 'pykern-jit[cc]'`"
                .into(),
        )
    })
}

fn find_program(name: &Path) -> Option<PathBuf> {
    let runs = |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
    let found = if name.as_os_str().as_bytes().contains(&b'/') {
        Some(name.to_owned()).filter(runs)
    } else {
        let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        env::split_paths(&path).map(|folder| folder.join(name)).find(runs)
    };
    std::path::absolute(found?).ok()
}

fn timeout() -> Result<Duration> {
    let Some(text) = env::var_os("PYKERN_CC_TIMEOUT").filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT_TIMEOUT);
    };
    text.to_str()
        .and_then(|text| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok())
        .filter(|timeout| !timeout.is_zero())
        .ok_or_else(|| DriverError(format!("PYKERN_CC_TIMEOUT is {text:?}, but must be a positive number of seconds")))
}

#[cfg(all(test, target_arch = "x86_64"))]
mod avx512_tests;
