//! The command line: one file a subcommand.

mod actuator;
mod dev;
mod install;
mod options;
mod plan;
mod quickstart;
mod render;
mod resume;
mod run;
mod status;
mod sync;

use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::api::Problem;
use crate::report::printable;
use options::Connection;

/// Keeps Cluster API clusters equal to a Git repository, and says beforehand which machines a change will replace.
#[derive(Parser)]
#[command(
    name = "remuda",
    version,
    after_help = "Try it, with simulated machines:  remuda dev\n\n\
    Exit status: 0 done; 1 changes found (plan --exit-code); 2 error; 3 a guard held something back."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Command {
    /// Start a local control plane and an agent with simulated machines
    Dev(dev::Arguments),
    /// Install Remuda's CRDs; never overwrites one that someone else installed
    Install(install::Arguments),
    /// Print the objects as a fresh install would get them; needs no cluster
    Render(render::Arguments),
    /// Show what a sync would do to objects and machines; writes nothing
    Plan(plan::Arguments),
    /// Apply the source once; runs no reconcilers
    Sync(sync::Arguments),
    /// Run the agent: follow the source, repair drift, and reconcile machines
    Run(run::Arguments),
    /// Show the fleet as a tree
    Status(status::Arguments),
    /// Let a Cluster that was deleted by hand be built again from Git
    Resume(resume::Arguments),
    /// For authors of `exec` actuators
    #[command(subcommand)]
    Actuator(actuator::Command),
}

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Done = 0,
    Changes = 1,
    Failed = 2,
    Held = 3,
}

pub fn main() -> ExitCode {
    if std::env::args_os().skip(1).eq([crate::actuator::exec::LEASH_COMMAND]) {
        crate::actuator::exec::leash().unwrap_or_else(|error| note(&format!("error: {error:#}")));
        return ExitCode::from(Exit::Failed as u8);
    }
    let cli = Cli::parse();
    let filter = EnvFilter::try_from_env("REMUDA_LOG").unwrap_or_else(|_| EnvFilter::new("remuda=info"));
    let has_colour =
        std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(has_colour)
        .with_target(false)
        .init();
    let exit = execute(cli).unwrap_or_else(|error| {
        note(&format!("error: {error:#}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn execute(Cli { command, connection }: Cli) -> Result<Exit> {
    crate::choose_cryptography();
    crate::source::limit_network_waits()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(async {
        match command {
            Command::Dev(arguments) => until_signal(dev::run(arguments, connection)).await,
            Command::Install(arguments) => install::run(arguments, connection).await,
            Command::Render(arguments) => render::run(&arguments),
            Command::Plan(arguments) => plan::run(arguments, connection).await,
            Command::Sync(arguments) => sync::run(arguments, connection).await,
            Command::Run(arguments) => until_signal(run::run(arguments, connection)).await,
            Command::Status(arguments) => status::run(arguments, connection).await,
            Command::Actuator(command) => actuator::run(command).await,
            Command::Resume(arguments) => resume::run(arguments, connection).await,
        }
    });
    // A fetch may be stuck on the network, and cannot be cancelled.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    exit
}

/// Stopping between any two writes is safe, so there is nothing to finish first.
async fn until_signal(work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        exit = work => exit,
        _ = interrupt.recv() => Ok(Exit::Done),
        _ = terminate.recv() => Ok(Exit::Done),
    }
}

/// A result, on standard output. A reader that has had enough is no error.
fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// A line of progress or trouble, on standard error.
fn note(text: &str) {
    writeln!(std::io::stderr(), "{}", printable(text)).ok();
}

fn note_all(label: &str, problems: &[Problem]) {
    problems.iter().for_each(|problem| note(&format!("{label}: {problem}")));
}
