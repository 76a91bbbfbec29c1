//! Simulated instances. Asked twice, it makes two: only the driver keeps that from happening.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::node;
use crate::actuator::protocol::{Abilities, Failure, Instance, Request, State};
use crate::actuator::{Answer, ClusterActuator, MachineActuator};
use crate::api::types::actuated::Policy;
use crate::api::types::machine::Address;
use crate::api::types::sim::{IN_PLACE, SimMachineSpec};
use crate::client::Server;
use crate::object::Json;

pub struct Cloud {
    folder: PathBuf,
    /// Where its instances join. A conformance run has none.
    server: Option<Server>,
}

/// An instance's file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub id: String,
    pub name: String,
    pub cluster: String,
    pub state: String,
    pub image: String,
    pub cpus: u32,
    pub memory: String,
    pub version: String,
    pub failure_domain: Option<String>,
    pub boots_at: Timestamp,
    /// Set once it has joined.
    pub node: Option<String>,
    pub released: bool,
}

impl Record {
    pub fn provider_id(&self) -> String {
        format!("sim://{}", self.id)
    }

    fn instance(self) -> Instance {
        Instance {
            state: json!(self.state).typed("").unwrap_or(State::Failed),
            provider_id: Some(self.provider_id()),
            addresses: vec![Address { r#type: "Hostname".to_owned(), address: self.name.clone() }],
            failure_domain: self.failure_domain,
            released: self.released,
            identity: self.id.split('-').next().map(str::to_owned),
            cluster: Some(self.cluster),
            name: Some(self.name),
            ..Instance::default()
        }
    }
}

fn spec(request: &Request) -> Answer<(SimMachineSpec, u32, String)> {
    let spec: SimMachineSpec = json!(request.parameters)
        .typed("")
        .map_err(|error| Failure::permanent(error.to_string()))?;
    let cpus = spec.cpus.unwrap_or(1);
    let memory = spec.memory.clone().unwrap_or_else(|| "1Gi".to_owned());
    Ok((spec, cpus, memory))
}

/// `None` if the file has just been removed.
fn read(path: &Path) -> Result<Option<Record>> {
    let parsed = match std::fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        bytes => {
            bytes.map_err(anyhow::Error::from).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
        }
    };
    parsed.with_context(|| format!("cannot read {}", path.display()))
}

impl Cloud {
    pub fn new(folder: &Path, server: Option<Server>) -> Result<Self> {
        std::fs::create_dir_all(folder).with_context(|| {
            format!("cannot create {}; choose another --state-dir", folder.display())
        })?;
        Ok(Self { folder: folder.to_owned(), server })
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    fn records(&self, prefix: &str) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for entry in std::fs::read_dir(&self.folder)
            .with_context(|| format!("cannot list {}", self.folder.display()))?
        {
            let name = entry?.file_name();
            if name.to_str().is_some_and(|name| name.starts_with(prefix) && name.ends_with(".json"))
            {
                records.extend(read(&self.folder.join(name))?);
            }
        }
        Ok(records)
    }

    fn find(&self, request: &Request) -> Result<Option<Record>> {
        let prefix = format!("{}-", request.identity);
        match request.provider_id.as_ref().and_then(|id| id.strip_prefix("sim://")) {
            Some(id) if id.starts_with(&prefix) && !id.contains('/') => read(&self.path(id)),
            _ => Ok(self.records(&prefix)?.pop()),
        }
    }

    /// Through a rename from outside the folder, so that a reader never sees half a file.
    fn save(&self, record: &Record) -> Result<()> {
        let draft = self.folder.with_file_name(format!("{}.draft", record.id));
        let path = self.path(&record.id);
        let saved = std::fs::write(&draft, serde_json::to_vec_pretty(record)?)
            .and_then(|()| std::fs::rename(&draft, &path));
        saved.with_context(|| format!("cannot write {}", path.display()))
    }

    /// Nothing runs between calls, so the instance does now what it would have done by itself.
    async fn boot(&self, mut record: Record) -> Answer<Instance> {
        if record.state == "starting" && record.boots_at <= Timestamp::now() {
            if let Some(server) = &self.server
                && record.image != "broken"
                && !record.released
            {
                record.node = Some(node::register(server, &record).await?);
            }
            "running".clone_into(&mut record.state);
            self.save(&record)?;
        }
        Ok(record.instance())
    }

    /// A real cluster takes its Nodes with it. These would stay in the management API server.
    async fn leave(&self, request: &Request) -> Result<Option<Record>> {
        let record = self.find(request)?;
        if let Some((server, record)) = self.server.as_ref().zip(record.as_ref()) {
            node::remove(server, record).await?;
        }
        Ok(record)
    }
}

impl ClusterActuator for Cloud {
    async fn describe(&self, _: &Request) -> Answer<Abilities> {
        let in_place = IN_PLACE.iter().map(|field| (*field).to_owned()).collect();
        Ok(Abilities {
            disposals: vec![Policy::Delete, Policy::Stop, Policy::Retain],
            in_place,
            ..Abilities::default()
        })
    }

    async fn observe(&self, request: &Request) -> Answer<Instance> {
        match self.find(request)? {
            Some(record) => self.boot(record).await,
            None => Ok(Instance::default()),
        }
    }

    async fn create(&self, request: &Request) -> Answer<Instance> {
        let (spec, cpus, memory) = spec(request)?;
        let boot = request.boot.clone().unwrap_or_default();
        let record = Record {
            id: format!("{}-{:08x}", request.identity, fastrand::u32(..)),
            name: request.name.clone(),
            cluster: request.cluster.clone(),
            state: "starting".to_owned(),
            image: spec.image.unwrap_or_default(),
            cpus,
            memory,
            version: boot.version.unwrap_or_default(),
            failure_domain: boot.failure_domain.or_else(|| fastrand::choice(boot.failure_domains)),
            boots_at: Timestamp::now()
                + SignedDuration::from_secs(spec.boot_seconds.unwrap_or_default().into()),
            node: None,
            released: false,
        };
        self.save(&record)?;
        self.boot(record).await
    }

    async fn delete(&self, request: &Request) -> Answer<()> {
        let Some(path) = self.leave(request).await?.map(|record| self.path(&record.id)) else {
            return Ok(());
        };
        Ok(std::fs::remove_file(&path)
            .with_context(|| format!("cannot remove {}", path.display()))?)
    }
}

impl MachineActuator for Cloud {
    async fn update(&self, request: &Request) -> Answer<()> {
        let Some(mut record) = self.find(request)? else { return Ok(()) };
        (_, record.cpus, record.memory) = spec(request)?;
        if let Some(server) = &self.server {
            node::resize(server, &record).await?;
        }
        Ok(self.save(&record)?)
    }

    async fn stop(&self, request: &Request) -> Answer<()> {
        let Some(record) = self.leave(request).await? else { return Ok(()) };
        let name = format!("{}{}", request.name, request.suffix.as_deref().unwrap_or_default());
        Ok(self.save(&Record { name, state: "stopped".to_owned(), released: true, ..record })?)
    }

    async fn retain(&self, request: &Request) -> Answer<()> {
        let Some(record) = self.leave(request).await? else { return Ok(()) };
        Ok(self.save(&Record { released: true, ..record })?)
    }

    async fn list(&self, _: &Request) -> Answer<Vec<Instance>> {
        Ok(self.records("")?.into_iter().map(Record::instance).collect())
    }
}
