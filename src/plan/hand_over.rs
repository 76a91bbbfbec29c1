//! Objects that Flux still manages. Two appliers would fight, and retiring Flux's would prune the cluster.

use super::Scene;
use crate::api::{Json, Key, kinds};

/// The Kustomization or HelmRelease that applied the object, if it is live and not suspended.
pub fn manager(scene: Scene, key: &Key) -> Option<Key> {
    let object = scene.live.get(key).filter(|_| !scene.is_offline)?;
    [kinds::FLUX_KUSTOMIZATION, kinds::FLUX_RELEASE].into_iter().find_map(|kind| {
        let label = |name: &str| object.label(&format!("{}/{name}", kind.group));
        let manager = kind.key(label("namespace")?, label("name")?);
        let is_unknown = scene.live.catalog.preferred(&kind).is_some() && !scene.live.listed.contains(&kind);
        let is_active =
            scene.live.get(&manager).map_or(is_unknown && !scene.agent.owns(object), |it| !it.flag("/spec/suspend"));
        is_active.then_some(manager)
    })
}

pub fn steps(subject: &Key, manager: &Key) -> String {
    let Key { kind, namespace, name } = manager;
    format!(
        "{subject} is still managed by Flux's {manager}, and deleting that now would prune what it applied. To hand over: \
         1. set `spec.suspend: true` on it, in Git if Flux applies it too, else with `flux suspend {} {name} -n {namespace}`; \
         2. check `remuda plan`, and sync; 3. delete it while it is still suspended",
        kind.name.to_lowercase()
    )
}
