//! NVRTC: compiling CUDA source for one architecture. It needs no GPU.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use super::bindings::bindings;
use super::{invalid_call, library};
use crate::error::Result;

bindings! {
    header "nvrtc.h";
    type nvrtcResult = c_int;
    type nvrtcProgram = *mut c_void;
    const NVRTC_SUCCESS: nvrtcResult = 0;
    functions Functions {
        fn nvrtcGetErrorString(nvrtcResult) -> *const c_char;
        fn nvrtcCreateProgram(
            *mut nvrtcProgram, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char,
        ) -> nvrtcResult;
        fn nvrtcCompileProgram(nvrtcProgram, c_int, *const *const c_char) -> nvrtcResult;
        fn nvrtcGetProgramLogSize(nvrtcProgram, *mut usize) -> nvrtcResult;
        fn nvrtcGetProgramLog(nvrtcProgram, *mut c_char) -> nvrtcResult;
        fn nvrtcGetCUBINSize(nvrtcProgram, *mut usize) -> nvrtcResult;
        fn nvrtcGetCUBIN(nvrtcProgram, *mut c_char) -> nvrtcResult;
        fn nvrtcDestroyProgram(*mut nvrtcProgram) -> nvrtcResult;
    }
}

pub struct Nvrtc(Functions);

impl Nvrtc {
    pub fn load() -> Result<Self> {
        Self::load_from(&["libnvrtc.so.13", "libnvrtc.so.12"])
    }

    pub fn load_from(names: &[&str]) -> Result<Self> {
        let remedy = "install CUDA's NVRTC, or add `nvrtc` to the image's profile";
        Functions::bind(library::open(names, remedy)?).map(Self)
    }

    /// A cubin, which is never empty.
    pub fn compile(
        &self,
        source: &str,
        architecture: i32,
        include_folders: &[PathBuf],
    ) -> Result<Vec<u8>> {
        let source = CString::new(source).map_err(invalid_call)?;
        let mut program = null_mut();
        // SAFETY: it copies the source and writes one handle. The name and the headers are optional.
        self.check(unsafe {
            (self.0.nvrtcCreateProgram)(&mut program, source.as_ptr(), null(), 0, null(), null())
        })?;
        // SAFETY: the program was just created, and nothing uses it once it is destroyed.
        let (cubin, status) = unsafe {
            (
                self.build(program, architecture, include_folders),
                (self.0.nvrtcDestroyProgram)(&mut program),
            )
        };
        cubin.and_then(|cubin| self.check(status).map(|()| cubin))
    }

    /// # Safety
    /// `program` must have been created, and not destroyed.
    unsafe fn build(
        &self,
        program: nvrtcProgram,
        architecture: i32,
        include_folders: &[PathBuf],
    ) -> Result<Vec<u8>> {
        let fixed =
            [format!("-arch=sm_{architecture}"), "-std=c++17".into(), "-default-device".into()];
        let includes = include_folders.iter().map(|folder| format!("-I{}", folder.display()));
        let words =
            fixed.into_iter().chain(includes).map(|word| CString::new(word).map_err(invalid_call));
        let words = words.collect::<Result<Vec<_>>>()?;
        let options = Vec::from_iter(words.iter().map(|word| word.as_ptr()));
        // SAFETY: the program is live, and the options outlive the call.
        let status = unsafe {
            (self.0.nvrtcCompileProgram)(program, options.len() as c_int, options.as_ptr())
        };
        let (get_size, get) = match status {
            NVRTC_SUCCESS => (self.0.nvrtcGetCUBINSize, self.0.nvrtcGetCUBIN),
            _ => (self.0.nvrtcGetProgramLogSize, self.0.nvrtcGetProgramLog),
        };
        let mut size = 0;
        // SAFETY: the program is live, and it writes one size.
        self.check(unsafe { get_size(program, &mut size) })?;
        let mut output = vec![0u8; size];
        // SAFETY: the program is live, and the buffer has the size that NVRTC asked for.
        self.check(unsafe { get(program, output.as_mut_ptr().cast()) })?;
        if status == NVRTC_SUCCESS && !output.is_empty() {
            return Ok(output);
        }
        let log = String::from_utf8_lossy(&output);
        let log = log.trim_end_matches(['\0', '\n']);
        let remedy = match include_folders {
            [] => "use a CUDA release that has this GPU",
            _ => {
                "use a CUDA release that has this GPU, and a release of NVSHMEM that the manual lists"
            }
        };
        Err(format!("NVRTC can't compile for sm_{architecture}; {remedy}\n{log}"))
    }

    fn check(&self, status: nvrtcResult) -> Result {
        if status == NVRTC_SUCCESS {
            return Ok(());
        }
        // SAFETY: for any status, it returns a static string.
        let message = unsafe { CStr::from_ptr((self.0.nvrtcGetErrorString)(status)) };
        Err(format!("NVRTC failed: {}; check its installation", message.to_string_lossy()))
    }
}
