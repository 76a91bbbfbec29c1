//! The status of a deployment and of its sets, counted from Machines.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use super::Family;
use crate::api::types::pool::{Counts, DeploymentStatus, Selector, SetStatus};
use crate::api::view::MachineView;
use crate::fleet::rollout::RolloutWait;
use crate::object::condition::{
    AVAILABLE, ConditionStatus, Conditions, DELETING, READY, ROLLING_OUT, SCALING_DOWN, SCALING_UP,
    UP_TO_DATE, is_midway,
};
use crate::object::{Json, Object, edit};
use crate::reconcile::Decision;
use crate::text::plural::machines_are;

pub fn counts(machines: &[Arc<Object>]) -> Counts {
    let count = |name: &str| machines.iter().filter(|machine| machine.is_true(name)).count() as u32;
    Counts {
        replicas: machines.len() as u32,
        ready_replicas: count(READY),
        available_replicas: count(AVAILABLE),
        up_to_date_replicas: count(UP_TO_DATE),
    }
}

pub fn invalid(pool: &Object, fault: &str, now: Timestamp) -> Decision {
    let mut conditions = Conditions::of(pool, now);
    conditions.set(ROLLING_OUT, ConditionStatus::Unknown, "InvalidStrategy", fault);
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
    if pool.available() < needed {
        let shortage = format!("{} available, of {needed} needed", machines_are(pool.available()));
        conditions.require(AVAILABLE, "Available", Some(&shortage));
    } else {
        conditions.check(AVAILABLE, "Available", !stored.is_terminating(), "it is being deleted");
    }

    let outdated = pool.total() - current.map_or(0, |index| pool.sets[index].actual());
    let mut rollout = vec![format!("{} outdated", machines_are(outdated))];
    rollout.extend(wait.map(|wait| wait.to_string()));
    rollout.extend(obstacle.or_else(|| first_unready(&machines)));
    conditions.activity_if(ROLLING_OUT, outdated > 0, &rollout.join("; "));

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
    let unready =
        machines.iter().find(|machine| machine.condition_status(READY) != ConditionStatus::True)?;
    let cause =
        unready.condition(READY).map_or_else(|| "it is new".to_owned(), |ready| ready.message);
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
    let counts = counts(machines);
    let mut conditions = Conditions::of(object, now);
    let replicas = if object.is_terminating() { 0 } else { replicas };
    let scaling = format!("from {} to {replicas} machines", counts.replicas);
    let growth =
        obstacle.map_or_else(|| scaling.clone(), |obstacle| format!("{scaling}, but {obstacle}"));
    conditions.activity_if(SCALING_UP, counts.replicas < replicas, &growth);
    conditions.activity_if(SCALING_DOWN, counts.replicas > replicas, &scaling);
    conditions.require("MachinesReady", "Ready", first_unready(machines).as_deref());

    let behind = counts.replicas - counts.up_to_date_replicas;
    let lag = format!("{} not up to date", machines_are(behind));
    conditions.check("MachinesUpToDate", "UpToDate", behind == 0, &lag);

    let condemned = machines.iter().filter(|it| MachineView(it).is_condemned()).count();
    let unhealthy = format!("{} unhealthy", machines_are(condemned));
    conditions.activity_if("Remediating", condemned > 0, &unhealthy);

    let left = format!("{} left", machines_are(counts.replicas));
    conditions.activity_if(DELETING, object.is_terminating(), &left);
    conditions.activity("Paused", None);
    conditions
}
