//! `approve`: a person's word on the holds that have one code.

use anyhow::{Context, Result};
use clap::Args;
use jiff::{SignedDuration, Timestamp};

use super::options::Connection;
use super::reason::Reason;
use super::{Exit, print};
use crate::apply::record::edit_record;
use crate::desired::config::is_approval_code;
use crate::plan::records::ledger::Approval;

const LASTS: SignedDuration = SignedDuration::from_hours(24);

#[derive(Args)]
#[command(after_help = "Example:\n  remuda approve 3f9a1c20")]
pub struct Arguments {
    /// As `remuda plan` or `remuda status` printed it
    #[arg(value_parser = parse_code)]
    code: String,
    #[command(flatten)]
    reason: Reason,
}

fn parse_code(text: &str) -> Result<String, &'static str> {
    let code = text.trim().to_lowercase();
    if is_approval_code(&code) { Ok(code) } else { Err("a code is 8 digits and letters a to f") }
}

pub async fn run(Arguments { code, reason }: Arguments, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    let by = server.user_name().await.context("cannot ask the server who you are")?;
    let until = Timestamp::now() + LASTS;

    let approval = Approval { by: by.clone(), until };
    let act = reason.act(&format!("approve {code}"), Vec::new(), by.clone());
    let is_written = edit_record(&server, &connection.agent, |record| {
        record.ledger.approvals.insert(code.clone(), approval.clone());
        record.history.note(act.clone());
        true
    });
    anyhow::ensure!(is_written.await?.is_some(), "this agent has synced nothing yet; check --name");

    print(&format!(
        "{by} approves {code}; the holds that have this code are lifted once, if that is before \
         {until:.0}\n"
    ))?;
    Ok(Exit::Done)
}
