//! Reads the commits that one fetch has passed over, to tell which of them brought a change.

use std::time::{Duration, Instant};

use super::{Options, render};
use crate::desired::{Desired, SkippedCommit};
use crate::plan::history::shape;
use crate::source::Source;

/// The latest commit waits for this.
const MOST_COMMITS: usize = 50;
const PATIENCE: Duration = Duration::from_secs(10);

/// `last` is the commit that was read before. One that cannot be read ends the search, since its
/// changes took effect only with its mend.
pub fn with_skipped_commits(
    desired: Desired,
    source: &Source,
    options: &Options,
    last: Option<&str>,
) -> Desired {
    let Some((last, head)) = last.zip(desired.commit.as_ref()) else { return desired };
    let start = Instant::now();
    let read = |id: String| {
        let earlier = render(&source.recall(&id).ok()?, options).ok()?;
        Some(SkippedCommit { shapes: shape::all(&earlier), commit: earlier.commit? })
    };

    let ids = source.between(last, &head.id, MOST_COMMITS).into_iter();
    let skipped_commits = ids.take_while(|_| start.elapsed() < PATIENCE).map_while(read).collect();
    Desired { skipped_commits, ..desired }
}
