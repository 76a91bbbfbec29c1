//! Status conditions.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Json, Object};

// The types that one part of Remuda sets and another reads.
pub const AVAILABLE: &str = "Available";
pub const DELETING: &str = "Deleting";
pub const HEALTH_CHECK_SUCCEEDED: &str = "HealthCheckSucceeded";
pub const NODE_HEALTHY: &str = "NodeHealthy";
pub const OWNER_REMEDIATED: &str = "OwnerRemediated";
pub const READY: &str = "Ready";
pub const ROLLING_OUT: &str = "RollingOut";
pub const SCALING_DOWN: &str = "ScalingDown";
pub const SCALING_UP: &str = "ScalingUp";
pub const TOPOLOGY_RECONCILED: &str = "TopologyReconciled";
pub const UP_TO_DATE: &str = "UpToDate";
/// What a Cluster's `Available` sums up, besides its workers and its gates.
pub const FOUNDATIONS: [&str; 3] =
    ["InfrastructureReady", "ControlPlaneAvailable", "RemoteConnectionProbe"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: ConditionStatus,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub message: String,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_transition_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

impl Object {
    pub fn condition(&self, name: &str) -> Option<Condition> {
        self.items("/status/conditions")
            .iter()
            .find(|condition| condition["type"] == name)?
            .typed("")
            .ok()
    }
}

/// What [`Object::condition_status`] keeps, since pools count their machines' conditions again and again.
pub(super) fn condition_statuses(object: &Object) -> Box<[(String, ConditionStatus)]> {
    let all = object.items("/status/conditions").iter();
    all.filter_map(|it| {
        Some((
            it.text("/type")?.to_owned(),
            it.typed("/status").unwrap_or(ConditionStatus::Unknown),
        ))
    })
    .collect()
}

/// The next list of conditions for an object. Those of other controllers stay, and so do unchanged times.
pub struct Conditions {
    list: Vec<Condition>,
    generation: Option<i64>,
    now: Timestamp,
}

impl Conditions {
    pub fn of(object: &Object, now: Timestamp) -> Self {
        let list = object
            .items("/status/conditions")
            .iter()
            .filter_map(|condition| condition.typed("").ok())
            .collect();
        Self {
            list,
            generation: object.generation(),
            now: Timestamp::from_second(now.as_second()).unwrap_or(now),
        }
    }

    /// Returns the time since which the condition has had this status.
    pub fn set(
        &mut self,
        name: &str,
        status: ConditionStatus,
        reason: &str,
        message: &str,
    ) -> Timestamp {
        let position = self.list.iter().position(|condition| condition.r#type == name);
        let unchanged =
            position.map(|index| &self.list[index]).filter(|condition| condition.status == status);
        let since = unchanged.map_or(self.now, |condition| condition.last_transition_time);
        let condition = Condition {
            r#type: name.to_owned(),
            status,
            reason: reason.to_owned(),
            message: message.to_owned(),
            last_transition_time: since,
            observed_generation: self.generation,
        };
        match position {
            Some(index) => self.list[index] = condition,
            None => self.list.push(condition),
        }
        since
    }

    /// True with the reason `word`, or false with the reason `Not<word>` and the message.
    pub fn require(&mut self, name: &str, word: &str, unmet: Option<&str>) -> Timestamp {
        match unmet {
            None => self.set(name, ConditionStatus::True, word, ""),
            Some(message) => self.set(name, ConditionStatus::False, &format!("Not{word}"), message),
        }
    }

    /// As [`Self::require`], where the message is at hand either way.
    pub fn check(&mut self, name: &str, word: &str, is_met: bool, message: &str) {
        self.require(name, word, if is_met { None } else { Some(message) });
    }

    /// As [`Self::activity`], where the message is at hand either way.
    pub fn activity_if(&mut self, name: &str, is_active: bool, message: &str) {
        self.activity(name, if is_active { Some(message) } else { None });
    }

    /// For conditions that are false at rest, such as `Deleting`.
    pub fn activity(&mut self, name: &str, message: Option<&str>) {
        match message {
            Some(message) => self.set(name, ConditionStatus::True, name, message),
            None => self.set(name, ConditionStatus::False, &format!("Not{name}"), ""),
        };
    }

    pub fn get(&self, name: &str) -> Option<&Condition> {
        self.list.iter().find(|condition| condition.r#type == name)
    }

    pub fn remove(&mut self, name: &str) {
        self.list.retain(|condition| condition.r#type != name);
    }

    pub fn finish(self) -> Vec<Condition> {
        self.list
    }
}

/// Whether `stored` already tells of a rollout, and `next` changes neither that nor whether it is available.
pub fn is_midway(stored: &Object, next: &[Condition]) -> bool {
    let mut headlines = next
        .iter()
        .filter(|condition| [ROLLING_OUT, AVAILABLE].contains(&condition.r#type.as_str()));
    stored.is_true(ROLLING_OUT)
        && !stored.is_unobserved()
        && headlines.all(|condition| condition.status == stored.condition_status(&condition.r#type))
}
