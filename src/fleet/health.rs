//! Who is unhealthy, and whether so many are that nothing should be done about it.

use jiff::{SignedDuration, Timestamp};

use crate::api::types::health_check::{Checks, Trigger, UnhealthyCondition};
use crate::api::view::MachineView;
use crate::object::{Json, Object, names};

const STARTUP_SECONDS: u32 = 600;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Healthy,
    /// Neither yet. With a time, it becomes unhealthy then unless something changes.
    Undecided(Option<Timestamp>),
    Unhealthy {
        reason: &'static str,
        message: String,
    },
}

/// What the workload cluster says of a machine's Node.
#[derive(Clone, Copy)]
pub enum Sighting<'a> {
    Unknown,
    Absent,
    Present(&'a Object),
}

pub fn verdict(
    checks: &Checks,
    machine: &Object,
    node: Sighting,
    cluster: &Object,
    now: Timestamp,
) -> Verdict {
    let unhealthy = |reason: &'static str, message: String| Verdict::Unhealthy { reason, message };
    if machine.annotation(names::REMEDIATE).is_some() {
        return unhealthy(
            "HasRemediateAnnotation",
            format!("it has the annotation {}", names::REMEDIATE),
        );
    }

    let is_up = |flag: &str| cluster.flag(&format!("/status/initialization/{flag}"));
    let can_join = is_up("infrastructureProvisioned")
        && (is_up("controlPlaneInitialized") || machine.label(names::CONTROL_PLANE).is_some());
    let mut deadlines =
        overdue(machine, checks.unhealthy_machine_conditions.as_deref(), "UnhealthyMachine");

    match node {
        _ if !can_join || machine.is_terminating() => return Verdict::Undecided(None),
        Sighting::Unknown => return Verdict::Undecided(None),
        Sighting::Absent if MachineView(machine).has_joined() => {
            return unhealthy("NodeDeleted", "its Node has been deleted".into());
        }
        Sighting::Absent => {
            let milestones = [
                (cluster, "InfrastructureReady"),
                (cluster, "ControlPlaneInitialized"),
                (machine, "InfrastructureReady"),
            ];
            let reached = milestones
                .into_iter()
                .filter_map(|(object, name)| object.condition(name))
                .filter(|met| met.status == crate::object::condition::ConditionStatus::True);
            let start = reached
                .map(|met| met.last_transition_time)
                .chain(machine.created())
                .max()
                .unwrap_or(now);

            match checks.node_startup_timeout_seconds.unwrap_or(STARTUP_SECONDS) {
                0 if deadlines.is_empty() => return Verdict::Undecided(None),
                0 => {}
                seconds => deadlines.push((
                    later(start, seconds),
                    "NodeStartupTimeout",
                    format!("no Node has joined in {seconds} seconds"),
                )),
            }
        }
        Sighting::Present(node) => deadlines.extend(overdue(
            node,
            checks.unhealthy_node_conditions.as_deref(),
            "UnhealthyNode",
        )),
    }

    match deadlines.into_iter().min() {
        None => Verdict::Healthy,
        Some((deadline, reason, message)) if deadline <= now => unhealthy(reason, message),
        Some((deadline, ..)) => Verdict::Undecided(Some(deadline)),
    }
}

fn later(time: Timestamp, seconds: u32) -> Timestamp {
    time.checked_add(SignedDuration::from_secs(seconds.into())).unwrap_or(Timestamp::MAX)
}

fn overdue(
    object: &Object,
    rules: Option<&[UnhealthyCondition]>,
    reason: &'static str,
) -> Vec<(Timestamp, &'static str, String)> {
    let deadline = |rule: &UnhealthyCondition| {
        let condition =
            object.condition(&rule.r#type).filter(|condition| condition.status == rule.status)?;
        let message = format!(
            "{} has had {}={:?} for {} seconds",
            object.key(),
            rule.r#type,
            rule.status,
            rule.timeout_seconds
        );
        Some((later(condition.last_transition_time, rule.timeout_seconds), reason, message))
    };
    rules.unwrap_or_default().iter().filter_map(deadline).collect()
}

/// How many more machines may fail before remediation stops, or `None` if it has stopped.
pub fn headroom(trigger: &Trigger, expected: u32, healthy: u32) -> Option<u32> {
    let amiss = expected - healthy;
    if let Some(range) = &trigger.unhealthy_in_range {
        let (low, high) = range.trim_matches(['[', ']']).split_once('-')?;
        if amiss < low.parse().ok()? {
            return None;
        }
        return high.parse::<u32>().ok()?.checked_sub(amiss);
    }

    let limit = trigger
        .unhealthy_less_than_or_equal_to
        .as_ref()
        .map_or(Some(u64::from(expected) * 100), |share| share.hundredths(expected))?;
    u32::try_from(limit / 100).unwrap_or(u32::MAX).checked_sub(amiss)
}
