//! The marks with which Flux, Helm and Argo CD are told to leave an object alone.
//! Remuda heeds them all.

use super::{Json, Object};

pub const FLUX_RECONCILE: &str = "kustomize.toolkit.fluxcd.io/reconcile";
pub const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
pub const FLUX_SSA: &str = "kustomize.toolkit.fluxcd.io/ssa";
pub const FLUX_DRIFT: &str = "helm.toolkit.fluxcd.io/driftDetection";
const FLUX_SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";
const HELM_POLICY: &str = "helm.sh/resource-policy";
const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const ARGO_HOOK: &str = "argocd.argoproj.io/hook";

/// Neither created, changed nor deleted, whether Git or the live object says so.
pub fn is_left_alone(object: &Object) -> bool {
    object.is_marked(FLUX_RECONCILE, "disabled")
        || object.is_marked(FLUX_SSA, "Ignore")
        || argo_words(object, ARGO_HOOK).any(|hook| hook == "skip")
}

/// For an object in Git: one that exists stays as it is.
pub fn is_never_updated(declared: &Object) -> bool {
    is_left_alone(declared) || declared.is_marked(FLUX_SSA, "IfNotPresent")
}

/// What kubectl adds to it is no drift.
pub fn is_merged(object: &Object) -> bool {
    object.is_marked(FLUX_SSA, "Merge")
}

pub fn tolerates_drift(object: &Object) -> bool {
    object.is_marked(FLUX_DRIFT, "disabled")
}

pub fn is_never_deleted(live: &Object) -> bool {
    let is_keeping = |option: String| {
        ["prune=false", "prune=confirm", "delete=false", "delete=confirm"].contains(&&*option)
    };
    is_left_alone(live)
        || live.is_marked(FLUX_PRUNE, "disabled")
        || argo_words(live, ARGO_OPTIONS).any(is_keeping)
        // Charts keep their hashed templates this way only because Helm would remove them too
        // early.
        || live.is_marked(HELM_POLICY, "keep") && !live.kind().is_template()
}

/// Argo CD makes it for the length of a sync only.
pub fn is_argo_hook(object: &Object) -> bool {
    argo_words(object, ARGO_HOOK).any(|hook| hook != "skip")
}

pub fn keep_from_pruning(object: &mut Object) {
    if !is_never_deleted(object) {
        let options: Vec<&str> =
            object.annotation(ARGO_OPTIONS).into_iter().chain(["Prune=false"]).collect();
        object.annotate(ARGO_OPTIONS, &options.join(","));
    }
}

/// Takes a tree that need not be a whole object.
pub fn takes_no_variables(tree: &serde_json::Value) -> bool {
    Object::from(serde_json::json!({"metadata": tree["metadata"]}))
        .is_marked(FLUX_SUBSTITUTE, "disabled")
}

pub fn allow_variables(object: &mut Object) {
    for map in ["/metadata/annotations", "/metadata/labels"] {
        object.cut(&super::json::child(map, FLUX_SUBSTITUTE));
    }
}

fn argo_words(object: &Object, annotation: &str) -> impl Iterator<Item = String> {
    object
        .annotation(annotation)
        .into_iter()
        .flat_map(|list| list.split(','))
        .map(|word| word.trim().to_lowercase())
}
