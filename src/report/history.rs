//! Past and present rollouts. In JSON, fields may be added, but never removed or given another
//! meaning.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::object::Key;
use crate::plan::records::archive::Archive;
use crate::plan::records::history::{Act, History};
use crate::plan::records::rollout::{Consent, Edit, Forecast, PoolHistory, Rollout, Sort, State};
use crate::text::printable;

#[derive(Serialize)]
pub struct Listing<'a> {
    version: u32,
    /// Newest first, and one for each pool.
    rollouts: Vec<Entry<'a>>,
    /// Newest first.
    commands: Vec<Command<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    namespace: &'a str,
    cluster: &'a str,
    kind: &'a str,
    pool: &'a str,
    r#type: Sort,
    state: &'static str,
    stage: Option<&'a str>,
    commit: Option<&'a str>,
    author: Option<&'a str>,
    subject: Option<&'a str>,
    causes: &'a [Edit],
    consents: &'a [Consent],
    seen: Timestamp,
    started: Option<Timestamp>,
    ended: Option<Timestamp>,
    forecast: &'a Forecast,
    removed: &'a BTreeSet<String>,
    created: &'a BTreeSet<String>,
    difference: Option<String>,
    stall: Option<String>,
}

#[derive(Serialize)]
struct Command<'a> {
    time: Timestamp,
    command: &'a str,
    objects: Vec<String>,
    by: &'a str,
    reason: Option<&'a str>,
}

/// The names are published.
pub fn state(rollout: &Rollout) -> &'static str {
    match rollout.state {
        State::Queued => "queued",
        _ if rollout.paused.is_some() => "paused",
        _ if rollout.stall.is_some() => "stalled",
        State::Starting | State::Rolling => "rolling",
        State::Finished => "finished",
        State::Superseded => "superseded",
        State::Reverted => "reverted",
    }
}

impl<'a> Listing<'a> {
    /// `is_wanted` is asked of the namespace and name of each cluster, pool and machine.
    pub fn of(
        history: &'a History,
        archive: &'a Archive,
        is_wanted: impl Fn(&str, &str) -> bool,
    ) -> Self {
        let recent: Vec<&Rollout> =
            history.closed.iter().chain(&history.open).filter(|it| it.started.is_some()).collect();
        let is_archived = |rollout: &&Rollout| archive.0.iter().any(|it| it.is_same(rollout));
        let mut all: Vec<&Rollout> =
            archive.0.iter().chain(recent.into_iter().filter(|it| !is_archived(it))).collect();
        all.sort_by_key(|rollout| std::cmp::Reverse(rollout.started));

        let mut rollouts = Vec::new();
        for rollout in all {
            for pool in &rollout.pools {
                let owners = [&rollout.cluster.name, &pool.key.name];
                let mut names = owners.into_iter().chain(&pool.removed).chain(&pool.created);
                if names.any(|name| is_wanted(&pool.key.namespace, name)) {
                    rollouts.push(Entry::of(rollout, pool));
                }
            }
        }

        let concerns = |act: &&Act| match &act.objects[..] {
            [] => is_wanted("", ""),
            objects => objects.iter().any(|key| is_wanted(&key.namespace, &key.name)),
        };
        let command = |act: &'a Act| Command {
            time: act.time,
            command: &act.command,
            objects: act.objects.iter().map(Key::to_string).collect(),
            by: &act.by,
            reason: act.reason.as_deref(),
        };
        Self {
            version: 1,
            rollouts,
            commands: history.acts.iter().rev().filter(concerns).map(command).collect(),
        }
    }

    /// Keeps what has `text` in a name, a commit or a reason, and at most the newest `most` of each
    /// sort. Returns whether any more had it.
    pub fn search(&mut self, text: &str, most: usize) -> bool {
        let text = text.to_lowercase();
        let has_it = |field: &str| field.to_lowercase().contains(&text);
        self.rollouts.retain(|entry| {
            let path = format!("{}/{}", entry.namespace, entry.cluster);
            let commit = [entry.commit, entry.author, entry.subject, entry.stage];
            let machines = entry.removed.iter().chain(entry.created).map(String::as_str);
            [&*path, entry.pool]
                .into_iter()
                .chain(commit.into_iter().flatten())
                .chain(machines)
                .any(has_it)
        });
        self.commands.retain(|it| {
            let objects = it.objects.iter().map(String::as_str);
            [it.command, it.by].into_iter().chain(it.reason).chain(objects).any(has_it)
        });

        let has_more = self.rollouts.len().max(self.commands.len()) > most;
        self.rollouts.truncate(most);
        self.commands.truncate(most);
        has_more
    }

    pub fn text(&self) -> String {
        let rollouts =
            self.rollouts.iter().map(|entry| (entry.started.unwrap_or(entry.seen), entry.lines()));
        let commands = self.commands.iter().map(|command| (command.time, command.lines()));
        let mut blocks: Vec<(Timestamp, Vec<String>)> = rollouts.chain(commands).collect();
        blocks.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
        if blocks.is_empty() {
            return "No rollouts are recorded.\n".to_owned();
        }

        let block = |(time, lines): &(Timestamp, Vec<String>)| {
            let lines: Vec<String> = lines.iter().map(|line| line.replace('\n', " ")).collect();
            printable(&format!("{time:.0}  {}", lines.join("\n  "))) + "\n"
        };
        blocks.iter().map(block).collect::<Vec<String>>().join("\n")
    }
}

fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}

impl<'a> Entry<'a> {
    fn of(rollout: &'a Rollout, pool: &'a PoolHistory) -> Self {
        let commit = rollout.commit.as_ref();
        Self {
            namespace: &rollout.cluster.namespace,
            cluster: &rollout.cluster.name,
            kind: &pool.key.kind.name,
            pool: &pool.key.name,
            r#type: rollout.sort,
            state: state(rollout),
            stage: rollout.stage.as_deref(),
            commit: commit.map(|commit| commit.id.as_str()),
            author: commit.map(|commit| commit.author.as_str()),
            subject: commit.map(|commit| commit.subject.as_str()),
            causes: &rollout.causes,
            consents: &rollout.consents,
            seen: rollout.seen,
            started: rollout.started,
            ended: rollout.ended,
            forecast: &pool.forecast,
            removed: &pool.removed,
            created: &pool.created,
            difference: pool.difference().filter(|_| rollout.state == State::Finished),
            stall: rollout.stall.as_ref().map(ToString::to_string),
        }
    }

    fn lines(&self) -> Vec<String> {
        let Self { namespace, cluster, kind, pool, state, .. } = self;
        let sort =
            if self.r#type == Sort::Unasked { "rollout".to_owned() } else { word(self.r#type) };
        let stage = self.stage.map_or_else(String::new, |stage| format!(", stage {stage}"));
        let mut lines = vec![format!(
            "{sort} of {kind} {namespace}/{pool} (cluster {cluster}{stage}): {state}"
        )];

        lines.push(match (self.commit, self.r#type) {
            (Some(id), _) => format!(
                "commit {id} by {}: {}",
                self.author.unwrap_or_default(),
                self.subject.unwrap_or_default()
            ),
            (None, Sort::Unasked) => "started by hand, or by a time that came".to_owned(),
            (None, _) => "from no commit".to_owned(),
        });
        lines.extend(self.causes.iter().map(cause));
        lines.extend(self.consents.iter().map(|Consent { what, by }| format!("{what}, by {by}")));

        let Forecast { certainty, create, remove, .. } = self.forecast;
        lines.push(format!("forecast ({}): {remove} removed, {create} created", word(certainty)));
        lines.extend(self.difference.iter().map(|it| format!("not as forecast: {it}")));
        lines.extend(self.stall.clone());
        lines.extend(self.ended.map(|time| format!("ended at {time:.0}")));
        lines.extend(self.removed.iter().map(|name| format!("- {name}")));
        lines.extend(self.created.iter().map(|name| format!("+ {name}")));
        lines
    }
}

fn cause(Edit { kind, path, from, to, place }: &Edit) -> String {
    let side = |value: &Option<Value>| {
        value.as_ref().map_or_else(|| "(unset, or long)".to_owned(), Value::to_string)
    };
    let values =
        if from == to { String::new() } else { format!(": {} -> {}", side(from), side(to)) };
    let place = place.as_ref().map_or_else(String::new, |place| format!("  [{place}]"));
    format!("because of {path} in its {kind}{values}{place}")
}

impl Command<'_> {
    fn lines(&self) -> Vec<String> {
        let words = [self.command.to_owned(), self.objects.join(", ")];
        let first = format!("{}, by {}", words.join(" ").trim_end(), self.by);
        [first].into_iter().chain(self.reason.map(|reason| format!("reason: {reason}"))).collect()
    }
}
