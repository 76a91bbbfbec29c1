//! Watches a few objects of a kind, where the cache would hold all of them.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use kube::api::{ListParams, WatchEvent, WatchParams};
use tokio::sync::watch;

use super::watch::{FIRST_PAUSE, GONE, LONGEST_SILENCE, MAX_PAUSE, WATCH_SECONDS};
use super::wire::Received;
use super::{ApiError, Server};
use crate::object::{Key, Kind, Object};
use crate::process::backoff::Backoff;

pub struct Selection {
    pub kind: Kind,
    /// Empty for all.
    pub namespace: String,
    /// A field selector.
    pub fields: String,
}

#[derive(Clone, Default)]
pub struct Selected {
    /// As they were last seen.
    pub objects: BTreeMap<Key, Object>,
    /// `None` until the server has answered or failed to.
    pub outcome: Option<Result<(), ApiError>>,
}

impl Selection {
    /// A role that names this object under `resourceNames` is enough.
    pub fn one(Key { kind, namespace, name }: Key) -> Self {
        Self { kind, namespace, fields: format!("metadata.name={name}") }
    }

    pub async fn keep_current(self, server: Server, selected: watch::Sender<Selected>) {
        let mut backoff = Backoff::new(FIRST_PAUSE, MAX_PAUSE);
        loop {
            match self.follow(&server, &selected, &mut backoff).await {
                Err(error) if error.code() != Some(GONE) => {
                    selected.send_modify(|it| it.outcome = Some(Err(error)));
                }
                _ => {}
            }
            tokio::time::sleep(backoff.next_delay()).await;
        }
    }

    /// The list is short, so each watch starts with one.
    async fn follow(
        &self,
        server: &Server,
        selected: &watch::Sender<Selected>,
        backoff: &mut Backoff,
    ) -> Result<(), ApiError> {
        let resource = server.resource(&self.kind, None)?;
        let filter = ListParams::default().fields(&self.fields);
        let listing = server.pages(&resource, &self.namespace, filter).await?;
        let objects = listing.objects.into_iter().map(|it| (it.key(), it)).collect();
        selected.send_modify(|it| it.objects = objects);

        let params = WatchParams::default().fields(&self.fields).timeout(WATCH_SECONDS);
        let path = resource.path(&self.namespace);
        let mut events = server.watch_at(path, &params, &listing.version).await?;
        selected.send_modify(|it| it.outcome = Some(Ok(())));

        while let Some(event) =
            tokio::time::timeout(LONGEST_SILENCE, events.try_next()).await.unwrap_or(Ok(None))?
        {
            match event {
                WatchEvent::Added(Received(object)) | WatchEvent::Modified(Received(object)) => {
                    selected.send_modify(|it| drop(it.objects.insert(object.key(), object)));
                }
                WatchEvent::Deleted(Received(object)) => {
                    selected.send_modify(|it| drop(it.objects.remove(object.identity())));
                }
                WatchEvent::Bookmark(_) => {}
                WatchEvent::Error(status) => {
                    return Err(ApiError::of(kube::Error::Api(status), server.url()));
                }
            }
            backoff.reset();
        }
        Ok(())
    }
}
