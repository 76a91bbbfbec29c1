//! SimClusters: an endpoint, and nothing behind it.

use crate::actuator::protocol::{Abilities, Instance, Request, State};
use crate::actuator::{Answer, ClusterActuator};
use crate::api::types::cluster::Endpoint;

pub struct Endpoints;

impl ClusterActuator for Endpoints {
    async fn describe(&self, _: &Request) -> Answer<Abilities> {
        Ok(Abilities::default())
    }

    async fn observe(&self, request: &Request) -> Answer<Instance> {
        let namespace = request.cluster.split('/').next().unwrap_or_default();
        let endpoint = Endpoint {
            host: Some(format!("{}.{namespace}.sim.invalid", request.name)),
            port: Some(6443),
        };
        Ok(Instance { state: State::Running, endpoint: Some(endpoint), ..Instance::default() })
    }

    async fn create(&self, request: &Request) -> Answer<Instance> {
        self.observe(request).await
    }

    async fn delete(&self, _: &Request) -> Answer<()> {
        Ok(())
    }
}
