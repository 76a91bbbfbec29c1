//! SimClusters: an endpoint and failure domains, and nothing behind them.

use anyhow::Result;
use jiff::Timestamp;

use crate::api::cluster::FailureDomain;
use crate::api::condition::Conditions;
use crate::api::sim::{InfrastructureStatus, Provisioned};
use crate::api::{Json, Key, Object, contract, kinds};
use crate::controllers::{Controller, Decision, Next, Runner, edit};
use crate::live::Live;

pub struct SimClusters {
    pub runner: Runner,
}

impl Controller for SimClusters {
    fn affected(&self, changed: &Object, _: &Live) -> Vec<Key> {
        super::concerned(changed, &kinds::SIM_CLUSTER, "/spec/infrastructureRef")
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        self.runner.act(key, |live, now| decide(key, live, now).unwrap_or_default()).await
    }
}

fn decide(key: &Key, live: &Live, now: Timestamp) -> Option<Decision> {
    let object = live.get(key).filter(|object| !object.is_terminating())?;
    let cluster =
        live.get(&super::owning_cluster(object)?).filter(|cluster| !contract::is_paused(object, Some(cluster)))?;
    let fill = edit::patch(object, |object| {
        let host = format!("{}.{}.sim.invalid", key.name, key.namespace);
        let given = |field: &str| {
            [&*object, &**cluster].into_iter().find_map(|source| {
                source["spec"]["controlPlaneEndpoint"]
                    .get(field)
                    .filter(|value| !crate::api::json::is_zero(value))
                    .cloned()
            })
        };
        let endpoint = serde_json::json!({"host": given("host").unwrap_or(host.into()), "port": given("port").unwrap_or(6443.into())});
        object.put("/spec/controlPlaneEndpoint", endpoint);
    });
    let mut conditions = Conditions::of(object, now);
    conditions.require("Ready", "Ready", None);
    let names: Vec<String> = object.typed("/spec/failureDomains").unwrap_or_default();
    let status = InfrastructureStatus {
        initialization: Provisioned { provisioned: true },
        failure_domains: Some(
            names.into_iter().map(|name| FailureDomain { name, control_plane: Some(true), attributes: None }).collect(),
        ),
        conditions: conditions.finish(),
        ..InfrastructureStatus::default()
    };
    fill.or_else(|| edit::status(object, &status)).map(Decision::write)
}
