use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};

pykern::include_kernels!("saxpy");

fn main() -> anyhow::Result<()> {
    // This is a function of OpenCL 2.0, which pykern itself never calls.
    let context = Context::from_device(&Device::new(get_all_devices(CL_DEVICE_TYPE_ALL)?[0]))?;
    CommandQueue::create_default_with_properties(&context, 0, 0)?.finish()?;

    let (mut y, x) = (vec![1.0, 2.0], vec![10.0, 20.0]);
    saxpy(&mut y, &x, 2.0).on(&pykern::Device::open("opencl")?).launch()?;
    assert_eq!(y, [21.0, 42.0]);

    let error = anyhow::Error::from(saxpy(&mut y, &x[..1], 1.0).launch().unwrap_err());
    assert!(error.to_string().starts_with("index 1 is out of bounds"));
    assert_eq!(error.downcast::<pykern::Error>()?.location().map(|place| place.line), Some(13));
    Ok(())
}
