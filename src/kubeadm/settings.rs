//! kubeadm's own configuration, in its API v1beta4, from a KubeadmConfig's spec.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::api::{contract, version};
use crate::object::{Json, Object, names};

const OLDEST_MINOR: u64 = 31;
/// kubeadm has a control plane's kubelet talk to its own API server by default from here on.
const LOCAL_MODE_MINOR: u64 = 33;

pub fn endpoint(cluster: &Object) -> Result<String> {
    let endpoint =
        contract::endpoint(cluster).context("waiting for the Cluster's controlPlaneEndpoint")?;
    let host = endpoint.host.unwrap_or_default();
    let port = endpoint.port.unwrap_or_default();
    Ok(if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") })
}

pub fn supported_minor(text: &str) -> Result<u64> {
    let minor = version::parse(text)
        .context("the Machine has no Kubernetes version; give its pool one")?
        .minor;
    ensure!(
        minor >= OLDEST_MINOR,
        "Remuda writes kubeadm's configuration for Kubernetes 1.{OLDEST_MINOR} and later, and this \
         is {text}"
    );
    Ok(minor)
}

fn document(kind: &str, fields: &Value) -> Value {
    let mut document = if fields.is_object() { fields.clone() } else { json!({}) };
    document["apiVersion"] = json!("kubeadm.k8s.io/v1beta4");
    document["kind"] = json!(kind);
    if let Some(timeouts) = document.cut("/timeouts") {
        let durations = timeouts
            .entries("")
            .map(|(name, seconds)| (name.trim_end_matches("Seconds"), format!("{seconds}s")));
        document["timeouts"] = durations.collect::<Value>();
    }
    document
}

pub fn of_cluster(spec: &Value, cluster: &Object, version: &str) -> Result<Value> {
    let mut settings = document("ClusterConfiguration", &spec["clusterConfiguration"]);
    settings.try_put("/clusterName", cluster.name())?;
    settings.try_put("/kubernetesVersion", version)?;
    if settings["controlPlaneEndpoint"].is_null() {
        settings.try_put("/controlPlaneEndpoint", endpoint(cluster)?)?;
    }

    let network = cluster.value("/spec/clusterNetwork");
    for (name, part) in [("podSubnet", "pods"), ("serviceSubnet", "services")] {
        let blocks: Vec<&str> =
            network[part].items("/cidrBlocks").iter().filter_map(Value::as_str).collect();
        if !blocks.is_empty() {
            settings.try_put(&format!("/networking/{name}"), blocks.join(","))?;
        }
    }

    if let Some(domain) = network.text("/serviceDomain") {
        settings.try_put("/networking/dnsDomain", domain)?;
    }
    for name in ["/certificateValidityPeriod", "/caCertificateValidityPeriod"] {
        if let Some(days) = settings.cut(&format!("{name}Days")).and_then(|days| days.as_u64()) {
            settings.try_put(name, format!("{}h", days * 24))?;
        }
    }

    if supported_minor(version)? < LOCAL_MODE_MINOR
        && settings["featureGates"]["ControlPlaneKubeletLocalMode"].is_null()
    {
        settings.try_put("/featureGates/ControlPlaneKubeletLocalMode", true)?;
    }
    Ok(settings)
}

pub fn of_init(spec: &Value, cluster: &Object) -> Result<Value> {
    with_port(
        document("InitConfiguration", &spec["initConfiguration"]),
        "/localAPIEndpoint/bindPort",
        cluster,
    )
}

pub fn of_join(spec: &Value, cluster: &Object, is_control_plane: bool) -> Result<Value> {
    let mut settings = document("JoinConfiguration", &spec["joinConfiguration"]);
    if is_control_plane {
        settings
            .try_put("/controlPlane", settings.get("controlPlane").cloned().unwrap_or(json!({})))?;
        return with_port(settings, "/controlPlane/localAPIEndpoint/bindPort", cluster);
    }

    // Keeps Pods off until the Machine's labels are on the Node.
    let mut taints = settings.items("/nodeRegistration/taints").to_vec();
    taints.retain(|taint| taint["key"] != names::UNINITIALIZED_TAINT);
    taints.push(json!({"key": names::UNINITIALIZED_TAINT, "effect": "NoSchedule"}));
    settings.try_put("/nodeRegistration/taints", taints)?;
    settings.cut("/controlPlane");
    Ok(settings)
}

fn with_port(mut settings: Value, pointer: &str, cluster: &Object) -> Result<Value> {
    if settings.at(pointer).is_none()
        && let Some(port) = cluster.count("/spec/clusterNetwork/apiServerPort")
    {
        settings.try_put(pointer, port)?;
    }
    Ok(settings)
}
