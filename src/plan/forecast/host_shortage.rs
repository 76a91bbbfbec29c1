//! Warns when a pool on bare hosts will run out of them.

use std::collections::BTreeMap;

use crate::api::types::ssh::SshMachineSpec;
use crate::object::reference::references;
use crate::object::{Json, Key, Object, kinds};
use crate::plan::diff::changes::Outcomes;
use crate::plan::{Plan, PlanInput};

pub fn warn_of_shortage(input: PlanInput, outcomes: &Outcomes, plan: &mut Plan) {
    let foreign = input
        .live
        .of_kind(&kinds::SSH_HOST)
        .filter(|host| !input.agent.owns(host))
        .map(|host| (host.key(), &**host));
    let declared = outcomes
        .iter()
        .filter(|(key, _)| key.kind == kinds::SSH_HOST)
        .map(|(key, host)| (key.clone(), host));
    let mut hosts: BTreeMap<Key, &Object> = foreign.chain(declared).collect();
    // Offline, nothing tells which hosts are taken.
    for pool in plan.pools.iter().filter(|pool| pool.create > 0 && !input.is_offline) {
        let used = outcomes
            .get(&pool.key)
            .into_iter()
            .flat_map(references)
            .find(|it| it.target.kind == kinds::SSH_MACHINE_TEMPLATE);
        let spec = used.and_then(|used| {
            outcomes.get(&used.target)?.typed::<SshMachineSpec>("/spec/template/spec").ok()
        });
        let Some((spec, manifest)) = spec.zip(input.desired.manifests.get(&pool.key)) else {
            continue;
        };
        let free = hosts
            .iter()
            .filter(|(key, host)| key.namespace == pool.key.namespace && spec.could_claim(host));
        let free: Vec<Key> = free.map(|(key, _)| key.clone()).collect();
        let needed = (pool.max_total as usize).saturating_sub(input.live.machines(&pool.key).len());
        if needed > free.len() {
            let mend =
                if pool.remove > 0 { "add hosts, or roll with maxSurge 0" } else { "add hosts" };
            let message =
                format!("too few free SshHosts: it needs {needed}, and has {}; {mend}", free.len());
            plan.warnings.push(manifest.problem("", message));
        }
        for key in free.iter().take(pool.create.saturating_sub(pool.remove) as usize) {
            hosts.remove(key);
        }
    }
}
