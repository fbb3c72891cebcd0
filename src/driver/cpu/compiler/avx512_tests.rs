//! Source for AVX-512 must build, even where the tests' processor cannot run it.

use std::sync::Arc;

use super::*;
use crate::compile::{ArgFacts, LaunchFacts, Module, Settings, SourceFile, Variants};
use crate::options::Checks;
use crate::target::{Cpu, Form, Isa, Target, VectorMath};

/// Reaches each kind of vector routine for the type `T`. Its edges have 64-bit lanes, whatever its interior has.
const KERNEL: &str = "
@kernel
def sample(o: Array[T], moved: Array[T], x: Array[T], pixels: Array2D[T], picks: Array[i32]):
    i = global_id(0)
    a, b, count = x[i], pixels[i, 1], i32(0)
    EDGE
    a = max(min(a, b), x[picks[i]] + x[picks[i] + 1])
    if a != b:
        moved[picks[i]] = x[i - 1]
        count += 1
    if a <= b:
        moved[i] = abs(a)
    WORK
    o[i] = a if count == 0 else b
";
const ON_INTEGERS: &str = "b = a // b + a % b + (a >> b) + T(f32(a) * 0.5)";
const ON_FLOATS: &str = "b = math.sqrt(a) * b + np.floor(a) + math.copysign(a, b) + math.exp(a) + math.atan2(a, b) + math.gamma(a) + f32(a)";
const WIDE_EDGE: &str = "if i == 0: a = T(math.sqrt(f64(a)))";

fn artifact(dtype: &str, edge: &str, cpu: Cpu) -> Artifact {
    const LEN: i64 = 1 << 24;
    let work = if dtype.starts_with('f') { ON_FLOATS } else { ON_INTEGERS };
    let kernel = KERNEL.replace("EDGE", edge).replace("WORK", work).replace('T', dtype);
    let text = format!("import math\nimport numpy as np\n{kernel}");
    let module = Module::parse(SourceFile { name: "sample.py".into(), bytes: text.into_bytes() }, None).unwrap();
    let kernel = module.check("sample", &Settings::default()).unwrap();
    let row = ArgFacts::Array { shape: [LEN, 1, 1], strides: [1, 0, 0] };
    let args = [row, row, row, ArgFacts::Array { shape: [LEN, 3, 1], strides: [3, 1, 0] }, row];
    let facts =
        LaunchFacts { args: &args, requested_size: [LEN, 1, 1], local_size: [1; 3], disjoint: true, punned: false };
    Variants::<()>::new(Arc::new(kernel), Target::c(cpu, true), Checks::Bounds).select(&facts).artifact.clone()
}

#[test]
fn gcc_and_clang_build_the_vector_routines() {
    let cpu =
        Cpu { isa: Isa::Avx512, vector_math: VectorMath::Full, has_many_threads: false, form: Some(Form::Vector) };
    let processor = Processor { cpu, fma: true, flags: vec!["-march=x86-64-v4"], identity: String::new() };
    let plain = ["u8", "i16", "i32", "u32", "i64", "u64", "f32", "f64"].map(|dtype| (dtype, "pass"));
    for (dtype, edge) in plain.into_iter().chain([("f32", WIDE_EDGE)]) {
        let artifact = artifact(dtype, edge, cpu);
        let lanes = if dtype.ends_with("64") { 8 } else { 16 };
        assert!(artifact.source.contains(&format!("PK_LANES {lanes}")), "{dtype}");
        for name in ["gcc", "clang"] {
            let program = find_program(name.as_ref()).expect("the tests need gcc and clang");
            let compiler = Compiler { program, words: Vec::new(), identity: String::new(), timeout: DEFAULT_TIMEOUT };
            if let Err(DriverError(message)) = compiler.compile(&artifact, &processor) {
                panic!("{dtype}: {message}");
            }
        }
    }
}
