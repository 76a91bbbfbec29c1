//! `rollouts` in `remuda.yaml`: how many at once, and when.

use jiff::civil::{Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::count;
use crate::object::{Key, kinds};

#[derive(Clone, Debug, Deserialize)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    default,
    expecting = "a map such as {maxClusters: 5}"
)]
pub struct RolloutLimits {
    #[serde(deserialize_with = "count::positive")]
    pub max_clusters: usize,
    #[serde(deserialize_with = "count::positive")]
    pub max_pools_per_cluster: usize,
    pub(super) windows: Vec<Window>,
    pub expedite: Option<Expedite>,
}

impl Default for RolloutLimits {
    fn default() -> Self {
        Self { max_clusters: 5, max_pools_per_cluster: 1, windows: Vec::new(), expedite: None }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `id` and `clusters`")]
pub struct Expedite {
    /// Each cluster uses an ID once.
    pub id: String,
    pub clusters: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a map with `start` and `end`")]
pub(super) struct Window {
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
    /// Empty for all.
    #[serde(default)]
    pub clusters: Vec<String>,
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

impl RolloutLimits {
    pub fn named_by_windows(&self) -> impl Iterator<Item = Key> {
        let paths = self.windows.iter().flat_map(|window| &window.clusters);
        let names = paths.filter_map(|path| path.split_once('/'));
        names.map(|(namespace, name)| kinds::CLUSTER.key(namespace, name))
    }

    /// When the cluster's next window opens, if it has windows and none is open.
    pub fn closed_until(&self, cluster: &Key, now: Timestamp) -> Option<Timestamp> {
        let own = self.windows.iter().filter(|window| {
            window.clusters.is_empty() || window.clusters.contains(&cluster.path())
        });
        own.filter_map(|window| window.opening(now)).min().filter(|start| *start > now)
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
        ] {
            let rollouts: RolloutLimits =
                serde_yaml::from_str(&format!("windows: [{window}]")).unwrap();
            let found = rollouts
                .closed_until(&crate::object::kinds::CLUSTER.key("a", "b"), now.parse().unwrap());
            assert_eq!(found.map(|time| time.to_string()).as_deref(), opens, "{window} at {now}");
        }
    }
}
