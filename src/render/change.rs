//! Renders the two sides of a preview, with only the overlays and charts that bear on the change.

use std::collections::BTreeMap;

use super::job::Needed;
use super::{Options, Rendering, render_needed};
use crate::desired::Desired;
use crate::object::kinds;
use crate::plan::Touched;
use crate::source::Comparison;

/// Fewer are previewed whole, which costs little and shows all that is due.
const FEWEST_CLUSTERS: usize = 20;
/// What one round renders may name more.
const ROUNDS: usize = 6;

pub struct Narrowed {
    pub base: Desired,
    pub desired: Desired,
    pub touched: Touched,
}

/// `None` if it takes the whole fleet to judge the change.
pub fn render_change(comparison: &Comparison, options: &Options) -> Option<Narrowed> {
    let mut needed = Needed::new();
    for round in 0..ROUNDS {
        let side = |snapshot| render_needed(snapshot, options, Some(&needed)).ok();
        let (base, merged) = if round > 0 {
            rayon::join(|| side(&comparison.base), || side(&comparison.merged))
        } else {
            let base = side(&comparison.base)?;
            options.management.iter().for_each(|cluster| cluster.read_no_more_secrets());
            (Some(base), side(&comparison.merged))
        };
        let (base, merged) = base.zip(merged)?;
        let size = base.desired.of_kind(&kinds::CLUSTER).count() + base.put_off.len();
        // The way through stages depends on every cluster.
        if size < FEWEST_CLUSTERS || merged.desired.config.rollouts.is_staged() {
            return None;
        }

        let mut more = differing(&base, &merged);
        if more.is_empty() {
            let touched = Touched::in_git(&base.desired, &merged.desired)?;
            let names = || touched.names.iter().chain(&base.missed).chain(&merged.missed);
            let near = merged.put_off.iter().filter(|job| names().any(|key| job.may_name(key)));
            more = near.map(|job| job.digest.clone()).collect();
            if more.is_empty() {
                return Some(Narrowed { base: base.desired, desired: merged.desired, touched });
            }
        }
        needed.append(&mut more);
    }
    None
}

/// The jobs that one side has more often than the other.
fn differing(base: &Rendering, merged: &Rendering) -> Needed {
    let mut balance = BTreeMap::<&String, i32>::new();
    for (side, step) in [(base, -1), (merged, 1)] {
        side.put_off.iter().for_each(|job| *balance.entry(&job.digest).or_default() += step);
    }
    balance.into_iter().filter(|(_, count)| *count != 0).map(|(it, _)| it.clone()).collect()
}
