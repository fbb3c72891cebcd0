//! The `.npy` files that `run` reads and writes.

use std::fs::{self, File};

use crate::{Desk, Expect, RUN};

const COPY: &str = "@kernel\ndef copy(y: Array2D[i16], x: Array2D[i16], k):\n    y[global_id(0), global_id(1)] = \
                    k * x[global_id(0), global_id(1)]\n";

/// As `numpy.lib.format.write_array` lays a file out.
fn npy(version: u8, descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let (length, width): (&[u8], _) = if version == 1 { (&[118, 0], 117) } else { (&[116, 0, 0, 0], 115) };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}");
    [b"\x93NUMPY", &[version, 0][..], length, format!("{header:width$}\n").as_bytes(), data].concat()
}

#[test]
fn every_form_of_a_file_gives_the_same_result() {
    let desk = Desk::new();
    desk.write("copy.py", COPY);
    desk.write("k.npy", npy(1, ">i2", "False", "()", &[0, 2]));
    let c_order = [1_i16, 2, 3, 4, 5, -6];
    let want = npy(1, "<i2", "False", "(2, 3)", &c_order.map(|x| (2 * x).to_le_bytes()).concat());
    let forms = [
        npy(1, "<i2", "False", "(2, 3)", &c_order.map(i16::to_le_bytes).concat()),
        npy(2, ">i2", "False", "(2, 3)", &c_order.map(i16::to_be_bytes).concat()),
        npy(3, "<i2", "True", "(2, 3)", &[1_i16, 4, 2, 5, 3, -6].map(i16::to_le_bytes).concat()),
    ];
    for form in forms {
        desk.write("x.npy", form);
        desk.command("run copy.py y=zeros:2,3 x=x.npy k=k.npy --out y=y.npy").ends(0, &["i16[2, 3]"]);
        assert_eq!(fs::read(desk.path("y.npy")).unwrap(), want);
    }
    let mut piped = desk.command("run copy.py y=zeros:2,3 x=- k=2 --out y=-");
    assert_eq!(piped.stdin(File::open(desk.path("x.npy")).unwrap()).ends(0, &[]).stdout, want);
}

#[test]
fn a_bad_file_is_refused_with_its_name_and_its_parameters() {
    let desk = Desk::new();
    let cases = [
        (npy(1, "<f4", "False", "(4,)", &[0; 15]), "truncated"),
        (npy(1, "<f4", "False", "(1000000000000000,)", &[0; 16]), "truncated"),
        (npy(1, "|O", "False", "(4,)", b"\x80\x04"), "pickled"),
        (b"1,2,3,4\n".to_vec(), "not a .npy file"),
    ];
    for (bytes, said) in cases {
        desk.write("x.npy", bytes);
        desk.command("run saxpy.py y=ones:4 x=x.npy a=1").ends(1, &["x.npy", "`x`", said]);
    }
    desk.write("x.npy", npy(1, "<f8", "False", "(1,)", &[0; 8]));
    desk.command("run saxpy.py y=ones:1 x=x.npy a=1").ends(1, &["`x`", "Array[f64]"]);
}

#[test]
fn a_failure_loses_no_file_and_leaves_none() {
    let desk = Desk::new();
    desk.write("y.npy", "precious");
    desk.command("run saxpy.py y=ones:4 x=ones:3 a=1 --out y=y.npy --out x=new.npy").ends(1, &["saxpy.py:4"]);
    desk.command(&format!("{RUN} --out y=y.npy --out x=nowhere/x.npy")).ends(1, &["nowhere/x.npy", "folder"]);
    desk.command(&format!("{RUN} --out y=new.npy --out x=./new.npy")).ends(1, &["twice"]);
    desk.command(&format!("{RUN} --out y=new.npy --profile=new.npy")).ends(1, &["twice"]);
    desk.command("compile saxpy.py -o ./saxpy.py").ends(1, &["own file"]);
    assert_eq!(fs::read(desk.path("y.npy")).unwrap(), b"precious");
    let mut names: Vec<_> = fs::read_dir(desk.0.path()).unwrap().map(|file| file.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["cache", "saxpy.py", "y.npy"]);
}
