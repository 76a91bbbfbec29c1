//! A simulated cluster's kubeconfig: a service account that is good for Nodes and draining only.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::json;

use super::{MANAGER, SIMULATED};
use crate::api::contract;
use crate::client::{Cache, kubeconfig};
use crate::object::digest::digest;
use crate::object::{Json, Key, Kind, Object, Write, names};

const RBAC: &str = "rbac.authorization.k8s.io";
const ROLE: &str = "remuda-sim-workload";
const RENEW_AT: &str = "remuda.dev/renew-at";
/// Tells a Secret that came with a move or a restore, and leads to another server, from one made
/// here.
const ISSUED_FOR: &str = "remuda.dev/issued-for";
const LIFETIME_SECONDS: u32 = 7 * 24 * 3600;

fn keys(plane: &Object) -> (Key, Key) {
    let name = format!("remuda-sim-{}", digest(&json!([plane.namespace(), plane.name()]), 12));
    (
        Kind::fixed("", "ServiceAccount").key(plane.namespace(), &name),
        Kind::fixed(RBAC, "ClusterRoleBinding").key("", &name),
    )
}

/// Returns when to call again.
pub async fn keep_fresh(cache: &Cache, plane: &Object, cluster: &Object) -> Result<Timestamp> {
    let server = &cache.server;
    let key = contract::kubeconfig_secret(&cluster.key());
    let now = Timestamp::now();
    let issued_for = digest(&json!([server.url(), server.authorities(), plane.uid()]), 12);
    let stored = cache
        .read(|live| live.get(&key).cloned())
        .filter(|secret| secret.annotation(ISSUED_FOR) == Some(&issued_for));
    if let Some(renewal) = stored
        .and_then(|secret| secret.annotation(RENEW_AT)?.parse().ok())
        .filter(|renewal| now < *renewal)
    {
        return Ok(renewal);
    }

    let (account, binding) = keys(plane);
    let mut role = Object::new(&Kind::fixed(RBAC, "ClusterRole").key("", ROLE), "v1");
    let rule = |group: &str, resources: &[&str], verbs: &[&str]| {
        json!({
            "apiGroups": [group],
            "resources": resources,
            "verbs": verbs,
        })
    };
    let rules = vec![
        rule("", &["nodes"], &["get", "list", "watch", "patch", "update", "delete"]),
        rule("", &["pods", "persistentvolumes"], &["get", "list"]),
        // Upstream's core manager caches these, and probes `/` before anything else.
        rule("", &["namespaces"], &["get", "list", "watch"]),
        json!({"nonResourceURLs": ["/"], "verbs": ["get"]}),
        rule("", &["pods/eviction"], &["create"]),
        rule("apps", &["daemonsets"], &["get", "list"]),
        rule("policy", &["poddisruptionbudgets"], &["list"]),
        rule("storage.k8s.io", &["volumeattachments"], &["list"]),
    ];
    role.put("/rules", rules);

    let mut binding = Object::new(&binding, "v1");
    binding.put("/roleRef", json!({"apiGroup": RBAC, "kind": "ClusterRole", "name": ROLE}));
    binding.put(
        "/subjects",
        json!([{"kind": "ServiceAccount", "name": account.name, "namespace": account.namespace}]),
    );

    for mut object in [role, Object::new(&account, "v1"), binding] {
        object.set_label(SIMULATED, "true");
        let key = object.key();
        server
            .write(&Write::Apply(object), MANAGER, false)
            .await
            .with_context(|| format!("cannot write {key}"))?;
    }

    let request = json!({
        "apiVersion": "authentication.k8s.io/v1",
        "kind": "TokenRequest",
        "spec": {"expirationSeconds": LIFETIME_SECONDS},
    });
    let answer = server
        .post(&account, "token", &request)
        .await
        .with_context(|| format!("cannot get a token for {account}"))?;
    let (token, expiry) = answer
        .text("/status/token")
        .zip(answer.time("/status/expirationTimestamp"))
        .context("the server gave no token")?;
    let renewal = now + expiry.duration_since(now) / 2;

    let mut secret = Object::new(&key, "v1");
    secret.set_label(names::CLUSTER_NAME, cluster.name());
    secret.set_label(SIMULATED, "true");
    secret.annotate(RENEW_AT, &renewal.to_string());
    secret.annotate(ISSUED_FOR, &issued_for);
    secret.set_owner(plane, true);
    secret.put("/type", "cluster.x-k8s.io/secret");

    secret.put(
        "/data/value",
        BASE64_STANDARD.encode(kubeconfig::with_token(
            cluster.name(),
            server.url(),
            server.authorities(),
            token,
        )),
    );

    cache
        .write(&Write::Apply(secret), MANAGER)
        .await
        .with_context(|| format!("cannot write {key}"))?;
    Ok(renewal)
}

pub async fn revoke(cache: &Cache, plane: &Object, cluster: Option<&Key>) -> Result<()> {
    let (account, binding) = keys(plane);
    for key in [binding, account].into_iter().chain(cluster.map(contract::kubeconfig_secret)) {
        if let Some(object) =
            cache.server.get(&key).await?.filter(|object| object.label(SIMULATED).is_some())
        {
            cache.write(&Write::delete(&object), MANAGER).await?;
        }
    }
    Ok(())
}
