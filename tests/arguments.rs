//! Arguments that are refused, and host arrays in every layout.

mod common;

use common::{SAXPY, TILED, devices, kernel, ramp, refused};
use pykern::{Arg, DType, Error, HostArray, Kernel, LocalMem, args};

#[test]
fn a_wrong_argument_is_refused_by_name_before_anything_runs() {
    let saxpy = Kernel::new(SAXPY).unwrap();
    for device in devices() {
        let (mut y, x, launch) = (vec![1.0_f32; 4], ramp(4), saxpy.on(&device));
        let square = HostArray::from(&x).reshape(&[2, 2]).unwrap();
        refused(launch.launch(args![]), Error::Type, &["`y`"]);
        refused(launch.launch(args![&mut y, &x]), Error::Type, &["`a`", "a: f32"]);
        refused(launch.launch(args![&mut y, &x, 1, 2]), Error::Type, &["4 arguments", "takes 3"]);
        refused(launch.launch(args![&mut y, &[1.0_f64; 4], 1]), Error::Type, &["`x`", "Array[f32]", "Array[f64]"]);
        refused(launch.launch(args![&mut y, square, 1]), Error::Type, &["`x`", "Array2D[f32]"]);
        refused(launch.launch(args![&mut y, 1, 1]), Error::Type, &["`x`", "scalar"]);
        refused(launch.launch(args![&mut y, &x, &x]), Error::Type, &["`a`", "Array[f32]"]);
        refused(launch.launch(args![&mut y, &x, LocalMem::new(1)]), Error::Type, &["`a`", "local memory"]);
        refused(launch.launch(args![&mut y, &x, Arg::complex(1.0, 2.0)]), Error::Type, &["`a`"]);
        refused(launch.launch(args![&mut y, &x, 1e300]), Error::Value, &["`a`", "1e300"]);
        refused(launch.launch(args![&y, &x, 1]), Error::Value, &["`y`", "read-only"]);
        refused(launch.launch(args![&device.array(&y).unwrap(), &x, 1]), Error::Value, &["`y`", "read-only"]);
        assert_eq!(y, [1.0; 4]);
    }
    let [mut here, there] = devices().map(|device| device.array(&[1.0_f32]).unwrap());
    refused(saxpy.launch(args![&mut here, &there, 1]), Error::Value, &["`x`", "opencl:0"]);
}

#[test]
fn an_image_without_its_shape_or_size_is_explained() {
    let k = kernel("image: Array3D[u8]", &["image[global_id(0), global_id(1), 2] = 1"]);
    let mixed = kernel("image: Array3D[u8]", &["image[global_id(0), 0, global_id(1)] = 1"]);
    for device in devices() {
        let (mut image, launch) = (vec![0_u8; 4 * 5 * 3], k.on(&device));
        refused(launch.launch(args![&mut image]), Error::Type, &["`image`", "reshape"]);
        let shaped = HostArray::from(&mut image).reshape(&[4, 5, 3]).unwrap();
        refused(mixed.on(&device).launch(args![shaped]), Error::Fault, &["size is (4, 15)", "global size"]);
        image.fill(0);
        launch.launch(args![HostArray::from(&mut image).reshape(&[4, 5, 3]).unwrap()]).unwrap();
        assert_eq!(image, [0, 0, 1].repeat(20));
    }
}

#[test]
fn an_integer_must_fit() {
    let k = kernel("out: Array[i64], small: u8, n: int = -3", &["out[0] = small", "out[1] = n"]);
    let mut out = [0_i64; 2];
    refused(k.launch(args![&mut out, 256]), Error::Value, &["`small`", "0 to 255"]);
    refused(k.launch(args![&mut out, 1.5]), Error::Type, &["`small`", "1.5"]);
    refused(k.launch(args![&mut out, 1, u64::MAX]), Error::Value, &["`n`"]);
    k.launch(args![&mut out, 255.0]).unwrap();
    assert_eq!(out, [255, -3]);
}

#[test]
fn a_size_past_a_limit_is_refused() {
    static ONE: f32 = 1.0;
    let (saxpy, tiled) = (Kernel::new(SAXPY).unwrap(), Kernel::new(TILED).unwrap());
    for device in devices() {
        let (mut y, x) = (ramp(64), ramp(64));
        let mut flat = |launch: pykern::Launch, words: &[&str]| {
            refused(launch.on(&device).launch(args![&mut y, &x, 1]), Error::Value, words);
        };
        flat(saxpy.local_size(0), &["local size"]);
        flat(saxpy.local_size(device.max_group_size() + 1), &["local size", &device.max_group_size().to_string()]);
        flat(saxpy.local_size([usize::MAX; 3]), &["local size"]);
        flat(saxpy.global_size([1 << 30, 1 << 30]), &["global size"]);
        flat(saxpy.global_size([1; 4]), &["1 to 3 axes"]);

        let over = device.max_local_bytes() / 4 / 64 + 1;
        for (launch, each) in [(tiled.local_size(64), over), (tiled.on(&device), usize::MAX)] {
            let result = launch.on(&device).launch(args![&mut y, &x, LocalMem::new(each)]);
            refused(result, Error::Value, &["`tile`", "local memory"]);
        }
        refused(tiled.on(&device).launch(args![&mut y, &x, 1]), Error::Type, &["`tile`", "LocalMem"]);
    }
    // SAFETY: every element is the one that exists.
    let vast =
        unsafe { HostArray::from_raw_parts((&raw const ONE).cast_mut().cast(), DType::F32, &[1 << 50], &[0], false) };
    refused(saxpy.launch(args![&mut ramp(1), vast.unwrap(), 1]), Error::Value, &["`x`", "limit"]);
    refused(kernel("n: int", &["assert n > global_id(0)"]).launch(args![1]), Error::Value, &["global_size"]);
}

#[test]
fn an_empty_array_has_no_work_items_and_no_elements() {
    let saxpy = Kernel::new(SAXPY).unwrap();
    for device in devices() {
        let (none, launch) = (Vec::<f32>::new(), saxpy.on(&device));
        assert_eq!(launch.launch(args![&mut none.clone(), &none, 1]), Ok(()));
        refused(launch.launch(args![&mut ramp(1), &none, 1]), Error::Fault, &["<string>:4"]);
        refused(launch.launch(args![&mut ramp(1), &device.array(&none).unwrap(), 1]), Error::Fault, &["<string>:4"]);
    }
}

/// A 3 by 4 view of `i32`: the byte offset of its first element, and its strides in bytes.
type View = (isize, [isize; 2]);

fn offsets((first, [down, across]): View) -> impl Iterator<Item = usize> {
    (0..3).flat_map(move |i| (0..4).map(move |j| (first + i * down + j * across) as usize))
}

/// Runs `to += from` on two views of one memory, and gives the memory as it is and as it should be.
fn add_views(k: &Kernel, device: &pykern::Device, to: View, from: View) -> pykern::Result<[Vec<u8>; 2]> {
    #[repr(align(16))]
    struct Memory([u8; 400]);
    let mut memory = Memory(std::array::from_fn(|at| (at * 7 % 61) as u8));
    let mut want = memory.0.to_vec();
    for (to, from) in offsets(to).zip(offsets(from)) {
        let [a, b] = [to, from].map(|at| i32::from_le_bytes(*want[at..].first_chunk().unwrap()));
        want[to..to + 4].copy_from_slice(&a.wrapping_add(b).to_le_bytes());
    }
    let start = memory.0.as_mut_ptr();
    let view = |(first, strides): View, writable| {
        // SAFETY: the loop above has indexed every element.
        unsafe { HostArray::from_raw_parts(start.offset(first), DType::I32, &[3, 4], &strides, writable) }.unwrap()
    };
    k.on(device).global_size(1).launch(args![view(to, true), view(from, false)])?;
    Ok([memory.0.to_vec(), want])
}

fn add_in_order() -> Kernel {
    let body = ["for i in range(3):", "    for j in range(4):", "        to[i, j] += source[i, j]"];
    kernel("to: Array2D[i32], source: Array2D[i32]", &body)
}

#[test]
fn every_layout_is_read_and_written_in_place() {
    let (c_order, fortran, reversed, gaps) = ((0, [16, 4]), (0, [4, 12]), (44, [-16, -4]), (100, [-48, 8]));
    let (broadcast, windows, unaligned, packed_records) = ((0, [0, 4]), (0, [4, 4]), (1, [16, 4]), (2, [20, 5]));
    let layouts = [c_order, fortran, reversed, gaps, broadcast, windows, unaligned, packed_records];
    let (k, apart) = (add_in_order(), |(first, strides): View| (first + 200, strides));
    for device in devices() {
        for (to, from) in layouts.into_iter().flat_map(|to| layouts.map(|from| (to, apart(from)))) {
            let [got, want] = add_views(&k, &device, to, from).unwrap();
            assert_eq!(got, want, "{to:?} += {from:?} on {device}");
        }
    }
}

#[test]
fn overlapping_arguments_share_their_memory() {
    let k = add_in_order();
    let (same, shifted, transposed) = ((0, [16, 4]), (4, [16, 4]), (0, [4, 12]));
    let (even, odd, unaligned) = ((0, [32, 8]), (4, [32, 8]), [(7, [16, 4]), (3, [16, 4])]);
    for device in devices() {
        for [to, from] in [[same, same], [shifted, same], [same, shifted], [transposed, same], [even, odd], unaligned] {
            let [got, want] = add_views(&k, &device, to, from).unwrap();
            assert_eq!(got, want, "{to:?} += {from:?} on {device}");
        }
        refused(add_views(&k, &device, same, (2, [16, 4])), Error::Value, &["`to`", "`source`", "overlapping"]);
    }
}

#[test]
fn slices_can_be_shaped_and_transposed() {
    let k = kernel("out: Array2D[u8], x: Array2D[u8]", &["i, j = global_id(0), global_id(1)", "out[i, j] = x[i, j]"]);
    for device in devices() {
        let (mut out, x) = ([0_u8; 6], [1_u8, 2, 3, 4, 5, 6]);
        let turned = HostArray::from(&x).reshape(&[2, 3]).unwrap().transpose();
        k.on(&device).launch(args![HostArray::from(&mut out).reshape(&[3, 2]).unwrap(), turned]).unwrap();
        assert_eq!(out, [1, 4, 2, 5, 3, 6]);
    }
    refused(HostArray::from(&[0_u8; 6]).reshape(&[4, 2]), Error::Value, &["6 elements"]);
    refused(HostArray::from_bytes(&mut [0; 6], DType::F32), Error::Value, &["6 bytes"]);
}

#[test]
fn rusts_bools_stay_zero_or_one() {
    let k = kernel("out: Array[bool], raw: Array[bool]", &["out[global_id(0)] = raw[global_id(0)]"]);
    for device in devices() {
        let (mut host, mut queued, mut bytes) = ([false; 3], device.zeros::<bool>(&[3]).unwrap(), [0, 1, 201]);
        for out in [Arg::from(&mut host), Arg::from(&mut queued)] {
            k.on(&device).launch(&[out, HostArray::from_bytes(&mut bytes, DType::Bool).unwrap().into()]).unwrap();
        }
        for bools in [&host[..], &queued.to_vec().unwrap()] {
            // SAFETY: each `bool` is one byte.
            assert_eq!(unsafe { bools.align_to::<u8>() }.1, [0, 1, 1]);
        }
    }
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_views_are_arguments() {
    use ndarray::{array, s};

    let k = kernel("out: Array2D[i32], x: Array2D[i32]", &["i, j = global_id(0), global_id(1)", "out[i, j] = x[i, j]"]);
    for device in devices() {
        let (mut out, x) = (array![[0, 0, 0], [0, 0, 0]], array![[1, 2], [3, 4]]);
        k.on(&device).launch(args![out.slice_mut(s![..;-1, ..;2]), &x]).unwrap();
        assert_eq!(out, array![[3, 0, 4], [1, 0, 2]]);
    }
}

#[test]
fn rust_arrays_are_the_last_axes_of_an_array() {
    let sums = kernel("out: Array[f32], x: Array2D[f32]", &["i = global_id(0)", "out[i] = x[i, 0] + 10 * x[i, 2]"]);
    let corner = kernel("m: Array4D[i32]", &["m[1, 2, 1, 0] = m[0, 0, 0, 1]"]);
    for device in devices() {
        let (mut out, points) = ([0.0_f32; 2], vec![[1.0_f32, 2.0, 3.0], [4.0, 5.0, 6.0]]);
        sums.on(&device).launch(args![&mut out, &points]).unwrap();
        assert_eq!(out, [31.0, 64.0]);
        refused(sums.launch(args![&mut out, points[0]]), Error::Type, &["`x`", "one vec3", "reference"]);

        let mut grid = device.zeros::<[[i32; 2]; 2]>(&[6]).unwrap().reshape(&[2, 3]).unwrap();
        grid.fill([[1, 2], [3, 4]]).unwrap();
        corner.launch(args![&mut grid]).unwrap();
        assert_eq!((grid.shape(), grid.len()), (&[2, 3][..], 6));
        assert_eq!(grid.try_clone().unwrap().to_vec().unwrap()[4..], [[[1, 2], [3, 4]], [[1, 2], [2, 4]]]);
        refused(grid.reshape(&[6, 2, 2]), Error::Value, &["6 items"]);
    }
}

#[test]
fn other_crates_numbers_are_elements() {
    use {half::f16, num_complex::Complex};
    let k = kernel("z, h, w, s", &["z[global_id(0)] *= h[global_id(0)] * w * s"]);
    let mut z = [Complex::new(1.0_f32, 2.0)];
    k.launch(args![&mut z, &[f16::from_f32(1.5)], Complex::new(0.0_f32, 1.0), f16::from_f32(2.0)]).unwrap();
    assert_eq!(z, [Complex::new(-6.0, 3.0)]);
}
