//! Graphs, scopes, hooks and the profiler from Rust. `test_graphs.py` and its neighbours cover far more, from Python.

mod common;

use std::sync::{Arc, Mutex};

use common::{SAXPY, devices, kernel, ramp, refused};
use pykern::{Error, Kernel, OperationKind, Sequence, args, graph, in_sequence, io_queue, name_scope};

fn edges(dot: &str) -> Vec<&str> {
    dot.lines().filter(|line| line.contains(" -> ")).map(|line| line.trim().trim_end_matches(';')).collect()
}

#[test]
fn a_graph_replays_launches_copies_and_fills_and_keeps_its_arrays() -> pykern::Result<()> {
    let saxpy = Kernel::new(SAXPY)?;
    let [here, there] = devices();
    for (device, other) in [(&here, &there), (&there, &here)] {
        let (mut y, mut copy) = (device.zeros::<f32>(&[5])?, other.zeros::<f32>(&[5])?);
        let step = graph(|| {
            let (x, mut sum) = (device.array(&ramp(5))?, device.zeros::<f32>(&[5])?);
            saxpy.launch(args![&mut sum, &x, 2.0])?;
            name_scope("last", || saxpy.launch(args![&mut y, &sum, 1.0]))?;
            sum.fill(7.0)?;
            io_queue(|| copy.assign(&y))
        })?;
        assert_eq!(y.to_vec()?, [0.0; 5]);
        step.run(3)?;
        step.set("last/a", 0.5)?;
        step.run(2)?;
        assert_eq!(copy.to_vec()?, [0.0, 8.0, 16.0, 24.0, 32.0]);
        let kinds: Vec<_> = step.operations().iter().map(|operation| operation.kind().to_string()).collect();
        assert_eq!(kinds, ["copy", "fill", "launch", "launch", "fill", "copy"]);
    }
    Ok(())
}

#[test]
fn an_algorithm_is_recorded_at_the_line_that_called_it() -> pykern::Result<()> {
    let [device, _] = devices();
    let (mut sums, x) = (device.zeros::<f32>(&[4])?, device.array(&ramp(4))?);
    let (step, line) = (graph(|| pykern::scan(&mut sums, &x, pykern::Op::Sum))?, line!());
    step.run(1)?;
    assert_eq!(sums.to_vec()?, [0.0, 1.0, 3.0, 6.0]);
    assert!(step.operations().iter().all(|operation| (operation.file(), operation.line()) == (file!(), line)));
    Ok(())
}

#[test]
fn what_a_graph_cannot_do_is_refused() -> pykern::Result<()> {
    let (saxpy, [device, _]) = (Kernel::new(SAXPY)?, devices());
    let (mut y, x) = (device.array(&ramp(4))?, device.array(&ramp(4))?);
    refused(graph(|| saxpy.launch(args![&mut y, &ramp(4), 1.0])), Error::Value, &["`x`", "borrowed", "graphs.rs"]);
    refused(graph(|| x.to_vec().map(drop)), Error::Graph, &["cannot be read", "recorded"]);
    refused(graph(|| pykern::get_current_graph()?.run(1)), Error::Graph, &["while it is being recorded"]);
    refused(pykern::get_main_graph(), Error::Graph, &["pykern::graph("]);
    let step = graph(|| saxpy.launch(args![&mut y, &x, 1.0]))?;
    refused(step.set("b", 1.0), Error::Value, &["no scalar `b`", "saxpy/a"]);
    refused(step.set("a", 1e300), Error::Value, &["does not fit"]);
    refused(step.set("a", &x), Error::Type, &["number"]);
    Ok(())
}

#[test]
fn a_recording_that_failed_cannot_run() {
    let mut kept = None;
    let recorded = graph(|| {
        kept = Some(pykern::get_current_graph()?);
        Kernel::new("?").map(drop)
    });
    assert!(matches!(recorded, Err(Error::Compile(_))));
    assert!(matches!(kept.unwrap().run(1), Err(Error::Graph(_))));
}

#[test]
fn a_fault_in_a_fused_launch_names_its_own_kernel_scope_and_line() -> pykern::Result<()> {
    let (saxpy, pick) = (Kernel::new(SAXPY)?, kernel("y, x, at", &["i = global_id(0)", "y[i] += x[at[i]]"]));
    for device in devices() {
        let (mut y, x, at) = (device.array(&ramp(3))?, device.array(&ramp(3))?, device.array(&[0, 9, 1])?);
        let line = line!() + 3;
        let step = graph(|| {
            saxpy.launch(args![&mut y, &x, 1.0])?;
            name_scope("gather", || pick.launch(args![&mut y, &x, &at]))?;
            saxpy.launch(args![&mut y, &x, 1.0])
        })?;
        assert_eq!(step.to_dot().matches("fused").count(), 1);
        let words = ["index 9", "<string>:4:", "kernel `k`", "gather/k(y=f32[3]", &format!("graphs.rs:{line}")];
        refused(step.run(2).and_then(|()| device.synchronize()), Error::Fault, &words);
    }
    Ok(())
}

#[test]
fn a_free_block_keeps_its_place_in_a_sequence() -> pykern::Result<()> {
    let [device, _] = devices();
    let fresh = || device.zeros::<f32>(&[2]).map(drop);
    let step = graph(|| {
        in_sequence(true, || {
            fresh()?;
            in_sequence(false, || fresh().and(fresh()))?;
            in_sequence(Sequence::Pass, || fresh().and(fresh()))
        })?;
        fresh()
    })?;
    let wanted = ["n0 -> n1", "n0 -> n2", "n1 -> n3", "n2 -> n3", "n3 -> n4"].map(|it| format!("{it} [style=dashed]"));
    assert_eq!(edges(&step.to_dot()), wanted);
    Ok(())
}

#[test]
fn hooks_and_profiles_see_their_own_thread_until_they_end() -> pykern::Result<()> {
    let (saxpy, seen) = (Kernel::new(SAXPY)?, Arc::new(Mutex::new(Vec::new())));
    let launch = || saxpy.launch(args![&mut ramp(100), &ramp(100), 2.0]);
    let log = seen.clone();
    let hook = pykern::on_launch(move |operation| log.lock().unwrap().push((operation.kind(), operation.to_string())));
    let profile = pykern::profile(|| {
        std::thread::scope(|threads| threads.spawn(launch).join().unwrap())?;
        name_scope("a", || name_scope("b", launch))?;
        hook.remove();
        name_scope("a/b", launch)
    })?;
    launch()?;
    assert_eq!(*seen.lock().unwrap(), [(OperationKind::Launch, "a/b/saxpy(y=f32[100], x=f32[100], a=2.0)".into())]);
    let [row] = &profile.rows()[..] else { panic!("{profile}") };
    assert_eq!((&*row.name, row.calls, row.bytes, row.compile_time.as_nanos()), ("a/b/saxpy", 2, 2400, 0));
    Ok(())
}
