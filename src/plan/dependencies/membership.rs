//! Which clusters each object serves, so that a cluster is held, halted and torn down whole.

use std::collections::{BTreeMap, BTreeSet};

use crate::object::reference::references;
use crate::object::{Key, kinds};
use crate::plan::PlanInput;
use crate::text::Problem;

type Edges = BTreeMap<Key, BTreeSet<Key>>;

static NONE: BTreeSet<Key> = BTreeSet::new();

#[derive(Default)]
pub struct Membership {
    /// Under Git's names and under live ones.
    clusters: Edges,
    /// In Git.
    referrers: Edges,
}

/// What a set of errors holds back.
pub struct Withheld<'a> {
    membership: &'a Membership,
    is_everything: bool,
    broken: BTreeSet<Key>,
    clusters: BTreeSet<&'a Key>,
}

impl Membership {
    pub fn of(PlanInput { desired, live, agent, .. }: PlanInput) -> Self {
        let (mut membership, mut targets, mut roots) = (Self::default(), Edges::new(), Vec::new());
        let owned = live
            .all()
            .map(|(_, object)| &**object)
            .filter(|object| agent.owns(object) || object.is(&kinds::CLUSTER));
        for (object, is_declared) in desired
            .objects()
            .map(|object| (object, true))
            .chain(owned.map(|object| (object, false)))
        {
            let key = object.key();
            for target in references(object)
                .iter()
                .map(|reference| live.catalog.scoped(reference.target.clone()))
            {
                if is_declared {
                    membership.referrers.entry(target.clone()).or_default().insert(key.clone());
                }
                targets.entry(key.clone()).or_default().insert(target);
            }
            roots.extend(object.cluster().map(|cluster| (key, cluster)));
        }
        membership.spread(roots, &targets);
        // What nothing refers to, such as a ClusterResourceSet, goes with the Clusters of its file
        // and namespace.
        let mut by_file: BTreeMap<(&str, &str), Vec<&Key>> = BTreeMap::new();
        for (key, manifest) in
            desired.manifests.iter().filter(|(key, _)| key.kind == kinds::CLUSTER)
        {
            by_file.entry((manifest.origin.file(), &key.namespace)).or_default().push(key);
        }
        let loose = desired.manifests.iter().filter(|(key, _)| membership.clusters(key).is_empty());
        let roots = loose.filter_map(|(key, manifest)| {
            match by_file.get(&(manifest.origin.file(), &key.namespace))?[..] {
                [only] => Some((key.clone(), only.clone())),
                _ => None,
            }
        });
        let roots = roots.collect();
        membership.spread(roots, &targets);
        membership
    }

    fn spread(&mut self, mut pending: Vec<(Key, Key)>, targets: &Edges) {
        while let Some((key, cluster)) = pending.pop() {
            let next = targets
                .get(&key)
                .into_iter()
                .flatten()
                .filter(|target| target.kind != kinds::CLUSTER);
            if self.clusters.entry(key).or_default().insert(cluster.clone()) {
                pending.extend(next.map(|target| (target.clone(), cluster.clone())));
            }
        }
    }

    pub fn clusters(&self, key: &Key) -> &BTreeSet<Key> {
        self.clusters.get(key).unwrap_or(&NONE)
    }

    pub fn members(&self, of: &BTreeSet<&Key>) -> impl Iterator<Item = &Key> {
        self.clusters
            .iter()
            .filter(|(_, clusters)| clusters.iter().any(|cluster| of.contains(cluster)))
            .map(|(key, _)| key)
    }

    /// Whether `key` is one of `doomed`, or part of a Cluster that is.
    pub fn goes_with(&self, key: &Key, doomed: &[Key]) -> bool {
        doomed.iter().any(|other| other == key || self.clusters(key).contains(other))
    }

    pub fn withheld(&self, errors: &[Problem]) -> Withheld<'_> {
        let mut pending: Vec<&Key> =
            errors.iter().filter_map(|error| error.object.as_ref()).collect();
        let is_everything = pending.len() < errors.len();
        let mut broken = BTreeSet::new();
        while let Some(key) = pending.pop() {
            if broken.insert(key.clone()) {
                pending.extend(self.referrers.get(key).into_iter().flatten());
            }
        }
        let clusters = broken.iter().flat_map(|key| self.clusters(key)).collect();
        Withheld { membership: self, is_everything, broken, clusters }
    }
}

impl Withheld<'_> {
    /// An object that a sound cluster needs is let through.
    /// One that serves no cluster waits for its namespace.
    pub fn covers(&self, key: &Key) -> bool {
        let clusters = self.membership.clusters(key);
        let is_near = |broken: &Key| {
            broken.namespace == key.namespace
                || broken.kind == kinds::NAMESPACE && broken.name == key.namespace
        };
        self.is_everything
            || self.broken.contains(key)
            || self.broken.contains(&kinds::NAMESPACE.key("", &key.namespace))
            || if clusters.is_empty() {
                self.broken.iter().any(is_near)
            } else {
                clusters.iter().all(|cluster| self.clusters.contains(cluster))
            }
    }
}
