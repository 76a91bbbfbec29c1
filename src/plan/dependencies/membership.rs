//! Which clusters each object serves, so that a cluster is held, halted and torn down whole.

use std::collections::{BTreeMap, BTreeSet};

use crate::desired::Desired;
use crate::live::Live;
use crate::object::reference::references;
use crate::object::{Key, Object, kinds};
use crate::plan::Agent;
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
    pub fn of(desired: &Desired, live: &Live, agent: &Agent) -> Self {
        let used = |object: &Object| -> Vec<Key> {
            references(object).iter().map(|it| live.catalog.scoped(it.target.clone())).collect()
        };
        let mut membership = Self::default();
        for object in desired.objects() {
            for target in used(object) {
                membership.referrers.entry(target).or_default().insert(object.key());
            }
        }

        let live_objects = live.all().map(|(_, object)| &**object);
        let owned = live_objects.filter(|object| agent.owns(object) || object.is(&kinds::CLUSTER));
        let mut targets = Edges::new();
        let mut roots = Vec::new();
        for object in desired.objects().chain(owned) {
            targets.entry(object.key()).or_default().extend(used(object));
            if let Some(cluster) = object.cluster() {
                roots.push((object.key(), cluster));
            }
        }

        membership.spread(roots, &targets);
        membership.spread(membership.by_file(desired), &targets);
        membership
    }

    /// What nothing refers to, such as a ClusterResourceSet, goes with the only Cluster of its file
    /// and namespace.
    fn by_file(&self, desired: &Desired) -> Vec<(Key, Key)> {
        let mut clusters: BTreeMap<(&str, &str), Vec<&Key>> = BTreeMap::new();
        for (key, manifest) in &desired.manifests {
            if key.kind == kinds::CLUSTER {
                clusters.entry((manifest.origin.file(), &key.namespace)).or_default().push(key);
            }
        }

        let mut roots = Vec::new();
        for (key, manifest) in &desired.manifests {
            if self.clusters(key).is_empty()
                && let Some(near) = clusters.get(&(manifest.origin.file(), &key.namespace))
                && let [only] = near[..]
            {
                roots.push((key.clone(), only.clone()));
            }
        }
        roots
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

    /// The objects in Git that name it.
    pub fn referrers(&self, key: &Key) -> &BTreeSet<Key> {
        self.referrers.get(key).unwrap_or(&NONE)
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
        let namespace = kinds::NAMESPACE.key("", &key.namespace);
        if self.is_everything || self.broken.contains(key) || self.broken.contains(&namespace) {
            return true;
        }

        let clusters = self.membership.clusters(key);
        if clusters.is_empty() {
            self.broken.iter().any(|broken| broken.namespace == key.namespace)
        } else {
            clusters.iter().all(|cluster| self.clusters.contains(cluster))
        }
    }

    /// Whether a broken object may be the successor or a user of this one, which is to be deleted.
    pub fn may_concern(&self, doomed: &Key) -> bool {
        let clusters = self.membership.clusters(doomed);
        let exists = |cluster: &Key| !self.membership.clusters(cluster).is_empty();
        // A mistyped reference or cluster name hides where an object belongs.
        let is_astray = |broken: &Key| !self.membership.clusters(broken).iter().any(exists);
        let is_near = |broken: &Key| broken.namespace == doomed.namespace;

        self.covers(doomed)
            || clusters.iter().any(|cluster| self.clusters.contains(cluster))
            || doomed.namespace.is_empty() && !self.broken.is_empty()
            || self.broken.iter().any(|broken| is_near(broken) && is_astray(broken))
    }
}
