//! Simulated instances. Asked twice, it makes two: only the driver keeps that from happening.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::node;
use crate::actuator::{Birth, Instance, MachineActuator, Request, State};
use crate::api::machine::Address;
use crate::api::sim::SimMachineSpec;
use crate::api::{Json, Kind, kinds};
use crate::live::Server;

pub struct Cloud {
    pub folder: PathBuf,
    pub server: Server,
}

/// An instance's file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub id: String,
    pub name: String,
    pub state: String,
    pub image: String,
    pub cpus: u32,
    pub memory: String,
    pub version: String,
    pub failure_domain: Option<String>,
    pub boots_at: Timestamp,
    /// Set once it has joined.
    pub node: Option<String>,
}

impl Record {
    pub fn provider_id(&self) -> String {
        format!("sim://{}", self.id)
    }
}

fn size(request: &Request) -> Result<(u32, String)> {
    let spec: SimMachineSpec = request.resource.typed("/spec")?;
    Ok((spec.cpus.unwrap_or(1), spec.memory.unwrap_or_else(|| "1Gi".to_owned())))
}

impl Cloud {
    fn path(&self, record: &Record) -> PathBuf {
        self.folder.join(format!("{}.json", record.id))
    }

    fn find(&self, identity: &str) -> Result<Option<Record>> {
        let read = |path: &Path| anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
        let prefix = format!("{identity}-");
        for entry in
            std::fs::read_dir(&self.folder).with_context(|| format!("cannot list {}", self.folder.display()))?
        {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                return read(&entry.path())
                    .with_context(|| format!("cannot read {}", entry.path().display()))
                    .map(Some);
            }
        }
        Ok(None)
    }

    /// Through a rename from outside the folder, so that a reader never sees half a file.
    fn save(&self, record: &Record) -> Result<()> {
        let draft = self.folder.with_file_name(format!("{}.draft", record.id));
        let save = || {
            std::fs::write(&draft, serde_json::to_vec_pretty(record)?)
                .and_then(|()| std::fs::rename(&draft, self.path(record)))
        };
        save().with_context(|| format!("cannot write {}", self.path(record).display()))
    }
}

impl MachineActuator for Cloud {
    const KIND: Kind = kinds::SIM_MACHINE;

    async fn observe(&self, request: &Request<'_>) -> Result<Option<Instance>> {
        let Some(mut record) = self.find(request.identity)? else { return Ok(None) };
        let left = Duration::try_from(record.boots_at.duration_since(Timestamp::now())).unwrap_or_default();
        // Nothing runs between calls, so the instance does now what it would have done by itself.
        if record.state == "starting" && left.is_zero() && !request.resource.is_terminating() {
            if record.image != "broken" {
                record.node = Some(node::register(&self.server, &record).await?);
            }
            "running".clone_into(&mut record.state);
            self.save(&record)?;
        }
        let state = match record.state.as_str() {
            "starting" => State::Starting(left),
            "running" => State::Running,
            _ => State::Stopped,
        };
        Ok(Some(Instance {
            state,
            provider_id: record.provider_id(),
            addresses: vec![Address { r#type: "Hostname".to_owned(), address: record.name }],
            failure_domain: record.failure_domain,
            is_behind: size(request)? != (record.cpus, record.memory),
        }))
    }

    async fn create(&self, request: &Request<'_>, Birth { machine, cluster }: &Birth<'_>) -> Result<()> {
        let (spec, (cpus, memory)): (SimMachineSpec, _) = (request.resource.typed("/spec")?, size(request)?);
        let domains = cluster.items("/status/failureDomains");
        let any_domain = fastrand::choice(domains).and_then(|domain| domain.text("/name"));
        self.save(&Record {
            id: format!("{}-{:08x}", request.identity, fastrand::u32(..)),
            name: request.resource.name().to_owned(),
            state: "starting".to_owned(),
            image: spec.image.unwrap_or_default(),
            cpus,
            memory,
            version: machine.text("/spec/version").unwrap_or_default().to_owned(),
            failure_domain: machine.text("/spec/failureDomain").or(any_domain).map(str::to_owned),
            boots_at: Timestamp::now() + SignedDuration::from_secs(spec.boot_seconds.unwrap_or_default().into()),
            node: None,
        })
    }

    async fn update(&self, request: &Request<'_>) -> Result<()> {
        let Some(mut record) = self.find(request.identity)? else { return Ok(()) };
        (record.cpus, record.memory) = size(request)?;
        node::resize(&self.server, &record).await?;
        self.save(&record)
    }

    async fn delete(&self, request: &Request<'_>) -> Result<()> {
        let Some(record) = self.find(request.identity)? else { return Ok(()) };
        // A real cluster takes its Nodes with it. These would stay in the management API server.
        node::remove(&self.server, &record).await?;
        std::fs::remove_file(self.path(&record))
            .with_context(|| format!("cannot remove {}", self.path(&record).display()))
    }
}
