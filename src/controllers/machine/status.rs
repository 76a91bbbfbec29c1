//! A Machine's phase and conditions.

use jiff::{SignedDuration, Timestamp};

use super::parts::Parts;
use super::teardown::{Chore, Stage};
use crate::api::contract;
use crate::api::types::machine::{DeletionProgress, MachineInitialization, MachineStatus, NodeRef};
use crate::controllers::workload::NodeView;
use crate::fleet::{Dialect, Pool, Set};
use crate::live::Live;
use crate::object::condition::{ConditionStatus, Conditions};
use crate::object::normalize::normalize;
use crate::object::{Json, Object, edit, kinds, names};
use crate::reconcile::Decision;

/// For this long, an unreachable cluster's Nodes are taken to be as they were last seen.
const GRACE: SignedDuration = SignedDuration::from_mins(5);
const PRESSURES: [&str; 3] = ["MemoryPressure", "DiskPressure", "PIDPressure"];

/// Why the Machine's deployment would not make it like this today.
pub fn outdatedness(machine: &Object, live: &Live, now: Timestamp) -> Option<String> {
    let set = live.get(&machine.controller()?)?;
    let mut deployment = Object::clone(
        live.get(&set.controller().filter(|parent| parent.kind == kinds::MACHINE_DEPLOYMENT)?)?,
    );
    normalize(&mut deployment);
    let pool = Pool::of(&deployment, vec![Set::of(set, &[])], Dialect::Remuda).ok()?;
    pool.current(now)
        .is_none()
        .then(|| format!("{} has moved on from {}", deployment.key(), set.key()))
}

pub fn report(
    machine: &Object,
    parts: &Parts,
    live: &Live,
    view: &NodeView,
    stage: Option<&Stage>,
    now: Timestamp,
    decision: &mut Decision,
) {
    let [bootstrap, infrastructure] = parts;
    let server = infrastructure.as_ref().and_then(|found| found.object());
    let has_data = machine.text("/spec/bootstrap/dataSecretName").is_some();
    let is_provisioned = machine.flag("/status/initialization/infrastructureProvisioned")
        || server.is_some_and(contract::is_provisioned) && contract::provider_id(machine).is_some();
    let mut conditions = Conditions::of(machine, now);
    for (name, part, is_done) in [
        ("BootstrapConfigReady", bootstrap, has_data),
        ("InfrastructureReady", infrastructure, is_provisioned),
    ] {
        let lack = part.as_ref().and_then(|found| {
            found.lack().or_else(|| contract::unreadiness(found.object()?, is_done))
        });
        conditions.require(name, "Ready", lack.as_deref());
    }
    judge_node(machine, view, now, &mut conditions, decision);
    let kubelet = view
        .node()
        .and_then(|node| node.text("/status/nodeInfo/kubeletVersion"))
        .filter(|version| !version.is_empty());
    let mismatch = kubelet.zip(machine.text("/spec/version")).filter(|(running, wanted)| {
        running.trim_start_matches('v') != wanted.trim_start_matches('v')
    });
    let outdated = outdatedness(machine, live, now)
        .or(mismatch.map(|(running, wanted)| format!("the kubelet is {running}, not {wanted}")));
    // A control plane reports this for its own machines.
    if machine.controller().is_none_or(|owner| owner.kind == kinds::MACHINE_SET) {
        conditions.require("UpToDate", "UpToDate", outdated.as_deref());
    }
    match stage {
        Some(stage) => drop(conditions.set(
            "Deleting",
            ConditionStatus::True,
            stage.reason(),
            &stage.to_string(),
        )),
        None => conditions.activity("Deleting", None),
    }
    conditions.activity("Paused", None);
    let lack = stage.map(Stage::to_string).or_else(|| unmet(machine, &conditions));
    let ready_since = conditions.require("Ready", "Ready", lack.as_deref());
    let warm = ready_since
        + SignedDuration::from_secs(
            machine.count("/spec/minReadySeconds").unwrap_or_default().into(),
        );
    let warming = (now < warm).then_some("not yet ready for minReadySeconds");
    decision.wake_at(warm, now);
    conditions.require("Available", "Available", lack.as_deref().or(warming));

    let node_name = view.node().map(Object::name).or(machine.text("/status/nodeRef/name"));
    let phase = match (stage, node_name, contract::provider_id(machine)) {
        (Some(_), _, _) => "Deleting",
        (None, Some(_), _) if is_provisioned => "Running",
        (None, _, Some(_)) => "Provisioned",
        _ if has_data => "Provisioning",
        _ => "Pending",
    };
    let status = MachineStatus {
        phase: phase.to_owned(),
        initialization: MachineInitialization {
            bootstrap_data_secret_created: has_data,
            infrastructure_provisioned: is_provisioned,
        },
        node_ref: node_name.map(|name| NodeRef { name: name.to_owned() }),
        node_info: view.node().unwrap_or(machine).typed("/status/nodeInfo").ok(),
        failure_domain: server
            .and_then(|server| {
                server.text("/status/failureDomain").or(server.text("/spec/failureDomain"))
            })
            .or(machine.text("/status/failureDomain"))
            .map(str::to_owned),
        addresses: server.unwrap_or(machine).typed("/status/addresses").ok(),
        certificates_expiry_date: contract::certificates_expiry(
            machine,
            bootstrap.as_ref().and_then(|found| found.object()),
        )
        .filter(|_| machine.label(names::CONTROL_PLANE).is_some())
        .map(|time| time.to_string())
        .or(machine.text("/status/certificatesExpiryDate").map(str::to_owned)),
        deletion: stage.map(|stage| progress(machine, stage, now)),
        conditions: conditions.finish(),
        observed_generation: machine.generation(),
    };
    // Rollouts, victims and timeouts hang on these. The rest may wait for the next change.
    let is_true = |name: &str| {
        status
            .conditions
            .iter()
            .any(|condition| condition.r#type == name && condition.status == ConditionStatus::True)
    };
    let has_changed =
        |name: &str| is_true(name) != (machine.condition_status(name) == ConditionStatus::True);
    let is_urgent = stage.is_none()
        && ["Available", names::NODE_MARKED, names::NODE_PROTECTED].into_iter().any(has_changed)
        || matches!(stage, Some(Stage::Chore(..) | Stage::Hooks { .. }));
    // A worker that already says it is coming, or going.
    // Control planes steer by the details of theirs.
    decision.is_midway = machine.label(names::CONTROL_PLANE).is_none()
        && match machine.condition_status("Deleting") {
            ConditionStatus::True => true,
            ConditionStatus::False => stage.is_none() && node_name.is_none(),
            ConditionStatus::Unknown => false,
        };
    if is_urgent { &mut decision.writes } else { &mut decision.summaries }
        .extend(edit::status(machine, &status));
}

fn judge_node(
    machine: &Object,
    view: &NodeView,
    now: Timestamp,
    conditions: &mut Conditions,
    decision: &mut Decision,
) {
    let has_joined = !machine["status"]["nodeRef"].is_null();
    let mut both = |status: ConditionStatus, reason: &str, message: &str| {
        for name in ["NodeReady", "NodeHealthy"] {
            conditions.set(name, status, reason, message);
        }
    };
    let node = match view {
        NodeView::Unreachable(outage) if has_joined && now < outage.since + GRACE => {
            return decision.wake_at(outage.since + GRACE, now);
        }
        NodeView::Unreachable(outage) => {
            return both(ConditionStatus::Unknown, "ConnectionDown", &outage.cause);
        }
        NodeView::Absent if has_joined => {
            return both(ConditionStatus::False, "NodeDeleted", "its Node has been deleted");
        }
        NodeView::Absent => {
            return both(
                ConditionStatus::Unknown,
                "NodeDoesNotExist",
                "waiting for its Node to join",
            );
        }
        NodeView::Ambiguous => {
            return both(
                ConditionStatus::Unknown,
                "InternalError",
                &view.lack().unwrap_or_default(),
            );
        }
        NodeView::Present(node) => node,
    };
    let marks = [
        (names::NODE_MARKED, node.annotation(names::DELETE_MACHINE).is_some()),
        (names::NODE_PROTECTED, node.is_switched_on(names::PROTECT)),
    ];
    for (name, is_set) in marks {
        if is_set { conditions.activity(name, Some("")) } else { conditions.remove(name) }
    }
    let condition_status = |name: &str| {
        node.items("/status/conditions")
            .iter()
            .find(|condition| condition["type"] == name)
            .and_then(|found| found.typed::<ConditionStatus>("/status").ok())
    };
    let ready = condition_status("Ready").unwrap_or(ConditionStatus::Unknown);
    let pressure =
        PRESSURES.into_iter().find(|name| condition_status(name) == Some(ConditionStatus::True));
    let (reasons, message) = match ready {
        ConditionStatus::True => (["NodeReady", "NodeHealthy"], String::new()),
        ConditionStatus::False => {
            (["NodeNotReady", "NodeNotHealthy"], format!("{} is not ready", node.key()))
        }
        ConditionStatus::Unknown => {
            (["NodeReadyUnknown", "NodeHealthyUnknown"], format!("{} does not report", node.key()))
        }
    };
    conditions.set("NodeReady", ready, reasons[0], &message);
    match pressure {
        Some(pressure) => conditions.set(
            "NodeHealthy",
            ConditionStatus::False,
            "NodeNotHealthy",
            &format!("{} has {pressure}", node.key()),
        ),
        None => conditions.set("NodeHealthy", ready, reasons[1], &message),
    };
}

/// The first thing that keeps the machine from being ready.
fn unmet(machine: &Object, conditions: &Conditions) -> Option<String> {
    let own = ["BootstrapConfigReady", "InfrastructureReady", "NodeHealthy"]
        .map(|name| (name, ConditionStatus::True));
    let checked = conditions
        .get("HealthCheckSucceeded")
        .filter(|check| check.status == ConditionStatus::False)
        .map(|_| ("HealthCheckSucceeded", ConditionStatus::True));
    let gates = machine.items("/spec/readinessGates").iter().filter_map(|gate| {
        Some((
            gate.text("/conditionType")?,
            if gate["polarity"] == "Negative" {
                ConditionStatus::False
            } else {
                ConditionStatus::True
            },
        ))
    });
    own.into_iter().chain(checked).chain(gates).find_map(|(name, wanted)| {
        match conditions.get(name) {
            Some(condition) if condition.status == wanted => None,
            Some(condition) if !condition.message.is_empty() => Some(condition.message.clone()),
            _ => Some(format!("waiting for the condition {name}")),
        }
    })
}

/// The times are in the status, so that a timeout survives a restart.
fn progress(machine: &Object, stage: &Stage, now: Timestamp) -> DeletionProgress {
    let mut progress: DeletionProgress = machine.typed("/status/deletion").unwrap_or_default();
    let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
    match stage {
        Stage::Chore(Chore::Drain, _) => drop(progress.node_drain_start_time.get_or_insert(now)),
        Stage::Chore(Chore::Detach, _) => {
            progress.wait_for_node_volume_detach_start_time.get_or_insert(now);
        }
        _ => {}
    }
    progress
}
