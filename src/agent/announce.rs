//! Tells others how the agent stands: in its GitSync object, and as a commit status.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::watch;

use crate::apply::{SyncPhase, SyncStatus, Syncer};
use crate::forge::{Brand, Forge, Verdict};
use crate::plan::Agent;

const RETRY: Duration = Duration::from_secs(15);

pub async fn in_cluster(
    syncer: Arc<Syncer>,
    source: String,
    mut sync_statuses: watch::Receiver<SyncStatus>,
) {
    let mut outcome = Ok(());
    while let Some(sync_status) = next(&mut sync_statuses, &outcome).await {
        outcome =
            syncer.publish(&source, &sync_status).await.context("cannot write the GitSync object");
    }
}

/// After a failure the same standing comes again, unless a newer one does first.
async fn next(
    sync_statuses: &mut watch::Receiver<SyncStatus>,
    last: &Result<()>,
) -> Option<SyncStatus> {
    match last {
        Ok(()) => sync_statuses.changed().await.ok()?,
        Err(error) => {
            tracing::warn!("{}", crate::text::printable(&format!("{error:#}")));
            tokio::time::timeout(RETRY, sync_statuses.changed()).await.ok();
        }
    }
    Some(sync_statuses.borrow_and_update().clone())
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Forge")]
#[group(requires_all = ["forge", "forge_project", "forge_token_file"])]
pub struct Statuses {
    /// Report each commit's result there, as a commit status
    #[arg(long, required = false)]
    forge: Brand,
    /// The repository, as OWNER/NAME
    #[arg(long, required = false, value_name = "PATH")]
    forge_project: String,
    /// A token that may set statuses; it is read anew each time
    #[arg(long, required = false, value_name = "FILE")]
    forge_token_file: PathBuf,
    /// The API of a server of your own, such as https://git.example.com/api/v4
    #[arg(long, value_name = "URL")]
    forge_api: Option<String>,
}

impl Statuses {
    pub(super) async fn announce(
        self,
        agent: Agent,
        mut sync_statuses: watch::Receiver<SyncStatus>,
    ) {
        let mut told: Option<(String, Verdict)> = None;
        let mut outcome = Ok(());
        while let Some(sync_status) = next(&mut sync_statuses, &outcome).await {
            outcome = Ok(());
            let verdict = match sync_status.state {
                SyncPhase::Settled => Verdict::Success,
                SyncPhase::Failed => Verdict::Failure,
                SyncPhase::Held
                    if sync_status.held.iter().any(|hold| !hold.guard().is_pacing()) =>
                {
                    Verdict::Failure
                }
                _ => Verdict::Pending,
            };

            // What befalls the fleet after a commit has been rolled out is not that commit's
            // result.
            let is_news = |id: &String| {
                told.as_ref().is_none_or(|(last, said)| {
                    last != id || ![verdict, Verdict::Success].contains(said)
                })
            };

            if let Some(commit) = sync_status
                .commit
                .as_ref()
                .filter(|commit| !sync_status.is_unreachable && is_news(&commit.id))
            {
                outcome = self
                    .post(&agent, &commit.id, verdict, &sync_status.message())
                    .await
                    .context("cannot set the commit status");
                told = if outcome.is_ok() { Some((commit.id.clone(), verdict)) } else { told };
            }
        }
    }

    async fn post(
        &self,
        agent: &Agent,
        commit: &str,
        verdict: Verdict,
        message: &str,
    ) -> Result<()> {
        let public = if self.forge == Brand::Github {
            "https://api.github.com"
        } else {
            "https://gitlab.com/api/v4"
        };
        let token = tokio::fs::read_to_string(&self.forge_token_file)
            .await
            .context("cannot read --forge-token-file")?;
        let forge = Forge::new(
            self.forge,
            self.forge_api.as_deref().unwrap_or(public),
            &self.forge_project,
            &token,
        )?;
        forge
            .set_status(commit, &format!("{}/sync", agent.field_manager()), verdict, message, None)
            .await
    }
}
