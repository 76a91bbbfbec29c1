//! Durations in flags.

use std::time::Duration;

/// `1M` is a month to the library, and a minute to most who type it.
pub fn parse(text: &str) -> Result<Duration, String> {
    if text.split(|letter: char| !letter.is_alphabetic()).any(|unit| unit == "M") {
        return Err(
            "`M` may mean minutes or months; write `m` for minutes, or give days, such as 30d"
                .to_owned(),
        );
    }
    humantime::parse_duration(text)
        .map_err(|_| "give a duration with its unit, such as 90s, 5m or 1h30m".to_owned())
}
