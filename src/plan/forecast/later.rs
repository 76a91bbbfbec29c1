//! Replacements that a change does not start, but brings about: by a time, or by a health check.

use super::Context;
use crate::api::types::health_check::{HealthCheckSpec, UnhealthyCondition};
use crate::api::view::PoolView;
use crate::fleet::{Machine, Strategy};
use crate::object::condition::ConditionStatus;
use crate::object::{Json, Object, kinds, names};
use crate::plan::pool::{PlannedPool, PoolKind};
use crate::plan::{Certainty, PlanInput, PoolForecast};

const CERTIFICATE_DEADLINE: &str = "/spec/rollout/before/certificatesExpiryDays";

/// Conditions that are true of a healthy Node or Machine, and those that are false.
const GOOD: [&str; 6] = [
    "Ready",
    "Available",
    "NodeReady",
    "NodeHealthy",
    "InfrastructureReady",
    "BootstrapConfigReady",
];
const BAD: [&str; 4] = ["MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"];

/// Adds them to the forecast, as bounds.
pub fn add(input: PlanInput, pool: &PlannedPool, context: &Context, forecast: &mut PoolForecast) {
    let Some(current) = pool.current else { return };
    if !pool.key().kind.is_pool() {
        return;
    }
    let outcome = PoolView(pool.outcome);
    let size = outcome.replicas();
    let rolls = pool.kind != PoolKind::Set && Strategy::of(pool.outcome) != Ok(Strategy::OnDelete);

    let growth = size.saturating_sub(PoolView(current).replicas());
    let cluster = kinds::CLUSTER.key(current.namespace(), pool.cluster);
    let writer = if current.label(names::TOPOLOGY_OWNED).is_some() { &cluster } else { pool.key() };
    if growth > 0 && rolls && forecast.remove > 0 && context.queued.contains(writer) {
        forecast.create += growth;
        forecast.remove += growth;
        forecast.doubt(
            Certainty::AtMost,
            "it grows while it waits, and those machines are replaced too",
        );
    }

    if let Some(after) = outcome.rollout_after()
        && after > input.now
        && PoolView(current).rollout_after() != Some(after)
        && rolls
    {
        forecast.may_replace(size, size, format!("rollout.after replaces its machines at {after}"));
    }
    if pool.outcome.count(CERTIFICATE_DEADLINE) > current.count(CERTIFICATE_DEADLINE) {
        let note = "its machines are replaced as their certificates near that deadline";
        forecast.may_replace(size.saturating_sub(forecast.remove), size, note.to_owned());
    }

    for check in context.health_checks.iter().chain(&pool.health_check) {
        let count = condemned(input, pool, check).min(size);
        let note = format!("{} may find them unhealthy, and then their replacements", check.key());
        forecast.may_replace(count, size, note);
    }
}

fn condemned(input: PlanInput, pool: &PlannedPool, check: &Object) -> u32 {
    let size = PoolView(pool.outcome).replicas();
    if check.cluster() != pool.outcome.cluster() && !is_its_control_plane(pool, check) {
        return 0;
    }
    let Ok(spec) = check.typed::<HealthCheckSpec>("/spec") else { return size };

    let checks = spec.checks.unwrap_or_default();
    let rules = [checks.unhealthy_node_conditions, checks.unhealthy_machine_conditions];
    let condemns_the_healthy = rules.iter().flatten().flatten().any(may_be_met_by_the_healthy);

    let machines = input.live.machines(pool.key());
    if machines.is_empty() {
        let is_at_risk = condemns_the_healthy && spec.selector.matches(&likely_machine(pool));
        return if is_at_risk { size } else { 0 };
    }
    let selected = machines.iter().filter(|machine| spec.selector.matches(machine));
    selected.filter(|it| condemns_the_healthy || !Machine::of(it).is_available()).count() as u32
}

fn is_its_control_plane(pool: &PlannedPool, check: &Object) -> bool {
    check.cluster() == Some(kinds::CLUSTER.key(pool.outcome.namespace(), pool.cluster))
}

/// A preview reads no Node, so a condition that it does not know may have any status.
fn may_be_met_by_the_healthy(rule: &UnhealthyCondition) -> bool {
    match rule.r#type.as_str() {
        name if GOOD.contains(&name) => rule.status == ConditionStatus::True,
        name if BAD.contains(&name) => rule.status == ConditionStatus::False,
        _ => true,
    }
}

/// With the labels that the pool gives its machines.
fn likely_machine(pool: &PlannedPool) -> Object {
    let mut machine = Object::new(&kinds::MACHINE.key("", ""), kinds::CORE_VERSION);
    for at in ["/spec/template/metadata/labels", "/spec/machineTemplate/metadata/labels"] {
        for (name, value) in pool.outcome.entries(at) {
            machine.set_label(name, value.as_str().unwrap_or_default());
        }
    }

    machine.set_label(names::CLUSTER_NAME, pool.cluster);
    if pool.key().kind.is_control_plane() {
        machine.set_label(names::CONTROL_PLANE, "");
    } else {
        machine.set_label(names::DEPLOYMENT_NAME, pool.outcome.name());
    }
    machine
}
