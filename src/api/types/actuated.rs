//! What the built-in providers' kinds share, and the Exec kinds.
//! Doc comments on fields become the CRDs' descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::cluster::Endpoint;
use super::pool::TemplateMetadata;
use super::sim;
use crate::object::{Kind, kinds};

/// The fields of a template's machine spec that Remuda knows to change on running machines.
pub fn in_place(kind: &Kind) -> Vec<&'static str> {
    const LIFECYCLE: &[&str] = &["disposal", "startupTimeoutSeconds"];
    match kind {
        kind if *kind == kinds::SIM_MACHINE_TEMPLATE => [sim::IN_PLACE, LIFECYCLE].concat(),
        kind if *kind == kinds::EXEC_MACHINE_TEMPLATE => {
            [&["credentialsSecretName"], LIFECYCLE].concat()
        }
        kind if *kind == kinds::SSH_MACHINE_TEMPLATE => {
            vec!["resetTimeoutSeconds", "startupTimeoutSeconds"]
        }
        _ => Vec::new(),
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lifecycle {
    /// What becomes of the instance when its Machine goes. Changes in place.
    pub disposal: Option<Disposal>,
    /// A machine whose instance does not run this long after its creation is replaced. Default 600; 0 means never.
    pub startup_timeout_seconds: Option<u32>,
    #[serde(rename = "providerID")]
    pub provider_id: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Disposal {
    #[serde(default)]
    pub policy: Policy,
    /// Added to the name of a stopped instance. Default `-stopped`.
    #[schemars(regex(pattern = r"^[-._A-Za-z0-9]{1,40}$"))]
    pub suffix: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Policy {
    #[default]
    Delete,
    Stop,
    Retain,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TemplateSpec<Spec> {
    pub template: Template<Spec>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Template<Spec> {
    pub metadata: Option<TemplateMetadata>,
    pub spec: Spec,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecMachineSpec {
    /// The name of a file in the agent's --actuator-dir.
    #[schemars(regex(pattern = r"^[A-Za-z0-9][-._A-Za-z0-9]*$"))]
    pub program: String,
    #[serde(flatten)]
    pub input: ExecInput,
    #[serde(flatten)]
    pub lifecycle: Lifecycle,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecClusterSpec {
    /// The name of a file in the agent's --actuator-dir. Without one, the cluster is only its endpoint.
    #[schemars(regex(pattern = r"^[A-Za-z0-9][-._A-Za-z0-9]*$"))]
    pub program: Option<String>,
    #[serde(flatten)]
    pub input: ExecInput,
    /// Filled in from the program's answer if left out.
    pub control_plane_endpoint: Option<Endpoint>,
    pub failure_domains: Option<Vec<String>>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecInput {
    /// Handed to the program as they are.
    #[schemars(schema_with = "any_map")]
    #[serde(default)]
    pub parameters: Map<String, Value>,
    /// A Secret whose keys become the environment variables that the program asks for.
    pub credentials_secret_name: Option<String>,
}

pub fn any_map(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScriptConfigSpec {
    /// A Secret in the Machine's namespace, whose `value` is its user data.
    pub secret_name: String,
}
