//! The driver's errors, in words.

use cudarc::driver::DriverError;

pub fn driver_error(error: DriverError) -> String {
    let message = error
        .error_string()
        .map_or_else(|_| format!("{:?}", error.0).into(), |message| message.to_string_lossy());
    format!("CUDA error: {message}; check the node with nvidia-smi")
}
