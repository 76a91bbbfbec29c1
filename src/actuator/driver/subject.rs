//! One provider object with all that a call about it needs, read from the cache.

use std::sync::Arc;

use serde_json::Value;

use super::intent::Intent;
use crate::actuator::protocol::{Boot, Request, Role};
use crate::api::contract;
use crate::api::types::actuated::Lifecycle;
use crate::api::view::{ClusterView, MachineView};
use crate::live::Live;
use crate::object::{Json, Key, Object, kinds};

const DEFAULT_SUFFIX: &str = "-stopped";
/// The fields of a spec that are the driver's, or that it fills in.
const NO_PARAMETERS: [&str; 3] = ["disposal", "startupTimeoutSeconds", "providerID"];

pub struct Subject {
    pub resource: Arc<Object>,
    pub machine: Option<Arc<Object>>,
    pub cluster: Option<Arc<Object>>,
    pub lifecycle: Lifecycle,
    pub intent: Option<Intent>,
    /// Or why no call can be made.
    pub request: Result<Request, String>,
    /// Or why nothing may be created yet.
    pub boot: Result<Option<Boot>, String>,
}

impl Subject {
    pub fn of(key: &Key, role: Role, live: &Live) -> Option<Self> {
        let resource = live.get(key)?.clone();
        let owner = |kind| resource.owners().find(|owner| owner.kind == kind);
        let machine = owner(kinds::MACHINE).and_then(|owner| live.get(&owner)).cloned();
        let cluster_key = machine
            .as_ref()
            .and_then(|machine| machine.cluster())
            .or(owner(kinds::CLUSTER))
            .or(resource.cluster());
        let cluster = cluster_key.as_ref().and_then(|cluster| live.get(cluster)).cloned();

        let recorded = Intent::of(&resource);
        let intent = recorded.clone().ok().flatten();
        let bootstrap = machine.as_ref().and_then(|machine| MachineView(machine).data_secret());
        let bootstrap =
            bootstrap.and_then(|name| live.get(&kinds::SECRET.key(&key.namespace, name)));

        let request =
            recorded.and_then(|_| request(resource.spec(), &key.namespace, live)).map(|request| {
                Request {
                    booted_with: bootstrap
                        .and_then(|secret| secret.text("/data/value"))
                        .map(str::to_owned),
                    identity: intent
                        .as_ref()
                        .map(|intent| intent.identity.clone())
                        .unwrap_or_default(),
                    name: key.name.clone(),
                    is_leaving: resource.is_terminating(),
                    cluster: cluster_key.as_ref().map(Key::path).unwrap_or_default(),
                    ..request
                }
            });

        let boot = match (role, &cluster) {
            (_, Some(cluster)) if cluster.is_terminating() => {
                Err("its Cluster is being deleted".to_owned())
            }
            (Role::Cluster, Some(_)) => Ok(None),
            (Role::Machine, Some(cluster)) => boot(machine.as_deref(), cluster, live).map(Some),
            (_, None) => Err("waiting for its Cluster".to_owned()),
        };

        Some(Self {
            lifecycle: resource.typed("/spec").unwrap_or_default(),
            resource,
            machine,
            cluster,
            intent,
            request,
            boot,
        })
    }
}

/// From the spec of a machine, of a cluster, or in a template.
pub fn request(spec: &Value, namespace: &str, live: &Live) -> Result<Request, String> {
    let program = spec.text("/program").map(str::to_owned);
    let given = if program.is_some() { &spec["parameters"] } else { spec };
    let parameters = given
        .entries("")
        .filter(|(name, _)| program.is_some() || !NO_PARAMETERS.contains(&name.as_str()));

    let mut request = Request {
        parameters: parameters.map(|(name, value)| (name.clone(), value.clone())).collect(),
        provider_id: spec.text("/providerID").filter(|id| !id.is_empty()).map(str::to_owned),
        suffix: if spec["disposal"]["policy"] == "Stop" {
            Some(spec.text("/disposal/suffix").unwrap_or(DEFAULT_SUFFIX).to_owned())
        } else {
            None
        },
        program,
        ..Request::default()
    };

    if let Some(name) = spec.text("/credentialsSecretName") {
        let key = kinds::SECRET.key(namespace, name);
        let secret = live.get(&key).ok_or_else(|| format!("{key} does not exist"))?;

        // A line break at the end comes from `echo`, and is part of no credential.
        let pairs = secret.entries("/data").filter_map(|(name, _)| {
            Some((
                name.clone(),
                secret.secret_text(name)?.trim_end_matches(['\r', '\n']).to_owned(),
            ))
        });
        request.credentials = pairs.collect();
    }
    Ok(request)
}

fn boot(machine: Option<&Object>, cluster: &Object, live: &Live) -> Result<Boot, String> {
    let machine = machine.ok_or("waiting for its Machine")?;
    if machine.is_terminating() || contract::provider_id(machine).is_some() {
        return Err("its Machine is being deleted, or has had an instance".to_owned());
    }
    if !ClusterView(cluster).is_infrastructure_provisioned() {
        return Err("waiting for the cluster's infrastructure".to_owned());
    }

    let key = kinds::SECRET.key(
        machine.namespace(),
        MachineView(machine).data_secret().ok_or("waiting for bootstrap data")?,
    );
    let secret = live.get(&key).ok_or_else(|| format!("{key} does not exist"))?;
    let format = secret.secret_text("format");
    let text = |pointer: &str| machine.text(pointer).map(str::to_owned);

    Ok(Boot {
        user_data: secret
            .text("/data/value")
            .ok_or_else(|| format!("{key} has no key `value`; add it"))?
            .to_owned(),
        format: format.unwrap_or_else(|| "cloud-config".to_owned()),
        version: text("/spec/version"),
        failure_domain: text("/spec/failureDomain"),
        failure_domains: cluster
            .items("/status/failureDomains")
            .iter()
            .filter_map(|domain| Some(domain.text("/name")?.to_owned()))
            .collect(),
    })
}
