//! The values of a token, which any rank can work out, and their form in FP8.
//!
//! Each value is an FP8 number times its group's power of two, and each group holds FP8's largest
//! number. So dispatch loses nothing, and what arrives can be compared exactly. No value is zero.

use crate::spec::moe::SCALE_GROUP;

pub const FP8_MAX: f32 = 448.0;
/// The least magnitude that a scale is worked out from.
pub const MIN_MAGNITUDE: f32 = 1e-4;
/// Moves an exponent between float32's bias of 127 and E4M3's of 7.
const BIAS_FACTOR: f32 = f32::from_bits((127 + 120) << 23);

/// A hash in which every bit of the input reaches every bit of the output, with MurmurHash3's constants.
pub fn mix(mut bits: u32) -> u32 {
    bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
    bits ^ bits >> 16
}

/// A key of its own for each of `key`'s parts: an iteration's ranks, a rank's tokens, a token's values.
pub fn key_of(key: u32, part: usize) -> u32 {
    mix(key.wrapping_add((part as u32 + 1).wrapping_mul(0x9e37_79b9)))
}

pub fn value(token_key: u32, at: usize) -> f32 {
    let (own, group) = (key_of(token_key, at), key_of(!token_key, at / SCALE_GROUP));
    let is_largest = at % SCALE_GROUP == group as usize % SCALE_GROUP;
    let magnitude = if is_largest { 0x7e } else { 8 + (own >> 8) % 112 };
    from_fp8((own & 0x80 | magnitude) as u8) / (8 << (group >> 29)) as f32
}

pub fn from_fp8(code: u8) -> f32 {
    let code = u32::from(code);
    f32::from_bits((code & 0x80) << 24 | (code & 0x7f) << 20) * BIAS_FACTOR
}

/// To the nearest, for a magnitude up to `FP8_MAX`.
pub fn to_fp8(value: f32) -> u8 {
    let bits = (value.abs() / BIAS_FACTOR).to_bits();
    let rounded = (bits + 0x7_ffff + (bits >> 20 & 1)) >> 20;
    (value.to_bits() >> 24 & 0x80 | rounded) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fp8_is_e4m3() {
        for (code, value) in [(0x7e, 448.0), (0x38, 1.0), (0xc4, -3.0), (0x01, 1.0 / 512.0)] {
            assert_eq!((from_fp8(code), to_fp8(value)), (value, code));
        }
        assert_eq!([1.06, 1.0625, 1.07, 1.1875].map(to_fp8), [0x38, 0x38, 0x39, 0x3a]);
    }

    #[test]
    fn a_token_survives_bf16_and_fp8() {
        let values = Vec::from_iter((0..1024).map(|at| value(7, at)));
        for group in values.chunks(SCALE_GROUP) {
            let scale = group.iter().fold(0.0, |max, it| it.abs().max(max)) / FP8_MAX;
            for &value in group {
                assert_ne!(value, 0.0);
                assert_eq!(half::bf16::from_f32(value).to_f32(), value);
                assert_eq!(from_fp8(to_fp8(value / scale)) * scale, value);
            }
        }
    }
}
