//! A server together with what is known of it. Writes go through it, so that it always shows them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::future::try_join_all;
use kube::api::ListParams;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinHandle;

use super::store::Store;
use super::{ApiError, CacheEvent, Server, watch};
use crate::api::layout::Layout;
use crate::live::{Catalog, Live, Resource, Tenancy};
use crate::object::{Json, Key, Kind, Object, Write};

#[derive(Clone)]
pub struct Cache {
    pub server: Server,
    store: Arc<Mutex<Store>>,
    /// `None` for a cache that only lists, and so needs no right to watch.
    watches: Option<Arc<tokio::sync::Mutex<BTreeMap<Resource, Watch>>>>,
    /// Where a list brings what this has already, the two share one copy.
    lender: Option<Arc<Mutex<Store>>>,
}

struct Watch(JoinHandle<()>);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Cache {
    pub fn listing(server: Server) -> Self {
        let mut store = Store::default();
        store.live.catalog = server.catalog();
        Self { server, store: Arc::new(Mutex::new(store)), watches: None, lender: None }
    }

    pub fn watching(server: Server) -> Self {
        Self { watches: Some(Arc::default()), ..Self::listing(server) }
    }

    pub fn within(self, scope: impl Into<Arc<crate::live::Scope>>) -> Self {
        self.store().live.scope = scope.into();
        self
    }

    /// An empty cache that only lists, for a decision that must not rest on a watch.
    pub fn afresh(&self) -> Self {
        let fresh = Self::listing(self.server.clone()).within(self.read(|live| live.scope.clone()));
        let schemas = self.read(|live| live.schemas.clone());
        fresh.store().live.schemas = schemas;
        Self { lender: Some(self.store.clone()), ..fresh }
    }

    pub fn is_watching(&self) -> bool {
        self.watches.is_some()
    }

    /// Why what is known may be out of date, while a watch is down.
    pub fn broken_watch(&self) -> Option<ApiError> {
        self.store().broken.values().next().cloned()
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `look` holds up every watch, so it has to be brief.
    pub fn read<T>(&self, look: impl FnOnce(&Live) -> T) -> T {
        look(&self.store().live)
    }

    /// Tells of every object that is known now, and then of every change.
    pub fn subscribe(&self) -> UnboundedReceiver<CacheEvent> {
        let (sender, receiver) = unbounded_channel();
        let mut store = self.store();
        for (_, object) in store.live.all() {
            sender.send(CacheEvent { old: None, new: Some(object.clone()) }).ok();
        }
        store.subscribers.push(sender);
        receiver
    }

    pub async fn discover(&self) -> Result<Arc<Catalog>, ApiError> {
        let catalog = self.server.discover().await?;
        self.store().live.catalog = catalog.clone();
        Ok(catalog)
    }

    /// Returns once every object of these resources is known.
    /// A cache that only lists, lists them anew.
    pub async fn follow(&self, resources: &BTreeSet<Resource>) -> Result<(), ApiError> {
        let Some(watches) = &self.watches else {
            return try_join_all(resources.iter().map(|resource| self.list(resource)))
                .await
                .map(drop);
        };

        let mut watches = watches.lock().await;
        let catalog = self.server.catalog();
        self.store().live.catalog = catalog.clone();
        // The watch of a version that has gone moves on to the preferred one, until that has a
        // watch of its own.
        watches.retain(|Resource { kind, version, .. }, _| match catalog.preferred(kind) {
            Some(preferred) => {
                catalog.at(kind, version).is_some() || !resources.contains(preferred)
            }
            None => {
                self.store().live.listed.remove(kind);
                false
            }
        });

        let missing: Vec<&Resource> =
            resources.iter().filter(|resource| !watches.contains_key(resource)).collect();
        let versions = try_join_all(missing.iter().map(|resource| self.list(resource))).await?;
        for (resource, version) in missing.into_iter().zip(versions) {
            let task = watch::keep_current(
                self.server.clone(),
                self.store.clone(),
                resource.clone(),
                version,
            );
            watches.insert(resource.clone(), Watch(tokio::spawn(task)));
        }
        Ok(())
    }

    pub async fn follow_kinds(&self, kinds: &[Kind]) -> Result<(), ApiError> {
        if kinds.iter().any(|kind| self.server.resource(kind, None).is_err()) {
            self.discover().await?;
        }
        self.follow(
            &kinds.iter().map(|kind| self.server.resource(kind, None)).collect::<Result<_, _>>()?,
        )
        .await
    }

    async fn list(&self, resource: &Resource) -> Result<String, ApiError> {
        let mut listing = self.server.list(resource).await?;
        if let Some(lender) = &self.lender {
            let lender = lender.lock().unwrap_or_else(PoisonError::into_inner);
            for object in &mut listing.objects {
                if let Some(same) =
                    lender.live.get(object.identity()).filter(|known| ***known == *object)
                {
                    *object = Object::clone(same);
                }
            }
        }

        let version = listing.version.clone();
        self.store().listed(resource, listing);
        Ok(version)
    }

    /// Reads past the cache, and corrects it.
    pub async fn refresh(&self, key: &Key) -> Result<Option<Object>, ApiError> {
        let believed = self.read(|live| live.get(key).cloned());
        let found = self.server.get(key).await?;
        match (&found, believed) {
            (Some(object), _) => self.store().answered(object.clone()),
            (None, Some(believed)) => self.store().bury(key, believed.uid()),
            (None, None) => {}
        }
        Ok(found)
    }

    /// Reads past the cache every object of `kind` in a namespace that has a label, or every one.
    pub async fn refresh_all(
        &self,
        kind: &Kind,
        namespace: &str,
        label: Option<(&str, &str)>,
    ) -> Result<(), ApiError> {
        let is_meant = |object: &&Arc<Object>| {
            object.namespace() == namespace
                && label.is_none_or(|(name, value)| object.label(name) == Some(value))
        };
        let mut missing: BTreeSet<Key> = self
            .read(|live| live.of_kind(kind).filter(is_meant).map(|object| object.key()).collect());
        let label_selector = label.map(|(name, value)| format!("{name}={value}"));

        for object in self
            .server
            .find(kind, namespace, ListParams { label_selector, ..ListParams::default() })
            .await?
        {
            missing.remove(&object.key());
            self.store().answered(object);
        }
        try_join_all(missing.iter().map(|key| self.refresh(key))).await.map(drop)
    }

    /// A failure forgets the survey before it.
    pub async fn survey(&self, cluster: &Key) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.read(|live| live.scope.has_namespace(&cluster.namespace)),
            "it is outside --namespaces"
        );
        let survey = super::survey::take(&self.server, cluster).await;
        let surveys = &mut self.store().live.surveys;
        surveys.remove(cluster);
        surveys.insert(cluster.clone(), survey?.into());
        Ok(())
    }

    /// Returns whether a schema is new, or has changed.
    /// One that is not published yet is passed over.
    pub async fn learn_schemas(&self, resources: BTreeSet<&Resource>) -> Result<bool, ApiError> {
        let mut groups: BTreeMap<String, Vec<&Resource>> = BTreeMap::new();
        for resource in resources {
            groups.entry(resource.root()).or_default().push(resource);
        }

        let learn = async |(root, resources): (String, Vec<&Resource>)| {
            let kinds: Vec<&Kind> = resources.iter().map(|resource| &resource.kind).collect();
            let document = match self.server.schemas(&root, &kinds).await {
                Err(error) if error.is_passing() => return Err(error),
                Err(_) => return Ok(false),
                Ok(document) => Arc::new(document),
            };
            let live = &mut self.store().live;
            let mut is_news = false;
            for Resource { kind, version, .. } in resources {
                let before = live.schemas.insert((kind.clone(), version.clone()), document.clone());
                is_news |= before.is_none_or(|before| {
                    Layout::published(&before, kind) != Layout::published(&document, kind)
                });
            }
            Ok(is_news)
        };
        Ok(try_join_all(groups.into_iter().map(learn)).await?.contains(&true))
    }

    /// What held the namespace last time is looked for first, which spares a list of every kind.
    pub async fn look_through(&self, namespace: &str) -> Tenancy {
        if let Some(Tenancy::Occupied(key)) =
            self.read(|live| live.tenancies.get(namespace).cloned())
            && self.server.get(&key).await.is_ok_and(|found| found.is_some())
        {
            return Tenancy::Occupied(key);
        }

        let tenancy = self.server.tenancy(namespace).await;
        let known = &mut self.store().live.tenancies;
        known.remove(namespace);
        // That it is vacant holds only for the moment.
        if matches!(tenancy, Tenancy::Occupied(_)) {
            known.insert(namespace.to_owned(), tenancy.clone());
        }
        tenancy
    }

    pub async fn write(&self, write: &Write, manager: &str) -> Result<(), ApiError> {
        let key = write.key();
        let answer = match self.server.write(write, manager, false).await {
            Ok(answer) => answer,
            Err(error) if error.is_conflict() || error.is_not_found() => {
                let is_gone = self.refresh(&key).await?.is_none() && error.is_not_found();
                return if matches!(write, Write::Delete { .. }) && is_gone {
                    Ok(())
                } else {
                    Err(error)
                };
            }
            // The answer may have been lost after the write took effect.
            Err(error @ ApiError::Unreachable { .. }) => {
                return self.refresh(&key).await.and(Err(error));
            }
            Err(error) => return Err(error),
        };
        let is_held = !answer.items("/metadata/finalizers").is_empty()
            || !answer.items("/spec/finalizers").is_empty();

        match write {
            Write::Delete { uid, .. } if !answer.is_terminating() => self.store().bury(&key, uid),
            // The answer to the removal of the last finalizer still lists it.
            Write::Patch(_, patch)
                if answer.is_terminating() && patch["metadata"].get("finalizers").is_some() =>
            {
                self.refresh(&key).await?;
            }
            _ if answer.is_terminating() && !is_held => drop(self.refresh(&key).await?),
            _ => self.store().answered(answer),
        }
        Ok(())
    }
}
