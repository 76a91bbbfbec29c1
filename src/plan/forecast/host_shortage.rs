//! Warns when a pool on bare hosts will run out of them.

use std::collections::BTreeMap;

use crate::api::types::ssh::SshMachineSpec;
use crate::object::reference::references;
use crate::object::{Json, Key, Object, kinds};
use crate::plan::draft::Predictions;
use crate::plan::world::Coverage;
use crate::plan::{PlanInput, PoolForecast};
use crate::text::Problem;

pub fn warnings(
    input: PlanInput,
    pools: &[PoolForecast],
    predictions: &Predictions,
) -> Vec<Problem> {
    // Git does not tell which hosts are taken.
    if input.world.coverage(&kinds::SSH_HOST) == Coverage::OnlyGit {
        return Vec::new();
    }

    let mut hosts = hosts(input, predictions);
    let mut warnings = Vec::new();
    for pool in pools.iter().filter(|pool| pool.create > 0) {
        let Some(spec) = machine_spec(&pool.key, predictions) else { continue };
        let Some(manifest) = input.desired.manifests.get(&pool.key) else { continue };

        let free: Vec<&Key> = hosts
            .iter()
            .filter(|(key, host)| key.namespace == pool.key.namespace && spec.could_claim(host))
            .map(|(key, _)| *key)
            .collect();
        let needed = (pool.max_total as usize).saturating_sub(input.live.machines(&pool.key).len());
        if needed > free.len() {
            let mend =
                if pool.remove > 0 { "add hosts, or roll with maxSurge 0" } else { "add hosts" };
            let message =
                format!("too few free SshHosts: it needs {needed}, and has {}; {mend}", free.len());
            warnings.push(manifest.problem("", message));
        }

        // What this pool keeps is not there for the next.
        for key in free.iter().take(pool.create.saturating_sub(pool.remove) as usize) {
            hosts.remove(key);
        }
    }
    warnings
}

/// Those that the plan leaves, this agent's and others'.
fn hosts<'a>(input: PlanInput<'a>, predictions: &Predictions<'a>) -> BTreeMap<&'a Key, &'a Object> {
    let live = input.live.of_kind(&kinds::SSH_HOST).map(|host| &**host);
    let foreign = live.filter(|host| !input.agent.owns(host));
    let declared = predictions.outcomes.values().copied().filter(|it| it.is(&kinds::SSH_HOST));
    foreign.chain(declared).map(|host| (host.identity(), host)).collect()
}

fn machine_spec(pool: &Key, predictions: &Predictions) -> Option<SshMachineSpec> {
    let used = references(predictions.outcome(pool)?);
    let template = used.iter().find(|it| it.target.kind == kinds::SSH_MACHINE_TEMPLATE)?;
    predictions.outcome(&template.target)?.typed("/spec/template/spec").ok()
}
