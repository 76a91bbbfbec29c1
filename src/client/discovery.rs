//! Asks a server which kinds it serves.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError};

use futures::future::join_all;
use kube::core::discovery::v2::APIGroupDiscovery;

use super::{ApiError, Server};
use crate::live::{Catalog, Resource};
use crate::object::Kind;
use crate::object::key::split_api_version;

impl Server {
    pub async fn discover(&self) -> Result<Arc<Catalog>, ApiError> {
        let groups = self.api_groups().await?;
        let mut resources = Vec::new();
        for group in groups {
            let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
            for version in group.versions {
                resources.extend(version.resources.into_iter().filter_map(|resource| {
                    if resource.verbs.iter().any(|verb| verb == "watch") {
                        Some(Resource {
                            kind: Kind::new(&name, &resource.response_kind?.kind?),
                            version: version.version.clone()?,
                            plural: resource.resource?,
                            namespaced: resource.scope? == "Namespaced",
                        })
                    } else {
                        None
                    }
                }));
            }
        }

        if resources.is_empty() {
            resources = self.discover_group_by_group().await?;
        }
        let catalog: Arc<Catalog> = Arc::new(resources.into_iter().collect());
        *self.catalog.write().unwrap_or_else(PoisonError::into_inner) = catalog.clone();
        Ok(catalog)
    }

    /// Its version, and each API that it serves, alone and with each of its kinds, as Helm lists them.
    pub async fn capabilities(&self) -> Result<(String, BTreeSet<String>), ApiError> {
        let version =
            self.patiently(|| self.bounded(async { self.client().apiserver_version().await }));
        let (version, groups) = tokio::try_join!(version, self.api_groups())?;
        let mut served = BTreeSet::new();
        for group in groups {
            let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
            for version in group.versions {
                let api = Kind::new(&name, "").api_version(&version.version.unwrap_or_default());
                let kinds = version.resources.into_iter().filter_map(|it| it.response_kind?.kind);
                served.extend(kinds.map(|kind| format!("{api}/{kind}")));
                served.insert(api);
            }
        }
        Ok((version.git_version, served))
    }

    pub(super) async fn api_groups(&self) -> Result<Vec<APIGroupDiscovery>, ApiError> {
        let core = self.patiently(|| {
            self.bounded(async { self.client().list_core_api_versions_aggregated().await })
        });
        let others = self
            .patiently(|| self.bounded(async { self.client().list_api_groups_aggregated().await }));
        let (core, others) = tokio::try_join!(core, others)?;
        Ok(core.items.into_iter().chain(others.items).collect())
    }

    /// For workload clusters before Kubernetes 1.30. A group that fails is most often an add-on
    /// that is down.
    async fn discover_group_by_group(&self) -> Result<Vec<Resource>, ApiError> {
        let client = self.client();
        let core = self.bounded(client.list_core_api_resources("v1")).await?;
        let versions: Vec<_> = self
            .bounded(client.list_api_groups())
            .await?
            .groups
            .into_iter()
            .flat_map(|group| group.versions)
            .collect();
        let others = join_all(
            versions
                .iter()
                .map(|it| self.bounded(client.list_api_group_resources(&it.group_version))),
        )
        .await;

        let mut resources = Vec::new();
        for list in [core].into_iter().chain(others.into_iter().flatten()) {
            let (group, version) = split_api_version(&list.group_version);
            let watched =
                list.resources.into_iter().filter(|it| it.verbs.iter().any(|verb| verb == "watch"));
            resources.extend(watched.map(|it| Resource {
                kind: Kind::new(group, &it.kind),
                version: version.to_owned(),
                plural: it.name,
                namespaced: it.namespaced,
            }));
        }
        Ok(resources)
    }
}
