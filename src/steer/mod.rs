//! A person's word on a live fleet, as the commands and the console both give it.
//!
//! Everything is done with that person's own rights, and noted in the history under their name.

mod approve;
mod clusters;
pub mod replace;

use anyhow::Result;
use jiff::Timestamp;

pub use self::approve::parse_code;
pub use self::clusters::forget;
use crate::apply::record::edit_record;
use crate::client::Server;
use crate::object::Key;
use crate::plan::records::history::Act;
use crate::plan::{Agent, Record};

const MANAGER: &str = "remuda-command";
const MAX_REASON_CHARS: usize = 500;

/// Hears of each step as it is taken, so a failure halfway hides none.
pub trait Audience: Sync {
    fn result(&self, line: &str) -> Result<()>;
    /// Progress, or trouble that stops nothing.
    fn remark(&self, line: &str);
}

#[derive(Clone, Copy)]
pub struct Steering<'a> {
    pub server: &'a Server,
    pub agent: &'a Agent,
    pub reason: Option<&'a str>,
    pub audience: &'a dyn Audience,
}

pub fn parse_reason(text: &str) -> Result<String, String> {
    if text.chars().count() > MAX_REASON_CHARS {
        Err(format!("use at most {MAX_REASON_CHARS} characters"))
    } else {
        Ok(text.to_owned())
    }
}

impl Steering<'_> {
    fn act(self, command: &str, objects: Vec<Key>, by: String) -> Act {
        Act {
            time: Timestamp::now(),
            command: command.to_owned(),
            objects,
            by,
            reason: self.reason.map(str::to_owned),
        }
    }

    /// The command stands even if this fails: it needs a right that the command does not.
    async fn record(self, command: &str, objects: Vec<Key>) -> Option<Record> {
        let by = self.server.user_name().await.unwrap_or_else(|_| "someone".to_owned());
        let act = self.act(command, objects, by);
        let written = edit_record(self.server, self.agent, |record| {
            record.history.note(act.clone());
            true
        });
        written.await.unwrap_or_else(|error| {
            self.audience.remark(&format!("warning: the history will not show this: {error:#}"));
            None
        })
    }
}
