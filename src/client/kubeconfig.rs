//! Kubeconfigs that Remuda writes, and those that it reads from Secrets.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::json;

use super::Server;
use crate::object::Object;

pub fn with_token(name: &str, url: &str, authorities: &[Vec<u8>], token: &str) -> String {
    let pem = pem::encode_many(
        &authorities
            .iter()
            .map(|der| pem::Pem::new("CERTIFICATE", der.clone()))
            .collect::<Vec<_>>(),
    );
    let mut cluster = json!({"server": url});
    if !authorities.is_empty() {
        cluster["certificate-authority-data"] = json!(BASE64_STANDARD.encode(pem));
    }
    of(name, &cluster, &json!({"token": token}))
}

pub fn of(name: &str, cluster: &serde_json::Value, user: &serde_json::Value) -> String {
    crate::text::yaml::emit(&json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }))
}

/// Connects to a workload cluster. No error quotes the Secret.
pub async fn connect(secret: &Object) -> Result<Server> {
    let key = secret.key();
    let text = secret.secret_text("value");
    let file = text.and_then(|text| Kubeconfig::from_yaml(&text).ok());
    let file = file.with_context(|| format!("{key} holds no valid kubeconfig under `value`"))?;
    // Whoever may write a Secret must not get to run programs as the agent, or to send its files
    // away.
    let is_inline =
        file.auth_infos.iter().filter_map(|named| named.auth_info.as_ref()).all(|user| {
            user.exec.is_none()
                && user.auth_provider.is_none()
                && [&user.token_file, &user.client_certificate, &user.client_key]
                    .iter()
                    .all(|path| path.is_none())
        }) && file
            .clusters
            .iter()
            .filter_map(|named| named.cluster.as_ref())
            .all(|cluster| cluster.certificate_authority.is_none());
    ensure!(
        is_inline,
        "the kubeconfig in {key} names a program or a file; put the credentials themselves in it"
    );

    let config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.ok();
    let config =
        config.with_context(|| format!("the kubeconfig in {key} has no usable current context"))?;
    let server = Server::new(config).ok().with_context(|| {
        format!(
            "the credentials in {key}, or the proxy that it or HTTPS_PROXY names, are not usable"
        )
    })?;
    server.discover().await?;
    Ok(server)
}
