//! `--reason`, and the terminal as the audience of a command.

use anyhow::Result;
use clap::Args;

use super::{note, print};
use crate::client::Server;
use crate::plan::Agent;
use crate::steer::{Audience, Steering, parse_reason};

#[derive(Args)]
pub struct Reason {
    /// Goes into `remuda history`, with your user name
    #[arg(long, value_name = "TEXT", value_parser = parse_reason)]
    reason: Option<String>,
}

impl Reason {
    pub fn steering<'a>(&'a self, server: &'a Server, agent: &'a Agent) -> Steering<'a> {
        Steering { server, agent, reason: self.reason.as_deref(), audience: &Terminal }
    }
}

struct Terminal;

impl Audience for Terminal {
    fn result(&self, line: &str) -> Result<()> {
        print(&format!("{line}\n"))
    }

    fn remark(&self, line: &str) {
        note(line);
    }
}
