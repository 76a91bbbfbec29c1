//! `ui`: the web console, on the user's own kubeconfig.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::options::{Connection, read_text};
use super::{Exit, note, print, stop_signal};
use crate::console::{Console, Settings};

const MIN_TOKEN_CHARS: usize = 16;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  remuda ui\n  remuda ui --read-only --public-host fleet.example.com --token-file token"
)]
pub struct Arguments {
    /// Any other address than loopback needs --read-only [default: 127.0.0.1:7330, or a free port]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Offer and accept no approval, pause, resume or replacement
    #[arg(long)]
    read_only: bool,
    /// A name by which browsers reach it through a proxy; repeatable, and needs --read-only
    #[arg(long = "public-host", value_name = "NAME")]
    public_hosts: Vec<String>,
    /// The token, for a proxy to send as `Authorization: Bearer` [default: a random one]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

fn read_token(file: &Path) -> Result<String> {
    let token = read_text(file)?.trim().to_owned();
    ensure!(
        token.len() >= MIN_TOKEN_CHARS && token.chars().all(|it| it.is_ascii_graphic()),
        "{} has to hold one word of at least {MIN_TOKEN_CHARS} characters; `openssl rand -hex 24` makes one",
        file.display()
    );
    Ok(token)
}

pub async fn run(arguments: Arguments, connection: Connection) -> Result<Exit> {
    let settings = Settings {
        listen: arguments.listen,
        is_read_only: arguments.read_only,
        public_hosts: arguments.public_hosts,
        token: arguments.token_file.as_deref().map(read_token).transpose()?,
    };
    let server = connection.connect().await?;
    let stop = stop_signal()?;
    let mut console = Console::start(server, connection.agent, settings).await?;

    note("Open this address in a browser. Ctrl-C stops the console.");
    print(&format!("{}\n", console.address))?;
    tokio::select! {
        _ = stop => Ok(Exit::Done),
        error = console.failure() => Err(error),
    }
}
