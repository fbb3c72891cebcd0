//! The `ocl` crate links `libOpenCL`, and pykern must build and start with none installed. So this builds one that
//! forwards to the system's at run time.

const LOADER: &str = "src/driver/opencl/loader.c";

fn main() {
    println!("cargo::rerun-if-changed={LOADER}");
    // macOS always has the OpenCL framework.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os != "macos") {
        cc::Build::new().file(LOADER).compile("OpenCL");
    }
}
