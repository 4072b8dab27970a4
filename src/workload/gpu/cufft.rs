//! cuFFT: batches of transforms within one GPU, in place.

use std::ffi::{c_int, c_longlong, c_void};
use std::rc::Rc;

use super::bindings::bindings;
use super::library::{self, libraryPropertyType};
use super::{Buffer, Gpu, Span, Stream, checked_cast, checked_product, invalid_call};
use crate::direction::Direction;
use crate::error::Result;
use crate::spec::common::Precision;

bindings! {
    header "cufftXt.h";
    type cufftResult = c_int;
    type cufftHandle = c_int;
    type cufftType = c_int;
    type cudaStream_t = *mut c_void;
    const CUFFT_SUCCESS: cufftResult = 0;
    const CUFFT_ALLOC_FAILED: cufftResult = 2;
    const CUFFT_INVALID_SIZE: cufftResult = 8;
    const CUFFT_NOT_IMPLEMENTED: cufftResult = 14;
    const CUFFT_NOT_SUPPORTED: cufftResult = 16;
    const CUFFT_MISSING_DEPENDENCY: cufftResult = 17;
    const CUFFT_NVRTC_FAILURE: cufftResult = 18;
    const CUFFT_NVJITLINK_FAILURE: cufftResult = 19;
    const CUFFT_NVSHMEM_FAILURE: cufftResult = 20;
    const CUFFT_C2C: cufftType = 0x29;
    const CUFFT_R2C: cufftType = 0x2a;
    const CUFFT_C2R: cufftType = 0x2c;
    const CUFFT_Z2Z: cufftType = 0x69;
    const CUFFT_D2Z: cufftType = 0x6a;
    const CUFFT_Z2D: cufftType = 0x6c;
    const CUFFT_FORWARD: c_int = -1;
    const CUFFT_INVERSE: c_int = 1;
    functions Functions {
        fn cufftGetProperty(libraryPropertyType, *mut c_int) -> cufftResult;
        fn cufftCreate(*mut cufftHandle) -> cufftResult;
        fn cufftSetAutoAllocation(cufftHandle, c_int) -> cufftResult;
        fn cufftMakePlanMany64(
            cufftHandle, c_int, *mut c_longlong,
            *mut c_longlong, c_longlong, c_longlong, *mut c_longlong, c_longlong, c_longlong,
            cufftType, c_longlong, *mut usize,
        ) -> cufftResult;
        fn cufftSetStream(cufftHandle, cudaStream_t) -> cufftResult;
        fn cufftSetWorkArea(cufftHandle, *mut c_void) -> cufftResult;
        fn cufftXtExec(cufftHandle, *mut c_void, *mut c_void, c_int) -> cufftResult;
    }
}

pub struct Cufft {
    functions: Functions,
    pub version: [i32; 3],
}

/// `count` transforms. A real line is padded to the length of its spectrum.
pub struct Batch<'a> {
    pub sides: &'a [usize],
    pub is_real: bool,
    pub count: usize,
    /// Whether they are the columns of one matrix, and not one after another.
    pub is_columns: bool,
}

pub struct Plan {
    functions: Functions,
    /// Forward and inverse. They are never destroyed.
    handles: [cufftHandle; 2],
    /// The complex numbers that it transforms.
    length: usize,
    complex_bytes: usize,
    /// The handles refer to both.
    _resources: (Stream, Rc<Buffer>),
}

/// cuFFTMp has the same statuses.
pub(super) fn check(library: &str, status: cufftResult) -> Result {
    let problem = match status {
        CUFFT_SUCCESS => return Ok(()),
        CUFFT_ALLOC_FAILED => "it ran out of GPU memory; use a smaller size or more nodes",
        CUFFT_INVALID_SIZE | CUFFT_NOT_IMPLEMENTED | CUFFT_NOT_SUPPORTED => {
            "it doesn't support this size or layout; try powers of two"
        }
        CUFFT_MISSING_DEPENDENCY | CUFFT_NVRTC_FAILURE | CUFFT_NVJITLINK_FAILURE => {
            "a library that it loads is missing or too old; check NVRTC, nvJitLink, NCCL and NVSHMEM"
        }
        CUFFT_NVSHMEM_FAILURE => {
            "NVSHMEM did not start; see its messages, or set NVSHMEM_DEBUG=INFO"
        }
        _ => "see the messages before this one, and check the node with nvidia-smi",
    };
    Err(format!("{library} failed with status {status}: {problem}"))
}

/// The type of the forward plan, then that of the inverse if it needs another plan.
pub(super) fn plan_types(precision: Precision, is_real: bool) -> &'static [cufftType] {
    match (precision, is_real) {
        (Precision::Single, false) => &[CUFFT_C2C],
        (Precision::Single, true) => &[CUFFT_R2C, CUFFT_C2R],
        (Precision::Double, false) => &[CUFFT_Z2Z],
        (Precision::Double, true) => &[CUFFT_D2Z, CUFFT_Z2D],
    }
}

pub(super) fn sign(direction: Direction) -> c_int {
    if direction == Direction::Forward { CUFFT_FORWARD } else { CUFFT_INVERSE }
}

impl Batch<'_> {
    /// The sides in memory of a signal, in its own kind of number, and of its spectrum.
    fn stored_sides(&self) -> Result<[Vec<usize>; 2]> {
        if !(1..=3).contains(&self.sides.len()) || self.sides.contains(&0) || self.count == 0 {
            return Err(invalid_call(format!("{} transforms of {:?}", self.count, self.sides)));
        }
        let (mut signal, mut spectrum) = (self.sides.to_vec(), self.sides.to_vec());
        if self.is_real {
            let last = self.sides.len() - 1;
            spectrum[last] = self.sides[last] / 2 + 1;
            signal[last] = checked_product(&[2, spectrum[last]])?;
        }
        Ok([signal, spectrum])
    }

    /// The complex numbers that it takes up.
    fn length(&self) -> Result<usize> {
        let [_, spectrum] = self.stored_sides()?;
        checked_product(&[self.count, checked_product(&spectrum)?])
    }
}

impl Cufft {
    pub fn load() -> Result<Self> {
        let remedy = "install CUDA's cuFFT, or add `cufft` to the image's profile";
        let functions =
            Functions::bind(library::open(&["libcufft.so.12", "libcufft.so.11"], remedy)?)?;
        let version = library::version(|property, part| {
            // SAFETY: it writes one int.
            check("cuFFT", unsafe { (functions.cufftGetProperty)(property, part) })
        })?;
        Ok(Self { functions, version })
    }

    /// A plan for each batch. They run on one stream, so they can share one work area.
    pub fn plans(&self, gpu: &Gpu, precision: Precision, batches: &[Batch]) -> Result<Vec<Plan>> {
        let (mut all_handles, mut max_work_bytes) = (Vec::new(), 0);
        for batch in batches {
            let ([signal, spectrum], mut handles) = (batch.stored_sides()?, [0; 2]);
            let layouts = [[&signal[..], &spectrum], [&spectrum, &signal]];
            for (index, plan_type) in plan_types(precision, batch.is_real).iter().enumerate() {
                let (handle, work_bytes) = self.make_plan(batch, *plan_type, layouts[index])?;
                handles[index..].fill(handle);
                max_work_bytes = max_work_bytes.max(work_bytes);
            }
            all_handles.push(handles);
        }
        let (functions, work_area) = (self.functions, Rc::new(gpu.allocate(max_work_bytes)?));
        for handle in all_handles.concat() {
            // SAFETY: the area is as large as any plan asked for. Each plan keeps it, and the stream.
            unsafe {
                check("cuFFT", (functions.cufftSetStream)(handle, gpu.stream.raw().cast()))?;
                check("cuFFT", (functions.cufftSetWorkArea)(handle, work_area.span().pointer()))?;
            }
        }
        let plan = |(batch, handles): (&Batch, _)| {
            Ok(Plan {
                functions,
                handles,
                length: batch.length()?,
                complex_bytes: precision.complex_bytes(),
                _resources: (gpu.stream.clone(), work_area.clone()),
            })
        };
        batches.iter().zip(all_handles).map(plan).collect()
    }

    /// A handle with no work area yet, and the bytes that it needs for one.
    fn make_plan(
        &self,
        batch: &Batch,
        plan_type: cufftType,
        [from, to]: [&[usize]; 2],
    ) -> Result<(cufftHandle, usize)> {
        let cast = |sides: &[usize]| -> Result<Vec<c_longlong>> {
            sides.iter().map(|side| checked_cast(*side)).collect()
        };
        let distance = |sides: &[usize]| -> Result<c_longlong> {
            if batch.is_columns { Ok(1) } else { checked_cast(checked_product(sides)?) }
        };
        let count = checked_cast(batch.count)?;
        let stride = if batch.is_columns { count } else { 1 };
        let (mut handle, mut work_bytes) = (0, 0);
        // SAFETY: the three arrays each have as many sides as the rank says, and outlive the call.
        unsafe {
            check("cuFFT", (self.functions.cufftCreate)(&mut handle))?;
            check("cuFFT", (self.functions.cufftSetAutoAllocation)(handle, 0))?;
            let status = (self.functions.cufftMakePlanMany64)(
                handle,
                checked_cast(batch.sides.len())?,
                cast(batch.sides)?.as_mut_ptr(),
                cast(from)?.as_mut_ptr(),
                stride,
                distance(from)?,
                cast(to)?.as_mut_ptr(),
                stride,
                distance(to)?,
                plan_type,
                count,
                &mut work_bytes,
            );
            check("cuFFT", status)?;
        }
        Ok((handle, work_bytes))
    }
}

impl Plan {
    pub fn run(&self, data: Span, direction: Direction) -> Result {
        let data = data.array(&[self.length], self.complex_bytes)?.pointer();
        let handle = self.handles[direction as usize];
        // SAFETY: the plan has its work area, and the span holds the whole batch.
        check("cuFFT", unsafe { (self.functions.cufftXtExec)(handle, data, data, sign(direction)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn length(sides: &[usize], is_real: bool, count: usize) -> Result<usize> {
        Batch { sides, is_real, count, is_columns: false }.length()
    }

    #[test]
    fn a_batchs_length_includes_the_padding_of_real_lines() {
        assert_eq!(length(&[4, 6], false, 3), Ok(72));
        assert_eq!(length(&[4, 6], true, 3), Ok(48));
        assert_eq!(length(&[4, 7], true, 3), Ok(48));
    }

    #[test]
    fn an_empty_or_overflowing_batch_is_refused() {
        for (sides, count) in
            [(&[][..], 1), (&[2; 4], 1), (&[4, 0], 1), (&[4], 0), (&[1 << 32], 1 << 32)]
        {
            assert!(length(sides, false, count).is_err(), "{count} of {sides:?}");
        }
    }
}
