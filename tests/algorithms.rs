//! The parallel algorithms and CPU functions from Rust, against the standard library. tests/python has the harder cases.

use pykern::{Device, Error, HostArray, Module, Op, Reduce, Result, Scan, args};

const SOURCE: &str = "
def later(a, b):
    return b

def product(i, x, y):
    return x[i] * y[i]

def divide(a, b):
    return a // b, a % b

def survey(x, limit=0):
    total, above = 0, 0
    for i in prange(len(x)):
        total += x[i]
        above += x[i] > limit
    return total, above
";

fn numbers(count: i32) -> Vec<i32> {
    (0..count).map(|k| k.wrapping_mul(1_103_515_245) % 1000).collect()
}

#[test]
fn reductions_and_scans_combine_in_the_type_of_their_result() -> Result<()> {
    let (module, x) = (Module::new(SOURCE)?, numbers(20_000));
    let running = |total: &mut i64, &value: &i32| Some(std::mem::replace(total, *total + i64::from(value)));
    let mut sums = vec![0_i64; x.len()];
    Scan::new(Op::Sum).exclusive(true).run(&mut sums, &x)?;
    assert_eq!(sums, Vec::from_iter(x.iter().scan(0, running)));
    assert_eq!(pykern::reduce::<i32>(&x, &module.function("later")?)?, x[x.len() - 1]);

    let device = Device::open("opencl")?;
    let (on_device, mut dot) = (device.array(&x)?, device.zeros::<i64>(&[1])?);
    Reduce::new(Op::Sum).initial(5).map(&module.function("product")?).run_into(&mut dot, args![&on_device, &x])?;
    assert_eq!(dot.to_vec()?, [5 + x.iter().map(|&value| i64::from(value * value)).sum::<i64>()]);
    let elsewhere = Reduce::new(Op::Sum).on(&Device::open("c")?).run::<i64>(args![&on_device]);
    assert!(matches!(elsewhere, Err(Error::Value(message)) if message.contains("opencl")));
    Ok(())
}

#[test]
fn a_sort_by_key_keeps_the_order_of_equal_keys() -> Result<()> {
    let (keys, mut want) = (numbers(5000), Vec::from_iter(0..5000_u16));
    let mut sorted = vec![0_u16; keys.len()];
    pykern::sort_by_key(&mut sorted, &want, &keys)?;
    want.sort_by_key(|&at| keys[usize::from(at)]);
    assert_eq!(sorted, want);
    Ok(())
}

#[test]
fn a_vectorized_function_fills_an_array_for_each_value() -> Result<()> {
    let (mut quotients, mut rests) = ([0; 4], [0; 4]);
    let out = [&mut quotients, &mut rests].map(|out| HostArray::from(out).reshape(&[2, 2]).unwrap().into());
    let column = HostArray::from(&[7, -7]).reshape(&[2, 1])?;
    pykern::vectorize(&Module::new(SOURCE)?.function("divide")?, &out, args![column, &[2, 3]])?;
    assert_eq!((quotients, rests), ([3, 2, -4, -3], [1, 1, 1, 2]));
    Ok(())
}

#[test]
fn a_call_converts_what_the_function_returns() -> Result<()> {
    let (survey, x) = (Module::new(SOURCE)?.function("survey")?, numbers(1000));
    let want = (x.iter().sum::<i32>().into(), x.iter().filter(|&&value| value > 0).count() as u16);
    assert_eq!(survey.call::<(f64, u16)>(args![&x])?, want);
    assert!(matches!(survey.call::<(f64, u8)>(args![&x]), Err(Error::Value(_))));
    assert!(matches!(survey.call::<f64>(args![&x]), Err(Error::Type(_))));
    Ok(())
}

#[test]
fn array_code_runs_where_its_arrays_are() -> Result<()> {
    let source = "import numpy as np\ndef rises(x):\n    steps = np.diff(x)\n    return steps[steps > 0], x.sum()";
    let (rises, x) = (Module::new(source)?.function("rises")?, numbers(5000));
    let steps = x.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step| step > 0);
    let want = (Vec::from_iter(steps), x.iter().map(|&value| i64::from(value)).sum());
    assert_eq!(rises.call::<(Vec<i32>, i64)>(args![&x])?, want);
    let device = Device::open("opencl")?;
    let (found, total): (pykern::DeviceArray<i32>, i64) = rises.call(args![&device.array(&x)?])?;
    assert_eq!((found.device(), &(found.to_vec()?, total)), (&device, &want));
    Ok(())
}
