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
/// Reaches the transpositions: of strips, of packed rows, and of three columns.
const ROWS: &str = "
@kernel
def sample(o: Array2D[T], x: Array2D[T], points: Array2D[T], picks: Array[i32]):
    i = global_id(0)
    at = picks[i]
    total = points[at, 0] * points[at, 1] + points[at, 2]
    for k in range(x.shape[1]):
        total = T(total * x[i, k])
        o[i, k] = total
";
/// Reaches the additions to rows, the interleaved stores, a masked load of a channel and a wide product.
const POINTS: &str = "
@kernel
def sample(sums: Array2D[T], moved: Array2D[T], points: Array2D[T], picks: Array[i32]):
    i = global_id(0)
    a = T(u32(u64(u32(picks[i])) * 0x9E3779B1 >> 32) & 7)
    if a > 2:
        a = points[i + 1, 1]
    sums[picks[i]] += np.array((a, a * a, 1, 2, 3, 4, 5), T)
    moved[i] = np.array((a, a * a, 1), T)
";
const ON_INTEGERS: &str = "b = a // b + a % b + (a >> b) + T(f32(a) * 0.5)";
const ON_FLOATS: &str = "b = math.sqrt(a) * b + np.floor(a) + math.copysign(a, b) + math.exp(a) + math.atan2(a, b) + math.gamma(a) + f32(a)";
const WIDE_EDGE: &str = "if i == 0: a = T(math.sqrt(f64(a)))";

fn artifact(text: &str, args: &[ArgFacts], size: i64) -> Artifact {
    let text = format!("import math\nimport numpy as np\n{text}");
    let module = Module::parse(SourceFile { name: "sample.py".into(), bytes: text.into_bytes() }, None).unwrap();
    let kernel = module.check("sample", &Settings::default()).unwrap();
    let facts = LaunchFacts {
        args,
        requested_size: [size, 1, 1],
        local_size: [1; 3],
        disjoint: true,
        aliases_across_types: false,
    };
    Variants::<()>::new(Arc::new(kernel), Target::c(CPU, true), Checks::Bounds).select(&facts).artifact.clone()
}

const CPU: Cpu =
    Cpu { isa: Isa::Avx512, vector_math: VectorMath::Full, has_many_threads: false, form: Some(Form::Vector) };

fn build_with_both(artifact: &Artifact, dtype: &str) {
    let processor = Processor { cpu: CPU, fma: true, flags: vec!["-march=x86-64-v4"], identity: String::new() };
    let lanes = if dtype.ends_with("64") { 8 } else { 16 };
    assert!(artifact.source.contains(&format!("PK_LANES {lanes}")), "{dtype}");
    for name in ["gcc", "clang"] {
        let program = find_program(name.as_ref()).expect("the tests need gcc and clang");
        let compiler = Compiler::of_command(vec![program.into()]).unwrap();
        if let Err(DriverError(message)) = compiler.compile(artifact, &processor) {
            panic!("{dtype}: {message}");
        }
    }
}

fn matrix(rows: i64, columns: i64) -> ArgFacts {
    ArgFacts::array(&[rows, columns], &[columns, 1])
}

#[test]
fn gcc_and_clang_build_the_vector_routines() {
    const LEN: i64 = 1 << 24;
    let row = ArgFacts::array(&[LEN], &[1]);
    let plain = ["u8", "i16", "i32", "u32", "i64", "u64", "f32", "f64"].map(|dtype| (dtype, "pass"));
    for (dtype, edge) in plain.into_iter().chain([("f32", WIDE_EDGE)]) {
        let work = if dtype.starts_with('f') { ON_FLOATS } else { ON_INTEGERS };
        let kernel = KERNEL.replace("EDGE", edge).replace("WORK", work).replace('T', dtype);
        build_with_both(&artifact(&kernel, &[row, row, row, matrix(LEN, 3), row], LEN), dtype);
    }
}

#[test]
fn gcc_and_clang_build_the_transpositions() {
    let args = [matrix(999, 99), matrix(999, 99), matrix(999, 5), ArgFacts::array(&[999], &[1])];
    for dtype in ["u8", "f32", "f64"] {
        let artifact = artifact(&ROWS.replace('T', dtype), &args, 999);
        assert!(artifact.source.contains("pk_transpose_in_") && artifact.source.contains("pk_transpose_out_"));
        build_with_both(&artifact, dtype);
    }
}

#[test]
fn gcc_and_clang_build_the_routines_for_points() {
    const LEN: i64 = 1 << 20;
    let args = [matrix(99, 7), matrix(LEN, 3), matrix(LEN + 1, 3), ArgFacts::array(&[LEN], &[1])];
    for dtype in ["f32", "f64"] {
        let artifact = artifact(&POINTS.replace('T', dtype), &args, LEN);
        for routine in ["pk_add_to_rows_", "pk_interleave_", "pk_load_every_masked_", "pk_multiply_high_"] {
            assert!(artifact.source.contains(routine), "{dtype}: {routine}");
        }
        build_with_both(&artifact, dtype);
    }
}
