//! Reads the source whenever it may have changed, apart from the sync loop, so that a slow fetch delays no repair.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::watch;
use tokio::task::{JoinSet, spawn_blocking};

use crate::render::{Desired, Options, render};
use crate::source::{DirectoryWatch, Source};

pub struct Feed {
    pub source: Source,
    pub options: Options,
    pub interval: Duration,
}

#[derive(Clone, Default)]
pub struct Reading {
    /// The latest that could be read. It stays through a failure.
    pub desired: Option<Arc<Desired>>,
    pub failure: Option<String>,
}

impl Feed {
    /// `fallback` is the commit to hold the fleet to, if the source cannot be read at first.
    pub(super) fn start(self, fallback: Option<String>, tasks: &mut JoinSet<()>) -> Result<watch::Receiver<Reading>> {
        let (sender, receiver) = watch::channel(Reading::default());
        let directory = self.source.watch()?;
        tracing::info!("following {}", self.source.describe());
        tasks.spawn(Arc::new(self).run(directory, fallback, sender));
        Ok(receiver)
    }

    async fn run(
        self: Arc<Self>,
        mut directory: Option<DirectoryWatch>,
        fallback: Option<String>,
        sender: watch::Sender<Reading>,
    ) {
        let fallback = fallback.filter(|_| directory.is_none());
        loop {
            let (feed, before, fallback) = (self.clone(), sender.borrow().clone(), fallback.clone());
            let Ok(reading) = spawn_blocking(move || feed.read(before, fallback.as_deref())).await else { return };
            // Files that changed while they were being read may show a state that never was.
            if !directory.as_ref().is_some_and(DirectoryWatch::is_stale) {
                sender.send_replace(reading);
            }
            match &mut directory {
                Some(directory) => {
                    drop(tokio::time::timeout(self.interval.max(Duration::from_secs(10)), directory.changed()).await)
                }
                None => tokio::time::sleep(self.interval).await,
            }
        }
    }

    fn read(&self, before: Reading, fallback: Option<&str>) -> Reading {
        let latest = self.source.fetch().and_then(|snapshot| match &before.desired {
            Some(desired) if snapshot.commit.is_some() && snapshot.commit == desired.commit => Ok(desired.clone()),
            _ => Ok(Arc::new(render(&snapshot, &self.options)?)),
        });
        match latest {
            Ok(desired) => Reading { desired: Some(desired), failure: None },
            Err(error) => {
                let recalled = || render(&self.source.recall(fallback?).ok()?, &self.options).ok().map(Arc::new);
                Reading { desired: before.desired.or_else(recalled), failure: Some(format!("{error:#}")) }
            }
        }
    }
}
