//! The kinds that a server serves.

use std::collections::BTreeMap;

use crate::object::{Key, Kind, kinds};

/// A kind at one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub kind: Kind,
    pub version: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Resource {
    /// The start of the group's and version's paths, such as `api/v1`.
    pub fn root(&self) -> String {
        let prefix = if self.kind.group.is_empty() { "api" } else { "apis" };
        format!("{prefix}/{}", self.kind.api_version(&self.version))
    }

    /// An empty namespace stands for all of them.
    pub fn path(&self, namespace: &str) -> String {
        if self.namespaced && !namespace.is_empty() {
            format!("/{}/namespaces/{namespace}/{}", self.root(), self.plural)
        } else {
            format!("/{}/{}", self.root(), self.plural)
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalog(BTreeMap<Kind, Vec<Resource>>);

impl FromIterator<Resource> for Catalog {
    /// The first version of each kind is the preferred one.
    fn from_iter<T: IntoIterator<Item = Resource>>(resources: T) -> Self {
        let mut catalog = Self::default();
        for resource in resources {
            catalog.0.entry(resource.kind.clone()).or_default().push(resource);
        }
        catalog
    }
}

impl Catalog {
    pub fn versions(&self, kind: &Kind) -> &[Resource] {
        self.0.get(kind).map_or(&[], Vec::as_slice)
    }

    pub fn preferred(&self, kind: &Kind) -> Option<&Resource> {
        self.versions(kind).first()
    }

    pub fn at(&self, kind: &Kind, version: &str) -> Option<&Resource> {
        self.versions(kind).iter().find(|resource| resource.version == version)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.0.keys()
    }

    /// Cluster API's kinds of pools, with those of control planes.
    pub fn pools(&self) -> Vec<Kind> {
        self.kinds().filter(|kind| kind.is_cluster_api() && kind.is_pool()).cloned().collect()
    }

    /// The kinds that show how a fleet stands.
    pub fn fleet(&self) -> Vec<Kind> {
        [self.pools(), vec![kinds::CLUSTER, kinds::MACHINE]].concat()
    }

    /// A reference to an object of a cluster-scoped kind does not say that it has no namespace.
    pub fn scoped(&self, key: Key) -> Key {
        let is_global = self.preferred(&key.kind).is_some_and(|resource| !resource.namespaced);
        if is_global { Key { namespace: String::new(), ..key } } else { key }
    }
}
