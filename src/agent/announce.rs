//! Tells others how the agent stands: in its GitSync object, and as a commit status.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::watch;

use crate::apply::{SyncPhase, SyncStatus, Syncer};
use crate::forge::{Brand, Forge, Status, Verdict};
use crate::plan::{Agent, Guard, Hold};
use crate::source::{App, AppFlags};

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
#[group(requires_all = ["forge", "forge_project"])]
pub struct Statuses {
    /// Report each commit's result there, as a commit status
    #[arg(long, required = false)]
    forge: Brand,
    /// The repository, as OWNER/NAME
    #[arg(long, required = false, value_name = "PATH")]
    forge_project: String,
    /// A token that may set statuses; it is read anew each time [default: the GitHub App's]
    #[arg(long, value_name = "FILE")]
    forge_token_file: Option<PathBuf>,
    /// The API of a server of your own, such as https://git.example.com/api/v4
    #[arg(long, value_name = "URL")]
    forge_api: Option<String>,
    #[arg(skip)]
    app: Option<Arc<App>>,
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
    /// Fails unless the flags give an API and a way to log in to it.
    pub fn with_login(self, flags: &AppFlags) -> Result<Self> {
        let api = self.api()?;
        if self.forge_token_file.is_some() {
            return Ok(self);
        }
        let app = flags.app(api, &self.forge_project, serde_json::json!({"statuses": "write"}));
        let app = app
            .filter(|_| self.forge == Brand::Github)
            .context("--forge needs --forge-token-file, or on GitHub an App")?;
        Ok(Self { app: Some(app.into()), ..self })
    }

    fn api(&self) -> Result<&str> {
        let public = match self.forge {
            Brand::Github => Some("https://api.github.com"),
            Brand::Gitlab => Some("https://gitlab.com/api/v4"),
            Brand::Gitea => None,
        };
        self.forge_api
            .as_deref()
            .or(public)
            .context("Gitea and Forgejo need --forge-api, such as https://git.example.com/api/v1")
    }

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
        let token = match &self.app {
            Some(app) => app.token().await?,
            None => {
                let file = self.forge_token_file.clone().unwrap_or_default();
                tokio::fs::read_to_string(file).await.context("cannot read --forge-token-file")?
            }
        };
        let forge = Forge::new(self.forge, self.api()?, &self.forge_project, &token)?;
        let name = &format!("{}/sync", agent.field_manager());
        let outcome = forge
            .set_status(&Status {
                commit,
                name,
                verdict,
                text: message,
                link: None,
                pipeline: None,
            })
            .await;
        if let (Err(_), Some(app)) = (&outcome, &self.app) {
            app.forget().await;
        }
        outcome.map(drop)
    }
}
