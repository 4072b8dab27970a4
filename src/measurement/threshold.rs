//! The smallest change that counts, as a sweep or the command line gives it.

/// In percent, from `5` or `5%`. The error is the remedy.
pub fn parse_threshold(typed: &str) -> Result<f64, &'static str> {
    let percent = typed.trim().trim_end_matches('%').trim().parse::<f64>();
    let has_sign = typed.contains('%');
    match percent {
        Ok(percent) if percent > 0.0 && percent < 0.5 && !has_sign => {
            Err("it is in percent: write 5 for 5%, or add the % sign if you do mean so little")
        }
        Ok(percent) if percent > 0.0 && percent < 100.0 => Ok(percent),
        _ => Err("write a percentage above 0 and below 100, such as 5"),
    }
}
