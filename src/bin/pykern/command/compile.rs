//! `pykern compile`: chooses what to make, and writes it or compares it with a file.

use std::path::Path;

use pykern::unstable::{self, Product, Request};
use pykern::{Backend, Kernel, Size};

use super::output::{Destination, check_is_current};
use super::subject::Subject;
use super::usage::{Compile, Emit};
use super::{Failure, Outcome, indented, open};

/// The oldest that both CUDA 12 and CUDA 13 compile for.
const USUAL_ARCH: u16 = 75;

pub fn compile(options: &Compile) -> Outcome {
    let (emit, product, backend) = choose(options)?;
    let mut module = open(&options.file, &options.language)?;
    if let Some(checks) = options.checks {
        module = module.checks(checks);
    }
    let kernels = || options.selection.kernels_for(&module, backend);
    let launched = |kernel: &Kernel| {
        if options.dump_ir { unstable::dump_ir(kernel, backend) } else { kernel.source_as_launched(backend) }
    };
    let bytes = if options.explain {
        explain(&Subject::all(&module, &options.selection)?, backend)?.into()
    } else if options.as_launched {
        kernels()?.iter().map(launched).collect::<Result<Vec<_>, _>>()?.join("\n").into()
    } else {
        let kernels = kernels()?;
        let stem =
            options.file.file_stem().filter(|_| options.file != Path::new("-") && options.selection.kernel.is_none());
        let request = Request {
            product,
            backend,
            unit: &stem.map_or(kernels[0].name().into(), |stem| stem.to_string_lossy()),
            local_size: options.local_size.as_ref().map(|size| Size::from(&size.0[..])),
            trusts_integers: options.trust_integers,
            has_line_directives: options.line_directives,
        };
        match emit {
            Emit::Json => serde_json::to_string_pretty(&unstable::describe(&kernels, &request)?)
                .map(|text| text + "\n")
                .map_err(Failure::input)?
                .into(),
            _ => unstable::emit(&kernels, &request)?,
        }
    };
    match &options.output {
        Some(path) if options.check => check_is_current(path, &bytes),
        Some(path) => Destination::check(path, &options.file)?.write(&[&bytes]),
        None => Destination::Stdout.write(&[&bytes]),
    }
}

/// An option counts for more than the output's name, and that for more than the environment.
fn choose(options: &Compile) -> Outcome<(Emit, Product, Backend)> {
    let extension = options.output.as_deref().and_then(Path::extension).and_then(|own| own.to_str());
    let is_plain = !options.as_launched && !options.explain;
    let emit = options.emit.unwrap_or(match extension.filter(|_| is_plain) {
        Some("json") => Emit::Json,
        Some("html") => Emit::Html,
        Some("so") => Emit::Library,
        Some("ptx") => Emit::Ptx,
        Some("cubin") => Emit::Cubin,
        _ => Emit::Source,
    });
    let arch = options.arch.unwrap_or(USUAL_ARCH);
    let (product, only) = match emit {
        Emit::Source | Emit::Json => (Product::Source, None),
        Emit::Header => (Product::Header, None),
        Emit::Html => (Product::Html, None),
        Emit::Library => (Product::Library, Some(Backend::C)),
        Emit::LibraryHeader => (Product::LibraryHeader, Some(Backend::C)),
        Emit::Ptx => (Product::Ptx(arch), Some(Backend::Cuda)),
        Emit::Cubin => (Product::Cubin(arch), Some(Backend::Cuda)),
    };
    let by_name = match extension {
        Some("c") => Some(Backend::C),
        Some("cl") => Some(Backend::OpenCl),
        Some("cu") => Some(Backend::Cuda),
        _ => None,
    };
    let named = |name: &str| name.parse::<Backend>().map_err(Failure::of_naming);
    let backend = match (&options.backend, only.or(by_name)) {
        (Some(name), _) => named(name)?,
        (None, Some(backend)) => backend,
        (None, None) => {
            named(&std::env::var("PYKERN_BACKEND").ok().filter(|name| !name.is_empty()).unwrap_or("cpu".into()))?
        }
    };
    let is_binary = matches!(emit, Emit::Library | Emit::Cubin);
    let mistake = match only {
        Some(only) if only != backend => format!("`--emit {emit}` is only for the `{only}` back end"),
        Some(Backend::C) if options.trust_integers => {
            "a library keeps its checks, so `--trust-integers` does not apply".into()
        }
        _ if options.arch.is_some() && only != Some(Backend::Cuda) => {
            "`--arch` is for `--emit ptx` and `--emit cubin`".into()
        }
        _ if is_binary && options.output.is_none() => format!("`--emit {emit}` makes a binary file: name it with `-o`"),
        _ if options.check && options.output.as_deref() == Some(Path::new("-")) => {
            "`--check` needs a file to compare with".into()
        }
        _ => return Ok((emit, product, backend)),
    };
    Err(Failure::Usage(format!("error: {mistake}")))
}

fn explain(subjects: &[Subject], backend: Backend) -> Outcome<String> {
    let explain_one = |subject: &Subject| {
        let explanation = match subject {
            Subject::Kernel(kernel) => unstable::explanation(&kernel.source_as_launched(backend)?),
            Subject::Function(function) => unstable::explain_function(function)?,
        };
        Ok(format!("{}\n{}", subject.name(), indented(&explanation)))
    };
    Ok(subjects.iter().map(explain_one).collect::<Outcome<Vec<_>>>()?.join("\n"))
}
