//! What goes to an actuator and comes back.
//! For `exec` it is JSON, and the doc comments are its schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::api::types::actuated::Policy;
use crate::api::types::cluster::Endpoint;
use crate::api::types::machine::Address;

pub const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Describe,
    Observe,
    Create,
    Update,
    Stop,
    Retain,
    Delete,
    List,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Machine,
    Cluster,
}

/// On the program's standard input. Later versions of Remuda may add fields.
#[derive(Serialize, JsonSchema)]
pub struct Call<'a> {
    pub protocol: u32,
    pub operation: Operation,
    #[serde(flatten)]
    pub request: &'a Request,
}

// It holds credentials, so it has no `Debug`.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub role: Role,
    /// 32 hex digits, recorded before the first create. Tag the instance with it, and find the instance by it.
    pub identity: String,
    /// For people. Two instances may have the same.
    pub name: String,
    /// The Cluster, as `namespace/name`. Tag the instance with it.
    pub cluster: String,
    /// Where it is given, the call is about exactly this instance.
    #[serde(rename = "providerID", skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
    pub parameters: Map<String, Value>,
    /// Only for the create of a machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boot: Option<Boot>,
    /// Only for stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suffix: Option<String>,
    /// Its object is being deleted.
    #[serde(skip)]
    pub is_leaving: bool,
    /// The user data that its create had, in base64. Any later answer may quote that too.
    #[serde(skip)]
    pub booted_with: Option<String>,
    #[serde(skip)]
    pub program: Option<String>,
    #[serde(skip)]
    pub credentials: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Boot {
    /// In base64. It is secret.
    pub user_data: String,
    /// Such as `cloud-config`.
    pub format: String,
    pub version: Option<String>,
    /// Where the instance has to be.
    pub failure_domain: Option<String>,
    /// The cluster's, for an instance that may be anywhere.
    pub failure_domains: Vec<String>,
}

/// On the program's standard output, with exit status 0.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub protocol: u32,
    /// For describe.
    pub abilities: Option<Abilities>,
    /// For observe and create.
    pub instance: Option<Instance>,
    /// For list.
    pub instances: Option<Vec<Instance>>,
    /// For any call that failed.
    pub error: Option<Failure>,
}

impl Reply {
    pub fn into_instance(self) -> Result<Instance, Failure> {
        self.instance.ok_or_else(|| Failure::retry("the actuator gave no instance"))
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Abilities {
    /// The longest time after a create has ended, or was killed, for which observe may still say absent.
    #[schemars(range(max = 86_400))]
    pub listing_delay_seconds: u32,
    pub disposals: Vec<Policy>,
    /// The parameters that update can change.
    #[serde(default)]
    pub in_place: Vec<String>,
    /// The keys of the credentials Secret that the program gets as environment variables.
    #[serde(default)]
    pub credentials: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Instance {
    pub state: State,
    /// Needed for every machine that is not absent. Its Node has to report the same.
    #[serde(rename = "providerID")]
    pub provider_id: Option<String>,
    #[serde(default)]
    pub addresses: Vec<Address>,
    pub failure_domain: Option<String>,
    /// Stop or retain has been called for it.
    #[serde(default)]
    pub released: bool,
    /// Why it is in this state.
    pub message: Option<String>,
    /// Needed in a list.
    pub identity: Option<String>,
    /// Needed in a list.
    pub cluster: Option<String>,
    pub name: Option<String>,
    /// Only for a cluster.
    pub endpoint: Option<Endpoint>,
    /// Only for a cluster.
    #[serde(default)]
    pub failure_domains: Vec<String>,
}

/// Running says nothing of whether the machine has joined its cluster. Its Node shows that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Absent,
    Starting,
    Running,
    Stopped,
    Failed,
    Deleting,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, thiserror::Error)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub retry_after_seconds: Option<u32>,
    /// It is the instance itself that does not answer, and not a provider that might have many.
    #[serde(skip)]
    pub is_the_instances: bool,
}

/// After `retry`, a create may or may not have taken effect. The other three promise that it has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum FailureKind {
    Retry,
    Throttled,
    OutOfCapacity,
    Permanent,
}

impl Failure {
    pub fn retry(message: impl Into<String>) -> Self {
        Self {
            kind: FailureKind::Retry,
            message: message.into(),
            retry_after_seconds: None,
            is_the_instances: false,
        }
    }

    pub fn permanent(message: impl Into<String>) -> Self {
        Self { kind: FailureKind::Permanent, ..Self::retry(message) }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::retry(format!("{error:#}"))
    }
}

pub fn schema() -> Value {
    let mut generator = schemars::SchemaGenerator::default();
    let choices = [generator.subschema_for::<Call>(), generator.subschema_for::<Reply>()];
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": format!("Remuda's actuator protocol, version {VERSION}"),
        "anyOf": choices,
        "$defs": generator.take_definitions(true),
    })
}
