//! A workload cluster's etcd, through its JSON gateway and a forwarded port of each member's Pod.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use http_body_util::BodyExt;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio_rustls::TlsConnector;

use super::authority::Pair;
use crate::client::Server;
use crate::fleet::control_plane::quorum::{Departure, Peer, Roster};
use crate::object::{Json, kinds};

const PORT: u16 = 2379;
const DEADLINE: Duration = Duration::from_secs(8);
const MAX_ANSWER_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Etcd(TlsConnector);

impl Etcd {
    /// Its client certificate never leaves this process, and lasts two days.
    pub fn new(authority: &Pair) -> Result<Self> {
        let client = authority.issue_client("remuda", "remuda", 2)?;
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(authority.certificate.as_bytes())?)?;
        let chain = vec![CertificateDer::from_pem_slice(client.certificate.as_bytes())?];
        let key = PrivateKeyDer::from_pem_slice(client.key.as_bytes())?;
        let provider = rustls::crypto::CryptoProvider::get_default()
            .context("no cryptography has been chosen")?
            .clone();
        let builder = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?;
        Ok(Self(
            Arc::new(builder.with_root_certificates(roots).with_client_auth_cert(chain, key)?)
                .into(),
        ))
    }

    /// A member counts as healthy only if it says so itself.
    /// `nodes` are where members are expected.
    pub async fn roster(&self, workload: &Server, nodes: BTreeSet<String>) -> Result<Roster> {
        let mut healthy = self.healthy(workload, nodes.iter().map(String::as_str)).await;
        let witness = healthy.first().context("no etcd member says that it is healthy")?.clone();
        let (list, status) = tokio::try_join!(
            self.call(workload, &witness, "/v3/cluster/member/list", Some(json!({}))),
            self.call(workload, &witness, "/v3/maintenance/status", Some(json!({})))
        )?;
        let text =
            |member: &Value, field: &str| member[field].as_str().unwrap_or_default().to_owned();

        let strangers = list
            .items("/members")
            .iter()
            .filter_map(|member| member.text("/name"))
            .filter(|name| !nodes.contains(*name));
        healthy.append(&mut self.healthy(workload, strangers).await);

        let peer = |member: &Value| Peer {
            id: text(member, "ID"),
            name: text(member, "name"),
            hosts: member
                .items("/peerURLs")
                .iter()
                .filter_map(|url| {
                    Some(
                        reqwest::Url::parse(url.as_str()?)
                            .ok()?
                            .host_str()?
                            .trim_matches(['[', ']'])
                            .to_owned(),
                    )
                })
                .collect(),
            has_node: nodes.contains(&text(member, "name")),
            is_learner: member.flag("/isLearner"),
            is_healthy: healthy.contains(&text(member, "name")),
        };
        Ok(Roster {
            peers: list.items("/members").iter().map(peer).collect(),
            leader: text(&status, "leader"),
        })
    }

    async fn healthy(
        &self,
        workload: &Server,
        nodes: impl Iterator<Item = &str>,
    ) -> BTreeSet<String> {
        let nodes: Vec<&str> =
            nodes.filter(|node| crate::object::names::is_dns_subdomain(node)).collect();
        let answers =
            join_all(nodes.iter().map(|node| self.call(workload, node, "/health", None))).await;
        let is_well = |node: &str, answer: Result<Value>| {
            answer
                .inspect_err(|error| tracing::debug!("etcd on {node}: {error:#}"))
                .is_ok_and(|it| it["health"] == "true")
        };
        nodes
            .into_iter()
            .zip(answers)
            .filter_map(
                |(node, answer)| if is_well(node, answer) { Some(node.to_owned()) } else { None },
            )
            .collect()
    }

    pub async fn carry_out(&self, workload: &Server, departure: &Departure) -> Result<()> {
        ensure!(crate::process::leadership::is_leader(), crate::process::leadership::NOT_LEADER);
        let (through, path, body) = match departure {
            Departure::MoveLeader { from, to } => {
                (from, "/v3/maintenance/transfer-leadership", json!({"targetID": to}))
            }
            Departure::Remove { id, through } => {
                (through, "/v3/cluster/member/remove", json!({"ID": id}))
            }
        };
        self.call(workload, through, path, Some(body)).await.map(drop)
    }

    async fn call(
        &self,
        workload: &Server,
        node: &str,
        path: &str,
        body: Option<Value>,
    ) -> Result<Value> {
        let exchange = async {
            let mut forwarder = Forwarder(
                workload
                    .forward(&kinds::POD.key("kube-system", &format!("etcd-{node}")), PORT)
                    .await?,
            );
            let stream = self
                .0
                .connect(
                    "localhost".try_into()?,
                    forwarder.0.take_stream(PORT).context("the port is not forwarded")?,
                )
                .await?;
            let (mut sender, connection) =
                hyper::client::conn::http1::handshake(hyper_util::rt::TokioIo::new(stream)).await?;
            tokio::spawn(connection);

            let request = http::Request::builder()
                .method(if body.is_some() { "POST" } else { "GET" })
                .uri(path)
                .header("host", "localhost");
            let (head, answer) = sender
                .send_request(request.body(body.map_or_else(String::new, |body| body.to_string()))?)
                .await?
                .into_parts();
            let bytes = http_body_util::Limited::new(answer, MAX_ANSWER_BYTES)
                .collect()
                .await
                .map_err(anyhow::Error::from_boxed)?
                .to_bytes();
            let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
            ensure!(
                head.status.is_success(),
                "it answered {}: {}",
                head.status,
                answer.text("/message").unwrap_or_default()
            );
            Ok(answer)
        };
        let answer =
            tokio::time::timeout(DEADLINE, exchange).await.context("it does not answer").flatten();
        answer.with_context(|| format!("{path} of etcd on {node}"))
    }
}

/// kube leaves its task running when the forwarder is dropped.
struct Forwarder(kube::api::Portforwarder);

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.0.abort();
    }
}
