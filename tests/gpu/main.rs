//! The Rust API on a GPU, at sizes of many blocks: graphs, the io queue, the algorithms and faults.
//!
//! `cargo test` runs them on the stand-in. With `--ignored` they run on the device that `PYKERN_BACKEND` names.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use pykern::{Device, Error, Kernel, Op, Result, Scan, args, graph, graph_unfused, io_queue};

const LENGTH: usize = 20_011;
const STIR: &str = "
@kernel
def stir(y: Array[u32], x: Array[u32], a: u32):
    i = global_id(0)
    y[i] = a * y[i] + x[i]
";

fn numbers() -> Vec<u32> {
    (0..LENGTH as u32).map(|k| k.wrapping_mul(k).wrapping_mul(2_654_435_761)).collect()
}

fn stir(y: &mut [u32], x: &[u32], a: u32) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y = y.wrapping_mul(a).wrapping_add(*x));
}

#[test]
fn all_pass_on_the_stand_in() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = Some(root.join(".venv/bin/python")).filter(|path| path.exists()).unwrap_or(PathBuf::from("python3"));
    let cache = tempfile::tempdir().unwrap();
    let output = Command::new(python)
        .args(["-m", "cuda_standin"])
        .arg(env::current_exe().unwrap())
        .arg("--ignored")
        .env("PYTHONPATH", root.join("tests"))
        .env("PYKERN_BACKEND", "cuda")
        .env("PYKERN_CACHE_DIR", cache.path())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !text.contains(" 0 passed"), "{text}");
}

#[test]
#[ignore = "it is for a GPU"]
fn a_graph_replays_with_new_scalars() -> Result<()> {
    let (device, kernel) = (Device::from_env()?, Kernel::new(STIR)?);
    let (mut want_x, mut want_y) = (numbers(), numbers());
    for a in [3, 3, 3, 5, 5] {
        stir(&mut want_y, &want_x, a);
        stir(&mut want_x, &want_y, a);
    }
    for fuses in [false, true] {
        let (mut x, mut y) = (device.array(&numbers())?, device.array(&numbers())?);
        let record = || kernel.launch(args![&mut y, &x, 3]).and_then(|()| kernel.launch(args![&mut x, &y, 3]));
        let step = if fuses { graph(record) } else { graph_unfused(record) }?;
        step.run(3)?;
        step.set("a", 5)?;
        step.run(2)?;
        assert!(x.to_vec()? == want_x && y.to_vec()? == want_y, "with fusion: {fuses}");
    }
    Ok(())
}

#[test]
#[ignore = "it is for a GPU"]
fn the_io_queue_keeps_its_place_among_launches() -> Result<()> {
    let (device, host, kernel) = (Device::from_env()?, Device::open("c")?, Kernel::new(STIR)?);
    let (mut y, mut x) = (device.zeros::<u32>(&[LENGTH])?, device.zeros::<u32>(&[LENGTH])?);
    let mut carried = host.array(&numbers())?;
    let step = graph(|| {
        io_queue(|| x.assign(&carried))?;
        kernel.launch(args![&mut y, &x, 3])?;
        io_queue(|| carried.assign(&y))?;
        kernel.launch(args![&mut y, &x, 7])
    })?;
    step.run(6)?;
    let (mut want_y, mut want_carried) = (vec![0; LENGTH], numbers());
    for _ in 0..6 {
        stir(&mut want_y, &want_carried, 3);
        let x = std::mem::replace(&mut want_carried, want_y.clone());
        stir(&mut want_y, &x, 7);
    }
    assert!(y.to_vec()? == want_y && carried.to_vec()? == want_carried);
    Ok(())
}

#[test]
#[ignore = "it is for a GPU"]
fn a_reduction_and_a_scan_span_blocks() -> Result<()> {
    let (device, values) = (Device::from_env()?, numbers());
    let (x, mut sums) = (device.array(&values)?, device.zeros::<u64>(&[LENGTH])?);
    assert_eq!(pykern::reduce::<u64>(&x, Op::Sum)?, values.iter().map(|&value| u64::from(value)).sum());
    Scan::new(Op::Sum).exclusive(true).run(&mut sums, &x)?;
    let running = |total: &mut u64, &value: &u32| Some(std::mem::replace(total, *total + u64::from(value)));
    assert!(sums.to_vec()? == Vec::from_iter(values.iter().scan(0, running)));
    Ok(())
}

#[test]
#[ignore = "it is for a GPU"]
fn a_sort_keeps_the_order_of_equal_keys() -> Result<()> {
    let (device, keys) = (Device::from_env()?, Vec::from_iter(numbers().iter().map(|key| key & 0x8183_0700)));
    let (mut order, mut want) = (device.zeros::<u32>(&[LENGTH])?, Vec::from_iter(0..LENGTH as u32));
    pykern::argsort(&mut order, &device.array(&keys)?)?;
    want.sort_by_key(|&at| keys[at as usize]);
    assert!(order.to_vec()? == want);
    Ok(())
}

#[test]
#[ignore = "it is for a GPU"]
fn a_fault_in_a_replay_is_reported_and_leaves_the_device_usable() -> Result<()> {
    let (device, kernel) = (Device::from_env()?, Kernel::new(STIR)?);
    let (mut y, short) = (device.array(&numbers())?, device.array(&numbers()[1..])?);
    let step = graph(|| kernel.on(&device).global_size(LENGTH).launch(args![&mut y, &short, 3]))?;
    let outcome = step.run(2).and_then(|()| device.synchronize());
    assert!(matches!(&outcome, Err(Error::Fault(text)) if text.contains("index 20010")), "{outcome:?}");
    y.fill(0)?;
    kernel.launch(args![&mut y, &device.array(&numbers())?, 3])?;
    assert!(y.to_vec()? == numbers());
    Ok(())
}
