//! Bootstrap tokens: one for each joining machine, alive only until it has joined.

use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::Value;

use crate::client::Server;
use crate::object::{Object, Write, kinds};

const LIFETIME: Duration = Duration::from_secs(15 * 60);
pub const EXTEND_EVERY: Duration = Duration::from_secs(5 * 60);

pub fn generate() -> Result<String> {
    const LETTERS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    let mut bytes = [0; 22];
    openssl::rand::rand_bytes(&mut bytes)?;
    let text: String =
        bytes.iter().map(|byte| char::from(LETTERS[usize::from(byte % 32)])).collect();
    Ok(format!("{}.{}", &text[..6], &text[6..]))
}

pub async fn extend(workload: &Server, token: &str) -> Result<()> {
    let (id, secret) = token
        .split_once('.')
        .context("its bootstrap token is not of the form abcdef.0123456789abcdef")?;
    let key = kinds::SECRET.key("kube-system", &format!("bootstrap-token-{id}"));
    let now = Timestamp::now();
    // One without an expiry is a person's.
    let is_lasting = |stored: Object| {
        stored.secret_text("expiration").is_none_or(|end| {
            end.parse().is_ok_and(|end: Timestamp| end > now + (LIFETIME - EXTEND_EVERY / 2))
        })
    };
    if workload.get(&key).await?.is_some_and(is_lasting) {
        return Ok(());
    }

    let data = [
        ("token-id", id),
        ("token-secret", secret),
        ("expiration", &format!("{:.0}", now + LIFETIME)),
        ("usage-bootstrap-signing", "true"),
        ("usage-bootstrap-authentication", "true"),
        ("auth-extra-groups", "system:bootstrappers:kubeadm:default-node-token"),
    ];

    let mut object = Object::new(&key, "v1");
    object.put("/type", "bootstrap.kubernetes.io/token");
    object.put(
        "/data",
        data.iter().map(|(name, text)| (*name, BASE64_STANDARD.encode(text))).collect::<Value>(),
    );
    workload
        .write(&Write::Apply(object), "remuda-kubeadm", false)
        .await
        .map(drop)
        .context("cannot write its bootstrap token")
}
