//! Keeps one resource in the store up to date, for as long as the task lives.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use kube::api::WatchEvent;

use super::store::Store;
use super::wire::Received;
use super::{ApiError, Server};
use crate::live::Resource;
use crate::process::backoff::Backoff;

pub const WATCH_SECONDS: u32 = 280;
/// A server sends a bookmark every minute.
/// Without one the connection may have died, and the watch is resumed on another.
pub const LONGEST_SILENCE: Duration = Duration::from_secs(75);
const LEAST_PAUSE: Duration = Duration::from_millis(50);
pub const FIRST_PAUSE: Duration = Duration::from_millis(200);
pub const MAX_PAUSE: Duration = Duration::from_secs(15);
pub const GONE: u16 = 410;

pub async fn keep_current(
    server: Server,
    store: Arc<Mutex<Store>>,
    mut resource: Resource,
    namespace: String,
    listed_at: String,
) {
    let mut version = Some(listed_at);
    let mut backoff = Backoff::new(FIRST_PAUSE, MAX_PAUSE);
    loop {
        let started = Instant::now();
        let mut pause = LEAST_PAUSE;
        match follow(&server, &store, &resource, &namespace, &mut version).await {
            Ok(()) => backoff.reset(),
            Err(error) => {
                // Events may have been lost, or the server restored. Only a list tells.
                version = None;
                if error.code() != Some(GONE) && backoff.failures() == 0 {
                    tracing::warn!("the watch on {} broke: {error}", resource.kind);
                }
                note_break(&store, &resource, &error);
                if error.is_unserved()
                    && let Ok(catalog) = server.discover().await
                {
                    resource = store
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .successor(resource, &namespace, catalog);
                }
                pause = next_pause(&mut backoff, started.elapsed());
            }
        }
        tokio::time::sleep(pause).await;
    }
}

/// A list that is due anyway, or a kind that has gone, leaves nothing out of date.
fn note_break(store: &Mutex<Store>, resource: &Resource, error: &ApiError) {
    let broken = &mut store.lock().unwrap_or_else(PoisonError::into_inner).broken;
    if error.is_unserved() {
        broken.remove(&resource.kind);
    } else if error.code() != Some(GONE) {
        broken.insert(resource.kind.clone(), error.clone());
    }
}

/// A load balancer may break every watch in the end, and drift must not wait the longer for each.
fn next_pause(backoff: &mut Backoff, lasted: Duration) -> Duration {
    if lasted > MAX_PAUSE {
        backoff.reset();
    }
    backoff.next_delay()
}

async fn follow(
    server: &Server,
    store: &Mutex<Store>,
    resource: &Resource,
    namespace: &str,
    version: &mut Option<String>,
) -> Result<(), ApiError> {
    let store = || store.lock().unwrap_or_else(PoisonError::into_inner);
    let version = match version {
        Some(version) => version,
        None => {
            let listing = server.list(resource, namespace).await?;
            let version = version.insert(listing.version.clone());
            store().listed(resource, namespace, listing);
            version
        }
    };
    let mut events = server.watch(resource, namespace, version, WATCH_SECONDS).await?;
    store().broken.remove(&resource.kind);

    while let Some(event) =
        tokio::time::timeout(LONGEST_SILENCE, events.try_next()).await.unwrap_or(Ok(None))?
    {
        let (object, is_deleted) = match event {
            WatchEvent::Added(Received(object)) | WatchEvent::Modified(Received(object)) => {
                (object, false)
            }
            WatchEvent::Deleted(Received(object)) => (object, true),
            WatchEvent::Bookmark(mark) => {
                *version = mark.metadata.resource_version;
                continue;
            }
            WatchEvent::Error(status) => {
                return Err(ApiError::of(kube::Error::Api(status), server.url()));
            }
        };
        *version = object.resource_version().to_owned();
        store().watched(object, is_deleted);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_breaks_in_quick_succession_lengthen_the_pause() {
        let mut backoff = Backoff::new(FIRST_PAUSE, MAX_PAUSE);
        let mut after =
            |lasted| next_pause(&mut backoff, Duration::from_millis(lasted)).as_millis();
        let pauses: Vec<_> = (0..8).map(|_| after(5)).collect();
        assert_eq!([pauses[0], pauses[1], pauses[7], after(60_000)], [200, 400, 15_000, 200]);
    }
}
