//! Keeps one resource in the store up to date, for as long as the task lives.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::TryStreamExt;
use kube::api::WatchEvent;

use super::store::Store;
use super::wire::Received;
use super::{ApiError, Resource, Server};

const WATCH_SECONDS: u32 = 280;
/// A server sends a bookmark every minute. Without one the connection may have died, and the watch is resumed on another.
const LONGEST_SILENCE: Duration = Duration::from_secs(75);
const MAX_PAUSE: Duration = Duration::from_secs(15);
const GONE: u16 = 410;

pub async fn keep_current(server: Server, store: Arc<Mutex<Store>>, mut resource: Resource, listed_at: String) {
    let mut version = Some(listed_at);
    let mut pause = Duration::ZERO;
    loop {
        match follow(&server, &store, &resource, &mut version).await {
            Ok(()) => pause = Duration::ZERO,
            Err(error) => {
                // Events may have been lost, or the server restored. Only a list tells.
                version = None;
                if error.code() != Some(GONE) && pause.is_zero() {
                    tracing::warn!("the watch on {} broke: {error}", resource.kind);
                }
                if error.is_unserved()
                    && let Ok(catalog) = server.discover().await
                {
                    resource = store.lock().unwrap_or_else(PoisonError::into_inner).successor(resource, catalog);
                }
                pause = (pause * 2).clamp(Duration::from_millis(200), MAX_PAUSE);
            }
        }
        tokio::time::sleep(pause.max(Duration::from_millis(50))).await;
    }
}

async fn follow(
    server: &Server,
    store: &Mutex<Store>,
    resource: &Resource,
    version: &mut Option<String>,
) -> Result<(), ApiError> {
    let store = || store.lock().unwrap_or_else(PoisonError::into_inner);
    let version = match version {
        Some(version) => version,
        None => {
            let listing = server.list(resource).await?;
            let version = version.insert(listing.version.clone());
            store().listed(resource, listing);
            version
        }
    };
    let mut events = server.watch(resource, version, WATCH_SECONDS).await?;
    while let Some(event) = tokio::time::timeout(LONGEST_SILENCE, events.try_next()).await.unwrap_or(Ok(None))? {
        let (object, is_deleted) = match event {
            WatchEvent::Added(Received(object)) | WatchEvent::Modified(Received(object)) => (object, false),
            WatchEvent::Deleted(Received(object)) => (object, true),
            WatchEvent::Bookmark(mark) => {
                *version = mark.metadata.resource_version;
                continue;
            }
            WatchEvent::Error(status) => return Err(ApiError::of(kube::Error::Api(status), server.url())),
        };
        *version = object.resource_version().to_owned();
        store().watched(object, is_deleted);
    }
    Ok(())
}
