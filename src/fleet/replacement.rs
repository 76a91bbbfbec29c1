//! One machine that a person wants replaced, successor first.
//!
//! It is taken out of its set, which then makes another. No count changes, so this works beside the
//! autoscaler and under either core.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Machine, Strategy};
use crate::api::contract;
use crate::api::types::ssh::SshMachineSpec;
use crate::api::view::{MachineView, PoolView};
use crate::live::Live;
use crate::object::{Json, Key, Kind, Object, Write, kinds, names};

/// What tells whether a host is free.
pub const HOST_KINDS: [Kind; 3] = [kinds::SSH_MACHINE, kinds::SSH_HOST, kinds::BARE_METAL_HOST];
/// With fewer, etcd survives the loss of none.
const FEWEST_MEMBERS: usize = 3;

pub enum Way {
    SuccessorFirst(Replacement),
    DeletionFirst(Lack),
    Begun,
    Refused(Refusal),
}

/// Why no successor can come first.
#[derive(Debug, thiserror::Error)]
pub enum Lack {
    #[error("a control plane has no spare member outside a rollout")]
    ControlPlane,
    #[error("its provider decides when to make another")]
    Provider,
    #[error("no pool would make another, unless the agent does because Git has it")]
    Pool,
    #[error("its pool has maxSurge 0")]
    Surge,
    #[error("no host is free")]
    Host,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("is paused, or its pool or its Cluster is; resume that first")]
    Paused,
    #[error(
        "cannot be spared: its control plane needs three members, and all the others available; set \
         rollout.after on it to replace its machines one by one"
    )]
    Quorum,
}

pub fn way(live: &Live, machine: &Object) -> Way {
    if machine.is_terminating() || Replacement::of(machine).is_some() {
        return Way::Begun;
    }
    let owner = |object: &Object| {
        live.get(&object.controller()?).map(Arc::as_ref).filter(|it| it.kind().is_pool())
    };
    let set = owner(machine);
    let pool = set.and_then(owner).or(set);
    let cluster = live.cluster_of(machine);
    if [Some(machine), set, pool].into_iter().flatten().any(|it| contract::is_paused(it, cluster)) {
        return Way::Refused(Refusal::Paused);
    }

    if MachineView(machine).is_control_plane() {
        let members = pool.map(|pool| {
            (live.machines(pool.identity()).len(), available(live, pool.identity(), machine))
        });
        return match members {
            Some((all, others)) if all >= FEWEST_MEMBERS && others + 1 == all => {
                Way::DeletionFirst(Lack::ControlPlane)
            }
            _ => Way::Refused(Refusal::Quorum),
        };
    }
    let Some(pool) = pool else { return Way::DeletionFirst(Lack::Pool) };
    if !pool.kind().is_worker_pool() {
        Way::DeletionFirst(Lack::Provider)
    } else if matches!(Strategy::of(pool), Ok(Strategy::Rolling { surge: 0, .. })) {
        Way::DeletionFirst(Lack::Surge)
    } else if !has_a_free_host(live, machine) {
        Way::DeletionFirst(Lack::Host)
    } else {
        Way::SuccessorFirst(Replacement::new(live, machine, pool.key()))
    }
}

/// True where machines need no host, or where the hosts cannot be seen.
fn has_a_free_host(live: &Live, machine: &Object) -> bool {
    let Some(own) = MachineView(machine).infrastructure() else { return true };
    let spec: Option<SshMachineSpec> = live.get(&own).and_then(|it| it.typed("/spec").ok());
    let kind = match &*own.kind.name {
        "SshMachine" => kinds::SSH_HOST,
        "Metal3Machine" => kinds::BARE_METAL_HOST,
        _ => return true,
    };
    let is_free = |host: &Object| {
        spec.as_ref().map_or(!host.has("/spec/consumerRef"), |it| it.could_claim(host))
    };
    !live.listed.contains(&kind)
        || live.of_kind(&kind).any(|host| host.namespace() == own.namespace && is_free(host))
}

/// It stands on the Machine, so that an agent can finish what a command began.
#[derive(Serialize, Deserialize)]
pub struct Replacement {
    pub pool: Key,
    /// How many available machines the pool needs to have without this one.
    available: usize,
}

fn available(live: &Live, pool: &Key, without: &Object) -> usize {
    let others = live.machines(pool).into_iter().filter(|it| it.name() != without.name());
    others.filter(|machine| Machine::of(machine).is_available()).count()
}

impl Replacement {
    fn new(live: &Live, machine: &Object, pool: Key) -> Self {
        Self { available: available(live, &pool, machine) + 1, pool }
    }

    pub fn of(machine: &Object) -> Option<Self> {
        serde_json::from_str(machine.annotation(names::REPLACE)?).ok()
    }

    /// Without the label, no set adopts it again.
    pub fn begin(&self, machine: &Object) -> Write {
        let metadata = json!({
            "resourceVersion": machine.resource_version(),
            "ownerReferences": null,
            "labels": {names::TEMPLATE_HASH: null, names::SET_NAME: null},
            "annotations": {names::REPLACE: json!(self).to_string()},
        });
        Write::Patch(machine.key(), json!({"metadata": metadata}))
    }

    pub fn has_successor(&self, live: &Live, machine: &Object) -> bool {
        live.get(&self.pool).is_some_and(|pool| {
            let size = PoolView(pool).replicas() as usize;
            available(live, &self.pool, machine) >= self.available.min(size)
        })
    }
}
