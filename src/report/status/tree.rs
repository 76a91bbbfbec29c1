//! The fleet as a tree.

use super::{Cluster, Fleet, Machine, Pool, Summary};
use crate::text::printable;

impl Fleet {
    pub fn tree(&self) -> String {
        let byline = match (&self.sync.subject, &self.sync.author) {
            (Some(subject), Some(author)) if self.sync.commit == self.commit => {
                format!(": {subject} ({author})")
            }
            _ => String::new(),
        };
        let mut lines = Vec::from_iter(
            self.commit.as_ref().map(|commit| format!("At commit {commit:.8}{byline}")),
        );
        lines.extend(self.problems());
        lines.extend(self.sync.held.iter().map(|hold| format!("held: {}", hold.message)));
        if self.clusters.is_empty() {
            lines.push("No clusters.".to_owned());
        }
        lines.extend(self.clusters.iter().map(Cluster::tree));
        printable(&lines.join("\n")) + "\n"
    }

    pub fn problems(&self) -> Vec<String> {
        let silence = "warning: no agent is alive, so Git is not being followed (one that runs with \
                       --leader-elect=false cannot be seen)";
        let mut lines =
            Vec::from_iter((self.agent_alive == Some(false)).then(|| silence.to_owned()));
        lines.extend(self.sync.errors.iter().map(|error| format!("error: {error}")));
        lines.extend(self.sync.stalled.iter().map(|stall| format!("stalled: {}", stall.message)));
        lines
    }
}

impl Summary {
    fn line(&self, name: &str, mut facts: Vec<String>) -> String {
        facts.extend(self.version.clone());
        let reason = self
            .reason
            .as_deref()
            .map_or_else(String::new, |reason| format!("  ({})", reason.replace('\n', " ")));
        format!("{name}  {}{reason}", facts.join(", "))
    }
}

impl Pool {
    /// The share of its places that are filled by a machine which is up to date and available.
    fn progress(&self) -> String {
        const WIDTH: usize = 10;
        let done = self
            .machines
            .iter()
            .filter(|machine| !machine.outdated && machine.summary.available)
            .count();
        let filled = (done * WIDTH / self.replicas.unwrap_or(1).max(1) as usize).min(WIDTH);
        format!("[{}{}]", "█".repeat(filled), "░".repeat(WIDTH - filled))
    }

    fn tree(&self) -> String {
        let Summary { kind, name, available, .. } = &self.summary;
        let mut facts = Vec::new();
        if let Some(replicas) = self.replicas {
            facts.push(format!("{}/{replicas} available", self.available_replicas));
        } else if *available {
            facts.push("available".to_owned());
        }
        if self.outdated_replicas > 0 {
            facts.push(format!("{} {} outdated", self.progress(), self.outdated_replicas));
        }

        let line = self.summary.line(&format!("{kind} {name}"), facts);
        nest(line, self.machines.iter().map(Machine::line).collect())
    }
}

impl Machine {
    fn line(&self) -> String {
        let mut facts = Vec::from_iter(self.summary.phase.clone());
        if self.outdated {
            facts.push("outdated".to_owned());
        }
        self.summary.line(&self.summary.name, facts)
    }
}

impl Cluster {
    fn tree(&self) -> String {
        let Self { summary, namespace, simulated, suspended, paused, pools, machines, .. } = self;
        let mut facts = Vec::from_iter(summary.phase.clone());
        for (holds, word) in [
            (summary.available, "available"),
            (*simulated, "simulated"),
            (*suspended, "suspended"),
            (*paused, "paused"),
        ] {
            if holds {
                facts.push(word.to_owned());
            }
        }

        facts.extend(self.stage.iter().map(|stage| format!("stage {stage}")));
        facts.extend(self.rollout.map(str::to_owned).filter(|state| state != "paused"));

        let line = summary.line(&format!("Cluster {namespace}/{}", summary.name), facts);
        nest(line, pools.iter().map(Pool::tree).chain(machines.iter().map(Machine::line)).collect())
    }
}

fn nest(mut parent: String, children: Vec<String>) -> String {
    for (index, child) in children.iter().enumerate() {
        let (first, rest) = if index + 1 == children.len() {
            ("\n└─ ", "\n   ")
        } else {
            ("\n├─ ", "\n│  ")
        };
        parent += &format!("{first}{}", child.replace('\n', rest));
    }
    parent
}
