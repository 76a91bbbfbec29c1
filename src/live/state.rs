//! The objects on the server, as plain data for decisions to read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::survey::Survey;
use super::{Catalog, Tenancy};
use crate::api::contract;
use crate::api::layout::Layout;
use crate::api::view::ClusterView;
use crate::object::{Key, Kind, Object, kinds};

type Index<By> = BTreeMap<By, BTreeSet<Key>>;

#[derive(Clone, Debug, Default)]
pub struct Live {
    pub catalog: Arc<Catalog>,
    pub scope: Arc<super::Scope>,
    /// The kinds of which every object is known.
    /// Of any other kind, a missing object may well exist.
    pub listed: BTreeSet<Kind>,
    /// Those among them that are listed only in the scope's namespaces.
    pub confined: BTreeSet<Kind>,
    /// By Cluster, for those that have been asked.
    pub surveys: BTreeMap<Key, Arc<Survey>>,
    /// What the server publishes, by kind and version, for those that have been asked about.
    pub schemas: BTreeMap<(Kind, String), Arc<Value>>,
    /// By name, for the namespaces that have been looked through.
    pub tenancies: BTreeMap<String, Tenancy>,
    /// Each object at the preferred version of its kind.
    objects: BTreeMap<Key, Arc<Object>>,
    /// Objects at the other versions in which Git declares them.
    alternates: BTreeMap<(String, Key), Arc<Object>>,
    by_controller: Index<Key>,
    by_cluster: Index<Key>,
    by_provider_id: Index<String>,
    by_part: Index<Key>,
    /// For each controller, the children that have gone since it last changed itself.
    departed: Index<Key>,
}

impl Live {
    pub fn get(&self, key: &Key) -> Option<&Arc<Object>> {
        self.objects.get(key)
    }

    /// Whether an object of this kind in this namespace would be here, if it existed.
    pub fn has_listed(&self, kind: &Kind, namespace: &str) -> bool {
        self.listed.contains(kind)
            && (!self.confined.contains(kind) || self.scope.has_namespace(namespace))
    }

    /// The object at `version`, or failing that at the preferred one.
    pub fn get_as(&self, key: &Key, version: &str) -> Option<&Arc<Object>> {
        let preferred = self.get(key)?;
        if preferred.version() == version {
            return Some(preferred);
        }
        self.alternates.get(&(version.to_owned(), key.clone())).or(Some(preferred))
    }

    /// The OpenAPI document that has the object's kind at its version.
    pub fn schema(&self, object: &Object) -> Option<&Value> {
        self.schemas.get(&(object.kind(), object.version().to_owned())).map(|document| &**document)
    }

    pub fn layout(&self, object: &Object) -> Layout<'_> {
        self.schema(object)
            .map_or(Layout::UNKNOWN, |document| Layout::published(document, &object.kind()))
    }

    pub fn all(&self) -> impl Iterator<Item = (&Key, &Arc<Object>)> {
        self.objects.iter()
    }

    pub fn of_kind<'a>(&'a self, kind: &Kind) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        let kind = kind.clone();
        self.objects
            .range(kind.key("", "")..)
            .take_while(move |(key, _)| key.kind == kind)
            .map(|(_, object)| object)
    }

    pub fn in_namespace<'a>(
        &'a self,
        kind: &Kind,
        namespace: &str,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        let first = kind.key(namespace, "");
        let from = self.objects.range(first.clone()..);
        from.take_while(move |(key, _)| key.kind == first.kind && key.namespace == first.namespace)
            .map(|(_, object)| object)
    }

    /// The objects of `kind` that `controller` controls.
    pub fn children(&self, controller: &Key, kind: &Kind) -> Vec<Arc<Object>> {
        self.lookup(self.by_controller.get(controller))
            .filter(|object| object.is(kind))
            .cloned()
            .collect()
    }

    /// Names that follow from a controller's version come up again until it changes, also those of
    /// children that are gone.
    pub fn is_unused(&self, child: &Key, controller: &Key) -> bool {
        self.get(child).is_none()
            && !self.departed.get(controller).is_some_and(|gone| gone.contains(child))
    }

    /// The objects that say that they belong to `cluster`, and the Cluster itself.
    pub fn members<'a>(&'a self, cluster: &Key) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        self.lookup(self.by_cluster.get(cluster))
    }

    pub fn members_of_kind<'a>(
        &'a self,
        cluster: &Key,
        kind: Kind,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        self.lookup(self.by_cluster.get(cluster)).filter(move |member| member.is(&kind))
    }

    /// The Cluster that `object` belongs to.
    pub fn cluster_of(&self, object: &Object) -> Option<&Object> {
        self.get(&object.cluster()?).map(Arc::as_ref)
    }

    /// The Clusters whose infrastructure or control plane is `part`.
    pub fn built_on<'a>(&'a self, part: &'a Key) -> impl Iterator<Item = &'a Arc<Object>> {
        self.lookup(self.by_part.get(part))
    }

    pub fn with_provider_id(&self, id: &str, kind: &Kind) -> Vec<Arc<Object>> {
        self.lookup(self.by_provider_id.get(id)).filter(|object| object.is(kind)).cloned().collect()
    }

    /// The Machines of a pool of any kind.
    pub fn machines(&self, pool: &Key) -> Vec<Arc<Object>> {
        let sets = self.children(pool, &kinds::MACHINE_SET);
        let of_sets = sets.iter().flat_map(|set| self.children(&set.key(), &kinds::MACHINE));
        of_sets.chain(self.children(pool, &kinds::MACHINE)).collect()
    }

    fn lookup<'a>(
        &'a self,
        keys: Option<&'a BTreeSet<Key>>,
    ) -> impl Iterator<Item = &'a Arc<Object>> {
        keys.into_iter().flatten().filter_map(|key| self.objects.get(key))
    }

    /// What the server serves and publishes, for work that should not hold up the watches.
    pub fn without_objects(&self) -> Self {
        Self { catalog: self.catalog.clone(), schemas: self.schemas.clone(), ..Self::default() }
    }

    /// Adds or replaces an object at its kind's preferred version, and returns what was there.
    pub fn insert(&mut self, object: Arc<Object>) -> Option<Arc<Object>> {
        let key = object.key();
        let old = self.take(&key);
        self.index(&key, &object, true);
        self.objects.insert(key, object);
        old
    }

    pub fn remove(&mut self, key: &Key) -> Option<Arc<Object>> {
        let old = self.take(key)?;
        self.surveys.remove(key);
        let controller =
            old.controller().filter(|controller| self.objects.contains_key(controller));
        update(&mut self.departed, controller, key, true);
        Some(old)
    }

    fn take(&mut self, key: &Key) -> Option<Arc<Object>> {
        let old = self.objects.remove(key)?;
        self.departed.remove(key);
        self.index(key, &old, false);
        Some(old)
    }

    pub fn alternates(&mut self) -> &mut BTreeMap<(String, Key), Arc<Object>> {
        &mut self.alternates
    }

    fn index(&mut self, key: &Key, object: &Object, is_present: bool) {
        update(&mut self.by_controller, object.controller(), key, is_present);
        update(&mut self.by_cluster, object.cluster(), key, is_present);
        if key.kind == kinds::CLUSTER {
            for part in ClusterView(object).parts() {
                update(&mut self.by_part, Some(part), key, is_present);
            }
        }

        update(
            &mut self.by_provider_id,
            contract::provider_id(object).map(str::to_owned),
            key,
            is_present,
        );
    }
}

impl FromIterator<Object> for Live {
    /// A server that holds these objects and no others.
    fn from_iter<T: IntoIterator<Item = Object>>(objects: T) -> Self {
        let mut live = Self::default();
        for object in objects {
            live.listed.insert(object.kind());
            live.insert(Arc::new(object));
        }
        live
    }
}

fn update<By: Ord>(index: &mut Index<By>, by: Option<By>, key: &Key, is_present: bool) {
    let Some(by) = by else { return };
    if is_present {
        index.entry(by).or_default().insert(key.clone());
    } else if index.get_mut(&by).is_some_and(|keys| keys.remove(key) && keys.is_empty()) {
        index.remove(&by);
    }
}
