//! The reconcilers. Each observes the cache, asks a pure function for a [`Decision`], and acts on it.

mod cluster;
mod decision;
pub mod edit;
mod health_check;
mod inherit;
mod machine;
mod pool;
mod queue;
mod runner;
mod workload;

use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::json;
use tokio::task::JoinSet;

pub use decision::{Decision, Probe};
pub use queue::{Controller, Next, spawn};
pub use runner::Runner;

use crate::api::condition::Conditions;
use crate::api::{Object, kinds};
use crate::live::Cache;
use workload::Workloads;

/// Starts the Cluster, MachineDeployment, MachineSet, Machine and MachineHealthCheck reconcilers.
pub async fn start_core(cache: &Cache, tasks: &mut JoinSet<()>) -> Result<()> {
    let core = [
        kinds::CLUSTER,
        kinds::MACHINE_DEPLOYMENT,
        kinds::MACHINE_SET,
        kinds::MACHINE,
        kinds::HEALTH_CHECK,
        kinds::SECRET,
    ];
    cache.follow_kinds(&core).await.context("cannot start the reconcilers; run `remuda install` first")?;
    let workloads = Arc::new(Workloads::new(cache.clone()));
    let runner = |manager: &'static str| Runner::new(cache.clone(), manager);
    spawn(tasks, cache, None, cluster::Clusters { runner: runner("remuda-cluster") });
    spawn(tasks, cache, None, pool::Pools { runner: runner("remuda-pool") });
    let machines = machine::Machines { runner: runner("remuda-machine"), workloads: workloads.clone() };
    spawn(tasks, cache, Some(workloads.subscribe()), machines);
    let checks = health_check::HealthChecks { runner: runner("remuda-health-check"), workloads: workloads.clone() };
    spawn(tasks, cache, Some(workloads.subscribe()), checks);
    tasks.spawn(workloads.run());
    Ok(())
}

/// All that is written to a paused object is that it is paused.
pub fn paused(object: &Object, now: Timestamp) -> Decision {
    let mut conditions = Conditions::of(object, now);
    conditions.activity("Paused", Some("the Cluster or the object is paused"));
    let writes = Vec::from_iter(edit::status(object, &json!({"conditions": conditions.finish()})));
    Decision { writes, ..Decision::default() }
}
