//! The Secrets that hold a cluster's authorities and its kubeconfig.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::authority::{Pair, days_left};
use super::settings::endpoint;
use crate::api::contract;
use crate::api::view::MachineView;
use crate::client::{Cache, kubeconfig};
use crate::object::{Json, Key, Object, Write, kinds, names};

const MANAGER: &str = "remuda-kubeadm";
const KUBECONFIG_DAYS: u32 = 365;

/// The end of each Secret's name, and its two files on a control-plane machine.
pub const AUTHORITIES: [(&str, &str, &str); 4] = [
    ("ca", "ca.crt", "ca.key"),
    ("etcd", "etcd/ca.crt", "etcd/ca.key"),
    ("proxy", "front-proxy-ca.crt", "front-proxy-ca.key"),
    ("sa", "sa.pub", "sa.key"),
];

pub fn key(cluster: &Key, purpose: &str) -> Key {
    kinds::SECRET.key(&cluster.namespace, &format!("{}-{purpose}", cluster.name))
}

pub fn authority(cache: &Cache, cluster: &Key, purpose: &str) -> Result<Pair> {
    let key = key(cluster, purpose);
    cache.read(|live| {
        Pair::of(live.get(&key).with_context(|| format!("{key} does not exist; restore it"))?)
    })
}

pub fn secret(key: &Key, cluster: &Object, owner: &Object, data: &[(&str, &str)]) -> Object {
    let mut secret = Object::new(key, "v1");
    secret.set_label(names::CLUSTER_NAME, cluster.name());
    secret.annotate(names::GENERATED, "true");
    secret.set_owner(owner, true);
    secret.put("/type", "cluster.x-k8s.io/secret");
    secret.put(
        "/data",
        data.iter().map(|(name, text)| (*name, BASE64_STANDARD.encode(text))).collect::<Value>(),
    );
    secret
}

/// Makes those that are missing, unless a machine has been given the old ones.
/// Then it keeps the kubeconfig fresh.
pub async fn provide(cache: &Cache, cluster: &Object, owner: &Object, spec: &Value) -> Result<()> {
    for (purpose, ..) in AUTHORITIES {
        let key = key(&cluster.key(), purpose);
        if cache.read(|live| live.get(&key).is_some()) {
            continue;
        }

        let has_data = |member: &std::sync::Arc<Object>| {
            member.label(names::CONTROL_PLANE).is_some()
                && MachineView(member).data_secret().is_some()
        };
        ensure!(
            !cache.read(|live| live.members(&cluster.key()).any(has_data)),
            "{key} is missing, and a new one would not fit the machines; restore it"
        );

        let days =
            spec.count("/clusterConfiguration/caCertificateValidityPeriodDays").unwrap_or(3650);
        let make = move || {
            if purpose == "sa" {
                Pair::new_signing_key()
            } else {
                Pair::new_authority("kubernetes", days)
            }
        };
        let pair = tokio::task::spawn_blocking(make).await??;

        cache
            .write(
                &Write::Create(secret(
                    &key,
                    cluster,
                    owner,
                    &[("tls.crt", &pair.certificate), ("tls.key", &pair.key)],
                )),
                MANAGER,
            )
            .await?;
    }
    renew_kubeconfig(cache, cluster, owner).await
}

/// One that a person supplied is left alone.
async fn renew_kubeconfig(cache: &Cache, cluster: &Object, owner: &Object) -> Result<()> {
    let key = contract::kubeconfig_secret(&cluster.key());
    let server = format!("https://{}", endpoint(cluster)?);
    let stored = cache.read(|live| live.get(&key).cloned());
    let is_fresh = |stored: &Object| -> Option<bool> {
        let file: Value = serde_yaml::from_str(&stored.secret_text("value")?).ok()?;
        let days = days_left(
            &BASE64_STANDARD.decode(file.text("/users/0/user/client-certificate-data")?).ok()?,
        )?;
        Some(
            days > KUBECONFIG_DAYS as i32 / 2 && file.text("/clusters/0/cluster/server")? == server,
        )
    };
    if stored.as_ref().is_some_and(|stored| {
        stored.controller() != Some(owner.key()) || is_fresh(stored) == Some(true)
    }) {
        return Ok(());
    }

    let ca = authority(cache, &cluster.key(), "ca")?;
    let site = json!({
        "server": server,
        "certificate-authority-data": BASE64_STANDARD.encode(&ca.certificate),
    });
    let admin = tokio::task::spawn_blocking(move || {
        ca.issue_client("kubernetes-admin", "system:masters", KUBECONFIG_DAYS)
    })
    .await??;
    let user = json!({
        "client-certificate-data": BASE64_STANDARD.encode(admin.certificate),
        "client-key-data": BASE64_STANDARD.encode(admin.key),
    });
    let fresh =
        secret(&key, cluster, owner, &[("value", &kubeconfig::of(cluster.name(), &site, &user))]);
    let write = if stored.is_some() {
        Write::Patch(key, json!({"data": fresh.value("/data")}))
    } else {
        Write::Create(fresh)
    };
    Ok(cache.write(&write, MANAGER).await?)
}
