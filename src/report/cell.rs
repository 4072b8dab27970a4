//! One cell of a table. Its type, and never its text, decides how each format writes it.

use std::fmt;

use crate::model::{Bytes, Labels, Placement, Value};
use crate::util::Version;

/// Of a figure in a table for people.
const DIGITS: usize = 4;
const MAX_DIGITS: usize = 10;

#[derive(Clone, Default)]
pub enum Cell {
    #[default]
    Empty,
    Text(String),
    /// Text that is aligned as a number, such as `4 KiB`.
    Figure(String),
    Integer(u64),
    /// With this many decimals, or as many as it needs.
    Decimal(f64, Option<usize>),
}

/// A row of anything that converts to cells.
macro_rules! row {
    ($($value:expr),* $(,)?) => {
        vec![$($crate::report::Cell::from($value)),*]
    };
}
pub(crate) use row;

impl Cell {
    pub fn rounded(number: Option<f64>, decimals: usize) -> Self {
        number.map_or(Self::Empty, |number| Self::Decimal(number, Some(decimals)))
    }

    /// With four digits, or all before the point.
    pub fn significant(number: f64) -> Self {
        Self::with_digits(number, DIGITS)
    }

    pub fn with_digits(number: f64, digits: usize) -> Self {
        let before_point = if number == 0.0 { 1.0 } else { number.abs().log10().floor() + 1.0 };
        Self::rounded(Some(number), (digits as f64 - before_point).clamp(0.0, 12.0) as usize)
    }

    /// With four digits, or more if it takes more to tell it from `other`.
    pub fn apart_from(number: f64, other: f64) -> Self {
        let shown = |number, digits| Self::with_digits(number, digits).to_string();
        let is_apart = |digits: &usize| shown(number, *digits) != shown(other, *digits);
        Self::with_digits(number, (DIGITS..MAX_DIGITS).find(is_apart).unwrap_or(DIGITS))
    }

    /// With four digits, but none that the benchmark didn't print.
    pub fn measured(value: &Value) -> Self {
        if let Some((mantissa, _)) = value.printed().split_once(['e', 'E']) {
            let is_long = mantissa.matches(|c: char| c.is_ascii_digit()).count() > DIGITS;
            let short = || format!("{:.*e}", DIGITS - 1, value.number());
            return Self::Figure(if is_long { short() } else { value.printed().to_owned() });
        }
        match Self::significant(value.number()) {
            Self::Decimal(_, Some(decimals))
                if value.resolution() * 10f64.powi(decimals as i32) > 0.5 =>
            {
                Self::Figure(value.printed().to_owned())
            }
            rounded => rounded,
        }
    }

    /// Near enough to read at a glance; CSV and JSON have the exact number.
    pub fn size(size: Option<Bytes>) -> Self {
        size.map_or(Self::Empty, |size| Self::Figure(size.rounded()))
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Empty => true,
            Self::Text(text) | Self::Figure(text) => text.is_empty(),
            Self::Integer(_) | Self::Decimal(..) => false,
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }

    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Empty => serde_json::Value::Null,
            Self::Text(text) | Self::Figure(text) => text.as_str().into(),
            Self::Integer(number) => (*number).into(),
            Self::Decimal(number, None) => (*number).into(),
            Self::Decimal(number, Some(decimals)) => {
                let scale = 10f64.powi(*decimals as i32);
                ((number * scale).round() / scale).into()
            }
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Text(text) | Self::Figure(text) => f.write_str(text),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Decimal(number, None) => write!(f, "{number:?}"),
            Self::Decimal(number, Some(decimals)) => write!(f, "{number:.decimals$}"),
        }
    }
}

macro_rules! convert {
    ($($kind:ty => |$value:ident| $cell:expr,)*) => {$(
        impl From<$kind> for Cell {
            fn from($value: $kind) -> Self {
                $cell
            }
        }
    )*};
}

convert! {
    String => |text| Self::Text(text),
    &str => |text| Self::Text(text.to_owned()),
    &String => |text| Self::Text(text.clone()),
    &Labels => |labels| Self::Text(labels.to_string()),
    &Version => |version| Self::Text(version.to_string()),
    Placement => |placement| placement.name().into(),
    u32 => |number| Self::Integer(number.into()),
    usize => |number| Self::Integer(number as u64),
    Bytes => |size| Self::Integer(size.0),
    f64 => |number| Self::Decimal(number, None),
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_with_an_exponent_has_four_digits_at_most() {
        let shown = |printed| Cell::measured(&Value::parse_signed(printed).unwrap()).to_string();
        assert_eq!(
            ["3.88593216518e-22", "-1.2341E+03", "4.7e-07"].map(shown),
            ["3.886e-22", "-1.234e3", "4.7e-07"]
        );
    }
}
