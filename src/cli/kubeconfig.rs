use anyhow::{Context, Result};
use clap::Args;

use super::naming::{ClusterName, NamespaceFlag};
use super::options::Connection;
use super::{Exit, print};
use crate::api::contract;

#[derive(Args)]
#[command(after_help = "Example:\n  (umask 077; remuda kubeconfig prod/eu-1 > eu-1.kubeconfig)")]
pub struct Arguments {
    /// NAMESPACE/NAME, or a NAME
    cluster: ClusterName,
    #[command(flatten)]
    namespace_flag: NamespaceFlag,
}

pub async fn run(
    Arguments { cluster, namespace_flag }: Arguments,
    connection: Connection,
) -> Result<Exit> {
    let server = connection.connect().await?;
    let cluster = namespace_flag.resolve(&cluster, &server)?;
    let key = contract::kubeconfig_secret(&cluster);
    let text = server.get(&key).await?.and_then(|secret| secret.secret_text("value"));
    print(&text.with_context(|| {
        format!("{cluster} has no kubeconfig in {key}; `remuda status` shows how far it is")
    })?)?;
    Ok(Exit::Done)
}
