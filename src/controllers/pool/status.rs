//! The status of a deployment and of its sets, counted from Machines.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use super::{Family, remediation};
use crate::api::types::pool::{Counts, DeploymentStatus, Selector, SetStatus};
use crate::fleet::rollout::RolloutWait;
use crate::object::condition::{ConditionStatus, Conditions, is_midway};
use crate::object::{Json, Object, edit};
use crate::reconcile::Decision;
use crate::text::plural::machines_are;

pub fn counts(machines: &[Arc<Object>]) -> Counts {
    let count = |name: &str| {
        machines
            .iter()
            .filter(|machine| machine.condition_status(name) == ConditionStatus::True)
            .count() as u32
    };
    Counts {
        replicas: machines.len() as u32,
        ready_replicas: count("Ready"),
        available_replicas: count("Available"),
        up_to_date_replicas: count("UpToDate"),
    }
}

pub fn invalid(pool: &Object, fault: &str, now: Timestamp) -> Decision {
    let mut conditions = Conditions::of(pool, now);
    conditions.set("RollingOut", ConditionStatus::Unknown, "InvalidStrategy", fault);
    Decision {
        writes: Vec::from_iter(edit::status(pool, &json!({"conditions": conditions.finish()}))),
        ..Decision::default()
    }
}

pub fn report(family: &Family, wait: Option<RolloutWait>, decision: &mut Decision) {
    let Family { stored, pool, branches, now, .. } = family;
    for (branch, model) in branches.iter().zip(&pool.sets) {
        let selecting: &Object = if family.is_deployment() { &branch.set } else { &family.wanted };
        let obstacle = branch.obstacle.as_ref().map(ToString::to_string);
        let conditions =
            shared(&branch.set, model.replicas, &branch.machines, obstacle.as_deref(), *now);
        decision.summaries.extend(edit::status(
            &branch.set,
            &summary(&branch.set, selecting, &branch.machines, conditions),
        ));
    }
    if !family.is_deployment() {
        return;
    }
    let machines: Vec<Arc<Object>> =
        branches.iter().flat_map(|branch| branch.machines.iter().cloned()).collect();
    let current = pool.current(*now);
    let obstacle = match current {
        _ if family.cluster.is_none() => {
            stored.cluster().map(|cluster| format!("{cluster} does not exist"))
        }
        current => {
            current.and_then(|index| branches[index].obstacle.as_ref()).map(ToString::to_string)
        }
    };
    let mut conditions = shared(stored, pool.replicas, &machines, obstacle.as_deref(), *now);
    let needed = match pool.strategy {
        crate::fleet::Strategy::OnDelete => pool.replicas,
        crate::fleet::Strategy::Rolling { .. } => pool.floor(),
    };
    let shortage = (pool.available() < needed)
        .then(|| format!("{} available, of {needed} needed", machines_are(pool.available())));
    conditions.require(
        "Available",
        "Available",
        shortage.as_deref().or(stored.is_terminating().then_some("it is being deleted")),
    );
    let outdated = pool.total() - current.map_or(0, |index| pool.sets[index].actual());
    let causes = [wait.map(|wait| wait.to_string()), obstacle.or_else(|| first_unready(&machines))];
    let rollout = causes
        .into_iter()
        .flatten()
        .fold(format!("{} outdated", machines_are(outdated)), |text, cause| {
            format!("{text}; {cause}")
        });
    conditions.activity("RollingOut", (outdated > 0).then_some(rollout.as_str()));
    let phase = match pool.total().cmp(&pool.replicas) {
        _ if stored.is_terminating() => "ScalingDown",
        std::cmp::Ordering::Greater => "ScalingDown",
        std::cmp::Ordering::Equal if pool.available() == pool.replicas => "Running",
        _ => "ScalingUp",
    };
    let status = DeploymentStatus {
        phase: phase.to_owned(),
        set: summary(stored, &family.wanted, &machines, conditions),
    };
    decision.is_midway = is_midway(stored, &status.set.conditions);
    decision.summaries.extend(edit::status(stored, &status));
}

fn summary(
    object: &Object,
    selecting: &Object,
    machines: &[Arc<Object>],
    conditions: Conditions,
) -> SetStatus {
    SetStatus {
        counts: counts(machines),
        selector: selecting
            .typed::<Selector>("/spec/selector")
            .map(|selector| selector.to_string())
            .unwrap_or_default(),
        conditions: conditions.finish(),
        observed_generation: object.generation(),
    }
}

fn first_unready(machines: &[Arc<Object>]) -> Option<String> {
    let unready = machines
        .iter()
        .find(|machine| machine.condition_status("Ready") != ConditionStatus::True)?;
    let cause =
        unready.condition("Ready").map_or_else(|| "it is new".to_owned(), |ready| ready.message);
    Some(format!("machine {} is not ready: {cause}", unready.name()))
}

/// The conditions that deployments and sets have in common.
fn shared(
    object: &Object,
    replicas: u32,
    machines: &[Arc<Object>],
    obstacle: Option<&str>,
    now: Timestamp,
) -> Conditions {
    let (counts, mut conditions) = (counts(machines), Conditions::of(object, now));
    let replicas = if object.is_terminating() { 0 } else { replicas };
    let scaling = format!("from {} to {replicas} machines", counts.replicas);
    let growth =
        obstacle.map_or_else(|| scaling.clone(), |obstacle| format!("{scaling}, but {obstacle}"));
    conditions.activity("ScalingUp", (counts.replicas < replicas).then_some(&growth));
    conditions.activity("ScalingDown", (counts.replicas > replicas).then_some(&scaling));
    conditions.require("MachinesReady", "Ready", first_unready(machines).as_deref());
    let behind = counts.replicas - counts.up_to_date_replicas;
    conditions.require(
        "MachinesUpToDate",
        "UpToDate",
        (behind > 0).then(|| format!("{} not up to date", machines_are(behind))).as_deref(),
    );
    let condemned = machines.iter().filter(|machine| remediation::is_condemned(machine)).count();
    conditions.activity(
        "Remediating",
        (condemned > 0).then(|| format!("{} unhealthy", machines_are(condemned))).as_deref(),
    );
    conditions.activity(
        "Deleting",
        object
            .is_terminating()
            .then(|| format!("{} left", machines_are(counts.replicas)))
            .as_deref(),
    );
    conditions.activity("Paused", None);
    conditions
}
