//! Typed launches, through the code that `physics.py` generates. `PYKERN_UPDATE_GENERATED=1` rewrites that.

use std::{env, fs};

use pykern::typed::shaped;
use pykern::{Device, Error, LocalMem, Result};

mod physics {
    include!("physics.rs.txt");
}
use physics::{Particle, Phase, move_, rotate, saxpy, take_squares, total_mass};

#[test]
fn the_generated_code_is_current() -> Result<()> {
    let code = pykern::typed::generate("tests/typed/physics.py")?;
    if env::var_os("PYKERN_UPDATE_GENERATED").is_some() {
        fs::write("tests/typed/physics.rs.txt", &code).unwrap();
    }
    assert!(code == include_str!("physics.rs.txt"), "if the change is meant, set PYKERN_UPDATE_GENERATED=1");
    Ok(())
}

#[test]
fn arrays_are_slices_or_lie_on_a_device() -> Result<()> {
    let (mut y, x) = (vec![1.0, 2.0], [10.0, 20.0]);
    saxpy(&mut y, &x, 2.0).launch()?;
    assert_eq!(y, [21.0, 42.0]);

    for name in ["c", "opencl"] {
        let mut both = Device::open(name)?.array(&[1.0_f32, 2.0, 10.0, 20.0])?;
        let (mut y, x) = both.split_at_mut(2)?;
        saxpy(&mut y, &x, 3.0).global_size(1).launch()?;
        assert_eq!(both.to_vec()?, [31.0, 2.0, 10.0, 20.0]);
    }
    Ok(())
}

#[test]
fn records_and_enums_have_types_of_their_own() -> Result<()> {
    let mut particles = [0, 1].map(|kind| Particle::new(kind, [1.0; 3], 5.0));
    let like = particles[1];
    move_(&mut particles, like, [1.0, 2.0, 3.0], Phase::SOLID).launch()?;
    move_(&mut particles, like, [1.0, 2.0, 3.0], Phase::GAS).launch()?;
    assert_eq!(particles.map(|particle| particle.position), [[1.0; 3], [3.0, 5.0, 7.0]]);
    Ok(())
}

#[test]
fn an_array_of_two_axes_needs_its_shape() -> Result<()> {
    let mut values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    rotate(shaped(&mut values, [2, 3]), 10.0, LocalMem::new(1), 1).local_size([1, 3]).launch()?;
    assert_eq!(values, [20.0, 30.0, 10.0, 50.0, 60.0, 40.0]);
    assert!(matches!(rotate(shaped(&mut values, [2, 2]), 1.0, LocalMem::new(1), 1).launch(), Err(Error::Value(_))));

    #[cfg(feature = "ndarray")]
    {
        let mut values = ndarray::arr2(&[[1.0, 2.0]]);
        rotate(&mut values, 1.0, LocalMem::new(1), 1).local_size([1, 2]).launch()?;
        assert_eq!(values, ndarray::arr2(&[[2.0, 1.0]]));
    }
    Ok(())
}

#[test]
fn a_cpu_function_returns_its_result() -> Result<()> {
    let particles = [Particle::zeroed(), Particle { mass: 5.0, ..Particle::zeroed() }];
    assert_eq!(total_mass::<(f64, i64)>(&particles, 1.5)?, (15.0, 2));

    let mut x = [1.0, 2.0, 3.0, 4.0];
    let squares: Vec<f32> = take_squares(shaped(&mut x, [2, 2]), &[0.0, 1.0])?;
    assert_eq!((squares, x), (vec![1.0, 9.0, 9.0, 25.0], [0.0; 4]));
    Ok(())
}

#[test]
fn a_file_may_have_only_cpu_functions() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let generate = |body: &str| {
        fs::write(folder.path().join("only.py"), format!("@function\ndef half(x: f32):\n    {body}\n")).unwrap();
        pykern::typed::generate(folder.path().join("only.py"))
    };
    assert!(generate("return x / 2")?.contains("pub fn half<__R"));
    assert!(matches!(generate("return y / 2"), Err(Error::Compile(_))));
    Ok(())
}

#[test]
fn a_fault_gives_its_place_as_data() {
    let error = saxpy(&mut [0.0; 3], &[0.0; 2], 1.0).global_size(3).launch().unwrap_err();
    let place = error.location().unwrap();
    assert_eq!((&*place.file, place.line, place.column), ("tests/typed/physics.py", 28, 17));
    let boxed: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert!(boxed.to_string().starts_with("index 2 is out of bounds"));
}
