//! A moment in the future, as a user types it.

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp, Zoned};

use super::error::{Error, Result};
use super::yaml::parse_duration;

/// As for sbatch, a time with colons is a time of day, and one without a zone is local.
pub fn parse(typed: &str, now: &Zoned) -> Result<Timestamp> {
    let text = typed.trim();
    let after = || {
        let length = parse_duration(text.trim_start_matches("now").trim_start_matches('+'))?;
        Some(now.timestamp() + SignedDuration::try_from(length).ok()?)
    };
    let next_time_of_day = || {
        let time: Time =
            format!("{}{text}", if text.find(':')? == 1 { "0" } else { "" }).parse().ok()?;
        let on =
            |day: jiff::civil::Date| day.to_datetime(time).to_zoned(now.time_zone().clone()).ok();
        let today = on(now.date()).filter(|today| today > now);
        Some(today.or_else(|| on(now.date().tomorrow().ok()?))?.timestamp())
    };
    let local =
        || Some(text.parse::<DateTime>().ok()?.to_zoned(now.time_zone().clone()).ok()?.timestamp());
    let moment = match text.contains(':') {
        true => text.parse().ok().or_else(local).or_else(next_time_of_day),
        false => after(),
    };
    match moment {
        Some(moment) if moment > now.timestamp() => Ok(moment),
        Some(_) => Err(Error::new(format!("`{typed}` has passed")).hint("give a later time")),
        None => Err(Error::new(format!("`{typed}` is not a deadline"))
            .hint("give a length of time as in 90m, a time of day as in 06:00, or both date and time as in 2027-03-01T06:00")),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn lengths_times_of_day_and_dates_are_read() {
        let now = "2027-03-01T22:00+02:00[+02:00]".parse().unwrap();
        let cases = [
            ("90m", "2027-03-01T21:30:00Z"),
            ("now+2hours", "2027-03-01T22:00:00Z"),
            ("23:30", "2027-03-01T21:30:00Z"),
            ("6:00", "2027-03-02T04:00:00Z"),
            ("2027-03-02 06:00", "2027-03-02T04:00:00Z"),
            ("2027-03-02T06:00Z", "2027-03-02T06:00:00Z"),
        ];
        for (typed, moment) in cases {
            assert_eq!(parse(typed, &now).unwrap().to_string(), moment, "{typed}");
        }
        for typed in ["90", "2027-03-01T21:00", "25:00", "", "2027-03-02"] {
            assert!(parse(typed, &now).is_err(), "{typed}");
        }
    }
}
