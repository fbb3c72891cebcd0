//! The places where NVRTC may be. Relative paths are ignored, so the working folder never supplies a library.

use std::path::{Path, PathBuf};

use crate::driver::packages::{self, children, paths_in};

pub const PLACES: &str =
    "CUDA_HOME, CUDA_PATH, NVIDIA's Python wheels, the library path, /usr/local/cuda and /opt/cuda";

/// The files of these major versions, best first. A bare file name leaves the search to the system's loader.
pub fn nvrtc_files(majors: &[i32]) -> Vec<PathBuf> {
    let toolkit = |root: PathBuf| [root.join("lib64"), root.join("lib")];
    let mut folders: Vec<PathBuf> = paths_in(&["CUDA_HOME", "CUDA_PATH"]).flat_map(toolkit).collect();
    for packages in packages::folders() {
        folders.extend(majors.iter().map(|major| packages.join(format!("nvidia/cu{major}/lib"))));
        folders.push(packages.join("nvidia/cuda_nvrtc/lib"));
    }
    folders.extend(paths_in(&["CONDA_PREFIX"]).flat_map(toolkit));
    folders.push(PathBuf::new());
    folders.extend(["/usr/local", "/opt"].iter().flat_map(|root| children(Path::new(root), "cuda")).flat_map(toolkit));

    let mut files = Vec::new();
    for folder in folders {
        for file in majors.iter().map(|major| folder.join(format!("libnvrtc.so.{major}"))) {
            if (file.is_relative() || file.is_file()) && !files.contains(&file) {
                files.push(file);
            }
        }
    }
    files
}
