//! The sync loop's log. What stays true from pass to pass is said once.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::apply::Pass;
use crate::desired::Desired;
use crate::plan::{Cause, Change};
use crate::report;
use crate::text::printable;

#[derive(Default)]
pub struct Journal {
    /// Each standing line, and whether it is an error.
    said: BTreeSet<(bool, String)>,
}

impl Journal {
    pub fn reading(&self, desired: &Desired) {
        if let Some(commit) = &desired.commit {
            tracing::info!("at {}", printable(&report::commit(commit)));
        }
    }

    pub fn applied(&self, changes: &[Change]) {
        for change in changes {
            tracing::info!("{}", printable(&report::done(change)));
        }
        crate::process::metrics::DRIFT_CORRECTIONS
            .inc_by(changes.iter().filter(|change| change.cause == Cause::Drift).count() as u64);
    }

    pub fn pass(&mut self, failure: Option<&str>, outcome: Option<&Result<Pass>>) {
        let mut lines = BTreeSet::new();
        let consequence = if outcome.is_some() {
            "the last good state stays in force"
        } else {
            "nothing is applied"
        };
        lines.extend(
            failure.map(|failure| {
                (true, format!("cannot read the source, so {consequence}: {failure}"))
            }),
        );

        match outcome {
            Some(Ok(Pass { plan, applied, .. })) => {
                self.applied(applied);
                lines.extend(plan.errors.iter().map(|error| (true, error.to_string())));
                lines.extend(plan.warnings.iter().map(|warning| (false, warning.summary())));
                lines.extend(plan.held.iter().map(|hold| (false, format!("held: {hold}"))));
            }
            Some(Err(error)) => drop(lines.insert((true, format!("{error:#}")))),
            None => {}
        }

        for (is_error, line) in lines.difference(&self.said) {
            if *is_error {
                tracing::error!("{}", printable(line))
            } else {
                tracing::warn!("{}", printable(line))
            }
        }

        if self.said.iter().any(|(is_error, _)| *is_error)
            && !lines.iter().any(|(is_error, _)| *is_error)
        {
            tracing::info!("the errors are mended");
        }
        self.said = lines;
    }
}
