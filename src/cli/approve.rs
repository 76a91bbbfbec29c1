//! `approve`: a person's word on the holds that have one code.

use anyhow::Result;
use clap::Args;

use super::Exit;
use super::options::Connection;
use super::reason::Reason;
use crate::steer::parse_code;

#[derive(Args)]
#[command(after_help = "Example:\n  remuda approve 3f9a1c20")]
pub struct Arguments {
    /// As `remuda plan` or `remuda status` printed it
    #[arg(value_parser = parse_code)]
    code: String,
    #[command(flatten)]
    reason: Reason,
}

pub async fn run(Arguments { code, reason }: Arguments, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    reason.steering(&server, &connection.agent).approve(&code).await.map(|()| Exit::Done)
}
