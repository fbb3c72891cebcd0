//! C compilers and OpenCL installations that are unusual, missing or broken.

use std::fs;

use crate::{Desk, Expect, RESULT, RUN};

#[test]
fn cc_may_be_a_command_and_tmpdir_may_be_anything() {
    let desk = Desk::new();
    fs::create_dir(desk.path("tmp")).unwrap();
    for cc in ["gcc", "clang", "gcc '-DWORDS=a b' -fsanitize=undefined"] {
        desk.command(RUN).env("CC", cc).env("TMPDIR", desk.path("tmp")).ends(0, &[RESULT]);
    }
    assert_eq!(fs::read_dir(desk.path("tmp")).unwrap().count(), 0);
    desk.command(&format!("{RUN} --fp exact")).env("TMPDIR", desk.path("missing")).ends(0, &[RESULT]);
}

#[test]
fn a_compiler_that_is_missing_fails_or_hangs_is_named() {
    let desk = Desk::new();
    desk.command(RUN).env("CC", "no-such-compiler -O1").ends(1, &["no-such-compiler", "CC"]);
    for (words, status) in [(RUN, 1), ("devices", 0)] {
        let mut command = desk.command(words);
        command.env_remove("CC").env("PATH", desk.0.path()).ends(status, &["install gcc or clang", "pykern-jit[cc]"]);
    }
    let cases = [
        ("echo out of cheese >&2; exit 3", "out of cheese"),
        ("exit 0", "wrote no library"),
        ("sleep 100 & wait", "did not finish"),
    ];
    for (body, said) in cases {
        let compiler = desk.script("broken", body);
        desk.command(RUN).env("CC", compiler).env("PYKERN_CC_TIMEOUT", "2").ends(1, &["broken", said]);
    }
}

#[test]
fn a_variable_with_a_wrong_value_is_named() {
    let desk = Desk::new();
    for (name, value) in [("PYKERN_THREADS", "0"), ("PYKERN_CC_TIMEOUT", "-1"), ("PYKERN_C_ISA", "mmx")] {
        desk.command(RUN).env(name, value).ends(1, &[name]);
    }
    desk.command(RUN).env("PYKERN_BACKEND", "metal").ends(2, &["PYKERN_BACKEND"]);
    desk.command("devices").env("PYKERN_THREADS", "3").ends(0, &["3 threads", "opencl:0"]);
}

#[test]
fn with_no_opencl_platform_only_opencl_is_missing() {
    let desk = Desk::new();
    let without = |words: &str| {
        let mut command = desk.command(words);
        command.env("OCL_ICD_VENDORS", desk.0.path()).env_remove("OCL_ICD_FILENAMES").env("CUDA_VISIBLE_DEVICES", "");
        command
    };
    without("devices").ends(0, &["thread", "no platform"]);
    without(&format!("{RUN} --backend opencl")).ends(1, &["no platform", "PoCL"]);
    without(&format!("{RUN} --backend gpu")).ends(1, &["no GPU", "cuda: ", "opencl: "]);
    without(RUN).ends(0, &[RESULT]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_command_is_not_linked_to_opencl() {
    let libraries = Desk::new().command_under(&["ldd"], "").ends(0, &["libc"]).stdout;
    assert!(!String::from_utf8_lossy(&libraries).contains("OpenCL"));
}

#[test]
fn oclgrind_can_step_in() {
    let desk = Desk::new();
    desk.command_under(&["oclgrind"], "devices").ends(0, &["Oclgrind"]);
    // The second run loads the cached binary.
    for _ in 0..2 {
        let words = format!("{RUN} --backend opencl");
        assert!(desk.command_under(&["oclgrind", "--check-api"], &words).ends(0, &[RESULT]).stderr.is_empty());
    }
}
