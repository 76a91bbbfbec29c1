//! Asks a workload cluster what runs on its Nodes.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use kube::api::ListParams;

use super::{Server, kubeconfig};
use crate::api::{Key, contract, kinds};
use crate::fleet::survey::{Survey, survey};

const DEADLINE: Duration = Duration::from_secs(15);

pub async fn take(management: &Server, cluster: &Key) -> Result<Survey> {
    let key = contract::kubeconfig_secret(cluster);
    let secret = management.get(&key).await.ok().flatten().with_context(|| format!("cannot read {key}"))?;
    let ask = async {
        let workload = kubeconfig::connect(&secret).await?;
        let all = async |kind| workload.find(&kind, "", ListParams::default()).await;
        let (nodes, pods, budgets) =
            tokio::try_join!(all(kinds::NODE), all(kinds::POD), all(kinds::DISRUPTION_BUDGET))?;
        Ok(survey(&nodes, &pods, &budgets, Timestamp::now()))
    };
    tokio::time::timeout(DEADLINE, ask).await.context("its API server does not answer")?
}
