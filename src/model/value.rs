//! Numbers that remember how they were printed.

use compact_str::{CompactString, format_compact};

/// A finite number that is not negative.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    printed: CompactString,
    number: f64,
    /// Why this number measures nothing, if it doesn't.
    pub defect: Option<&'static str>,
}

impl Value {
    pub fn parse(printed: &str) -> Option<Self> {
        let whole = printed.starts_with(|c: char| c.is_ascii_digit()) && !printed.ends_with('.');
        let number = printed.parse::<f64>().ok().filter(|number| whole && number.is_finite())?;
        Some(Self { printed: printed.into(), number, defect: None })
    }

    /// For a figure that is no time or rate, and so may be negative.
    pub fn parse_signed(printed: &str) -> Option<Self> {
        let Some(magnitude) = printed.strip_prefix('-') else { return Self::parse(printed) };
        let magnitude = Self::parse(magnitude)?;
        Some(Self { printed: printed.into(), number: -magnitude.number, ..magnitude })
    }

    /// Whether it is what a C program prints after a division by zero.
    pub fn is_undefined(printed: &str) -> bool {
        matches!(printed, "nan" | "-nan" | "inf")
    }

    /// A number of our own making, to ten digits, which hides the noise of binary arithmetic.
    pub fn computed(number: f64) -> Option<Self> {
        let rounded: f64 = format_compact!("{number:.9e}").parse().ok()?;
        Self::parse(&format_compact!("{rounded}"))
    }

    /// Converted to another unit. A factor of 1 keeps the printed digits.
    pub fn scaled(self, factor: f64) -> Option<Self> {
        if factor == 1.0 { Some(self) } else { Self::computed(self.number * factor) }
    }

    pub fn number(&self) -> f64 {
        self.number
    }

    pub fn printed(&self) -> &str {
        &self.printed
    }

    /// The place value of the last printed digit.
    pub fn resolution(&self) -> f64 {
        let (digits, exponent) =
            self.printed.split_once(['e', 'E']).unwrap_or((&self.printed, "0"));
        let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        10f64.powi(exponent.parse::<i32>().unwrap_or(0).saturating_sub(decimals as i32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_survive_unless_the_unit_changes() {
        let value = |text, factor| Value::parse(text).unwrap().scaled(factor).unwrap();
        assert_eq!(value("8.627200", 1.0).printed(), "8.627200");
        assert_eq!(value("0.293", 1e3).printed(), "293");
        assert_eq!(value("1.2e+07", 1.0).resolution(), 1e6);
    }

    #[test]
    fn only_finite_measurements_are_values() {
        for text in ["nan", "inf", "-1", "1e999", "12.", "", "N/A"] {
            assert_eq!(Value::parse(text), None, "{text}");
        }
    }
}
