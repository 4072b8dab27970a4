//! Comparing `bindings!` with NVIDIA's headers: each item becomes a static assertion for the C compiler.

use std::fmt::Display;
use std::io::Write;
use std::process::{Command, Stdio};

use super::installed;

/// CUDA's own come first, as cuFFTMp has copies of cuFFT's.
const INCLUDE_FOLDERS: [&str; 5] = [
    "cuda-headers/targets/x86_64-linux/include",
    "nvrtc-13/nvidia/cu13/include",
    "nccl/nvidia/nccl/include",
    "nvshmem-3.9.1/nvidia/nvshmem/include",
    "cufftmp-12.6.0.3/nvidia/cufftmp/include",
];

const RUST_TYPES: &str = "
#include <stddef.h>
typedef void c_void;
typedef char c_char;
typedef int c_int;
typedef unsigned c_uint;
typedef long long c_longlong;
typedef size_t usize;
";

pub struct HeaderCheck {
    source: String,
}

/// A Rust type, as C writes it.
fn c_type(rust: &str) -> String {
    let rust = rust.trim();
    if let Some(target) = rust.strip_prefix("*mut") {
        format!("typeof({})*", c_type(target))
    } else if let Some(target) = rust.strip_prefix("*const") {
        format!("const typeof({})*", c_type(target))
    } else if let Some((element, length)) = rust.trim_matches(['[', ']']).split_once(';') {
        format!("typeof({})[{length}]", c_type(element))
    } else if rust.is_empty() {
        "void".to_owned()
    } else {
        rust.to_owned()
    }
}

impl HeaderCheck {
    pub fn new(header: &str) -> Self {
        Self { source: format!("#include <{header}>{RUST_TYPES}") }
    }

    /// An enum or a handle needs only our type's size, and to be an integer or a pointer as that is.
    pub fn alias(&mut self, name: &str, rust: &str) {
        let ours = c_type(rust);
        self.require(name, format!("sizeof({name}) == sizeof({ours})"));
        let class = |name: &str| format!("__builtin_classify_type(*(typeof({name})*)0)");
        self.require(name, format!("{} == {}", class(name), class(&ours)));
    }

    pub fn size(&mut self, name: &str, bytes: usize) {
        self.require(name, format!("sizeof({name}) == {bytes}"));
    }

    pub fn field(&mut self, owner: &str, name: &str, rust: &str, offset: usize) {
        self.require(name, format!("offsetof({owner}, {name}) == {offset}"));
        self.require_type(&format!("(({owner}*)0)->{name}"), &c_type(rust));
    }

    pub fn constant(&mut self, name: &str, value: impl Display) {
        self.require(name, format!("{name} == {value}"));
    }

    pub fn function(&mut self, name: &str, parameters: &[&str], returned: &str) {
        let parameters = Vec::from_iter(parameters.iter().map(|rust| c_type(rust))).join(", ");
        // In C, an empty list would match any parameters.
        let parameters = if parameters.is_empty() { "void" } else { &parameters };
        self.require_type(name, &format!("{}({parameters})", c_type(returned)));
    }

    fn require_type(&mut self, item: &str, ours: &str) {
        self.require(item, format!("__builtin_types_compatible_p(typeof({item}), {ours})"));
    }

    fn require(&mut self, item: &str, condition: String) {
        self.source +=
            &format!("_Static_assert({condition}, \"{item} differs from the header\");\n");
    }

    pub fn assert_passes(self) {
        let mut compiler = Command::new("cc");
        // As C++, `cublasGemmEx` would be overloaded. cuFFTMp's header is C but for its `nullptr`.
        compiler.args(["-fsyntax-only", "-w", "-Dnullptr=0", "-x", "c", "-"]);
        for folder in INCLUDE_FOLDERS {
            compiler.arg("-I").arg(installed(folder));
        }
        let mut child = compiler.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(self.source.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
