use anyhow::{Context, Result};
use clap::Args;

use super::options::{Connection, cluster};
use super::{Exit, print};
use crate::api::{Key, contract};

#[derive(Args)]
#[command(after_help = "Example:\n  (umask 077; remuda kubeconfig prod/eu-1 > eu-1.kubeconfig)")]
pub struct Arguments {
    /// NAMESPACE/NAME, or a NAME in the namespace `default`
    #[arg(value_parser = cluster)]
    cluster: Key,
}

pub async fn run(Arguments { cluster }: Arguments, connection: Connection) -> Result<Exit> {
    let key = contract::kubeconfig_secret(&cluster);
    let text = connection.connect().await?.get(&key).await?.and_then(|secret| secret.secret_text("value"));
    print(
        &text.with_context(|| format!("{cluster} has no kubeconfig in {key}; `remuda status` shows how far it is"))?,
    )?;
    Ok(Exit::Done)
}
