//! What a control plane reports, on itself and on its Machines.

use jiff::SignedDuration;
use serde_json::json;

use super::Family;
use super::machines::ReconcileWait;
use super::observation::{Observation, WorkloadState};
use crate::api::types::kubeadm::PlaneStatus;
use crate::api::types::provider::Initialized;
use crate::api::view::{MachineView, PoolView};
use crate::api::{contract, version};
use crate::controllers::pool;
use crate::fleet::control_plane::{COMPONENTS, staleness};
use crate::object::condition::{
    AVAILABLE, Conditions, ROLLING_OUT, SCALING_DOWN, SCALING_UP, UP_TO_DATE,
};
use crate::object::{Json, Object, Write, edit, names};
use crate::reconcile::Decision;
use crate::text::plural::machines_are;

/// In the order of `COMPONENTS`.
const PODS: [&str; 4] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"];

/// What cannot be seen stays as it was last seen.
pub fn of_machine(family: &Family, machine: &Object, observation: &Observation) -> Option<Write> {
    let mut conditions = Conditions::of(machine, family.now);
    let staleness = staleness::of(machine, &family.wanted, family.live, family.now);
    conditions.require(UP_TO_DATE, "UpToDate", staleness.map(|it| it.to_string()).as_deref());

    if let Some(view) = observation.view()
        && let Some(node) = MachineView(machine).node_name()
        && !machine.is_terminating()
    {
        for (name, pod) in COMPONENTS.iter().zip(PODS.map(|pod| format!("{pod}-{node}"))) {
            let lack = format!("the Pod {pod} is not ready");
            conditions.check(name, "Running", view.ready.contains(&pod), &lack);
        }
        if view.roster.is_ok() || conditions.get(COMPONENTS[4]).is_none() {
            conditions.require(COMPONENTS[4], "Healthy", member_fault(view, machine).as_deref());
        }
    }

    // kubeadm makes the certificates after the Machine, so this is never late.
    let config = family.live.get(&MachineView(machine).bootstrap_config()?);
    let days = config
        .and_then(|config| config.count("/spec/clusterConfiguration/certificateValidityPeriodDays"))
        .unwrap_or(365);
    let reckoned =
        machine.created()?.checked_add(SignedDuration::from_hours(i64::from(days) * 24)).ok();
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
        Ok(Some(peer)) if peer.is_healthy => None,
        Ok(Some(_)) => Some("its etcd member is not healthy, or cannot be reached".to_owned()),
    }
}

pub fn report(
    family: &Family,
    observation: Option<&Observation>,
    wait: Option<ReconcileWait>,
    decision: &mut Decision,
) {
    let Family { stored, machines, .. } = family;
    let view = observation.and_then(Observation::view);
    let counts = pool::counts(machines);
    let wait = wait.map(|wait| wait.to_string());
    // `kubeadm init` can still fail after it has written its settings, and is then run again on
    // another machine.
    let has_node = machines.iter().any(|machine| MachineView(machine).has_joined());
    let is_initialized = contract::is_initialized(stored)
        || has_node && view.is_some_and(|view| view.settings.is_some());
    let replicas = PoolView(stored).replicas();
    let cause = wait.as_deref().unwrap_or("it has no member");
    let has_quorum =
        view.is_some_and(|view| view.roster.as_ref().is_ok_and(|roster| roster.has_quorum()));
    let is_whole = has_quorum && machines.iter().all(|machine| machine.is_true(COMPONENTS[4]));
    let outdated = machines.iter().filter(|machine| machine.is_false(UP_TO_DATE)).count();
    let is_remediating = machines.iter().any(|machine| MachineView(machine).is_condemned());

    let rollout = format!("{} outdated; {cause}", machines_are(outdated));
    let scaling = format!("from {} to {replicas} machines; {cause}", counts.replicas);
    let mut conditions = Conditions::of(stored, family.now);
    conditions.check("Initialized", "Initialized", is_initialized, cause);
    conditions.check(AVAILABLE, "Available", is_initialized && has_quorum, cause);
    conditions.check("EtcdClusterHealthy", "Healthy", is_whole, cause);
    conditions.activity_if(ROLLING_OUT, outdated > 0, &rollout);
    conditions.activity_if(SCALING_UP, counts.replicas < replicas, &scaling);
    conditions.activity_if(SCALING_DOWN, counts.replicas > replicas, &scaling);
    conditions.activity_if("Remediating", is_remediating, cause);
    conditions.activity("Paused", None);

    let versions = machines.iter().filter_map(|machine| MachineView(machine).version());
    let lowest = versions.min_by_key(|text| version::parse(text)).map(str::to_owned);
    // Machines are judged against a new spec only while the cluster is looked at, and this must not
    // say so earlier.
    let observed_generation = match observation {
        Some(_) => stored.generation(),
        None => stored.observed_generation(),
    };

    let status = PlaneStatus {
        initialization: Initialized { control_plane_initialized: is_initialized },
        version: if is_initialized { lowest } else { None },
        selector: format!(
            "{}={},{}",
            names::CLUSTER_NAME,
            family.cluster.name(),
            names::CONTROL_PLANE
        ),
        counts,
        conditions: conditions.finish(),
        observed_generation,
    };
    decision.writes.extend(edit::status(stored, &status));
}
