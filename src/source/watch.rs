//! Tells when a directory's files have changed.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{Config, Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::watch;

/// Editors and `git checkout` write in steps, and half a save must not read as a deletion.
const QUIET: Duration = Duration::from_millis(200);

pub struct DirectoryWatch {
    _watcher: RecommendedWatcher,
    changes: watch::Receiver<()>,
}

impl DirectoryWatch {
    pub(super) fn new(directory: &Path) -> Result<Self> {
        let (sender, changes) = watch::channel(());
        let on_event = move |event: notify::Result<Event>| {
            let in_git = |path: &std::path::PathBuf| {
                path.components().any(|part| part.as_os_str() == ".git")
            };
            let is_noise = |event: Event| {
                event.kind.is_access()
                    || (!event.paths.is_empty() && event.paths.iter().all(in_git))
            };
            if !event.is_ok_and(is_noise) {
                sender.send_replace(());
            }
        };
        let mut watcher =
            RecommendedWatcher::new(on_event, Config::default().with_follow_symlinks(false))?;
        watcher
            .watch(directory, RecursiveMode::Recursive)
            .with_context(|| format!("cannot watch {}", directory.display()))?;
        Ok(Self { _watcher: watcher, changes })
    }

    /// Waits for a change, and then for the writing to stop.
    pub async fn changed(&mut self) {
        if self.changes.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
        for _ in 0..25 {
            if tokio::time::timeout(QUIET, self.changes.changed()).await.is_err() {
                return;
            }
        }
    }

    /// Whether something changed since `changed` last returned.
    pub fn is_stale(&self) -> bool {
        self.changes.has_changed().unwrap_or(false)
    }
}
