//! A chart in an OCI registry: a manifest, and the one layer that is the chart.

use anyhow::{Context, Result, ensure};
use reqwest::{Response, StatusCode, Url};
use serde_json::Value;

use super::web::{Web, body};
use super::{Address, Archive, MAX_CHART_BYTES, sha256};
use crate::object::Json;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const LAYERS: [&str; 2] =
    ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];
const MAX_JSON_BYTES: usize = 4 << 20;

/// `root` is the repository's in the registry's API. `known` spares the download, if it is current.
pub async fn pull(
    web: &Web,
    root: &Url,
    address: &Address,
    known: Option<&Archive>,
) -> Result<Archive> {
    // A tag cannot have a `+`.
    let url = root.join(&format!("manifests/{}", address.version.replace('+', "_")))?;
    let mut response = web.get(&url, MANIFEST, None).await?;
    let token = token(web, &response).await?;
    if token.is_some() {
        response = web.get(&url, MANIFEST, token.as_deref()).await?;
    }

    let manifest = body(response, MAX_JSON_BYTES).await?;
    let digest = sha256(&manifest);
    ensure!(
        !address.version.starts_with("sha256:") || address.version == digest,
        "the registry gave a manifest with another digest"
    );
    if let Some(known) = known.filter(|known| known.digest == digest) {
        return Ok(known.clone());
    }

    let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
    let layer = manifest
        .items("/layers")
        .iter()
        .find(|layer| LAYERS.iter().any(|it| layer["mediaType"] == *it));
    let layer = layer
        .and_then(|layer| layer.text("/digest"))
        .context("it is no chart; push it with `helm push`")?;
    let response = web.get(&root.join(&format!("blobs/{layer}"))?, "*/*", token.as_deref()).await?;
    let bytes = body(response, MAX_CHART_BYTES).await?;
    ensure!(
        sha256(&bytes) == layer,
        "its content does not have the digest that its manifest lists"
    );
    Ok(Archive { bytes: bytes.into(), digest })
}

/// If the registry asks for one.
async fn token(web: &Web, refusal: &Response) -> Result<Option<String>> {
    let challenge = refusal.headers().get("www-authenticate").and_then(|it| it.to_str().ok());
    let is_bearer = |it: &&str| {
        refusal.status() == StatusCode::UNAUTHORIZED && it.to_lowercase().starts_with("bearer ")
    };
    let Some(challenge) = challenge.filter(is_bearer) else { return Ok(None) };
    let parameter = |name: &str| challenge.split_once(&format!("{name}=\""))?.1.split('"').next();

    let realm = parameter("realm").and_then(|it| Url::parse(it).ok());
    let mut realm = realm.context("the registry asks for a token, and does not say from where")?;
    if realm.origin() != refusal.url().origin() {
        web.check(&realm)?;
    }
    realm
        .query_pairs_mut()
        .extend_pairs(["service", "scope"].iter().filter_map(|it| Some((it, parameter(it)?))));

    let response =
        web.send(&realm, "application/json", web.login(refusal.url())?.as_deref()).await?;
    let answer: Value =
        serde_json::from_slice(&body(response, MAX_JSON_BYTES).await?).unwrap_or_default();
    let token = answer.text("/token").or(answer.text("/access_token"));
    Ok(Some(token.context("the registry gave no token")?.to_owned()))
}
