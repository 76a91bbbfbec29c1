use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;

use super::options::{Connection, Reading, read};
use super::{Exit, note, note_all, print};
use crate::apply::{Pass, SyncStatus, Syncer};
use crate::client::Cache;
use crate::desired::Desired;
use crate::fleet::diagnosis;
use crate::object::Key;
use crate::plan::{Dirty, Plan};
use crate::render::with_skipped_commits;
use crate::report;
use crate::text::printable;

/// Templates refer to templates, and each round frees the next for collection.
const ROUNDS: usize = 8;

#[derive(Args)]
#[command(
    after_help = "Example:\n  remuda sync https://git.example.com/fleet.git --ref v12 --wait --timeout 1h"
)]
pub struct Arguments {
    /// A directory, or a Git URL
    source: String,
    /// Plan again until all is rolled out and collected
    #[arg(long)]
    wait: bool,
    /// Give up after this long, such as 90s or 1h
    #[arg(long, default_value = "30m", value_name = "DURATION", value_parser = crate::text::duration::parse)]
    timeout: Duration,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    bounds: super::options::Bounds,
}

pub async fn run(arguments: Arguments, connection: Connection) -> Result<Exit> {
    let source = arguments.reading.source(&arguments.source, None)?;
    let options =
        arguments.reading.options(None, Some(connection.management(arguments.bounds.scope())))?;
    let desired = read(&source.fetch()?, &options)?;
    let server = connection.connect().await?;
    let cache = if arguments.wait { Cache::watching(server) } else { Cache::listing(server) };
    let syncer = arguments.bounds.syncer(cache, connection.agent);
    let last = match desired.commit {
        Some(_) => syncer.recall().await?.ok().and_then(|record| record.begun),
        None => None,
    };
    let desired = with_skipped_commits(desired, &source, &options, last.as_deref());
    let mut pending = BTreeSet::new();

    let Ok(plan) =
        tokio::time::timeout(arguments.timeout, converge(&syncer, &desired, &mut pending)).await
    else {
        let reasons: String = pending
            .iter()
            .map(|(key, wait)| format!("\n  {}", explain(&syncer.cache, key, wait)))
            .collect();
        bail!(
            "not done after {}; what was applied stays{}",
            humantime::format_duration(arguments.timeout),
            desired.conceal(&reasons)
        );
    };

    let plan = plan?;
    if plan.errors.is_empty()
        && let Err(error) =
            syncer.publish(&source.describe(), &SyncStatus::of(&plan, desired.commit)).await
    {
        note(&format!("warning: cannot write the GitSync object: {error:#}"));
    }

    for hold in &plan.held {
        note(&format!("held: {hold}"));
    }
    note_all("error", &plan.errors);
    Ok(match (plan.errors.is_empty(), plan.held.is_empty()) {
        (false, _) => Exit::Failed,
        (_, false) => Exit::Held,
        _ => Exit::Done,
    })
}

/// `pending` always holds what the last pass was waiting for.
async fn converge(
    syncer: &Syncer,
    desired: &Desired,
    pending: &mut BTreeSet<(Key, String)>,
) -> Result<Plan> {
    let mut changes = syncer.cache.subscribe();
    let mut count = 0;
    let mut round = 0;
    let mut warned = BTreeSet::new();
    let mut told = BTreeSet::new();

    loop {
        round += 1;
        let Pass { plan, applied, .. } = syncer.pass(desired, &Dirty::All).await?;
        count += applied.len();
        // Some are given only by the pass that makes a change.
        note_all(
            "warning",
            &Vec::from_iter(
                plan.warnings.iter().filter(|warning| warned.insert((*warning).clone())).cloned(),
            ),
        );

        print(
            &applied
                .iter()
                .map(|change| printable(&report::done(change)) + "\n")
                .collect::<String>(),
        )?;

        let is_done = if syncer.cache.is_watching() {
            plan.is_settled()
        } else {
            applied.is_empty() || round == ROUNDS || !plan.may_free_more()
        };
        if is_done || !plan.errors.is_empty() {
            if count == 0 && plan.errors.is_empty() && plan.held.is_empty() {
                print("No changes.\n")?;
            }
            return Ok(plan);
        }

        if applied.is_empty() {
            let waits = plan.waiting.iter().filter(|waiting| waiting.reason.is_progress());
            let waits: BTreeSet<(Key, String)> =
                waits.map(|waiting| (waiting.key.clone(), waiting.reason.to_string())).collect();
            for hold in plan.held.iter().filter(|hold| hold.guard().is_pacing()) {
                if told.insert(hold.to_string()) {
                    note(&hold.to_string());
                }
            }

            for (key, wait) in waits.difference(pending) {
                note(&desired.conceal(&format!("{key}: {wait}")));
            }
            *pending = waits;
            tokio::time::timeout(Duration::from_secs(5), changes.recv()).await.ok();
            // Changes come in bursts.
            tokio::time::sleep(Duration::from_millis(100)).await;
            while changes.try_recv().is_ok() {}
        }
    }
}

fn explain(cache: &Cache, key: &Key, wait: &str) -> String {
    let reason = cache.read(|live| diagnosis::reason(live.get(key)?));
    format!("{key}: {wait}{}", reason.map_or_else(String::new, |reason| format!(" ({reason})")))
}
