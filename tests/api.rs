//! Modules, devices, device arrays, sizes and faults, through the Rust API.

mod common;

use std::{fs, thread};

use common::{SAXPY, TILED, devices, kernel, ramp, refused};
use pykern::{
    Arg, Backend, Checks, Complex, Device, DeviceArray, Element, Error, F16, Fp, HostArray, Kernel, LocalMem, Module,
    args,
};

#[test]
fn the_first_example() -> Result<(), Box<dyn std::error::Error>> {
    let (source, tiled, n) = (SAXPY, Kernel::new(TILED)?, 128);
    let (mut y, x) = (vec![1.0_f32; n], ramp(n));

    let kernel = Kernel::new(source)?;
    let text: String = kernel.source(Backend::OpenCl)?;
    kernel.launch(args![&mut y, &x, 2.0_f32])?;
    assert!(text.contains("saxpy") && text.contains("get_global_id"));
    assert_eq!(y, x.iter().map(|x| 1.0 + 2.0 * x).collect::<Vec<_>>());

    let device = Device::open("opencl")?;
    let (mut y, x) = (device.array(&y)?, device.array(&x)?);
    tiled.on(&device).global_size(n).local_size(64).launch(args![&mut y, &x, LocalMem::new(1)])?;
    let y: Vec<f32> = y.to_vec()?;
    assert_eq!(y, (0..n).map(|at| (at ^ 63) as f32).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn handles_can_be_shared_between_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(Module, Kernel, Device, DeviceArray<f32>, Error)>();

    let saxpy = Kernel::new(SAXPY).unwrap();
    thread::scope(|scope| {
        for (number, device) in (0..8).zip(devices().into_iter().cycle()) {
            let saxpy = &saxpy;
            scope.spawn(move || {
                let own = kernel("y: Array[f32]", &[&format!("y[global_id(0)] += {}", number / 4)]);
                let (mut y, x) = (device.zeros::<f32>(&[50_000]).unwrap(), ramp(50_000));
                for _ in 0..10 {
                    saxpy.launch(args![&mut y, &x, 1]).unwrap();
                    own.launch(args![&mut y]).unwrap();
                }
                assert!(y.to_vec().unwrap().iter().zip(x).all(|(&y, x)| y == 10.0 * (x + (number / 4) as f32)));
            });
        }
    });
}

#[test]
fn devices_are_found_by_name() {
    let [c, opencl] = devices();
    assert_eq!((c.to_string(), opencl.to_string()), ("c".into(), "opencl:0".into()));
    assert_eq!([Device::open("cpu"), Device::open("opencl:0")], [Ok(c), Ok(opencl)]);
    assert_eq!("cuda:3".parse(), Ok(Backend::Cuda));
    refused(Device::open("opencl:99"), Error::Backend, &["opencl:99", "opencl:0 is"]);
    for name in ["", "metal", "opencl:", "opencl:x", "c:-1"] {
        refused(Device::open(name), Error::Value, &["c, opencl, cuda"]);
    }
}

#[test]
fn device_arrays_hold_what_they_are_given() {
    for device in devices() {
        let mut array = device.array(&[1_i16, 2, 3, 4, 5, 6]).unwrap().reshape(&[2, 3]).unwrap();
        let copy = array.try_clone().unwrap();
        array.copy_from(&[7; 6]).unwrap();
        assert_eq!((copy.shape(), copy.to_vec()), (&[2, 3][..], Ok(vec![1, 2, 3, 4, 5, 6])));
        assert_eq!(array.to_vec(), Ok(vec![7; 6]));
        assert_eq!(device.zeros(&[3, 1, 1]).unwrap().to_vec(), Ok(vec![false; 3]));
        assert_eq!(device.zeros::<f64>(&[4, 0]).unwrap().try_clone().unwrap().to_vec(), Ok(vec![]));

        refused(array.copy_from(&[1]), Error::Value, &["1 elements", "6"]);
        refused(array.reshape(&[4]), Error::Value, &["[4]"]);
        refused(device.zeros::<u8>(&[]), Error::Value, &["dimension"]);
        refused(device.zeros::<u8>(&[1 << 40, 1 << 40]), Error::Value, &["too large"]);
        refused(device.zeros::<u8>(&[1 << 60]), Error::Backend, &["out of memory"]);
    }
}

#[test]
fn an_untyped_kernel_takes_every_element_type() {
    fn fill<T: Element + Default + PartialEq + std::fmt::Debug>(kernel: &Kernel, value: T)
    where
        Arg<'static>: From<T>,
    {
        for device in devices() {
            let mut out = [T::default(); 3];
            let scalar: Arg<'static> = Arg::from(value);
            kernel.on(&device).launch(&[HostArray::from(&mut out).into(), scalar]).unwrap();
            assert_eq!(out, [value; 3], "{device}");
        }
    }
    let k = kernel("out, value", &["out[global_id(0)] = value"]);
    macro_rules! fill_with {
        ($($value:expr),*) => { $(fill(&k, $value);)* };
    }
    fill_with!(true, i8::MIN, i16::MIN, i32::MIN, i64::MIN, u8::MAX, u16::MAX, u32::MAX, u64::MAX);
    fill_with!(F16::from_f64(0.1), 0.1_f32, 0.1_f64, Complex { re: 0.1_f32, im: -2.0 }, Complex { re: 0.1, im: -2.0 });
    refused(k.source(Backend::C), Error::Compile, &["--type"]);
}

#[test]
fn rusts_numbers_are_sized_and_pythons_are_not() {
    let k = kernel("out: Array[i64], x: Array[u8], n=100", &["out[0] = x[0] + n"]);
    for device in devices() {
        // np.uint8(200) + 100, and + np.int32(100).
        for (n, want) in [(Arg::int(100), 44), (Arg::default(), 44), (100_usize.into(), 44), (100_i32.into(), 300)] {
            let mut out = [0_i64];
            k.on(&device).launch(&[(&mut out).into(), (&[200_u8]).into(), n]).unwrap();
            assert_eq!(out, [want]);
        }
    }
}

#[test]
fn a_module_sets_options_and_picks_a_kernel() {
    let module = Module::new(format!("{SAXPY}\n{TILED}")).unwrap();
    assert_eq!(module.kernel_names().unwrap(), ["saxpy", "tiled"]);
    assert!(module.source(Backend::Cuda).is_ok_and(|text| text.contains("saxpy") && text.contains("tiled")));
    refused(module.only_kernel(), Error::Compile, &["saxpy, tiled"]);
    refused(module.kernel("saxpi"), Error::Compile, &["saxpi"]);
    refused(module.param_type("q", "f32").unwrap().kernel("saxpy"), Error::Value, &["`q`"]);

    let untyped = Module::new("def half(i, y, x):\n    y[i] = x[i] / 2\n").unwrap();
    let typed = untyped.param_type("y", "gdoublep").and_then(|module| module.param_type("x", "Array[f64]")).unwrap();
    let half = typed.elementwise(true).single(true).fp(Fp::Exact).kernel("half").unwrap();
    let described = half.params().into_iter().map(|param| (param.name, param.dtype.unwrap().name(), param.written));
    assert_eq!(described.collect::<Vec<_>>(), [("y".into(), "f32", true), ("x".into(), "f32", false)]);
    let mut y = [0.0_f32; 2];
    half.launch(args![&mut y, &[1.0_f32, 3.0]]).unwrap();
    assert_eq!(y, [0.5, 1.5]);
}

#[test]
fn a_file_imports_the_files_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("lib")).unwrap();
    let main = "from lib.scale import scaled\n@kernel\ndef k(x: Array[i32]):\n    x[0] = scaled(x[0])\n";
    let scale = "from .constants import FACTOR\ndef scaled(v):\n    return v * FACTOR\n";
    for (name, text) in [("main.py", main), ("lib/scale.py", scale), ("lib/constants.py", "FACTOR = 7\n")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut x = [6_i32];
    Module::open(folder.path().join("main.py")).unwrap().only_kernel().unwrap().launch(args![&mut x]).unwrap();
    assert_eq!(x, [42]);
    refused(Module::open(folder.path().join("missing.py")), Error::Io, &["missing.py"]);
    refused(Module::from_reader("endless", std::io::repeat(b' ')), Error::Compile, &["endless", "limit"]);
}

#[test]
fn sizes_default_flatten_and_round() {
    let sizes = kernel("out: Array3D[i64]", &["out[0, 0, 0] = global_size(0)", "out[0, 0, 1] = global_size(1)"]);
    let groups = kernel("out: Array[i64]", &["out[0] = global_size(0)", "out[1] = local_size(0)"]);
    for device in devices() {
        let seen = |launch: pykern::Launch, shape: &[usize]| {
            let mut out = [0_i64; 24];
            launch.on(&device).launch(args![HostArray::from(&mut out).reshape(shape).unwrap()]).unwrap();
            [out[0], out[1]]
        };
        assert_eq!(seen(sizes.on(&device), &[2, 3, 4]), [2, 12]);
        assert_eq!(seen(sizes.global_size(5).local_size(4), &[2, 3, 4]), [5, 1]);
        assert_eq!(seen(sizes.global_size((5, 0)), &[2, 3, 4]), [0, 0]);
        assert_eq!(seen(groups.global_size([5, 2]).local_size([3, 1]), &[24]), [12, 3]);
        let [size, group] = seen(groups.global_size(1000), &[24]);
        assert!(group.count_ones() == 1 && size % group == 0 && (1000..1000 + group).contains(&size));
    }
}

#[test]
fn splay_keeps_groups_within_local_and_private_memory() {
    let local = kernel("out: Array[i64], tile: Local[f64]", &["out[0] = local_size(0)", "out[1] = len(tile)"]);
    let private = kernel(
        "out: Array[i64]",
        &[
            "own = private_array(4096, i64)",
            "own[out[global_id(0)]] = 5",
            "local_barrier()",
            "out[global_id(0)] = own[0]",
        ],
    );
    for device in devices() {
        let (mut out, each) = ([0_i64; 2], device.max_local_bytes() / 8 / 5);
        local.on(&device).global_size(8).launch(args![&mut out, LocalMem::new(each)]).unwrap();
        assert_eq!(out, [4, 4 * each as i64]);
        let mut out = [0_i64; 256];
        private.on(&device).launch(args![&mut out]).unwrap();
        assert_eq!(out, [5; 256]);
    }
    let too_large = private.on(&devices()[1]).local_size(256).launch(args![&mut [0_i64; 256]]);
    refused(too_large, Error::Value, &["private arrays", "may overlap", "smaller local size"]);
}

#[test]
fn a_fault_names_its_line_and_leaves_the_device_usable() {
    let (saxpy, other) = (Kernel::new(SAXPY).unwrap(), kernel("y: Array[f32], at: int", &["y[at] = 1"]));
    for device in devices() {
        let (mut y, x) = (device.zeros::<f32>(&[9]).unwrap(), device.array(&ramp(8)).unwrap());
        let queued = other.launch(args![&mut y, 0]).and_then(|()| saxpy.launch(args![&mut y, &x, 1]));
        refused(queued.and_then(|()| y.to_vec()), Error::Fault, &["<string>:4", "8"]);
        assert_eq!(device.synchronize(), Ok(()));

        let mut y = [0.0_f32; 2];
        refused(other.on(&device).launch(args![&mut y, 1_i64 << 40]), Error::Fault, &["<string>:3", "1099511627776"]);
        other.on(&device).launch(args![&mut y, -1]).unwrap();
        assert_eq!(y, [0.0, 1.0]);
    }
}

#[test]
fn a_queued_fault_goes_to_whoever_reads_its_array_and_to_no_one_else() {
    let (k, [_, device]) = (kernel("y: Array[f32], at: int", &["y[at] = 1"]), devices());
    let [mut bad, mut good] = [(); 2].map(|()| device.zeros::<f32>(&[1]).unwrap());
    thread::scope(|scope| scope.spawn(|| k.launch(args![&mut bad, 77]).unwrap()).join()).unwrap();
    k.launch(args![&mut good, 0]).unwrap();
    assert_eq!(good.to_vec(), Ok(vec![1.0]));
    refused(bad.to_vec(), Error::Fault, &["77"]);
}

#[test]
fn arrays_and_kernels_can_be_dropped_with_work_queued() {
    for device in devices() {
        let mut y = device.zeros::<f32>(&[100_000]).unwrap();
        for _ in 0..3 {
            Kernel::new(SAXPY).unwrap().launch(args![&mut y, &device.array(&ramp(100_000)).unwrap(), 1]).unwrap();
        }
        assert_eq!(y.to_vec().unwrap()[99_999], 3.0 * 99_999.0);
    }
}

#[test]
fn only_an_unsafe_launch_runs_without_checks() {
    let saxpy = Module::new(SAXPY).unwrap().checks(Checks::Off).only_kernel().unwrap();
    for device in devices() {
        let mut y = [1.0_f32; 3];
        refused(saxpy.on(&device).launch(args![&mut y, &ramp(3), 2]), Error::Value, &["launch_unchecked"]);
        // SAFETY: both arrays have an element for each work-item.
        unsafe { saxpy.on(&device).launch_unchecked(args![&mut y, &ramp(3), 2]) }.unwrap();
        assert_eq!(y, [1.0, 3.0, 5.0]);
    }
}
