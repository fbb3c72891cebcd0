//! Views of device arrays, reading into a slice, and sorts on a device.

use pykern::{Device, Error, HostArray, Kernel, Result, Sort, args};

fn devices() -> [Device; 2] {
    ["c", "opencl"].map(|name| Device::open(name).unwrap())
}

#[test]
fn a_view_is_the_arrays_own_rows() -> Result<()> {
    let double = Kernel::new("def double(y: Array2D[i32]):\n    y[global_id(0), global_id(1)] *= 2")?;
    for device in devices() {
        let mut array = device.array(&[1, 2, 3, 4, 5, 6, 7, 8])?.reshape(&[4, 2])?;
        double.launch(args![&mut array.slice_mut(1..=2)?])?;
        array.slice_mut(3..)?.fill(0)?;
        assert_eq!(array.to_vec()?, [1, 2, 6, 8, 10, 12, 0, 0]);

        let (view, mut read) = (array.slice(2..3)?.reshape(&[2])?, [0; 2]);
        view.read_into(&mut read)?;
        assert_eq!((read, view.try_clone()?.to_vec()?), ([10, 12], vec![10, 12]));
        assert!(matches!(view.read_into(&mut [0; 3]), Err(Error::Value(_))));
        assert!(matches!(double.launch(args![&array.slice(..1)?]), Err(Error::Value(_))));
        assert!(array.slice(4..)?.is_empty() && array.slice(..5).is_err() && array.slice(..=usize::MAX).is_err());
    }
    Ok(())
}

#[test]
fn a_views_pointer_is_to_its_first_item() -> Result<()> {
    let array = Device::open("c")?.array(&[[0.0_f32; 3]; 4])?;
    assert_eq!(array.slice(2..)?.raw_pointer(), array.raw_pointer() + 24);
    Ok(())
}

#[test]
fn a_sort_takes_a_device_and_an_axis() -> Result<()> {
    let (keys, values) = ([3, 0, 1, 5, 2, 4], [10, 11, 12, 13, 14, 15]);
    let table = |row| HostArray::from(row).reshape(&[3, 2]);
    for device in devices() {
        let (sort, mut out) = (Sort::new().on(&device).axis(0), [0; 6]);
        sort.run(HostArray::from(&mut out).reshape(&[3, 2])?, table(&keys)?)?;
        assert_eq!(out, [1, 0, 2, 4, 3, 5]);
        sort.indices(HostArray::from(&mut out).reshape(&[3, 2])?, table(&keys)?)?;
        assert_eq!(out, [1, 0, 2, 2, 0, 1]);
        sort.by_key(HostArray::from(&mut out).reshape(&[3, 2])?, table(&values)?, table(&keys)?)?;
        assert_eq!(out, [12, 11, 14, 15, 10, 13]);
    }
    Ok(())
}
