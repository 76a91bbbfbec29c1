//! What a change does to a fleet that Flux, Helm or Argo CD applies. None of Remuda's guards stands
//! in their way, so what Remuda would hold back has to be forecast all the same.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::guards::hand_over::{self, APPLIERS, HELM_STORES};
use super::{Agent, Certainty, Guard, Plan, PlanInput};
use crate::desired::{Desired, Route};
use crate::live::Live;
use crate::object::{Key, kinds, names};

/// A lifted hold may bring another to light.
const ROUNDS: usize = 4;

/// The plan of `desired` with every hold approved, and no rollout waiting for another.
pub fn plan(desired: &Desired, plan: impl Fn(&Desired) -> Plan) -> Plan {
    let mut desired = desired.clone();
    desired.config.rollouts = crate::desired::RolloutLimits::none();
    let mut latest = plan(&desired);
    for _ in 0..ROUNDS {
        let codes: BTreeSet<&str> = latest.held.iter().filter_map(|hold| hold.approval()).collect();
        if codes.is_empty() {
            break;
        }
        desired.config.approve.extend(codes.into_iter().map(str::to_owned));
        latest = plan(&desired);
    }
    // They are about the settings that were made up here.
    latest
        .warnings
        .retain(|it| it.place.as_ref().is_none_or(|place| place.file != desired.config.file));
    latest
}

/// The clusters that another tool still applies.
pub struct Theirs {
    clusters: BTreeSet<Key>,
    /// As if it had handed them over, those that the change drops too.
    pub live: Live,
}

impl Theirs {
    pub fn of(input: PlanInput, plan: &Plan, base: &Desired) -> Option<Self> {
        let dropped = base.manifests.keys().filter(|key| input.desired.get(key).is_none());
        let dropped = dropped.filter(|key| hand_over::rival(input, key).is_some());
        let dropped: Vec<&Arc<_>> = dropped.filter_map(|key| input.live.get(key)).collect();
        let held = plan.held.iter().filter(|hold| hold.guard() == Guard::HandOver);
        let clusters: BTreeSet<Key> = held
            .filter_map(|hold| hold.cluster.clone())
            .chain(dropped.iter().filter_map(|it| it.cluster()))
            .collect();
        if clusters.is_empty() {
            return None;
        }

        let mut live = input.live.clone();
        live.listed.extend(APPLIERS.into_iter().chain([kinds::SECRET]));
        live.confined.clear();
        for (key, object) in input.live.all() {
            if APPLIERS.contains(&key.kind)
                || HELM_STORES.contains(&key.kind) && object.label("owner") == Some("helm")
            {
                live.remove(key);
            }
        }
        for object in dropped {
            live.insert(Arc::new(claimed(object, input.agent)));
        }
        Some(Self { clusters, live })
    }
}

fn claimed(object: &crate::object::Object, agent: &Agent) -> crate::object::Object {
    let mut claimed = object.clone();
    claimed.annotate(names::OWNER, &agent.mark(object.identity()));
    claimed
}

impl Plan {
    /// Takes the machines of those clusters from `unguarded`, which is planned against their `live`.
    pub fn forecast_as(&mut self, theirs: &Theirs, unguarded: Plan) {
        let is_theirs = |namespace: &str, name: &str| {
            theirs.clusters.contains(&kinds::CLUSTER.key(namespace, name))
        };
        self.pools.retain(|pool| !is_theirs(&pool.key.namespace, &pool.cluster));
        for mut pool in
            unguarded.pools.iter().filter(|it| is_theirs(&it.key.namespace, &it.cluster)).cloned()
        {
            let is_prior = unguarded.baseline.has_pool(&pool);
            pool.doubt(
                Certainty::Exact,
                "another tool applies this, with none of Remuda's guards".to_owned(),
            );
            self.baseline.note_pool(&pool.key, is_prior);
            self.pools.push(pool);
        }
    }

    /// Offline, nothing tells who applies what Flux's or Argo CD's objects make.
    pub fn mark_unknown_holds(&mut self, base: &Desired) {
        let is_theirs = |cluster: &&Key| {
            base.manifests
                .get(cluster)
                .is_some_and(|it| matches!(it.route, Some(Route::Applier(_))))
        };
        let removals = self.held.iter().filter(|hold| {
            matches!(hold.guard(), Guard::AllowDelete | Guard::MaxShrink | Guard::Unread)
        });
        let clusters: BTreeSet<Key> =
            removals.filter_map(|hold| hold.cluster.as_ref().filter(is_theirs).cloned()).collect();
        for cluster in clusters {
            let note = "Remuda would hold this removal, and Flux or Argo CD would not; if one of those \
                        applies it, give --unguarded";
            self.mark_unknown(&cluster, note);
        }
    }
}
