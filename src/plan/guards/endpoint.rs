//! A cluster that runs keeps its endpoint: every kubelet, kubeconfig and certificate has it.

use crate::api::contract;
use crate::api::view::ClusterView;
use crate::object::managed_fields::FieldOwners;
use crate::object::{Json, Object};
use crate::plan::PlanInput;
use crate::plan::remarks::Remarks;
use crate::plan::unit::Unit;

const PARTS: [&str; 2] = ["/spec/controlPlaneEndpoint/host", "/spec/controlPlaneEndpoint/port"];

pub fn check(input: PlanInput, unit: &Unit) -> Remarks {
    // Until the control plane is up, another endpoint is most often the mend.
    let cluster = unit.cluster().and_then(|cluster| input.world.observed(cluster));
    if !cluster.is_some_and(|cluster| ClusterView(cluster).is_control_plane_initialized()) {
        return Remarks::default();
    }

    let mut errors = Vec::new();
    for manifest in unit.manifests.iter().filter(|it| it.object.kind().is_cluster_api()) {
        let wanted = &manifest.object;
        let Some(live) = input.live.get_as(wanted.identity(), wanted.version()) else { continue };
        if contract::endpoint(wanted).is_none() || contract::endpoint(live).is_none() {
            continue;
        }

        let ignored = input.desired.config.ignored(&wanted.kind());
        let is_moved = |at: &&str| {
            wanted.at(at) != live.at(at)
                && !ignored.iter().any(|outer| crate::object::json::is_within(at, outer))
                && !is_drift(input, live, at)
        };
        if let Some(pointer) = PARTS.into_iter().find(is_moved) {
            let message = format!(
                "the cluster runs with {} here, and its machines would lose it; keep that, or \
                 suspend the cluster, move its endpoint by hand, commit the same, and resume",
                live.value(pointer)
            );
            errors.push(manifest.problem(pointer, message));
        }
    }
    Remarks::errors(errors)
}

/// Whether someone has taken the field from this agent with kubectl. That is put back.
fn is_drift(input: PlanInput, live: &Object, pointer: &str) -> bool {
    let entries = live.managed_fields();
    let owners = FieldOwners::of(&entries, &input.agent.field_manager()).at(live.tree(), pointer);
    input.agent.owns(live) && owners.is_by_hand()
}
