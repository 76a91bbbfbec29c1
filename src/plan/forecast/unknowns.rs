//! Changes from the base that may remove machines, although a preview cannot see what they act on.

use crate::api::view::PoolView;
use crate::desired::{Desired, Manifest, config};
use crate::live::Live;
use crate::object::{Key, Kind, kinds, names};
use crate::plan::revision::bootstrap_inputs;
use crate::plan::{Certainty, Plan, PoolForecast};

/// Stands for machines anywhere in the fleet.
fn settings() -> Key {
    Kind::fixed(kinds::REMUDA_GROUP, "Config").key("", config::FILE)
}

impl Plan {
    /// What a guard holds is live and no longer in Git, so a server that is imagined from the base
    /// lacks it.
    pub fn mark_unknown_consents(&mut self, desired: &Desired, base: &Desired, imagined: &Live) {
        for cluster in desired.config.doomed_clusters() {
            let is_in_git = base.get(&cluster).or(desired.get(&cluster)).is_some();
            if !is_in_git && !base.config.allows_delete(&cluster) {
                let note = "allowDelete now names it: if it still exists, it is destroyed with \
                            all its machines";
                self.mark_unknown(&cluster, note);
            }
        }

        for (named, to) in desired.config.shrinking_pools() {
            if base.config.allows_shrink(&named, to) {
                continue;
            }
            let is_named = |key: &&Key| key.kind.is_pool() && key.path() == named.path();
            let pool = imagined.all().map(|(key, _)| key).find(is_named).unwrap_or(&named);
            let size = |side: &Desired| {
                side.get(pool).map_or(Some(0), |it| PoolView(it).stated_replicas())
            };

            if size(base) == Some(to) && size(desired) == Some(to) {
                let note = format!(
                    "allowShrink now names it: if it has been held at more, it shrinks to {to}"
                );
                self.mark_unknown(pool, &note);
            }
        }

        // A code that fits the holds of this very change has been used on those.
        let is_new = |code: &&String| !base.config.approve.contains(code);
        for code in desired.config.approve.iter().filter(is_new) {
            if !self.record.ledger.has_spent_approval(code) {
                let note = format!("approve now has {code}: whatever is held under it goes ahead");
                self.mark_unknown(&settings(), &note);
            }
        }
        if desired.config.max_shrink.is_looser_than(base.config.max_shrink) {
            self.mark_unknown(&settings(), "maxShrink is raised: what it has held may go ahead");
        }
    }

    /// An error holds back every later commit too, and Git does not show since when.
    pub fn mark_unknown_repair(&mut self) {
        if self.errors.is_empty() {
            let note =
                "the base has an error: whatever that has held back goes ahead, deletions too";
            self.mark_unknown(&settings(), note);
        }
    }

    /// Edits that change no object which a preview can see.
    pub fn mark_unknown_inputs(&mut self, desired: &Desired, base: &Desired) {
        self.mark_unknown_ciphertext(desired, base);
        for (key, now) in desired.manifests.iter().filter(|(_, it)| it.unseen_inputs.is_some()) {
            if base.manifests.get(key).is_some_and(|then| then.unseen_inputs != now.unseen_inputs) {
                let note = "its settings or its values change, and Remuda cannot see what it makes; the \
                            warning about it says how to have it rendered";
                self.mark_unknown(key, note);
            }
        }
    }

    /// The agent has the key, and will see whether the data differs.
    fn mark_unknown_ciphertext(&mut self, desired: &Desired, base: &Desired) {
        let is_edited = |source: &Key| {
            let now = &desired.manifests[source];
            let is_alike = |then: &Manifest| {
                then.origin.reads_like(&now.origin) && then.encrypted_inputs == now.encrypted_inputs
            };
            now.is_sealed && !base.manifests.get(source).is_some_and(is_alike)
        };

        for pool in desired.objects() {
            if pool.kind().is_pool()
                && pool.is_switched_on(names::ROLL_ON_CHANGE)
                && base.get(pool.identity()).is_some()
                && let Some(source) =
                    bootstrap_inputs::sources(desired, pool).into_iter().find(is_edited)
            {
                let note = format!(
                    "{source} is encrypted anew: if its data differs, every machine is replaced"
                );
                self.mark_unknown(pool.identity(), &note);
            }
        }
    }

    pub(in crate::plan) fn mark_unknown(&mut self, key: &Key, note: &str) {
        let cluster = match self.membership.clusters(key).first() {
            Some(cluster) => &cluster.name,
            None if key.kind == kinds::CLUSTER => &key.name,
            None => "",
        };
        let forecast = match self.pools.iter().position(|pool| pool.key == *key) {
            Some(index) => &mut self.pools[index],
            None => self.pools.push_mut(PoolForecast::new(key, cluster)),
        };

        forecast.doubt(Certainty::Unknown, note);
        self.baseline.note_pool(key, false);
    }
}
