//! Runs a program so that neither it nor its children outlive the call, or the agent.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

pub const LEASH_COMMAND: &str = "leash";
const DEADLINE: &str = "DEADLINE";
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// Waits for standard input to close, which it does however the parent ends, and then kills its
/// process group.
pub fn leash() -> Result<()> {
    let is_leader = rustix::process::getpgrp() == rustix::process::getpid();
    ensure!(
        is_leader && !std::io::IsTerminal::is_terminal(&std::io::stdin()),
        "this command is only for Remuda's own use"
    );
    let (ended, end) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        ended.send(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).is_ok())
    });
    // A parent that is frozen enforces no deadline.
    end.recv_timeout(humantime::parse_duration(&std::env::var(DEADLINE)?)?).ok();
    Ok(rustix::process::kill_current_process_group(rustix::process::Signal::KILL)?)
}

/// Dropping the future kills the program.
pub async fn run<'a>(
    program: &Path,
    deadline: std::time::Duration,
    input: &[u8],
    variables: impl Iterator<Item = (&'a String, &'a String)>,
) -> Result<Vec<u8>> {
    let leash = Command::new(crate::process::executable::own_program()?)
        .arg(LEASH_COMMAND)
        .env_clear()
        .env(DEADLINE, humantime::format_duration(deadline).to_string())
        .stdin(Stdio::piped())
        .process_group(0)
        .spawn()?;

    let mut child = Command::new(program)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .envs(variables)
        .current_dir(program.parent().unwrap_or(program))
        .process_group(leash.id().context("the leash has ended")?.try_into()?)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .with_context(|| {
            format!(
                "cannot start {}; check that it is executable, and that its first line names an \
             interpreter and does not end in CRLF",
                program.display()
            )
        })?;
    let stdin = child.stdin.take();

    let stdout = child.stdout.take();
    let stderr = child.stderr.take();
    let feed = async {
        // A program may answer without reading all of it.
        stdin.context("it has no input")?.write_all(input).await.ok();
        anyhow::Ok(())
    };
    let end = async {
        let status = child.wait().await?;
        // What it left running would keep the pipes open.
        drop(leash);
        anyhow::Ok(status)
    };
    let ((), status, out, err) = tokio::try_join!(feed, end, bounded(stdout), bounded(stderr))?;
    let complaint = String::from_utf8_lossy(&err);
    ensure!(
        status.success(),
        "it ended with {status}: {}",
        complaint.trim_end().lines().last().unwrap_or_default()
    );
    Ok(out)
}

async fn bounded(pipe: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.context("it has no output")?.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes).await?;
    ensure!(
        bytes.len() as u64 <= MAX_OUTPUT_BYTES,
        "it printed over {} MiB, which is the limit",
        MAX_OUTPUT_BYTES >> 20
    );
    Ok(bytes)
}
