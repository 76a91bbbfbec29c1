//! The part of a fleet that an edit touches, so that drift is put right without planning the rest.

use std::collections::BTreeSet;

use crate::desired::Desired;
use crate::live::Live;
use crate::object::reference::references;
use crate::object::{Key, kinds};
use crate::plan::Plan;
use crate::plan::guards::hand_over::{APPLIERS, helm_records, helm_release};

impl Plan {
    /// The clusters of the `edited` objects, whole.
    /// `None` if one of those belonged to no cluster in this plan.
    pub fn neighbourhood(
        &self,
        edited: &BTreeSet<Key>,
        desired: &Desired,
        live: &Live,
    ) -> Option<(Desired, Live)> {
        let mut clusters: BTreeSet<&Key> = BTreeSet::new();
        for key in edited {
            clusters.extend(Some(self.membership.clusters(key)).filter(|found| !found.is_empty())?);
        }
        let declared: Vec<&Key> = self.membership.members(&clusters).collect();
        let mut keys: BTreeSet<Key> = declared.iter().copied().cloned().collect();
        for member in clusters.iter().flat_map(|cluster| live.members(cluster)) {
            keys.extend(
                references(member)
                    .iter()
                    .map(|reference| reference.target.clone())
                    .chain([member.key()]),
            );
        }
        let namespaces: BTreeSet<Key> =
            keys.iter().map(|key| kinds::NAMESPACE.key("", &key.namespace)).collect();
        let releases: BTreeSet<(&str, &str)> =
            keys.iter().filter_map(|key| helm_release(live.get(key)?)).collect();
        let records =
            releases.into_iter().flat_map(|(namespace, name)| helm_records(live, namespace, name));
        let appliers = APPLIERS
            .into_iter()
            .flat_map(|kind| live.of_kind(&kind))
            .map(|applier| applier.identity());
        keys.extend(records.chain(appliers).cloned());
        Some((
            desired.part(declared.into_iter().chain(&namespaces)),
            live.part(keys.iter().chain(&namespaces)),
        ))
    }
}
