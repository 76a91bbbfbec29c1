//! What a simulated instance's kubelet would do.

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::machine::Record;
use super::{MANAGER, SIMULATED};
use crate::api::contract;
use crate::client::Server;
use crate::object::{Object, Write, kinds, names};

/// All simulated clusters share one list of Nodes, so a machine's own name may be taken.
fn names(record: &Record) -> [String; 2] {
    [record.name.clone(), names::with_suffix(&record.name, &record.id)]
}

fn capacity(record: &Record) -> Value {
    let resources = json!({"cpu": record.cpus.to_string(), "memory": record.memory, "pods": "110"});
    json!({"capacity": resources, "allocatable": resources})
}

async fn find(server: &Server, record: &Record) -> Result<Option<Object>> {
    for name in names(record)
        .into_iter()
        .filter(|name| record.node.as_ref().is_none_or(|joined| joined == name))
    {
        let node = server.get(&kinds::NODE.key("", &name)).await?;
        if node
            .as_ref()
            .is_some_and(|node| contract::provider_id(node) == Some(&record.provider_id()))
        {
            return Ok(node);
        }
    }
    Ok(None)
}

/// Returns the Node's name.
pub async fn register(server: &Server, record: &Record) -> Result<String> {
    let now = Timestamp::from_second(Timestamp::now().as_second())?;
    for name in names(record) {
        let mut node = Object::new(&kinds::NODE.key("", &name), "v1");
        node.set_label(SIMULATED, "true");
        if let Some(zone) =
            record.failure_domain.as_deref().filter(|zone| names::is_dns_label(zone))
        {
            node.set_label("topology.kubernetes.io/zone", zone);
        }

        node.put("/spec/providerID", record.provider_id());
        node.put("/status", capacity(record));
        node.put(
            "/status/nodeInfo",
            json!({
                "kubeletVersion": record.version,
                "osImage": format!("simulated {}", record.image),
            }),
        );

        // Upstream takes a Node for healthy only once it has reported all four.
        let conditions = [
            ("Ready", "True"),
            ("MemoryPressure", "False"),
            ("DiskPressure", "False"),
            ("PIDPressure", "False"),
        ];
        let conditions = conditions.map(|(name, status)| {
            json!({
                "type": name,
                "status": status,
                "reason": "Simulated",
                "lastTransitionTime": now,
                "lastHeartbeatTime": now,
            })
        });
        node.put("/status/conditions", json!(conditions));

        match server.write(&Write::Create(node), MANAGER, false).await {
            Ok(_) => return Ok(name),
            Err(error) if error.is_conflict() => {}
            Err(error) => return Err(error.into()),
        }

        if let Some(node) = find(server, record).await? {
            return Ok(node.name().to_owned());
        }
    }
    bail!("the names for its Node are taken; delete the Node {}", record.name)
}

pub async fn resize(server: &Server, record: &Record) -> Result<()> {
    if let Some(node) = find(server, record).await? {
        server
            .write(&Write::Status(node.key(), json!({"status": capacity(record)})), MANAGER, false)
            .await?;
    }
    Ok(())
}

pub async fn remove(server: &Server, record: &Record) -> Result<()> {
    if let Some(node) = find(server, record).await? {
        server.write(&Write::delete(&node), MANAGER, false).await?;
    }
    Ok(())
}
