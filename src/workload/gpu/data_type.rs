//! The types of real number that cuBLAS and NCCL are given.

#[derive(Clone, Copy, PartialEq)]
pub enum DataType {
    Bfloat16,
    Float32,
    Float64,
}

impl DataType {
    pub fn bytes(self) -> usize {
        match self {
            Self::Bfloat16 => 2,
            Self::Float32 => 4,
            Self::Float64 => 8,
        }
    }
}
