//! The deletions that would destroy a Cluster which `allowDelete` does not name.

use super::consent::{Consents, claim};
use super::objection::{Case, Objection};
use crate::object::{Key, Object, kinds};
use crate::plan::dependencies::appliers;
use crate::plan::unit::Unit;
use crate::plan::{PlanInput, prune};

pub fn find(input: PlanInput, units: &[Unit]) -> Vec<Case> {
    let mut cases = Vec::new();
    for unit in units {
        for object in prune::prunable(input, unit).into_iter().filter(|it| !it.is_terminating()) {
            for cluster in destroyed_with(input, object) {
                if !Consents::allows_delete(input, &cluster) {
                    cases.push(case(input, object.key(), cluster));
                }
            }
        }
    }
    cases
}

fn destroyed_with(input: PlanInput, object: &Object) -> Vec<Key> {
    if object.is(&kinds::CLUSTER) {
        return vec![object.key()];
    }
    let made = appliers::made_by(input, object.identity());
    made.into_iter().filter(|key| key.kind == kinds::CLUSTER).collect()
}

fn case(input: PlanInput, object: Key, cluster: Key) -> Case {
    let objection = if object == cluster {
        Objection::NeedsAllowDelete { is_spent: input.desired.config.allows_delete(&cluster) }
    } else {
        Objection::MadeCluster { cluster: cluster.clone() }
    };
    Case { claim: claim(&cluster, 0), cluster: Some(cluster), object, objection }
}
