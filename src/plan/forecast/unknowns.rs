//! Changes from the base that may remove machines, although a preview cannot see what they act on.

use crate::desired::Desired;
use crate::live::Live;
use crate::object::{Key, kinds, names};
use crate::plan::revision::bootstrap_inputs;
use crate::plan::{Certainty, Plan, PoolForecast};

impl Plan {
    /// What a guard holds is live and no longer in Git, so a server that is imagined from the base
    /// lacks it.
    pub fn mark_unknown_consents(&mut self, desired: &Desired, base: &Desired, imagined: &Live) {
        for cluster in desired.config.doomed_clusters() {
            if !base.config.allows_delete(&cluster)
                && base.get(&cluster).or(desired.get(&cluster)).is_none()
            {
                self.doubt(
                    &cluster,
                    "allowDelete now names it: if it still exists, it is destroyed with all its machines",
                );
            }
        }
        for (named, to) in desired
            .config
            .shrinking_pools()
            .filter(|(pool, to)| !base.config.allows_shrink(pool, *to))
        {
            let is_named = |key: &&Key| key.kind.is_pool() && key.path() == named.path();
            let pool = imagined.all().map(|(key, _)| key).find(is_named).unwrap_or(&named);
            let size = |side: &Desired| {
                side.get(pool).map_or(Some(0), |it| it["spec"]["replicas"].as_u64())
            };
            if [size(base), size(desired)] == [Some(to.into()); 2] {
                self.doubt(
                    pool,
                    &format!(
                        "allowShrink now names it: if it has been held at more, it shrinks to {to}"
                    ),
                );
            }
        }
    }

    /// The agent has the key, and will see whether the data differs.
    pub fn mark_unknown_ciphertext(&mut self, desired: &Desired, base: &Desired) {
        let rolling = desired
            .objects()
            .filter(|it| it.kind().is_pool() && it.is_switched_on(names::ROLL_ON_CHANGE));
        for pool in rolling.filter(|pool| base.get(pool.identity()).is_some()) {
            let is_edited = |source: &Key| {
                let now = &desired.manifests[source];
                now.is_sealed
                    && base
                        .manifests
                        .get(source)
                        .is_none_or(|then| !then.origin.reads_like(&now.origin))
            };
            if let Some(source) =
                bootstrap_inputs::sources(desired, pool).into_iter().find(is_edited)
            {
                self.doubt(
                    &pool.key(),
                    &format!(
                        "{source} is encrypted anew: if its data differs, every machine is replaced"
                    ),
                );
            }
        }
    }

    fn doubt(&mut self, key: &Key, note: &str) {
        let cluster = self
            .membership
            .clusters(key)
            .first()
            .or(Some(key).filter(|key| key.kind == kinds::CLUSTER));
        let fresh = PoolForecast::new(key, cluster.map_or("", |cluster| &cluster.name));
        let pool_forecast = match self.pools.iter().position(|pool| pool.key == *key) {
            Some(index) => &mut self.pools[index],
            None => self.pools.push_mut(fresh),
        };
        pool_forecast.certainty = Certainty::Unknown;
        pool_forecast.notes.push(note.to_owned());
        self.baseline.disown(key);
    }
}
