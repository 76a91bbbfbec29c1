//! The kubeadm kinds, with the fields that Remuda implements.
//! Doc comments become the CRDs' descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::actuated::any_map;
use super::machine::{MachineDeletion, ObjectRef, ReadinessGate};
use super::pool::{Counts, TemplateMetadata};
use crate::object::condition::Condition;

/// Switches that v1beta1 cannot tell from unset when they are false. Either way the machine is the same.
pub const IDLE_WHEN_FALSE: [&str; 6] = [
    "append",
    "insecureSkipTLSVerify",
    "provideClusterInfo",
    "readOnly",
    "strict",
    "unsafeSkipCAVerification",
];

/// A list of `{name, value}`, keyed by both.
pub fn is_flag_list(field: &str) -> bool {
    field == "extraArgs" || field.ends_with("ExtraArgs")
}

/// A spec without what v1beta1 and v1beta2 spell differently, and what makes the same machine either way.
pub fn without_spelling(field: &str, value: &Value) -> Value {
    let says = |(name, inner): &(String, Value)| match name.as_str() {
        "value" => *inner != "" || !matches!(field, "taints" | "extraEnvs"),
        "divisor" => *inner != "0",
        _ => !(*inner == false && IDLE_WHEN_FALSE.contains(&name.as_str())),
    };
    match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(name, inner)| (name.clone(), without_spelling(name, inner)))
            .filter(says)
            .collect(),
        Value::Array(items) => items.iter().map(|item| without_spelling(field, item)).collect(),
        Value::Number(number) if field == "divisor" => number.to_string().into(),
        _ => value.clone(),
    }
}

/// Takes out each of [`IDLE_WHEN_FALSE`] that is false.
pub fn drop_idle_switches(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|name, inner| {
            drop_idle_switches(inner);
            !(*inner == false && IDLE_WHEN_FALSE.contains(&name.as_str()))
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_idle_switches),
        _ => {}
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigSpec {
    cluster_configuration: Option<ClusterConfiguration>,
    init_configuration: Option<InitConfiguration>,
    join_configuration: Option<JoinConfiguration>,
    files: Option<Vec<File>>,
    users: Option<Vec<User>>,
    boot_commands: Option<Vec<String>>,
    pre_kubeadm_commands: Option<Vec<String>>,
    post_kubeadm_commands: Option<Vec<String>>,
    ntp: Option<Ntp>,
    mounts: Option<Vec<Vec<String>>>,
    verbosity: Option<u32>,
    #[schemars(regex(pattern = "^cloud-config$"))]
    format: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClusterConfiguration {
    api_server: Option<ApiServer>,
    controller_manager: Option<Component>,
    scheduler: Option<Component>,
    etcd: Option<Etcd>,
    dns: Option<Image>,
    control_plane_endpoint: Option<String>,
    image_repository: Option<String>,
    feature_gates: Option<BTreeMap<String, bool>>,
    certificate_validity_period_days: Option<u32>,
    ca_certificate_validity_period_days: Option<u32>,
    /// For the certificates that kubeadm makes. The authorities are RSA-2048, unless you supply them.
    encryption_algorithm: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ApiServer {
    #[serde(flatten)]
    component: Component,
    #[serde(rename = "certSANs")]
    cert_sans: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Component {
    extra_args: Option<Vec<Argument>>,
    extra_volumes: Option<Vec<Volume>>,
    extra_envs: Option<Vec<Open>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
struct Open(#[schemars(schema_with = "any_map")] Map<String, Value>);

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Argument {
    name: String,
    value: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Volume {
    name: String,
    host_path: String,
    mount_path: String,
    path_type: Option<String>,
    read_only: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Image {
    image_repository: Option<String>,
    image_tag: Option<String>,
}

/// Each control-plane machine runs a member. An external etcd is not implemented.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Etcd {
    local: Option<LocalEtcd>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LocalEtcd {
    #[serde(flatten)]
    image: Image,
    data_dir: Option<String>,
    extra_args: Option<Vec<Argument>>,
    extra_envs: Option<Vec<Open>>,
    #[serde(rename = "serverCertSANs")]
    server_cert_sans: Option<Vec<String>>,
    #[serde(rename = "peerCertSANs")]
    peer_cert_sans: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct InitConfiguration {
    #[serde(flatten)]
    phases: Phases,
    #[serde(flatten)]
    listening: Listening,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct JoinConfiguration {
    #[serde(flatten)]
    phases: Phases,
    control_plane: Option<Listening>,
    ca_cert_path: Option<String>,
    /// Left out, a short-lived token is filled in.
    discovery: Option<Discovery>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Phases {
    node_registration: Option<Registration>,
    patches: Option<Patches>,
    skip_phases: Option<Vec<String>>,
    timeouts: Option<Timeouts>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Listening {
    #[serde(rename = "localAPIEndpoint")]
    local_api_endpoint: Option<LocalEndpoint>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LocalEndpoint {
    advertise_address: Option<String>,
    bind_port: Option<u16>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Registration {
    name: Option<String>,
    cri_socket: Option<String>,
    kubelet_extra_args: Option<Vec<Argument>>,
    ignore_preflight_errors: Option<Vec<String>>,
    image_pull_policy: Option<String>,
    image_pull_serial: Option<bool>,
    taints: Option<Vec<Taint>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Taint {
    key: String,
    effect: String,
    value: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Patches {
    directory: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Timeouts {
    control_plane_component_health_check_seconds: Option<u32>,
    kubelet_health_check_seconds: Option<u32>,
    tls_bootstrap_seconds: Option<u32>,
    discovery_seconds: Option<u32>,
    #[serde(rename = "kubernetesAPICallSeconds")]
    kubernetes_api_call_seconds: Option<u32>,
    #[serde(rename = "etcdAPICallSeconds")]
    etcd_api_call_seconds: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Discovery {
    bootstrap_token: Option<TokenDiscovery>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TokenDiscovery {
    token: Option<String>,
    api_server_endpoint: Option<String>,
    ca_cert_hashes: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct File {
    path: String,
    content: Option<String>,
    content_from: Option<FromSecret>,
    owner: Option<String>,
    permissions: Option<String>,
    append: Option<bool>,
    #[schemars(regex(pattern = r"^(base64|gzip|gzip\+base64)$"))]
    encoding: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FromSecret {
    secret: SecretKey,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SecretKey {
    name: String,
    key: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct User {
    name: String,
    gecos: Option<String>,
    groups: Option<String>,
    home_dir: Option<String>,
    inactive: Option<bool>,
    lock_password: Option<bool>,
    passwd: Option<String>,
    passwd_from: Option<FromSecret>,
    primary_group: Option<String>,
    shell: Option<String>,
    ssh_authorized_keys: Option<Vec<String>>,
    sudo: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Ntp {
    enabled: Option<bool>,
    servers: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigStatus {
    pub initialization: DataCreated,
    pub data_secret_name: Option<String>,
    pub conditions: Vec<Condition>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DataCreated {
    pub data_secret_created: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self.replicas % 2 == 1", "message": "etcd needs an odd number of replicas"},
    {"rule": 
        "self.replicas >= 3 || self.?rollout.?strategy.?rollingUpdate.?maxSurge.orValue(1) == 1", "message": "maxSurge 0 needs three replicas"},
]))]
pub struct PlaneSpec {
    #[schemars(range(min = 1, max = 9), extend("default" = 1))]
    replicas: Option<u32>,
    #[schemars(regex(pattern = r"^v?[0-9]+\.[0-9]+\.[0-9]+([-+][-+.0-9A-Za-z]+)?$"))]
    version: String,
    machine_template: PlaneTemplate,
    kubeadm_config_spec: Option<ConfigSpec>,
    rollout: Option<PlaneRollout>,
    machine_naming: Option<super::pool::Naming>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PlaneTemplate {
    metadata: Option<TemplateMetadata>,
    spec: PlaneMachine,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PlaneMachine {
    infrastructure_ref: ObjectRef,
    deletion: Option<MachineDeletion>,
    readiness_gates: Option<Vec<ReadinessGate>>,
    taints: Option<Vec<super::machine::Taint>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PlaneRollout {
    /// Once this time has passed, machines that were made before it are replaced.
    #[schemars(extend("format" = "date-time"))]
    after: Option<String>,
    before: Option<Before>,
    strategy: Option<PlaneStrategy>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Before {
    /// A machine is replaced this many days before its certificates expire.
    #[schemars(range(min = 7))]
    certificates_expiry_days: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PlaneStrategy {
    #[schemars(regex(pattern = "^RollingUpdate$"))]
    r#type: Option<String>,
    rolling_update: Option<Surge>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Surge {
    /// 1 adds a machine before it removes one. 0 removes first, and needs no spare host.
    #[schemars(range(max = 1))]
    max_surge: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlaneStatus {
    pub initialization: super::provider::Initialized,
    #[serde(flatten)]
    pub counts: Counts,
    /// The lowest that any of its machines has.
    pub version: Option<String>,
    pub selector: String,
    pub conditions: Vec<Condition>,
    pub observed_generation: Option<i64>,
}
