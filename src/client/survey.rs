//! Asks a workload cluster what runs on its Nodes.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use kube::api::ListParams;

use super::{ApiError, Server, kubeconfig};
use crate::api::contract;
use crate::fleet::survey::survey;
use crate::live::survey::Survey;
use crate::object::{Key, kinds};

const DEADLINE: Duration = Duration::from_secs(15);
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

/// Machines are chosen without it if it fails, which cannot be undone, so one bad answer is not
/// enough.
pub async fn take(management: &Server, cluster: &Key) -> Result<Survey> {
    let insist = async {
        let mut pauses = PAUSES.into_iter();
        loop {
            match (ask(management, cluster).await, pauses.next()) {
                (Err(error), Some(pause)) if ApiError::passing(&error).is_some() => {
                    tokio::time::sleep(pause).await
                }
                (answer, _) => return answer,
            }
        }
    };
    tokio::time::timeout(DEADLINE, insist).await.context("its API server does not answer")?
}

async fn ask(management: &Server, cluster: &Key) -> Result<Survey> {
    let key = contract::kubeconfig_secret(cluster);
    let secret = management.get(&key).await.with_context(|| format!("cannot read {key}"))?;
    let workload =
        kubeconfig::connect(&secret.with_context(|| format!("there is no {key}"))?).await?;
    let all = async |kind| workload.find(&kind, "", ListParams::default()).await;
    let (nodes, pods, budgets) =
        tokio::try_join!(all(kinds::NODE), all(kinds::POD), all(kinds::DISRUPTION_BUDGET))?;
    Ok(survey(&nodes, &pods, &budgets, Timestamp::now()))
}
