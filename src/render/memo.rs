//! What earlier renderings have made, for as long as the process lives.
//!
//! Nothing here is trusted over its inputs. A part is used again only if the snapshot has the same
//! at every path that it looked at, and a program's output only for the same files and arguments.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::parts::{Part, Reader};
use crate::source::Evidence;

/// A preview renders its two sides in turn, and each must find what it left.
const RENDERINGS_KEPT: u64 = 4;

#[derive(Default)]
pub struct Memo(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each value is with the rendering that last used it.
    parts: HashMap<String, (Arc<Kept>, u64)>,
    outputs: HashMap<String, (Arc<str>, u64)>,
    rendering: u64,
    work: Work,
}

/// What could not be taken from the memo.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    pub parts: usize,
    pub programs: usize,
}

pub struct Kept {
    pub part: Part,
    /// The other items that it is made from.
    pub used: Vec<String>,
    evidence: Evidence,
}

impl Memo {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Since the last call.
    pub fn take_work(&self) -> Work {
        std::mem::take(&mut self.state().work)
    }

    pub(super) fn end_rendering(&self) {
        let state = &mut *self.state();
        state.rendering += 1;
        state.parts.retain(|_, (_, used)| *used + RENDERINGS_KEPT > state.rendering);
        state.outputs.retain(|_, (_, used)| *used + RENDERINGS_KEPT > state.rendering);
    }

    pub(super) fn output(&self, digest: &str) -> Option<Arc<str>> {
        let state = &mut *self.state();
        let (output, used) = state.outputs.get_mut(digest)?;
        *used = state.rendering;
        Some(output.clone())
    }

    pub(super) fn keep_output(&self, digest: String, output: Arc<str>) {
        let state = &mut *self.state();
        state.work.programs += 1;
        state.outputs.insert(digest, (output, state.rendering));
    }
}

impl Reader<'_> {
    /// `name` has to say all that the part depends on besides files.
    pub fn recall(self, name: &str) -> Option<Arc<Kept>> {
        let kept = {
            let state = &mut *self.options.memo.state();
            let (kept, used) = state.parts.get_mut(name)?;
            *used = state.rendering;
            kept.clone()
        };
        let is_complete = kept.part.findings.put_off.iter().all(|job| self.puts_off(job));
        (is_complete && self.snapshot.bears_out(&kept.evidence)).then_some(kept)
    }

    /// Only for a part that nothing will edit, since its objects take their final form here.
    pub fn keep(self, name: String, mut part: Part, used: Vec<String>) -> Part {
        part.manifests = part.manifests.into_iter().map(|manifest| manifest.settled()).collect();
        let found = &part.findings;
        let is_of_files_alone = found.charts.is_empty() && !found.has_asked_the_cluster;
        // An error may be the machine's, and pass.
        let is_sound = found.errors.is_empty() && found.missing.is_empty();
        let kept = (is_of_files_alone && is_sound).then(|| {
            Arc::new(Kept {
                part: part.clone(),
                used,
                evidence: self.snapshot.evidence(&part.inputs),
            })
        });

        let state = &mut *self.options.memo.state();
        state.work.parts += 1;
        state.parts.extend(kept.map(|kept| (name, (kept, state.rendering))));
        part
    }
}
