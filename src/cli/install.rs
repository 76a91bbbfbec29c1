use anyhow::Result;
use clap::Args;

use super::options::Connection;
use super::{Exit, print};
use crate::api::crd;
use crate::apply::install::{Outcome, install};
use crate::client::Cache;
use crate::text::yaml;

#[derive(Args)]
pub struct Arguments {
    /// Print the CRDs instead; needs no cluster
    #[arg(long)]
    print: bool,
}

pub async fn run(arguments: Arguments, connection: Connection) -> Result<Exit> {
    if arguments.print {
        print(
            &crd::all()
                .iter()
                .map(|crd| format!("---\n{}", yaml::emit(crd.tree())))
                .collect::<String>(),
        )?;
        return Ok(Exit::Done);
    }

    for (key, outcome) in install(&Cache::listing(connection.connect().await?)).await? {
        print(&match outcome {
            Outcome::Installed => format!("installed {}\n", key.name),
            Outcome::LeftAlone => {
                format!("left {} alone: someone else installed Cluster API here\n", key.name)
            }
        })?;
    }
    Ok(Exit::Done)
}
