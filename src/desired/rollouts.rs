//! `rollouts` in `remuda.yaml`: in which order, how many at once, and when.

use jiff::SignedDuration;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::windows::{Window, Windows};
use super::{count, labels};
use crate::api::types::pool::Selector;
use crate::object::{Key, Object, kinds, names};
use crate::text::duration;

const LONGEST: SignedDuration = SignedDuration::from_hours(366 * 24);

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
    #[serde(deserialize_with = "length")]
    pub progress_deadline: SignedDuration,
    pub(super) windows: Vec<Window>,
    pub stages: Vec<RolloutStage>,
    pub expedite: Option<Expedite>,
}

impl Default for RolloutLimits {
    fn default() -> Self {
        Self {
            max_clusters: 5,
            max_pools_per_cluster: 1,
            progress_deadline: SignedDuration::from_mins(30),
            windows: Vec::new(),
            stages: Vec::new(),
            expedite: None,
        }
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
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "a map such as {name: staging, selector: {env: staging}, soak: 2h}"
)]
pub struct RolloutStage {
    pub name: String,
    /// Without one, it has all the Clusters that no earlier stage has.
    #[serde(default, deserialize_with = "labels::optional")]
    pub selector: Option<Selector>,
    #[serde(default, deserialize_with = "length")]
    pub soak: SignedDuration,
    #[serde(default)]
    pub approval: bool,
    pub max_clusters: Option<Portion>,
    #[serde(default)]
    pub max_failed: Portion,
    #[serde(default)]
    windows: Vec<Window>,
}

/// Of the Clusters that no stage matches.
static LAST: RolloutStage = RolloutStage {
    name: String::new(),
    selector: None,
    soak: SignedDuration::ZERO,
    approval: false,
    max_clusters: None,
    max_failed: Portion::Clusters(0),
    windows: Vec::new(),
};

/// Of a stage's clusters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Portion {
    Clusters(usize),
    Percent(usize),
}

impl Default for Portion {
    fn default() -> Self {
        Self::Clusters(0)
    }
}

impl Portion {
    /// Rounded down.
    pub fn of(self, whole: usize) -> usize {
        match self {
            Self::Clusters(count) => count,
            Self::Percent(percent) => whole * percent / 100,
        }
    }
}

impl<'de> Deserialize<'de> for Portion {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = String::deserialize(input)?;
        let portion = match text.strip_suffix('%') {
            Some(number) => number.trim().parse().ok().filter(|it| *it <= 100).map(Self::Percent),
            None => text.parse().ok().map(Self::Clusters),
        };
        portion.ok_or_else(|| D::Error::custom("give a number of clusters, or a share such as 10%"))
    }
}

fn length<'de, D: Deserializer<'de>>(input: D) -> Result<SignedDuration, D::Error> {
    let length = duration::parse(&String::deserialize(input)?).map_err(D::Error::custom)?;
    let length = SignedDuration::try_from(length).ok().filter(|length| *length <= LONGEST);
    length.ok_or_else(|| D::Error::custom("give at most a year"))
}

impl RolloutStage {
    pub fn label(&self) -> &str {
        if self.name.is_empty() { "(no stage)" } else { &self.name }
    }

    pub fn matches(&self, cluster: &Object) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(cluster))
    }

    fn fault(&self, earlier: &[Self]) -> Option<&'static str> {
        let is_for_all = |stage: &Self| stage.selector.as_ref().is_none_or(Selector::is_empty);
        if !names::is_dns_subdomain(&self.name.to_lowercase().replace(['_', ' '], "-")) {
            Some("name a stage with letters, digits and `-`")
        } else if earlier.iter().any(|stage| stage.name == self.name) {
            Some("an earlier stage has this name; give each its own")
        } else if earlier.iter().any(is_for_all) {
            Some(
                "an earlier stage has no selector, so it leaves no Cluster for this one; give it one",
            )
        } else if matches!(self.max_clusters, Some(Portion::Clusters(0) | Portion::Percent(0))) {
            Some("with maxClusters 0, nothing would ever roll; give 1 or more")
        } else {
            None
        }
    }
}

impl RolloutLimits {
    pub fn none() -> Self {
        Self { max_clusters: usize::MAX, max_pools_per_cluster: usize::MAX, ..Self::default() }
    }

    pub fn is_staged(&self) -> bool {
        !self.stages.is_empty()
    }

    /// The place of its stage in the order. One past the last is for those that no stage matches.
    pub fn place_of(&self, cluster: &Object) -> usize {
        self.stages.iter().position(|stage| stage.matches(cluster)).unwrap_or(self.stages.len())
    }

    pub fn stage(&self, place: usize) -> &RolloutStage {
        self.stages.get(place).unwrap_or(&LAST)
    }

    pub fn all_windows(&self) -> impl Iterator<Item = &Window> + Clone {
        self.windows.iter().chain(self.stages.iter().flat_map(|stage| &stage.windows))
    }

    pub fn named_by_windows(&self) -> impl Iterator<Item = Key> {
        let paths = self.all_windows().flat_map(|window| &window.clusters);
        let names = paths.filter_map(|path| path.split_once('/'));
        names.map(|(namespace, name)| kinds::CLUSTER.key(namespace, name))
    }

    /// Its stage's take the place of those that are for the whole fleet.
    pub fn windows_of(&self, cluster: &Object) -> Windows {
        let of_stage = self.stage(self.place_of(cluster)).windows.iter();
        let mut own: Vec<Window> = of_stage.filter(|it| it.is_for(cluster)).cloned().collect();
        let has_own = !own.is_empty();
        let applies = |it: &&Window| it.is_for(cluster) && !(has_own && it.is_for_all());
        own.extend(self.windows.iter().filter(applies).cloned());
        Windows(own)
    }

    /// A pointer into `remuda.yaml`, and what is wrong there.
    pub(super) fn fault(&self) -> Option<(String, &'static str)> {
        if self.progress_deadline.is_zero() {
            return Some((
                "/rollouts/progressDeadline".to_owned(),
                "give more than 0, such as 30m",
            ));
        }
        let of_windows = |owner: &str, windows: &[Window]| {
            let index = windows.iter().position(Window::has_no_length)?;
            let message = "this window starts when it ends; for a whole day, write 00:00 and 24:00";
            Some((format!("{owner}/windows/{index}"), message))
        };
        let of_stage = |(place, stage): (usize, &RolloutStage)| {
            let pointer = format!("/rollouts/stages/{place}");
            of_windows(&pointer, &stage.windows)
                .or_else(|| Some((pointer, stage.fault(&self.stages[..place])?)))
        };
        of_windows("/rollouts", &self.windows)
            .or_else(|| self.stages.iter().enumerate().find_map(of_stage))
    }
}
