//! Tests that need NVIDIA's compiler and headers, but no GPU. `make test-kernels` installs those.

mod headers;
mod programs;

use std::path::PathBuf;

pub use self::headers::HeaderCheck;

/// A file or folder that `install.sh kernels` installs.
fn installed(path: &str) -> PathBuf {
    let tools = std::env::var_os("FABRICBENCH_TEST_TOOLS");
    let path = PathBuf::from(tools.expect("run `make test-kernels`")).join(path);
    assert!(path.exists(), "{} is missing; run `make test-kernels`", path.display());
    path
}
