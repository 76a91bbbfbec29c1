//! A Machine's phase and conditions.

use jiff::{SignedDuration, Timestamp};

use super::parts::Parts;
use super::teardown::{Chore, Stage};
use crate::api::contract;
use crate::api::types::machine::{DeletionProgress, MachineInitialization, MachineStatus, NodeRef};
use crate::api::view::MachineView;
use crate::controllers::workload::NodeView;
use crate::fleet::diagnosis;
use crate::fleet::{Dialect, Pool, Set};
use crate::live::Live;
use crate::object::condition::{
    AVAILABLE, ConditionStatus, Conditions, DELETING, HEALTH_CHECK_SUCCEEDED, NODE_HEALTHY, READY,
    UP_TO_DATE,
};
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
    match pool.current(now) {
        Some(_) => None,
        None => Some(format!("{} has moved on from {}", deployment.key(), set.key())),
    }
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
    let stored = MachineView(machine);
    let [bootstrap, server] = parts.each_ref().map(|part| part.as_ref()?.object());
    let has_data = stored.data_secret().is_some();
    let is_provisioned = stored.is_infrastructure_provisioned()
        || server.is_some_and(contract::is_provisioned) && contract::provider_id(machine).is_some();

    let mut conditions = Conditions::of(machine, now);
    let steps = [("BootstrapConfigReady", has_data), ("InfrastructureReady", is_provisioned)];
    for (part, (name, is_done)) in parts.iter().zip(steps) {
        let lack = part.as_ref().and_then(|found| {
            found.lack().or_else(|| contract::unreadiness(found.object()?, is_done))
        });
        conditions.require(name, "Ready", lack.as_deref());
    }
    judge_node(machine, view, now, &mut conditions, decision);

    // A control plane reports this for its own machines.
    if machine.controller().is_none_or(|owner| owner.kind == kinds::MACHINE_SET) {
        let outdated = outdatedness(machine, live, now).or_else(|| wrong_kubelet(machine, view));
        conditions.require(UP_TO_DATE, "UpToDate", outdated.as_deref());
    }
    if let Some(stage) = stage {
        conditions.set(DELETING, ConditionStatus::True, stage.reason(), &stage.to_string());
    } else {
        conditions.activity(DELETING, None);
    }
    conditions.activity("Paused", None);

    let mut lack = stage.map(Stage::to_string).or_else(|| unmet(machine, &conditions));
    let ready_since = conditions.require(READY, "Ready", lack.as_deref());
    let warm = ready_since + SignedDuration::from_secs(stored.min_ready_seconds().into());
    if now < warm {
        lack.get_or_insert("not yet ready for minReadySeconds".to_owned());
    }
    decision.wake_at(warm, now);
    conditions.require(AVAILABLE, "Available", lack.as_deref());

    let node_name = view.node().map(Object::name).or(stored.node_name());
    let phase = match (stage, node_name, contract::provider_id(machine)) {
        (Some(_), _, _) => "Deleting",
        (None, Some(_), _) if is_provisioned => "Running",
        (None, _, Some(_)) => "Provisioned",
        _ if has_data => "Provisioning",
        _ => "Pending",
    };

    // A provider's machine has these two fields where a Machine has them.
    let domain = server.and_then(|server| MachineView(server).failure_domain());
    let expiry = match contract::certificates_expiry(machine, bootstrap) {
        Some(given) if stored.is_control_plane() => Some(given),
        _ => stored.certificates_expiry(),
    };

    let status = MachineStatus {
        phase: phase.to_owned(),
        initialization: MachineInitialization {
            bootstrap_data_secret_created: has_data,
            infrastructure_provisioned: is_provisioned,
        },
        node_ref: node_name.map(|name| NodeRef { name: name.to_owned() }),
        node_info: view.node().unwrap_or(machine).typed("/status/nodeInfo").ok(),
        failure_domain: domain.or(stored.reported_failure_domain()).map(str::to_owned),
        addresses: server.unwrap_or(machine).typed("/status/addresses").ok(),
        certificates_expiry_date: expiry.map(|time| time.to_string()),
        deletion: stage.map(|stage| progress(machine, stage, now)),
        conditions: conditions.finish(),
        observed_generation: machine.generation(),
    };

    // A worker that already says it is coming, or going.
    // Control planes steer by the details of theirs.
    let is_coming = machine.is_false(DELETING) && stage.is_none() && node_name.is_none();
    decision.is_midway = !stored.is_control_plane() && (is_coming || machine.is_true(DELETING));
    if is_urgent(machine, &status, stage) {
        decision.writes.extend(edit::status(machine, &status));
    } else {
        decision.summaries.extend(edit::status(machine, &status));
    }
}

/// Rollouts, victims and timeouts hang on these. The rest may wait for the next change.
fn is_urgent(machine: &Object, next: &MachineStatus, stage: Option<&Stage>) -> bool {
    let changes = |name: &str| {
        let condition = next.conditions.iter().find(|condition| condition.r#type == name);
        condition.is_some_and(|it| it.status == ConditionStatus::True) != machine.is_true(name)
    };
    match stage {
        None => [AVAILABLE, names::NODE_MARKED, names::NODE_PROTECTED].into_iter().any(changes),
        Some(stage) => matches!(stage, Stage::Chore(..) | Stage::Hooks { .. }),
    }
}

fn wrong_kubelet(machine: &Object, view: &NodeView) -> Option<String> {
    let running = view.node()?.text("/status/nodeInfo/kubeletVersion")?;
    let wanted = MachineView(machine).version()?;
    if running.is_empty() || running.trim_start_matches('v') == wanted.trim_start_matches('v') {
        return None;
    }
    Some(format!("the kubelet is {running}, not {wanted}"))
}

fn judge_node(
    machine: &Object,
    view: &NodeView,
    now: Timestamp,
    conditions: &mut Conditions,
    decision: &mut Decision,
) {
    let has_joined = MachineView(machine).has_joined();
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

    let ready = node.condition_status(READY);
    let pressure = PRESSURES.into_iter().find(|name| node.is_true(name));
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
            NODE_HEALTHY,
            ConditionStatus::False,
            "NodeNotHealthy",
            &format!("{} has {pressure}", node.key()),
        ),
        None => conditions.set(NODE_HEALTHY, ready, reasons[1], &message),
    };
}

/// The first thing that keeps the machine from being ready.
fn unmet(machine: &Object, conditions: &Conditions) -> Option<String> {
    let own = ["BootstrapConfigReady", "InfrastructureReady", NODE_HEALTHY];
    let mut required = Vec::from(own.map(|name| (name, ConditionStatus::True)));
    if conditions.get(HEALTH_CHECK_SUCCEEDED).is_some_and(|it| it.status == ConditionStatus::False)
    {
        required.push((HEALTH_CHECK_SUCCEEDED, ConditionStatus::True));
    }
    required.extend(machine.items("/spec/readinessGates").iter().filter_map(diagnosis::gate));

    required.into_iter().find_map(|(name, wanted)| match conditions.get(name) {
        Some(condition) if condition.status == wanted => None,
        Some(condition) if !condition.message.is_empty() => Some(condition.message.clone()),
        _ => Some(format!("waiting for the condition {name}")),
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
