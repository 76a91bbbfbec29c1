//! Labels, annotations and finalizers. Other programs rely on these spellings.

pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
pub const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";
pub const POOL_NAME: &str = "cluster.x-k8s.io/pool-name";
pub const SET_NAME: &str = "cluster.x-k8s.io/set-name";
pub const TEMPLATE_HASH: &str = "machine-template-hash";
pub const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
pub const CONTROL_PLANE_NAME: &str = "cluster.x-k8s.io/control-plane-name";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

pub const MANAGED_ELSEWHERE: &str = "cluster.x-k8s.io/managed-by";
pub const TOPOLOGY_OWNED: &str = "topology.cluster.x-k8s.io/owned";
pub const TOPOLOGY_DEPLOYMENT: &str = "topology.cluster.x-k8s.io/deployment-name";
pub const TOPOLOGY_POOL: &str = "topology.cluster.x-k8s.io/pool-name";
pub const DEFER_UPGRADE: &str = "topology.cluster.x-k8s.io/defer-upgrade";
pub const HOLD_UPGRADES: &str = "topology.cluster.x-k8s.io/hold-upgrade-sequence";
pub const UPGRADE_CONCURRENCY: &str = "topology.cluster.x-k8s.io/upgrade-concurrency";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub const PAUSED: &str = "cluster.x-k8s.io/paused";
pub const DELETE_MACHINE: &str = "cluster.x-k8s.io/delete-machine";
pub const DISABLE_CREATE: &str = "cluster.x-k8s.io/disable-machine-create";
pub const CLONED_FROM_NAME: &str = "cluster.x-k8s.io/cloned-from-name";
pub const CLONED_FROM_KIND: &str = "cluster.x-k8s.io/cloned-from-groupkind";
pub const AUTOSCALER_MIN: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
pub const AUTOSCALER_MAX: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";
pub const REPLICAS_MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";
pub const SET_REVISION: &str = "machinedeployment.clusters.x-k8s.io/revision";
pub const DESIRED_REPLICAS: &str = "machinedeployment.clusters.x-k8s.io/desired-replicas";
pub const UPDATE_IN_PROGRESS: &str =
    "in-place-updates.internal.cluster.x-k8s.io/update-in-progress";
pub const EXCLUDE_DRAIN: &str = "machine.cluster.x-k8s.io/exclude-node-draining";
pub const PRE_DRAIN_HOOK: &str = "pre-drain.delete.hook.machine.cluster.x-k8s.io";
pub const PRE_TERMINATE_HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io";
pub const ETCD_HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup";
pub const CERTIFICATES_EXPIRY: &str = "machine.cluster.x-k8s.io/certificates-expiry";
pub const SKIP_KUBE_PROXY: &str = "controlplane.cluster.x-k8s.io/skip-kube-proxy";
pub const SKIP_COREDNS: &str = "controlplane.cluster.x-k8s.io/skip-coredns";
pub const EXCLUDE_DETACH: &str = "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach";
pub const MAX_REPLICAS: &str = "machinedeployment.clusters.x-k8s.io/max-replicas";
pub const SKIP_PREFLIGHT: &str = "machineset.cluster.x-k8s.io/skip-preflight-checks";
pub const SKIP_REMEDIATION: &str = "cluster.x-k8s.io/skip-remediation";
pub const REMEDIATE: &str = "cluster.x-k8s.io/remediate-machine";
pub const INTERRUPTIBLE: &str = "cluster.x-k8s.io/interruptible";
pub const ANNOTATIONS_FROM_MACHINE: &str = "cluster.x-k8s.io/annotations-from-machine";
pub const LABELS_FROM_MACHINE: &str = "cluster.x-k8s.io/labels-from-machine";
pub const TAINTS_FROM_MACHINE: &str = "cluster.x-k8s.io/taints-from-machine";
pub const DRAIN: &str = "cluster.x-k8s.io/drain";
pub const UNINITIALIZED_TAINT: &str = "node.cluster.x-k8s.io/uninitialized";
pub const OUTDATED_TAINT: &str = "node.cluster.x-k8s.io/outdated-revision";

pub const CLUSTER_FINALIZER: &str = "cluster.cluster.x-k8s.io";
pub const DEPLOYMENT_FINALIZER: &str = "cluster.x-k8s.io/machinedeployment";
pub const SET_FINALIZER: &str = "cluster.x-k8s.io/machineset";
pub const MACHINE_FINALIZER: &str = "machine.cluster.x-k8s.io";
pub const POOL_FINALIZER: &str = "machinepool.cluster.x-k8s.io";
pub const PLANE_FINALIZER: &str = "kubeadm.controlplane.cluster.x-k8s.io";
pub const ACTUATOR_FINALIZER: &str = "remuda.dev/actuator";

pub const OWNER: &str = "remuda.dev/owner";
pub const APPLIED: &str = "remuda.dev/applied";
pub const ADMITTED: &str = "remuda.dev/admitted";
pub const REVISION: &str = "remuda.dev/revision";
pub const DECLARED: &str = "remuda.dev/declared";
pub const ROTATE: &str = "remuda.dev/rotate";
pub const ROLL_ON_CHANGE: &str = "remuda.dev/roll-on-change";
pub const SUSPEND: &str = "remuda.dev/suspend";
pub const PROTECT: &str = "remuda.dev/protect";
pub const DELETE_MACHINES: &str = "remuda.dev/delete-machines";
pub const DELETION_ORDER: &str = "remuda.dev/deletion-order";
pub const INHERITED: &str = "remuda.dev/inherited";
pub const NOT_BEFORE: &str = "remuda.dev/not-before";
pub const REMEDIATIONS: &str = "remuda.dev/remediations";
pub const RENDERED: &str = "remuda.dev/rendered";
pub const CLAIM: &str = "remuda.dev/claim";
pub const CLAIMED_BY: &str = "remuda.dev/claimed-by";
pub const CLAIMED_FOR: &str = "remuda.dev/claimed-for";
pub const QUARANTINED: &str = "remuda.dev/quarantined";
pub const RESOURCE_SETS: &str = "remuda.dev/resource-sets";
pub const GENERATED: &str = "remuda.dev/generated";
pub const RESUMED: &str = "remuda.dev/resumed";
pub const EXPEDITE: &str = "remuda.dev/expedite";
pub const EXPEDITED: &str = "remuda.dev/expedited";
/// From `remuda pause`.
pub const ROLLOUTS_PAUSED: &str = "remuda.dev/paused";
pub const REPLACE: &str = "remuda.dev/replace";
pub const ROLLOUTS: &str = "remuda.dev/rollouts";
pub const BRAND: &str = "remuda.dev/brand";
pub const INTENT: &str = "remuda.dev/intent";
/// The annotations in which Remuda keeps its own records.
pub const BOOKKEEPING: [&str; 5] = [OWNER, APPLIED, ADMITTED, REVISION, DECLARED];
/// From a HelmRelease's `driftDetection.ignore`: a JSON list of the pointers whose drift is left
/// alone.
pub const DRIFT_IGNORED: &str = "remuda.dev/drift-ignored";
/// From a Kustomization's `deletionPolicy`: the object stays when that Kustomization leaves Git.
pub const OUTLIVES: &str = "remuda.dev/outlives";

/// Conditions that a Machine has while its Node is annotated, so that a preview needs no access to
/// the Node.
pub const NODE_MARKED: &str = "NodeMarkedForDeletion";
pub const NODE_PROTECTED: &str = "NodeProtected";

/// The longest name that still fits in a label's value.
pub const MAX_LABEL: usize = 63;

/// `stem-suffix`, with the stem cut so that the whole fits in a label's value.
pub fn with_suffix(stem: &str, suffix: &str) -> String {
    let room = MAX_LABEL.saturating_sub(suffix.len() + 1);
    format!("{}-{suffix}", stem[..stem.floor_char_boundary(room)].trim_end_matches(['-', '.']))
}

/// An object's name as a label's value, which is shorter.
pub fn label_value(name: &str) -> String {
    if name.len() <= MAX_LABEL {
        name.to_owned()
    } else {
        with_suffix(name, &super::digest::digest(&name.into(), 8))
    }
}

pub fn is_dns_label(name: &str) -> bool {
    name.len() <= MAX_LABEL && is_dns_part(name)
}

pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_part)
}

fn is_dns_part(part: &str) -> bool {
    !part.is_empty()
        && !part.starts_with('-')
        && !part.ends_with('-')
        && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}
