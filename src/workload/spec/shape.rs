//! The sides of a grid.

use std::fmt;
use std::str::FromStr;

use super::common::Refusal;

const MAX_SIDE: usize = 1 << 18;

/// X, Y and, in 3D, Z. The last varies fastest in memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape(pub Vec<usize>);

impl Shape {
    /// With `times` as many points. Each prime factor, the largest first, goes to the shortest side.
    pub fn grown(mut self, mut times: usize) -> Self {
        let (mut factors, mut factor) = (Vec::new(), 2);
        while times > 1 {
            if times.is_multiple_of(factor) {
                factors.push(factor);
                times /= factor;
            } else {
                factor += 1;
            }
        }
        for factor in factors.into_iter().rev() {
            *self.0.iter_mut().min_by_key(|side| **side).expect("it has sides") *= factor;
        }
        self
    }

    /// X, Y and Z in complex numbers. A 2D grid has one Z, and a real line is as long as its spectrum.
    pub fn complex_sides(&self, is_real: bool) -> [usize; 3] {
        let (mut sides, last) = (self.0.clone(), self.0.len() - 1);
        if is_real {
            sides[last] = sides[last] / 2 + 1;
        }
        [sides[0], sides[1], sides.get(2).copied().unwrap_or(1)]
    }

    /// Of one rank's part of a grid whose points have so many bytes.
    pub fn share_bytes(&self, point_bytes: usize, ranks: usize) -> u64 {
        self.0.iter().fold(point_bytes as u64, |bytes, side| bytes.saturating_mul(*side as u64))
            / ranks as u64
    }

    /// Refuses a grid that would leave a rank without a slab, before the exchange or after it.
    pub fn check_split(&self, ranks: usize, is_real: bool) -> Result<(), Refusal> {
        let (x, y) = (self.0[0], self.0[1]);
        let has_half_y = is_real && self.0.len() == 2;
        if x.min(if has_half_y { y / 2 + 1 } else { y }) < ranks {
            let min = if has_half_y { 2 * ranks } else { ranks };
            let problem = format!("a {self} grid has too few planes for {ranks} ranks");
            return Err(Refusal::new(problem, format!("make X and Y at least {min}")));
        }
        Ok(())
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |side: &str| side.trim().parse().ok().filter(|n| (1..=MAX_SIDE).contains(n));
        match text.split(['x', 'X', '\u{d7}']).map(side).collect::<Option<Vec<_>>>() {
            Some(sides) if sides.len() == 1 => Ok(Self(vec![sides[0]; 3])),
            Some(sides) if sides.len() <= 3 => Ok(Self(sides)),
            _ => Err(format!(
                "write 512 for a cube, 512x256x128, or 512x256 in 2D, with sides up to {MAX_SIDE}"
            )),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(usize::to_string)).join("x"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_are_a_side_or_two_or_three() {
        let read = |text: &str| text.parse::<Shape>().ok().map(|shape| shape.to_string());
        assert_eq!(
            ["8", "8x4", "8 x 4X2"].map(|text| read(text).unwrap()),
            ["8x8x8", "8x4", "8x4x2"]
        );
        assert_eq!(["0", "8x4x2x1", "-1", "999999", ""].map(read), [const { None }; 5]);
    }

    #[test]
    fn a_grown_grid_keeps_each_ranks_share() {
        let grown = |times| Shape(vec![512; 3]).grown(times).to_string();
        assert_eq!(
            [1, 2, 8, 12].map(grown),
            ["512x512x512", "1024x512x512", "1024x1024x1024", "1536x1024x1024"]
        );
    }
}
