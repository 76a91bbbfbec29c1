//! The kinds of the `ssh` actuator. Doc comments become the CRDs' descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cluster::Endpoint;
use super::pool::Selector;
use crate::object::{Object, names};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostSpec {
    #[schemars(regex(pattern = r"^[0-9A-Za-z][-.:0-9A-Za-z]*$"))]
    pub address: String,
    /// Default 22.
    pub port: Option<u16>,
    /// Default root. Any other needs sudo without a password.
    pub user: Option<String>,
    /// A Secret with the private key under `ssh-privatekey`.
    pub key_secret_name: String,
    /// The host's public key, as in its ssh_host_ed25519_key.pub. No other is accepted.
    #[schemars(regex(
        pattern = r"^(ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp(256|384|521)) +[A-Za-z0-9+/=]+(\s|$)"
    ))]
    pub host_key: String,
    pub failure_domain: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SshMachineSpec {
    /// Which SshHosts of the namespace will do. Default any.
    pub host_selector: Option<Selector>,
    /// Run as root before the bootstrap data, with the version that is wanted in KUBERNETES_VERSION.
    pub install_commands: Option<Vec<String>>,
    /// Run as root after `kubeadm reset`.
    pub reset_commands: Option<Vec<String>>,
    /// A host that is not clean this long after the first attempt to reset it is quarantined. Default 300. Changes in place.
    pub reset_timeout_seconds: Option<u32>,
    /// A machine whose bootstrap has not succeeded after this long is replaced. Default 600; 0 means never. Changes in place.
    pub startup_timeout_seconds: Option<u32>,
    #[serde(rename = "providerID")]
    pub provider_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SshClusterSpec {
    /// An address that outlives any one control-plane host.
    pub control_plane_endpoint: Endpoint,
    /// The domains over which the control plane is spread. Each then needs a free host for a surge.
    pub failure_domains: Option<Vec<String>>,
}

impl SshMachineSpec {
    pub fn could_claim(&self, host: &Object) -> bool {
        let is_taken =
            [names::CLAIM, names::QUARANTINED].iter().any(|name| host.annotation(name).is_some());
        !is_taken
            && !host.is_terminating()
            && self.host_selector.as_ref().is_none_or(|selector| selector.matches(host))
    }
}
