//! Runs the manual's Rust examples. Each stands here as on its page, which the last test checks.

mod common;

use std::fs;
use std::path::Path;

use common::{SAXPY, TILED, kernel, ramp};
use pykern::Result;

#[test]
fn readme() -> Result<()> {
    let (source, mut y, x) = (SAXPY, vec![1.0_f32; 3], ramp(3));

    let saxpy = pykern::Kernel::new(source)?;
    saxpy.launch(pykern::args![&mut y, &x, 2.0_f32])?;

    assert_eq!(y, [1.0, 3.0, 5.0]);
    Ok(())
}

#[test]
fn launches() -> Result<()> {
    let (source, tiled, n) = (SAXPY, Kernel::new(TILED)?, 128);
    let (mut y, x) = (vec![0.0_f32; n], ramp(n));

    use pykern::{Backend, Device, HostArray, Kernel, LocalMem, args};

    let kernel = Kernel::new(source)?;
    let text: String = kernel.source(Backend::OpenCl)?;
    kernel.launch(args![&mut y, &x, 2.0_f32])?;

    let device = Device::open("opencl")?;
    let (mut y, x) = (device.array(&y)?, device.array(&x)?);
    tiled.on(&device).global_size(n).local_size(64).launch(args![&mut y, &x, LocalMem::new(1)])?;
    let y: Vec<f32> = y.to_vec()?;

    assert!(text.contains("__kernel void saxpy"));
    assert_eq!((y[0], y[64]), (63.0, 127.0));
    let (rows, columns, image, mut pixels) = (1, 2, [1, 2, 3, 4, 5, 6_u8], [0_u8; 6]);
    let mut out = &mut pixels[..];

    #[rustfmt::skip]
    let swap = Kernel::new("
@kernel
def swap(out: Array3D[u8], image: Array3D[u8]):
    i, j = global_id(0), global_id(1)
    for channel in range(3):
        out[i, j, channel] = image[i, j, 2 - channel]
")?;
    let shape = [rows, columns, 3];
    let (out, image) = (HostArray::from(&mut out).reshape(&shape)?, HostArray::from(&image).reshape(&shape)?);
    swap.on(&device).global_size([rows, columns]).launch(args![out, image])?;

    assert_eq!(pixels, [3, 2, 1, 6, 5, 4]);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn records() -> Result<()> {
    use pykern::{Kernel, args};

    #[repr(C)]
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    struct Particle {
        position: [f32; 3],
        velocity: [f32; 3],
        mass: f32,
    }

    let fall = Kernel::new("
from typing import NamedTuple

class Particle(NamedTuple):
    position: vec3
    velocity: vec3
    mass: f32

@kernel
def fall(particles: Array[Particle], gravity: vec3, dt: f32):
    particles[global_id(0)].velocity += dt * gravity
")?;
    let mut particles = vec![Particle { position: [0.0; 3], velocity: [0.0; 3], mass: 1.0 }; 1000];
    fall.launch(args![&mut particles, [0.0, -9.8, 0.0], 0.01])?;

    assert_eq!(particles[999].velocity, [0.0, 0.01 * -9.8, 0.0]);
    Ok(())
}

#[test]
fn modules_and_functions() -> Result<()> {
    use pykern::{Fp, Module, args};

    let kernel = Module::open("kernels/heat.py")?.fp(Fp::Exact).kernel("heat")?;

    assert_eq!(kernel.params().len(), 3);
    let (module, x) = (Module::new("def survey(x, scale):\n    return x[2] * scale, len(x)")?, ramp(3));

    let (total, count): (f64, i64) = module.function("survey")?.call(args![&x, 0.5])?;

    assert_eq!((total, count), (1.0, 3));
    Ok(())
}

#[test]
fn algorithms() -> Result<()> {
    let source = "def hypot(a, b): return sqrt(a * a + b * b)\ndef product(i, x, y): return x[i] * y[i]";
    let (x, y, keys, starts) = ([3.0, 0.0, -3.0_f64], [2.0, 1.0, 1.0_f64], [5, 1, 4_i32], [true, false, true]);
    let (mut sums, mut order, mut lengths, mut peaks) = ([0_i32; 3], [0_i64; 3], [0.0_f64; 3], [0.0_f64; 3]);
    let mut dot_on_device = pykern::Device::open("c")?.zeros::<f64>(&[1])?;

    use pykern::{Module, Op, Reduce, Scan, args};

    let total: f64 = pykern::reduce(&x, Op::Sum)?;
    pykern::scan(&mut sums, &keys, "a ^ b".parse::<Op>()?)?;
    pykern::argsort(&mut order, &keys)?;

    let module = Module::new(source)?;
    pykern::vectorize(&module.function("hypot")?, args![&mut lengths], args![&x, 4.0])?;

    let product = module.function("product")?;
    Reduce::new(Op::Sum).map(&product).run_into(&mut dot_on_device, args![&x, &y])?;
    Scan::new(Op::Max).exclusive(true).run_segmented(&mut peaks, &x, &starts)?;

    assert_eq!((total, sums, order, lengths), (0.0, [5, 4, 0], [1, 2, 0], [5.0, 4.0, 5.0]));
    assert_eq!((dot_on_device.to_vec()?, peaks[1]), (vec![3.0], 3.0));
    Ok(())
}

#[test]
fn typed_launches() -> Result<()> {
    mod kernels {
        include!("typed/physics.rs.txt");
    }
    let (saxpy, mut y, x) = (kernels::saxpy, vec![1.0_f32; 3], ramp(3));

    saxpy(&mut y, &x, 2.0).launch()?;

    assert_eq!(y, [1.0, 3.0, 5.0]);
    Ok(())
}

#[test]
fn views() -> Result<()> {
    use pykern::args;
    let (kernel, mut result) = (pykern::Kernel::new(SAXPY)?, [0.0; 2]);
    let mut on_device = pykern::Device::open("c")?.array(&ramp(4))?;

    let (mut head, tail) = on_device.split_at_mut(2)?;
    kernel.launch(args![&mut head, &tail, 2.0_f32])?;
    on_device.slice(..2)?.read_into(&mut result)?;

    assert_eq!(result, [4.0, 7.0]);
    Ok(())
}

#[test]
fn graphs() -> Result<()> {
    use pykern::args;
    let kick = kernel("v: Array[f32], x: Array[f32], dt: f32", &["v[global_id(0)] -= dt * x[global_id(0)]"]);
    let drift = kernel("x: Array[f32], v: Array[f32], dt: f32", &["x[global_id(0)] += dt * v[global_id(0)]"]);
    let device = pykern::Device::open("c")?;
    let (mut x, mut v, mut snapshot) = (device.array(&[1.0_f32])?, device.zeros::<f32>(&[1])?, device.zeros(&[1])?);

    let step = pykern::graph(|| {
        pykern::name_scope("forces", || kick.launch(args![&mut v, &x, 0.01]))?;
        drift.launch(args![&mut x, &v, 0.01])?;
        pykern::io_queue(|| snapshot.assign(&x))
    })?;
    step.set("dt", 0.001)?;
    let profile = pykern::profile(|| step.run(1000))?;
    println!("{profile}");

    assert!((snapshot.to_vec()?[0] - 1.0_f32.cos()).abs() < 0.01);
    Ok(())
}

#[test]
fn every_example_is_here() {
    let code = |text: &str| text.lines().flat_map(|line| line.split("//").next()).collect::<String>().replace(' ', "");
    let (root, here) = (Path::new(env!("CARGO_MANIFEST_DIR")), code(include_str!("manual.rs")));
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain([root.join("README.md")]).filter(|page| page.extension() == Some("md".as_ref())) {
        for block in fs::read_to_string(&page).unwrap().split("```rust\n").skip(1) {
            let example = block.split("```").next().unwrap();
            assert!(here.contains(&code(example)), "{}:\n{example}", page.display());
        }
    }
}
