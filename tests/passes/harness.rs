//! Compiles a kernel's body for a launch, and asks what one pass did to it.

use pykern::unstable::ParamType;
use pykern::unstable::compiler::*;
use pykern::{Checks, Fp};

/// The parameters of every kernel. `small`, `pixels` and `points` are there for their sizes.
const HEADING: &str = "\
def sample(a: Array[f32], b: Array[f32], x: Array[i32], m: Array2D[f32], p: Array2D[f32], q: Array2D[f32],
           small: Array[i32], pixels: Array3D[u8], halves: Array[f16], d: Array[f64], n: int, s: float,
           bytes: Array[u8], points: Array2D[f32]):";
/// Of the arrays of two and three dimensions, and of a launch along two axes.
const SIDE: i64 = 1024;

pub fn c(isa: Isa) -> Target {
    Target::c(Cpu { isa, vector_math: VectorMath::Full, has_many_threads: false, form: None }, isa != Isa::Portable)
}

pub fn opencl_on_a_cpu(compiler: Compiler) -> Target {
    Target::opencl(Machine::CpuRuntime { max_block_items: 4096 }, compiler, true)
}

pub fn module(text: &str) -> Module {
    let bytes = format!("import math\nimport numpy as np\n{text}").into_bytes();
    Module::parse(SourceFile { name: "sample.py".into(), bytes }, None).unwrap()
}

pub struct Launch {
    /// It may use `i`, and `j` too, which makes the launch one of two axes.
    pub body: String,
    pub helpers: &'static str,
    pub target: Target,
    pub checks: Checks,
    pub fp: Fp,
    /// Of the arrays of one dimension.
    pub length: i64,
    /// Of a launch along one axis, if it is not that length.
    pub size: Option<i64>,
    /// Arrays of different types share memory.
    pub aliases_across_types: bool,
}

/// A launch on a CPU with AVX2.
pub fn launch(body: &str) -> Launch {
    let (target, checks, fp) = (c(Isa::Avx2), Checks::Bounds, Fp::Precise);
    Launch {
        body: body.into(),
        helpers: "",
        target,
        checks,
        fp,
        length: 1 << 20,
        size: None,
        aliases_across_types: false,
    }
}

/// With a work-item for each row of the matrices.
pub fn of_rows(body: &str) -> Launch {
    Launch { size: Some(SIDE), ..launch(body) }
}

pub fn on_cuda(body: &str) -> Launch {
    launch(body).on(Target::cuda())
}

impl Launch {
    pub fn on(self, target: Target) -> Launch {
        Launch { target, ..self }
    }

    pub fn run(&self) -> Passes {
        let has_j = self.body.split(|c: char| !c.is_alphanumeric()).any(|word| word == "j");
        let ids = if has_j { "i, j = global_id(0), global_id(1)" } else { "i = global_id(0)" };
        let text = format!("{}\n{HEADING}\n    {ids}\n    {}\n", self.helpers, self.body.replace('\n', "\n    "));
        let settings = Settings { fp: self.fp, sanitised: self.checks == Checks::Full, ..Settings::default() };
        self.of(&module(&text).check("sample", &settings).unwrap_or_else(|report| panic!("{}", report.0)))
    }

    /// The same launch of another kernel.
    pub fn of(&self, kernel: &Checked) -> Passes {
        let args = kernel.params.iter().map(|param| match param.ty {
            _ if param.name == "small" => ArgFacts::array(&[256], &[1]),
            _ if param.name == "points" => ArgFacts::array(&[SIDE, 6], &[6, 1]),
            ParamType::Array { rank: 1, .. } => ArgFacts::array(&[self.length], &[1]),
            ParamType::Array { rank: 2, .. } => ArgFacts::array(&[SIDE, SIDE], &[SIDE, 1]),
            ParamType::Array { .. } => ArgFacts::array(&[SIDE, SIDE, 3], &[3 * SIDE, 3, 1]),
            _ if param.name == "n" => ArgFacts::Int(SIDE.into()),
            _ => ArgFacts::Other,
        });
        let (requested_size, local_size) = if kernel.axes == 1 {
            ([self.size.unwrap_or(self.length), 1, 1], [64, 1, 1])
        } else {
            ([SIDE, SIDE, 1], [16, 16, 1])
        };
        let (args, aliases_across_types) = (&Vec::from_iter(args), self.aliases_across_types);
        let facts =
            LaunchFacts { args, requested_size, local_size, disjoint: !aliases_across_types, aliases_across_types };
        let mut dump = Dump::on();
        let artifact = Compilation { kernel, target: self.target, checks: self.checks }.of_launch(&facts, &mut dump);
        let accumulators = artifact.abi.updated.iter().filter(|array| array.combine.is_some()).count();
        Passes { dump, source: artifact.source, accumulators }
    }

    #[track_caller]
    pub fn adds(&self, pass: &str, text: &str) {
        self.run().adds(pass, text);
    }

    #[track_caller]
    pub fn removes(&self, pass: &str, text: &str) {
        let passes = self.run();
        let [before, after] = passes.around(pass);
        assert!(before.contains(text) && !after.contains(text), "`{pass}` should remove `{text}`:\n{before}\n{after}");
    }

    /// No pass has left this text in the end.
    #[track_caller]
    pub fn lacks(&self, text: &str) {
        let passes = self.run();
        assert!(!passes.last().contains(text), "there should be no `{text}`:\n{}", passes.last());
    }
}

pub struct Passes {
    dump: Dump,
    pub source: String,
    /// The arrays that the driver is told to give each thread a copy of.
    pub accumulators: usize,
}

impl Passes {
    /// The program before and after the first pass of this name.
    #[track_caller]
    pub fn around(&self, pass: &str) -> [&str; 2] {
        let Some(pair) = self.dump.passes().windows(2).find(|pair| pair[1].0 == pass) else {
            panic!("`{pass}` did not run:\n{}", self.dump)
        };
        [&pair[0].1, &pair[1].1]
    }

    #[track_caller]
    pub fn after(&self, pass: &str) -> &str {
        self.around(pass)[1]
    }

    pub fn ran(&self, pass: &str) -> bool {
        self.dump.passes().iter().any(|(name, _)| *name == pass)
    }

    /// As the front end left it.
    pub fn first(&self) -> &str {
        &self.dump.passes()[0].1
    }

    pub fn last(&self) -> &str {
        &self.dump.passes().last().unwrap().1
    }

    #[track_caller]
    pub fn adds(&self, pass: &str, text: &str) {
        let [before, after] = self.around(pass);
        assert!(!before.contains(text) && after.contains(text), "`{pass}` should add `{text}`:\n{before}\n{after}");
    }
}
