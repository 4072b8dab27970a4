//! Test data that every rank can make alike.

/// Numbers from -1 to 1, from Knuth's 64-bit linear congruential generator.
pub struct Noise(pub u64);

impl Noise {
    /// One item's own numbers. Plain neighbouring seeds would give related ones.
    pub fn for_item(item: usize) -> Self {
        let mix = |seed: u64, factor: u64| (seed ^ seed >> 31).wrapping_mul(factor);
        Self([0x9e37_79b9_7f4a_7c15; 3].into_iter().fold(item as u64 + 1, mix))
    }

    pub fn next(&mut self) -> f64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }
}
