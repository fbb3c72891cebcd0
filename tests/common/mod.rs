//! What the tests of the Rust API share.
#![allow(dead_code, reason = "each test program uses its own part")]

use pykern::{Device, Error, Kernel};

pub const SAXPY: &str = "\
@kernel
def saxpy(y: Array[f32], x: Array[f32], a: f32):
    i = global_id(0)
    y[i] += a * x[i]
";

/// Reverses each group's part of `x`.
pub const TILED: &str = "\
@kernel
def tiled(y: Array[f32], x: Array[f32], tile: Local[f32]):
    tile[local_id(0)] = x[global_id(0)]
    local_barrier()
    y[global_id(0)] = tile[local_size(0) - 1 - local_id(0)]
";

pub fn devices() -> [Device; 2] {
    ["c", "opencl"].map(|name| Device::open(name).unwrap())
}

/// A kernel `k`, from its parameters and the lines of its body.
pub fn kernel(params: &str, body: &[&str]) -> Kernel {
    Kernel::new(format!("@kernel\ndef k({params}):\n    {}\n", body.join("\n    "))).unwrap()
}

pub fn ramp(len: usize) -> Vec<f32> {
    (0..len).map(|at| at as f32).collect()
}

/// Asserts that `result` is an error of the variant that `kind` makes, with each of `words` in its message.
#[track_caller]
pub fn refused<T>(result: pykern::Result<T>, kind: fn(String) -> Error, words: &[&str]) {
    let Err(error) = result else { panic!("should be refused with {words:?}") };
    let message = error.report().to_owned();
    assert!(error == kind(message.clone()), "the wrong variant: {message}");
    assert!(message.starts_with("error: ") && words.iter().all(|word| message.contains(word)), "{words:?}: {message}");
}
