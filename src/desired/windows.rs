//! Maintenance windows.

use jiff::civil::{Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::labels;
use crate::api::types::pool::Selector;
use crate::object::Object;

/// Those of one cluster. With none, it may always roll.
#[derive(Clone, Debug, PartialEq)]
pub struct Windows(pub(super) Vec<Window>);

impl Windows {
    /// When the next one opens, if none is open.
    pub fn closed_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.0.iter().filter_map(|window| window.opening(now)).min().filter(|start| *start > now)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a map with `start` and `end`")]
pub struct Window {
    /// The days on which it opens. Empty for all.
    #[serde(default)]
    days: Vec<Day>,
    #[serde(deserialize_with = "clock")]
    start: Time,
    /// One that is before the start is on the next day.
    #[serde(deserialize_with = "closing_clock")]
    end: Time,
    #[serde(deserialize_with = "zone", default = "utc")]
    time_zone: TimeZone,
    /// Without these and without a selector, it is for all.
    #[serde(default)]
    pub clusters: Vec<String>,
    /// It is also for the Clusters that have these labels.
    #[serde(default, deserialize_with = "labels::optional")]
    pub selector: Option<Selector>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Day(Weekday);

impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = String::deserialize(input)?;
        let is_named = |day: &Weekday| {
            text.len() >= 3 && format!("{day:?}").to_lowercase().starts_with(&text.to_lowercase())
        };
        let day = Weekday::Monday.cycle_forward().take(7).find(is_named);
        day.map(Self).ok_or_else(|| {
            D::Error::custom(format!("`{text}` is no day; list each, such as [Sat, Sun]"))
        })
    }
}

fn clock<'de, D: Deserializer<'de>>(input: D) -> Result<Time, D::Error> {
    time_of_day(input, Time::MIN)
}

fn closing_clock<'de, D: Deserializer<'de>>(input: D) -> Result<Time, D::Error> {
    time_of_day(input, Time::MAX)
}

/// `midnight` is what 24:00 stands for.
fn time_of_day<'de, D: Deserializer<'de>>(input: D, midnight: Time) -> Result<Time, D::Error> {
    let text = String::deserialize(input)?;
    let time = if text == "24:00" { Ok(midnight) } else { Time::strptime("%H:%M", &text) };
    time.map_err(|_| D::Error::custom(format!("`{text}` is no time of day; write it as 22:30")))
}

fn zone<'de, D: Deserializer<'de>>(input: D) -> Result<TimeZone, D::Error> {
    let name = String::deserialize(input)?;
    TimeZone::get(&name).map_err(|_| {
        D::Error::custom(format!("`{name}` is no time zone; name one such as Europe/Berlin"))
    })
}

fn utc() -> TimeZone {
    TimeZone::UTC
}

impl Window {
    pub fn has_no_length(&self) -> bool {
        self.start == self.end
    }

    pub(super) fn is_for_all(&self) -> bool {
        self.clusters.is_empty() && self.selector.is_none()
    }

    pub(super) fn is_for(&self, cluster: &Object) -> bool {
        self.is_for_all()
            || self.clusters.contains(&cluster.identity().path())
            || self.selector.as_ref().is_some_and(|selector| selector.matches(cluster))
    }

    /// The start of the first opening that has not ended by `now`.
    fn opening(&self, now: Timestamp) -> Option<Timestamp> {
        let yesterday = now.to_zoned(self.time_zone.clone()).date().yesterday().ok()?;
        let mut dates = yesterday.series(1.day()).take(16);
        dates.find_map(|date| {
            let last = if self.end <= self.start { date.tomorrow().ok()? } else { date };
            let [start, end] = [date.to_datetime(self.start), last.to_datetime(self.end)]
                .map(|it| self.time_zone.to_timestamp(it).ok());
            let is_day =
                self.days.is_empty() || self.days.iter().any(|day| day.0 == date.weekday());
            if is_day && end > Some(now) && end > start { start } else { None }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn when_a_window_opens() {
        let night = "{days: [sat], start: '22:00', end: '2:30', timeZone: Europe/Berlin}";
        for (window, now, opens) in [
            (night, "2026-03-21T20:59:00Z", Some("2026-03-21T21:00:00Z")),
            (night, "2026-03-21T21:00:00Z", None),
            (night, "2026-03-22T01:29:00Z", None),
            (night, "2026-03-22T01:30:00Z", Some("2026-03-28T21:00:00Z")),
            (night, "2026-03-29T12:00:00Z", Some("2026-04-04T20:00:00Z")),
            ("{start: 00:00, end: 24:00}", "2026-03-29T23:59:59Z", None),
            ("{start: 01:00, end: 02:00, clusters: [a/other]}", "2026-03-29T12:00:00Z", None),
            ("{start: 01:00, end: 02:00, selector: {env: test}}", "2026-03-29T12:00:00Z", None),
            (
                "{start: 13:00, end: 14:00, selector: {env: prod}}",
                "2026-03-29T12:00:00Z",
                Some("2026-03-29T13:00:00Z"),
            ),
        ] {
            let rollouts: crate::desired::RolloutLimits =
                serde_yaml::from_str(&format!("windows: [{window}]")).unwrap();
            let mut cluster = Object::new(&crate::object::kinds::CLUSTER.key("a", "b"), "v1");
            cluster.set_label("env", "prod");
            let found = rollouts.windows_of(&cluster).closed_until(now.parse().unwrap());
            assert_eq!(found.map(|time| time.to_string()).as_deref(), opens, "{window} at {now}");
        }
    }
}
