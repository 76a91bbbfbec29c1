//! Tells others how the agent stands: in its GitSync object, and as a commit status.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::watch;

use crate::apply::{SyncPhase, SyncStatus, Syncer};
use crate::forge::{Brand, Forge, Verdict};
use crate::plan::{Agent, Guard, Hold};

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

/// To wait for an approval, or to be paused, is part of a rollout.
fn is_refusal(hold: &Hold) -> bool {
    let is_expected =
        hold.is_of_a_turn() && matches!(hold.guard(), Guard::Approval | Guard::Paused);
    !hold.guard().is_pacing() && !is_expected
}

/// The commit to which the last leader may have given no final status.
pub async fn left_pending(syncer: &Syncer) -> Option<String> {
    let last = syncer.published().await?.history.into_iter().next()?;
    let is_open =
        [SyncPhase::Progressing, SyncPhase::Held].iter().any(|it| it.name() == last.result);
    is_open.then_some(last.commit)
}

impl Statuses {
    pub(super) async fn announce(
        self,
        agent: Agent,
        left_pending: Option<String>,
        mut sync_statuses: watch::Receiver<SyncStatus>,
    ) {
        let mut told: Option<(String, Verdict)> = None;
        // The commit whose status may still say that it is under way.
        let mut pending = left_pending;
        let mut outcome = Ok(());
        while let Some(sync_status) = next(&mut sync_statuses, &outcome).await {
            outcome = Ok(());
            let verdict = match sync_status.state {
                SyncPhase::Settled => Verdict::Success,
                SyncPhase::Failed | SyncPhase::Stalled => Verdict::Failure,
                SyncPhase::Held if sync_status.held.iter().any(is_refusal) => Verdict::Failure,
                _ => Verdict::Pending,
            };

            // What befalls the fleet after a commit has been rolled out is not that commit's
            // result.
            let is_news = |id: &String| {
                told.as_ref().is_none_or(|(last, said)| {
                    last != id || ![verdict, Verdict::Success].contains(said)
                })
            };

            let Some(commit) = sync_status.commit.as_ref().filter(|_| !sync_status.is_unreachable)
            else {
                continue;
            };
            if let Some(former) = pending.take_if(|former| *former != commit.id) {
                let message = format!("Superseded by {:.8} before it was rolled out", commit.id);
                // It may have been force-pushed away, so it gets one try.
                if let Err(error) = self.post(&agent, &former, Verdict::Superseded, &message).await
                {
                    tracing::warn!(
                        "cannot close the status of {former:.8}: {}",
                        crate::text::printable(&format!("{error:#}"))
                    );
                }
            }
            if is_news(&commit.id) {
                outcome = self
                    .post(&agent, &commit.id, verdict, &sync_status.message())
                    .await
                    .context("cannot set the commit status");
                if outcome.is_ok() {
                    told = Some((commit.id.clone(), verdict));
                    pending = (verdict == Verdict::Pending).then(|| commit.id.clone());
                }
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
