//! MachineHealthChecks.
//! All of a cluster's are decided together, so that two which overlap cannot fight.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::workload::{NodeView, Workloads};
use crate::api::contract;
use crate::api::types::health_check::{HealthCheckSpec, HealthCheckStatus};
use crate::fleet::health::{self, Sighting, Verdict};
use crate::live::Live;
use crate::object::condition::{ConditionStatus, Conditions};
use crate::object::{Json, Key, Object, edit, kinds, names};
use crate::reconcile::{Controller, Decision, Next, Runner};

pub struct HealthChecks {
    pub runner: Runner,
    pub workloads: Arc<Workloads>,
}

type Views = BTreeMap<Key, NodeView>;

impl Controller for HealthChecks {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        let matters = [kinds::CLUSTER, kinds::MACHINE, kinds::HEALTH_CHECK]
            .iter()
            .any(|kind| changed.is(kind));
        let is_checked = |cluster: &Key| {
            live.of_kind(&kinds::HEALTH_CHECK)
                .any(|check| check.cluster().as_ref() == Some(cluster))
        };
        Vec::from_iter(
            changed.cluster().filter(|cluster| {
                matters && (changed.is(&kinds::HEALTH_CHECK) || is_checked(cluster))
            }),
        )
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let (cache, workload) = (&self.runner.cache, self.workloads.get(key));
        let look = || -> Views {
            let machines: Vec<Arc<Object>> = cache.read(|live| {
                live.members(key).filter(|member| member.is(&kinds::MACHINE)).cloned().collect()
            });
            machines
                .iter()
                .map(|machine| (machine.key(), NodeView::of(machine, None, &workload)))
                .collect()
        };
        let mut views = look();
        let condemns =
            !cache.read(|live| decide(key, live, &views, Timestamp::now())).events.is_empty();
        if let (Ok(workload), true) = (&workload, condemns) {
            // The cluster may have become unreachable, or the Node may have recovered, a moment
            // ago.
            workload.refresh_all(&kinds::NODE, "", None).await?;
            views = look();
        }
        self.runner.act(key, |live, now| decide(key, live, &views, now)).await
    }
}

fn decide(key: &Key, live: &Live, views: &Views, now: Timestamp) -> Decision {
    let mut decision = Decision::default();
    let Some(cluster) = live.get(key).filter(|cluster| {
        !cluster.is_terminating() && !contract::is_paused(cluster, Some(cluster))
    }) else {
        return decision;
    };
    let machines: Vec<&Arc<Object>> =
        live.members(key).filter(|member| member.is(&kinds::MACHINE)).collect();
    // For each machine, the verdicts of the checks that select it, and whether each check may act.
    let mut verdicts: BTreeMap<Key, Vec<(Verdict, bool)>> = BTreeMap::new();
    for check in live
        .members(key)
        .filter(|member| member.is(&kinds::HEALTH_CHECK) && !contract::is_paused(member, None))
    {
        let Ok(spec) = check.typed::<HealthCheckSpec>("/spec") else { continue };
        let checks = spec.checks.unwrap_or_default();
        let is_target = |machine: &&&Arc<Object>| {
            spec.selector.matches(machine)
                && !contract::is_paused(machine, None)
                && machine.annotation(names::SKIP_REMEDIATION).is_none()
        };
        let judge = |machine: &&Arc<Object>| {
            let sighting = match views.get(&machine.key()) {
                Some(NodeView::Present(node)) => Sighting::Present(node),
                Some(NodeView::Absent) => Sighting::Absent,
                _ => Sighting::Unknown,
            };
            (machine.key(), health::verdict(&checks, machine, sighting, cluster, now))
        };
        let targets: Vec<(Key, Verdict)> = machines.iter().filter(is_target).map(judge).collect();
        let (expected, healthy) = (
            targets.len() as u32,
            targets.iter().filter(|(_, verdict)| *verdict == Verdict::Healthy).count() as u32,
        );
        let headroom = health::headroom(
            &spec.remediation.and_then(|remediation| remediation.trigger_if).unwrap_or_default(),
            expected,
            healthy,
        );
        let mut conditions = Conditions::of(check, now);
        match headroom {
            Some(_) => conditions.set(
                "RemediationAllowed",
                ConditionStatus::True,
                "RemediationAllowed",
                "",
            ),
            None => conditions.set(
                "RemediationAllowed",
                ConditionStatus::False,
                "TooManyUnhealthy",
                &format!(
                    "{} of {expected} machines are not healthy, which is outside triggerIf",
                    expected - healthy
                ),
            ),
        };
        let status = HealthCheckStatus {
            expected_machines: expected,
            current_healthy: healthy,
            remediations_allowed: headroom.unwrap_or_default(),
            targets: targets.iter().map(|(machine, _)| machine.name.clone()).collect(),
            conditions: conditions.finish(),
            observed_generation: check.generation(),
        };
        decision.summaries.extend(
            edit::patch(check, |check| check.join(cluster))
                .or_else(|| edit::status(check, &status)),
        );
        targets.into_iter().for_each(|(machine, verdict)| {
            verdicts.entry(machine).or_default().push((verdict, headroom.is_some()))
        });
    }
    for machine in machines
        .into_iter()
        .filter(|machine| !machine.is_terminating() && !contract::is_paused(machine, None))
    {
        mark(machine, verdicts.get(&machine.key()).map_or(&[], Vec::as_slice), now, &mut decision);
    }
    decision
}

/// The owner deletes a machine that has both conditions false.
fn mark(machine: &Object, verdicts: &[(Verdict, bool)], now: Timestamp, decision: &mut Decision) {
    let mut conditions = Conditions::of(machine, now);
    let faults = verdicts.iter().filter_map(|(verdict, may_act)| match verdict {
        Verdict::Unhealthy { reason, message } => Some((*may_act, *reason, message)),
        Verdict::Undecided(deadline) => {
            deadline.map(|deadline| decision.wake_at(deadline, now)).and(None)
        }
        Verdict::Healthy => None,
    });
    let fault = faults.max();
    match fault {
        Some((_, reason, message)) => {
            conditions.set("HealthCheckSucceeded", ConditionStatus::False, reason, message);
        }
        None if verdicts.is_empty() => conditions.remove("HealthCheckSucceeded"),
        None if verdicts.iter().all(|(verdict, _)| *verdict == Verdict::Healthy) => {
            conditions.set(
                "HealthCheckSucceeded",
                ConditionStatus::True,
                "HealthCheckSucceeded",
                "",
            );
        }
        None if machine.condition_status("HealthCheckSucceeded") == ConditionStatus::False => {
            conditions.remove("HealthCheckSucceeded")
        }
        None => {}
    }
    match fault {
        Some((true, _, message))
            if machine.condition_status("OwnerRemediated") != ConditionStatus::False =>
        {
            conditions.set(
                "OwnerRemediated",
                ConditionStatus::False,
                "WaitingForRemediation",
                "waiting for its owner to replace it",
            );
            decision.event(machine, true, "MachineMarkedUnhealthy", message, now);
        }
        Some((true, ..)) => {}
        _ => conditions.remove("OwnerRemediated"),
    }
    decision.writes.extend(edit::status(machine, &json!({"conditions": conditions.finish()})));
}
