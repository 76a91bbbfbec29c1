//! `suspend`, `pause`, `resume` and `expedite`: a person's word on a live Cluster.

use anyhow::Result;
use clap::Args;

use super::Exit;
use super::naming::{ClusterName, NamespaceFlag};
use super::options::Connection;
use super::reason::Reason;
use crate::client::Server;
use crate::object::{Key, Object, kinds};

#[derive(Args)]
pub struct Clusters {
    /// NAMESPACE/NAME, or a NAME
    #[arg(value_name = "CLUSTER", required_unless_present = "all")]
    clusters: Vec<ClusterName>,
    #[command(flatten)]
    namespace_flag: NamespaceFlag,
    /// Every Cluster that exists, or with -n every one in that namespace
    #[arg(long, conflicts_with = "clusters")]
    all: bool,
    #[command(flatten)]
    reason: Reason,
}

#[derive(Args)]
#[command(after_help = "Example:\n  remuda expedite prod/eu-1 --reason 'kernel fix'")]
pub struct Expedite {
    /// NAMESPACE/NAME, or a NAME
    #[arg(value_name = "CLUSTER", required = true)]
    clusters: Vec<ClusterName>,
    #[command(flatten)]
    namespace_flag: NamespaceFlag,
    #[command(flatten)]
    reason: Reason,
}

impl Clusters {
    async fn keys(&self, server: &Server) -> Result<Vec<Key>> {
        if !self.all {
            return self
                .clusters
                .iter()
                .map(|cluster| self.namespace_flag.resolve(cluster, server))
                .collect();
        }

        let namespace = self.namespace_flag.namespace.clone().unwrap_or_default();
        Ok(server
            .find(&kinds::CLUSTER, &namespace, kube::api::ListParams::default())
            .await?
            .iter()
            .map(Object::key)
            .collect())
    }
}

pub async fn suspend(clusters: Clusters, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    let keys = clusters.keys(&server).await?;
    clusters.reason.steering(&server, &connection.agent).suspend(keys).await.map(|()| Exit::Done)
}

pub async fn pause(clusters: Clusters, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    let keys = clusters.keys(&server).await?;
    clusters.reason.steering(&server, &connection.agent).pause(keys).await.map(|()| Exit::Done)
}

pub async fn resume(clusters: Clusters, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    let keys = clusters.keys(&server).await?;
    clusters.reason.steering(&server, &connection.agent).resume(keys).await.map(|()| Exit::Done)
}

pub async fn expedite(
    Expedite { clusters, namespace_flag, reason }: Expedite,
    connection: Connection,
) -> Result<Exit> {
    let server = connection.connect().await?;
    let keys = clusters.iter().map(|cluster| namespace_flag.resolve(cluster, &server));
    let keys = keys.collect::<Result<Vec<Key>>>()?;
    reason.steering(&server, &connection.agent).expedite(keys).await.map(|()| Exit::Done)
}
