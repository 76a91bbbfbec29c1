//! Machines on hosts that already exist, reached over SSH. Creating one only deploys software.

mod hosts;
mod script;
mod session;

use anyhow::{Context, Result};
use tokio::task::JoinSet;

use super::protocol::{Abilities, Instance, Request, State};
use super::{Answer, ClusterActuator, Port, Settings, driver};
use crate::api::kinds;
use crate::live::Cache;

const MANAGER: &str = "remuda-ssh";

pub async fn start(cache: &Cache, settings: Settings, tasks: &mut JoinSet<()>) -> Result<()> {
    let kinds = [
        kinds::SSH_HOST,
        kinds::SSH_CLUSTER,
        kinds::SSH_MACHINE,
        kinds::SSH_MACHINE_TEMPLATE,
        kinds::CLUSTER,
        kinds::MACHINE,
        kinds::SECRET,
    ];
    cache.follow_kinds(&kinds).await.context("cannot start the ssh actuator; run `remuda install` first")?;
    // A claim is a write to the API server, so no call of an earlier leader can still take effect.
    let settings = Settings { follows_silence: false, ..settings };
    driver::start(
        cache,
        tasks,
        (kinds::SSH_MACHINE, MANAGER),
        Port::of_machines(hosts::Hosts(cache.clone()).into(), settings.deadline),
        settings,
    );
    driver::start(
        cache,
        tasks,
        (kinds::SSH_CLUSTER, MANAGER),
        Port::of_clusters(Given.into(), settings.deadline),
        settings,
    );
    Ok(())
}

/// An SshCluster is only the endpoint that its author gave.
struct Given;

impl ClusterActuator for Given {
    async fn describe(&self, _: &Request) -> Answer<Abilities> {
        Ok(Abilities::default())
    }

    async fn observe(&self, _: &Request) -> Answer<Instance> {
        Ok(Instance { state: State::Running, ..Instance::default() })
    }

    async fn create(&self, request: &Request) -> Answer<Instance> {
        self.observe(request).await
    }

    async fn delete(&self, _: &Request) -> Answer<()> {
        Ok(())
    }
}
