//! What a control plane reports, on itself and on its Machines.

use jiff::SignedDuration;
use serde_json::json;

use super::Family;
use super::machines::ReconcileWait;
use super::observation::{Observation, WorkloadState};
use crate::api::types::kubeadm::PlaneStatus;
use crate::api::types::provider::Initialized;
use crate::api::{contract, version};
use crate::controllers::pool;
use crate::fleet::control_plane::{COMPONENTS, staleness};
use crate::object::condition::{ConditionStatus, Conditions};
use crate::object::{Json, Object, Write, edit, names};
use crate::reconcile::Decision;
use crate::text::plural::machines_are;

/// In the order of `COMPONENTS`.
const PODS: [&str; 4] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"];

/// What cannot be seen stays as it was last seen.
pub fn of_machine(family: &Family, machine: &Object, observation: &Observation) -> Option<Write> {
    let mut conditions = Conditions::of(machine, family.now);
    let staleness = staleness::of(machine, &family.wanted, family.live, family.now);
    conditions.require("UpToDate", "UpToDate", staleness.map(|it| it.to_string()).as_deref());
    let node = machine.text("/status/nodeRef/name").filter(|_| !machine.is_terminating());
    if let Some((view, node)) = observation.view().zip(node) {
        for (name, pod) in COMPONENTS.iter().zip(PODS.map(|pod| format!("{pod}-{node}"))) {
            conditions.require(
                name,
                "Running",
                (!view.ready.contains(&pod))
                    .then(|| format!("the Pod {pod} is not ready"))
                    .as_deref(),
            );
        }
        if view.roster.is_ok() || conditions.get(COMPONENTS[4]).is_none() {
            conditions.require(COMPONENTS[4], "Healthy", member_fault(view, machine).as_deref());
        }
    }
    // kubeadm makes the certificates after the Machine, so this is never late.
    let config =
        family.live.get(&crate::object::reference::target(machine, "/spec/bootstrap/configRef")?);
    let days = config
        .and_then(|config| config.count("/spec/clusterConfiguration/certificateValidityPeriodDays"))
        .unwrap_or(365);
    let reckoned = machine
        .time("/metadata/creationTimestamp")?
        .checked_add(SignedDuration::from_hours(i64::from(days) * 24))
        .ok();
    let given = contract::certificates_expiry(machine, config.map(|config| &**config));
    edit::status(
        machine,
        &json!({"conditions": conditions.finish(), "certificatesExpiryDate": given.or(reckoned)}),
    )
}

fn member_fault(view: &WorkloadState, machine: &Object) -> Option<String> {
    match view.roster.as_ref().map(|roster| roster.peer_of(machine)) {
        Err(cause) => Some(cause.clone()),
        Ok(None) => Some("it has no etcd member".to_owned()),
        Ok(Some(peer)) if peer.is_learner => Some("its etcd member is still a learner".to_owned()),
        Ok(Some(peer)) => (!peer.is_healthy)
            .then(|| "its etcd member is not healthy, or cannot be reached".to_owned()),
    }
}

pub fn report(
    family: &Family,
    observation: Option<&Observation>,
    wait: Option<ReconcileWait>,
    decision: &mut Decision,
) {
    let Family { stored, machines, .. } = family;
    let (view, counts, wait) = (
        observation.and_then(Observation::view),
        pool::counts(machines),
        wait.map(|wait| wait.to_string()),
    );
    // `kubeadm init` can still fail after it has written its settings, and is then run again on
    // another machine.
    let has_node = machines.iter().any(|machine| !machine["status"]["nodeRef"].is_null());
    let is_initialized = contract::is_initialized(stored)
        || has_node && view.is_some_and(|view| view.settings.is_some());
    let (replicas, cause) = (
        stored.count("/spec/replicas").unwrap_or(1),
        wait.as_deref().unwrap_or("it has no member"),
    );
    let has_quorum =
        view.is_some_and(|view| view.roster.as_ref().is_ok_and(|roster| roster.has_quorum()));
    let outdated = machines
        .iter()
        .filter(|machine| machine.condition_status("UpToDate") == ConditionStatus::False)
        .count();

    let mut conditions = Conditions::of(stored, family.now);
    conditions.require("Initialized", "Initialized", (!is_initialized).then_some(cause));
    conditions.require("Available", "Available", (!is_initialized || !has_quorum).then_some(cause));
    let is_whole = has_quorum
        && machines
            .iter()
            .all(|machine| machine.condition_status(COMPONENTS[4]) == ConditionStatus::True);
    conditions.require("EtcdClusterHealthy", "Healthy", (!is_whole).then_some(cause));
    conditions.activity(
        "RollingOut",
        (outdated > 0).then(|| format!("{} outdated; {cause}", machines_are(outdated))).as_deref(),
    );
    let scaling = format!("from {} to {replicas} machines; {cause}", counts.replicas);
    conditions.activity("ScalingUp", (counts.replicas < replicas).then_some(&scaling));
    conditions.activity("ScalingDown", (counts.replicas > replicas).then_some(&scaling));
    conditions.activity(
        "Remediating",
        machines.iter().any(|machine| pool::is_condemned(machine)).then_some(cause),
    );
    conditions.activity("Paused", None);
    let versions = machines.iter().filter_map(|machine| machine.text("/spec/version"));
    let status = PlaneStatus {
        initialization: Initialized { control_plane_initialized: is_initialized },
        version: versions
            .min_by_key(|text| version::parse(text))
            .filter(|_| is_initialized)
            .map(str::to_owned),
        selector: format!(
            "{}={},{}",
            names::CLUSTER_NAME,
            family.cluster.name(),
            names::CONTROL_PLANE
        ),
        counts,
        conditions: conditions.finish(),
        observed_generation: stored.generation(),
    };
    // Machines are judged against a new spec only while there is a sight, and this must not say so
    // earlier.
    let status = PlaneStatus {
        observed_generation: status
            .observed_generation
            .filter(|_| observation.is_some())
            .or(stored["status"]["observedGeneration"].as_i64()),
        ..status
    };
    decision.writes.extend(edit::status(stored, &status));
}
