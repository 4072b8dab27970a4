//! cuFFT: batches of transforms within one GPU, in place.

use std::ffi::{c_int, c_void};

use super::library::{self, functions};
use super::{Gpu, Span};
use crate::Result;
use crate::direction::Direction;
use crate::precision::Precision;

functions!(Functions {
    fn cufftGetProperty(c_int, *mut c_int) -> c_int;
    fn cufftCreate(*mut c_int) -> c_int;
    fn cufftSetAutoAllocation(c_int, c_int) -> c_int;
    fn cufftMakePlanMany64(c_int, c_int, *const i64, *const i64, i64, i64, *const i64, i64, i64, c_int, i64, *mut usize) -> c_int;
    fn cufftSetStream(c_int, *mut c_void) -> c_int;
    fn cufftSetWorkArea(c_int, *mut c_void) -> c_int;
    fn cufftXtExec(c_int, *mut c_void, *mut c_void, c_int) -> c_int;
});

pub struct Cufft(Functions);

/// `count` transforms. Lengths are in complex numbers, and a real line is padded to its spectrum's.
pub struct Batch<'a> {
    pub sides: &'a [usize],
    pub is_real: bool,
    pub count: usize,
    /// Whether they are the columns of one matrix, and not one after another.
    pub is_columns: bool,
}

pub struct Plan {
    functions: Functions,
    /// Forward and inverse.
    handles: [c_int; 2],
    pub work_bytes: usize,
}

/// cuFFTMp has the same statuses.
pub(super) fn check(library: &str, status: c_int) -> Result {
    let problem = match status {
        0 => return Ok(()),
        2 => "it ran out of GPU memory; use a smaller size or more nodes",
        8 | 14 | 16 => "it doesn't support this size or layout; try powers of two",
        17..=19 => {
            "a library that it loads is missing or too old; check NVRTC, nvJitLink, NCCL and NVSHMEM"
        }
        20 => "NVSHMEM did not start; see its messages, or set NVSHMEM_DEBUG=INFO",
        _ => "see the messages before this one, and check the node with nvidia-smi",
    };
    Err(format!("{library} failed with status {status}: {problem}"))
}

/// The `cufftType`s of the forward and the inverse transform.
pub(super) fn kinds(precision: Precision, is_real: bool) -> [c_int; 2] {
    let double = if precision == Precision::Double { 0x40 } else { 0 };
    if is_real { [0x2a, 0x2c] } else { [0x29; 2] }.map(|kind| kind | double)
}

pub(super) fn sign(direction: Direction) -> c_int {
    if direction == Direction::Forward { -1 } else { 1 }
}

impl Cufft {
    pub fn load() -> Result<Self> {
        let remedy = "install CUDA's cuFFT, or add `cufft` to the image's profile";
        Functions::bind(library::open(&["libcufft.so.12", "libcufft.so.11"], remedy)?).map(Self)
    }

    pub fn version(&self) -> [i32; 3] {
        library::version(self.0.cufftGetProperty)
    }

    /// It can't run until it has a work area.
    pub fn plan(&self, gpu: &Gpu, precision: Precision, batch: &Batch) -> Result<Plan> {
        let sides: Vec<_> = batch.sides.iter().map(|side| *side as i64).collect();
        let (mut signal, mut spectrum, last) = (sides.clone(), sides.clone(), sides.len() - 1);
        if batch.is_real {
            spectrum[last] = sides[last] / 2 + 1;
            signal[last] = 2 * spectrum[last];
        }
        let count = batch.count as i64;
        let stride = if batch.is_columns { count } else { 1 };
        let distance = |sides: &[i64]| if batch.is_columns { 1 } else { sides.iter().product() };
        let mut plan = Plan { functions: self.0, handles: [0; 2], work_bytes: 0 };
        let layouts = [(&signal, &spectrum), (&spectrum, &signal)];
        for (at, (from, to)) in layouts.into_iter().enumerate().take(1 + usize::from(batch.is_real))
        {
            let (kind, mut handle, mut work_bytes) = (kinds(precision, batch.is_real)[at], 0, 0);
            // SAFETY: the three arrays each have as many sides as the rank says.
            unsafe {
                check("cuFFT", (self.0.cufftCreate)(&mut handle))?;
                check("cuFFT", (self.0.cufftSetAutoAllocation)(handle, 0))?;
                let status = (self.0.cufftMakePlanMany64)(
                    handle,
                    sides.len() as c_int,
                    sides.as_ptr(),
                    from.as_ptr(),
                    stride,
                    distance(from),
                    to.as_ptr(),
                    stride,
                    distance(to),
                    kind,
                    count,
                    &mut work_bytes,
                );
                check("cuFFT", status)?;
                check("cuFFT", (self.0.cufftSetStream)(handle, gpu.stream.raw().cast()))?;
            }
            plan.handles[at..].fill(handle);
            plan.work_bytes = plan.work_bytes.max(work_bytes);
        }
        Ok(plan)
    }
}

impl Plan {
    pub fn set_work_area(&self, area: Span) -> Result {
        let area = area.part(0, self.work_bytes).pointer();
        self.handles.iter().try_for_each(|plan| {
            // SAFETY: the plans are never destroyed, and the area is device memory.
            check("cuFFT", unsafe { (self.functions.cufftSetWorkArea)(*plan, area) })
        })
    }

    pub fn run(&self, data: Span, direction: Direction) -> Result {
        let (plan, data) = (self.handles[direction as usize], data.pointer());
        // SAFETY: as above.
        check("cuFFT", unsafe { (self.functions.cufftXtExec)(plan, data, data, sign(direction)) })
    }
}
