//! Lifts the holds that have one code.

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::Steering;
use crate::apply::record::edit_record;
use crate::desired::config::is_approval_code;
use crate::plan::records::ledger::Approval;

const LASTS: SignedDuration = SignedDuration::from_hours(24);

pub fn parse_code(text: &str) -> Result<String, &'static str> {
    let code = text.trim().to_lowercase();
    if is_approval_code(&code) { Ok(code) } else { Err("a code is 8 digits and letters a to f") }
}

impl Steering<'_> {
    pub async fn approve(self, code: &str) -> Result<()> {
        let by = self.server.user_name().await.context("cannot ask the server who you are")?;
        let until = Timestamp::now() + LASTS;

        let approval = Approval { by: by.clone(), until };
        let act = self.act(&format!("approve {code}"), Vec::new(), by.clone());
        let is_written = edit_record(self.server, self.agent, |record| {
            record.ledger.approvals.insert(code.to_owned(), approval.clone());
            record.history.note(act.clone());
            true
        });
        ensure!(is_written.await?.is_some(), "this agent has synced nothing yet; check --name");

        self.audience.result(&format!(
            "{by} approves {code}; the holds that have this code are lifted once, if that is before \
             {until:.0}"
        ))
    }
}
