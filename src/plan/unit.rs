//! The parts of a fleet that are planned each by itself.

use std::collections::BTreeMap;

use super::PlanInput;
use super::dependencies::membership::Membership;
use super::dirty::Cover;
use super::pool::PoolKind;
use super::revision::Targets;
use crate::desired::Manifest;
use crate::object::{Key, Object, kinds};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnitId {
    /// A Cluster, with whatever serves it alone.
    Cluster(Key),
    /// One object that serves several clusters or none, a template with all its revisions. Joining
    /// its users instead would let one Secret make the whole fleet one unit.
    Shared(Key),
}

pub struct Unit<'a> {
    pub id: UnitId,
    pub membership: &'a Membership,
    /// What Git says, under Git's names.
    pub manifests: Vec<&'a Manifest>,
    pub targets: Targets,
    /// Live objects that this agent applied, and that are no target.
    pub dropped: Vec<&'a Object>,
}

impl UnitId {
    fn of(input: PlanInput, membership: &Membership, key: &Key) -> Self {
        let clusters = membership.clusters(key);
        // Turns and shrinking are judged by cluster, so a pool has to be in one.
        let is_pool =
            || key.kind.is_pool() || input.desired.get(key).and_then(PoolKind::of).is_some();

        match clusters.first() {
            Some(cluster) if clusters.len() == 1 || is_pool() => Self::Cluster(cluster.clone()),
            _ => Self::Shared(key.clone()),
        }
    }
}

impl<'a> Unit<'a> {
    /// The dirty units, in order.
    pub(super) fn divide(
        input: PlanInput<'a>,
        membership: &'a Membership,
        targets: Targets,
        cover: &Cover,
    ) -> Vec<Self> {
        let mut units = Units { input, membership, by_id: BTreeMap::new() };

        for (key, manifest) in &input.desired.manifests {
            if cover.has(key) {
                units.of(key).manifests.push(manifest);
            }
        }
        for (key, object) in input.live.all() {
            if !cover.has(key) {
                continue;
            }
            if input.agent.owns(object) && !targets.contains_key(key) {
                units.of(key).dropped.push(object);
            } else if key.kind == kinds::CLUSTER {
                // Git may have only a pool of it, which its pause then halts.
                units.of(key);
            }
        }
        for (key, target) in targets {
            units.of(&target.declared).targets.insert(key, target);
        }

        units.by_id.into_values().collect()
    }

    pub fn cluster(&self) -> Option<&Key> {
        match &self.id {
            UnitId::Cluster(cluster) => Some(cluster),
            UnitId::Shared(_) => None,
        }
    }
}

struct Units<'a> {
    input: PlanInput<'a>,
    membership: &'a Membership,
    by_id: BTreeMap<UnitId, Unit<'a>>,
}

impl<'a> Units<'a> {
    fn of(&mut self, key: &Key) -> &mut Unit<'a> {
        let id = UnitId::of(self.input, self.membership, key);
        self.by_id.entry(id).or_insert_with_key(|id| Unit {
            id: id.clone(),
            membership: self.membership,
            manifests: Vec::new(),
            targets: Targets::new(),
            dropped: Vec::new(),
        })
    }
}
