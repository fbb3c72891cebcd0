//! `pykern run`.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use pykern::unstable::Part;
use pykern::{Arg, Checks, DType, Device, Function, Kernel, Param, unstable};

use super::arguments::Arguments;
use super::array::descr;
use super::npy;
use super::output::{Destination, print};
use super::subject::Subject;
use super::usage::Run;
use super::value::Value;
use super::{Failure, Outcome, indented, open};

pub fn run(options: &Run) -> Outcome {
    check_usage(options)?;
    let device = options.backend.as_deref().map_or_else(Device::from_env, Device::open).map_err(Failure::of_naming)?;
    let mut module = open(&options.file, &options.language)?;
    if let Some(checks) = options.checks {
        module = module.checks(checks);
    }
    let subject = Subject::one(&module, &options.selection)?;
    if matches!(subject, Subject::Function(_)) && (options.global_size.is_some() || options.local_size.is_some()) {
        let name = subject.name();
        return Err(Failure::Usage(format!("error: `{name}` is a CPU function, which has no global or local size")));
    }
    let mut arguments = Arguments::new(&subject, if options.language.single { DType::F32 } else { DType::F64 });
    let values = options.arguments.iter().map(|(name, value)| Ok((arguments.find(name)?, value)));
    let mut values = values.collect::<Outcome<Vec<_>>>()?;
    // A record comes before its fields, which can then be given other values.
    values.sort_by_key(|&(at, _)| at);
    let (mut outputs, mut results) = (Vec::new(), Vec::new());
    for (name, path) in &options.out {
        if let (Some(at), Subject::Function(_)) = (result_named(name), &subject) {
            results.push((at, Destination::check(path, &options.file)?));
            continue;
        }
        let at = arguments.find(name)?;
        if !arguments.can_save(at, &values) {
            return Err(Failure::input(format!("--out saves an array, and none was given for parameter `{name}`")));
        }
        outputs.push((at, Destination::check(path, &options.file)?));
    }
    let trace =
        options.profile.iter().flatten().next().map(|path| Destination::check(path, &options.file)).transpose()?;
    let destinations = || outputs.iter().chain(&results).map(|(_, to)| to).chain(&trace);
    let mut files: Vec<_> = destinations().filter_map(Destination::replaced).collect();
    files.sort();
    if let Some([file, _]) = files.array_windows().find(|[first, second]| first == second) {
        return Err(Failure::input(format!("{} is named twice, so one output would be lost", file.display())));
    }
    values.into_iter().try_for_each(|(at, value)| arguments.give(at, value))?;
    let args = arguments.leaves()?;

    let mut report = Report::default();
    let mut run = || {
        report = match &subject {
            Subject::Kernel(kernel) => launch(kernel, &device, &args, options)?,
            Subject::Function(function) => call(function, &args, options)?,
        };
        Ok(())
    };
    let profile = if options.profile.is_some() {
        Some(pykern::profile(run).map_err(without_our_line)?)
    } else {
        run().map(|()| None)?
    };
    let Report { params, explanation, ending, returned } = report;
    let array_at = |&(at, _): &(usize, _)| match returned.get(at) {
        Some(Part::Array(array)) => Ok(array),
        _ => Err(Failure::input(format!("--out saves an array, but {}", ending.trim_end()))),
    };
    for (array, (_, to)) in results.iter().map(array_at).collect::<Outcome<Vec<_>>>()?.into_iter().zip(&results) {
        to.write(&[&npy::header(&descr(array.array.dtype()), array.array.shape()), &array.to_bytes()?])?;
    }
    let mut summary = indented(&explanation);
    drop(args);

    outputs.iter().try_for_each(|(at, destination)| arguments.save(*at, destination))?;
    summary += &arguments.summary(&params);
    summary += &ending;
    if let Some(profile) = profile {
        trace.iter().try_for_each(|to| to.write(&[profile.trace().as_bytes()]))?;
        summary += &format!("\n{profile}\n");
    }
    if destinations().any(|to| matches!(to, Destination::Stdout)) {
        _ = io::stderr().write_all(summary.as_bytes());
        return Ok(());
    }
    print(&summary)
}

#[derive(Default)]
struct Report {
    /// They say which arrays may have been written.
    params: Vec<Param>,
    explanation: String,
    ending: String,
    /// The leaves of a function's result, which may lie in its arguments.
    returned: Vec<Part>,
}

/// The place among a function's results of `return`, or of `return.1` and so on.
fn result_named(name: &str) -> Option<usize> {
    if name == "return" { Some(0) } else { name.strip_prefix("return.")?.parse().ok() }
}

fn launch(kernel: &Kernel, device: &Device, args: &[Arg], options: &Run) -> pykern::Result<Report> {
    let mut launch = kernel.on(device);
    if let Some(size) = &options.global_size {
        launch = launch.global_size(&size.0[..]);
    }
    if let Some(size) = &options.local_size {
        launch = launch.local_size(&size.0[..]);
    }
    let start = Instant::now();
    let params = launch.prepare(args)?;
    let prepared = Instant::now();
    if kernel.checks() == Checks::Off {
        // SAFETY: whoever turned the checks off vouches for the kernel, and the only memory at stake is this command's.
        unsafe { launch.launch_unchecked(args) }?;
    } else {
        launch.launch(args)?;
    }
    let (compiling, running) = (milliseconds(prepared - start), milliseconds(prepared.elapsed()));
    let explanation = if options.explain { unstable::explanation(&launch.source(args)?) } else { String::new() };
    let ending = format!("{} ran on {device} in {running}, after {compiling} to compile or load\n", kernel.name());
    Ok(Report { params, explanation, ending, returned: Vec::new() })
}

/// A function's loops are compiled as the call reaches them, so the two times cannot be told apart.
fn call(function: &Function, args: &[Arg], options: &Run) -> pykern::Result<Report> {
    let start = Instant::now();
    // SAFETY: as for a launch.
    let (returned, explanation) = unsafe {
        if options.explain {
            unstable::call_and_explain(function, args)?
        } else {
            (unstable::call(function, args)?, String::new())
        }
    };
    let (name, time) = (function.name(), milliseconds(start.elapsed()));
    let ending = format!("{name} returned {returned} in {time}, with the time to compile or load\n");
    Ok(Report { params: unstable::called_params(function, args)?, explanation, ending, returned: returned.values })
}

/// The mistakes that show without reading any file.
fn check_usage(options: &Run) -> Outcome {
    for (at, (name, _)) in options.arguments.iter().enumerate() {
        if options.arguments[..at].iter().any(|(earlier, _)| earlier == name) {
            return Err(Failure::Usage(format!("error: parameter `{name}` is given twice")));
        }
    }
    let piped =
        options.arguments.iter().filter(|(_, value)| matches!(value, Value::File(path) if path == Path::new("-")));
    if piped.count() + usize::from(options.file == Path::new("-")) > 1 {
        return Err(Failure::Usage("error: only one file can come from standard input".into()));
    }
    Ok(())
}

/// In a profile, an error names the line that launched, and here that is not the user's.
fn without_our_line(error: pykern::Error) -> Failure {
    Failure::Input(error.report().lines().filter(|line| !line.contains(file!())).collect::<Vec<_>>().join("\n"))
}

fn milliseconds(time: Duration) -> String {
    let time = time.as_secs_f64() * 1e3;
    format!("{time:.0$} ms", if time < 10.0 { 3 } else { 1 })
}
