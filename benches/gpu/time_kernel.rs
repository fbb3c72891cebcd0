//! Prints the seconds that one queued launch of a kernel takes on device arrays, timed as `timing.py` does.
//!
//! Each argument is a file of raw values, which has no shape if it is a scalar. The first `OUTPUTS` are written back
//! after one launch. With no rounds, it prints the source that the launch would run instead.

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;
use std::{env, fs};

use pykern::{Arg, Device, DeviceArray, Module};

const USAGE: &str = "usage: time_kernel DEVICE FILE KERNEL GLOBAL_SIZE (auto | LOCAL_SIZE) ROUNDS ROUND_SECONDS \
    OUTPUTS (DTYPE:SHAPE:PATH)...";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn sizes(text: &str) -> Result<Vec<usize>> {
    text.split_terminator(',').map(|size| Ok(size.parse()?)).collect()
}

macro_rules! values {
    ($($name:literal => $scalar:ident $array:ident $ty:ty),*) => {
        enum Value {
            $($scalar($ty), $array(DeviceArray<$ty>, String)),*
        }

        impl Value {
            fn load(device: &Device, word: &str) -> Result<Value> {
                let [dtype, shape, path] = word.splitn(3, ':').collect::<Vec<_>>()[..] else {
                    return Err(USAGE.into());
                };
                let bytes = fs::read(path).map_err(|why| format!("{path}: {why}"))?;
                match dtype {
                    $($name if shape.is_empty() => Ok(Value::$scalar(<$ty>::from_le_bytes(bytes[..].try_into()?))),
                    $name => {
                        let values: Vec<$ty> = bytes.as_chunks().0.iter().copied().map(<$ty>::from_le_bytes).collect();
                        Ok(Value::$array(device.array(&values)?.reshape(&sizes(shape)?)?, path.into()))
                    })*
                    _ => Err(format!("the dtype `{dtype}` is none of {:?}", [$($name),*]).into()),
                }
            }

            fn arg(&mut self) -> Arg<'_> {
                match self {
                    $(Value::$scalar(value) => (*value).into(), Value::$array(array, _) => array.into()),*
                }
            }

            fn save(&self) -> Result<()> {
                match self {
                    $(Value::$scalar(_) => {}
                    Value::$array(array, path) => {
                        fs::write(path, array.to_vec()?.into_iter().flat_map(<$ty>::to_le_bytes).collect::<Vec<_>>())?
                    })*
                }
                Ok(())
            }
        }
    };
}

values!("float32" => F32 F32Array f32, "float64" => F64 F64Array f64, "int32" => I32 I32Array i32,
    "uint32" => U32 U32Array u32, "uint8" => U8 U8Array u8);

fn report(words: &[String]) -> Result<String> {
    let [device, file, kernel, global_size, local_size, rounds, round_seconds, outputs, values @ ..] = words else {
        return Err(USAGE.into());
    };
    let device = Device::open(device)?;
    let kernel = Module::open(file)?.kernel(kernel)?;
    let mut launch = kernel.on(&device).global_size(&sizes(global_size)?[..]);
    if local_size != "auto" {
        launch = launch.local_size(&sizes(local_size)?[..]);
    }
    let mut values = values.iter().map(|word| Value::load(&device, word)).collect::<Result<Vec<_>>>()?;
    let args: Vec<Arg> = values.iter_mut().map(Value::arg).collect();
    if rounds == "0" {
        return Ok(launch.source(&args)?);
    }
    // A job may add to its outputs, so its answer is that of the first launch.
    launch.launch(&args)?;
    drop(args);
    values.iter().take(outputs.parse()?).try_for_each(Value::save)?;
    let args: Vec<Arg> = values.iter_mut().map(Value::arg).collect();
    let round_of = |count: u32| -> Result<f64> {
        let start = Instant::now();
        for _ in 0..count {
            launch.launch(&args)?;
        }
        device.synchronize()?;
        Ok(start.elapsed().as_secs_f64())
    };

    let mut count = 1;
    while round_of(count)? < round_seconds.parse()? {
        count *= 2;
    }
    let mut times = (0..rounds.parse()?).map(|_: u32| round_of(count)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok((times.get(times.len() / 2).ok_or(USAGE)? / f64::from(count)).to_string())
}

fn main() -> ExitCode {
    match report(&env::args().skip(1).collect::<Vec<_>>()) {
        Ok(report) => {
            println!("{report}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
