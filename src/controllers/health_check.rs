//! MachineHealthChecks.
//! All of a cluster's are decided together, so that two which overlap cannot fight.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::workload::{NodeView, Workloads};
use crate::api::contract;
use crate::api::types::health_check::{HealthCheckSpec, HealthCheckStatus};
use crate::api::view::MachineView;
use crate::fleet::health::{self, Sighting, Verdict};
use crate::live::Live;
use crate::object::condition::{
    ConditionStatus, Conditions, HEALTH_CHECK_SUCCEEDED, OWNER_REMEDIATED,
};
use crate::object::{Json, Key, Kind, Object, Write, edit, kinds, names, reference};
use crate::reconcile::{Controller, Decision, Found, Next, Runner};

pub struct HealthChecks {
    pub runner: Runner,
    pub workloads: Arc<Workloads>,
}

type Views = BTreeMap<Key, NodeView>;

impl Controller for HealthChecks {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        let Some(cluster) = changed.cluster() else { return Vec::new() };
        let is_checked = || live.members_of_kind(&cluster, kinds::HEALTH_CHECK).next().is_some();
        let is_target = changed.is(&kinds::CLUSTER) || changed.is(&kinds::MACHINE);

        if changed.is(&kinds::HEALTH_CHECK) || is_target && is_checked() {
            vec![cluster]
        } else {
            Vec::new()
        }
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let cache = &self.runner.cache;
        let workload = self.workloads.get(key);
        let look = || -> Views {
            let machines: Vec<Arc<Object>> =
                cache.read(|live| live.members_of_kind(key, kinds::MACHINE).cloned().collect());
            machines
                .iter()
                .map(|machine| (machine.key(), NodeView::of(machine, None, &workload)))
                .collect()
        };
        let mut views = look();
        let condemns =
            !cache.read(|live| decide(key, live, &views, Timestamp::now())).events.is_empty();
        if condemns && let Ok(workload) = &workload {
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
    let Some(cluster) = live.get(key) else { return decision };
    if cluster.is_terminating() || contract::is_paused(cluster, Some(cluster)) {
        return decision;
    }
    let unpaused = |kind: Kind| -> Vec<&Object> {
        let members = live.members_of_kind(key, kind).map(Arc::as_ref);
        members.filter(|member| !contract::is_paused(member, None)).collect()
    };
    let machines = unpaused(kinds::MACHINE);

    // For each machine, the verdicts of the checks that select it, and whether each check may act.
    let mut verdicts: BTreeMap<&Key, Vec<(Verdict, bool)>> = BTreeMap::new();
    for check in unpaused(kinds::HEALTH_CHECK) {
        let Ok(spec) = check.typed::<HealthCheckSpec>("/spec") else { continue };
        let checks = spec.checks.unwrap_or_default();

        let mut targets = Vec::new();
        for machine in &machines {
            if spec.selector.matches(machine)
                && machine.annotation(names::SKIP_REMEDIATION).is_none()
            {
                let sighting = match views.get(machine.identity()) {
                    Some(NodeView::Present(node)) => Sighting::Present(node),
                    Some(NodeView::Absent) => Sighting::Absent,
                    _ => Sighting::Unknown,
                };
                let verdict = health::verdict(&checks, machine, sighting, cluster, now);
                targets.push((machine.identity(), verdict));
            }
        }

        let healthy = targets.iter().filter(|(_, it)| *it == Verdict::Healthy).count() as u32;
        let trigger = spec.remediation.and_then(|it| it.trigger_if).unwrap_or_default();
        let headroom = health::headroom(&trigger, targets.len() as u32, healthy);
        let status = status(check, &targets, healthy, headroom, now);
        let join = edit::patch(check, |check| check.join(cluster));
        decision.summaries.extend(join.or_else(|| edit::status(check, &status)));

        let template = reference::target(check, "/spec/remediation/templateRef");
        for (machine, verdict) in targets {
            if let Some((template, machine)) = template.as_ref().zip(live.get(machine)) {
                delegate(template, machine, &verdict, headroom.is_some(), live, now, &mut decision);
            }
            let is_for_its_owner = headroom.is_some() && template.is_none();
            verdicts.entry(machine).or_default().push((verdict, is_for_its_owner));
        }
    }

    for machine in machines.into_iter().filter(|machine| !machine.is_terminating()) {
        let verdicts = verdicts.get(machine.identity()).map_or(&[][..], Vec::as_slice);
        mark(machine, verdicts, now, &mut decision);
    }
    decision
}

/// Asks another controller to mend a machine, by an object of the machine's name that is there for
/// as long as it is unhealthy.
fn delegate(
    template: &Key,
    machine: &Object,
    verdict: &Verdict,
    may_act: bool,
    live: &Live,
    now: Timestamp,
    decision: &mut Decision,
) {
    let Some(kind) = template.kind.cloned() else { return };
    match (decision.find(live, &kind.key(machine.namespace(), machine.name())), verdict) {
        (Found::Present(request), Verdict::Healthy) => decision.delete(request),
        (Found::Absent(key), Verdict::Unhealthy { message, .. }) if may_act => {
            let found = decision.find(live, template);
            let Some(template) = found.object() else {
                decision.event(
                    machine,
                    true,
                    "RemediationTemplateNotFound",
                    &found.lack().unwrap_or_default(),
                    now,
                );
                return decision.wake_in(Duration::from_secs(10));
            };
            let mut request = contract::clone_for(template, &key);
            request.set_label(names::CLUSTER_NAME, MachineView(machine).cluster_name());
            request.set_owner(machine, false);
            decision.writes.push(Write::Create(request));
            decision.event(machine, true, "MachineMarkedUnhealthy", message, now);
        }
        _ => {}
    }
}

fn status(
    check: &Object,
    targets: &[(&Key, Verdict)],
    healthy: u32,
    headroom: Option<u32>,
    now: Timestamp,
) -> HealthCheckStatus {
    const ALLOWED: &str = "RemediationAllowed";
    let expected = targets.len() as u32;

    let mut conditions = Conditions::of(check, now);
    if headroom.is_some() {
        conditions.set(ALLOWED, ConditionStatus::True, ALLOWED, "");
    } else {
        let message = format!(
            "{} of {expected} machines are not healthy, which is outside triggerIf",
            expected - healthy
        );
        conditions.set(ALLOWED, ConditionStatus::False, "TooManyUnhealthy", &message);
    }

    HealthCheckStatus {
        expected_machines: expected,
        current_healthy: healthy,
        remediations_allowed: headroom.unwrap_or_default(),
        targets: targets.iter().map(|(machine, _)| machine.name.clone()).collect(),
        conditions: conditions.finish(),
        observed_generation: check.generation(),
    }
}

/// The owner deletes a machine that has both conditions false.
fn mark(machine: &Object, verdicts: &[(Verdict, bool)], now: Timestamp, decision: &mut Decision) {
    let mut faults = Vec::new();
    for (verdict, may_act) in verdicts {
        match verdict {
            Verdict::Unhealthy { reason, message } => faults.push((*may_act, *reason, message)),
            Verdict::Undecided(Some(deadline)) => decision.wake_at(*deadline, now),
            Verdict::Undecided(None) | Verdict::Healthy => {}
        }
    }

    let mut conditions = Conditions::of(machine, now);
    let fault = faults.into_iter().max();
    match fault {
        Some((_, reason, message)) => {
            conditions.set(HEALTH_CHECK_SUCCEEDED, ConditionStatus::False, reason, message);
        }
        None if verdicts.is_empty() => conditions.remove(HEALTH_CHECK_SUCCEEDED),
        None if verdicts.iter().all(|(verdict, _)| *verdict == Verdict::Healthy) => {
            conditions.set(
                HEALTH_CHECK_SUCCEEDED,
                ConditionStatus::True,
                "HealthCheckSucceeded",
                "",
            );
        }
        None if machine.is_false(HEALTH_CHECK_SUCCEEDED) => {
            conditions.remove(HEALTH_CHECK_SUCCEEDED)
        }
        None => {}
    }

    match fault {
        Some((true, _, message))
            if machine.condition_status(OWNER_REMEDIATED) != ConditionStatus::False =>
        {
            conditions.set(
                OWNER_REMEDIATED,
                ConditionStatus::False,
                "WaitingForRemediation",
                "waiting for its owner to replace it",
            );
            decision.event(machine, true, "MachineMarkedUnhealthy", message, now);
        }
        Some((true, ..)) => {}
        _ => conditions.remove(OWNER_REMEDIATED),
    }
    decision.writes.extend(edit::status(machine, &json!({"conditions": conditions.finish()})));
}
