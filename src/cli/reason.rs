//! `--reason`, and the note of a command in the history.

use clap::Args;
use jiff::Timestamp;

use super::note;
use crate::apply::record::edit_record;
use crate::client::Server;
use crate::object::Key;
use crate::plan::records::history::Act;
use crate::plan::{Agent, Record};

const MAX_CHARS: usize = 500;

#[derive(Args)]
pub struct Reason {
    /// Goes into `remuda history`, with your user name
    #[arg(long, value_name = "TEXT", value_parser = short)]
    reason: Option<String>,
}

fn short(text: &str) -> Result<String, String> {
    if text.chars().count() > MAX_CHARS {
        Err(format!("use at most {MAX_CHARS} characters"))
    } else {
        Ok(text.to_owned())
    }
}

impl Reason {
    pub fn text(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    pub fn act(&self, command: &str, objects: Vec<Key>, by: String) -> Act {
        Act {
            time: Timestamp::now(),
            command: command.to_owned(),
            objects,
            by,
            reason: self.reason.clone(),
        }
    }

    /// The command stands even if this fails: it needs a right that the command does not.
    pub async fn record(
        &self,
        server: &Server,
        agent: &Agent,
        command: &str,
        objects: Vec<Key>,
    ) -> Option<Record> {
        let act = self.act(
            command,
            objects,
            server.user_name().await.unwrap_or_else(|_| "someone".to_owned()),
        );
        let written = edit_record(server, agent, |record| {
            record.history.note(act.clone());
            true
        });
        written
            .await
            .inspect_err(|error| {
                note(&format!("warning: the history will not show this: {error:#}"))
            })
            .ok()?
    }
}
