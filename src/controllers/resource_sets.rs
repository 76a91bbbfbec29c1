//! ClusterResourceSets: manifests in ConfigMaps and Secrets, applied to the clusters that they
//! select.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::workload::Workloads;
use crate::api::contract;
use crate::api::types::resource_set::{ApplyStrategy, ResourceSetSpec};
use crate::api::view::ClusterView;
use crate::client::{Cache, Server};
use crate::live::Live;
use crate::object::digest::digest;
use crate::object::event::event;
use crate::object::{Json, Key, Kind, Object, Write, kinds, names};
use crate::reconcile::{Controller, Next};
use crate::text::yaml;

const MANAGER: &str = "remuda-resource-set";
const SECRET_TYPE: &str = "addons.cluster.x-k8s.io/resource-set";

pub struct ResourceSets {
    pub cache: Cache,
    pub workloads: Arc<Workloads>,
}

/// The sources that a Cluster is to get, in order.
fn sources(cluster: &Object, live: &Live) -> Vec<(Key, ApplyStrategy)> {
    let sets =
        live.of_kind(&kinds::RESOURCE_SET).filter(|set| set.namespace() == cluster.namespace());
    let specs = sets.filter_map(|set| set.typed::<ResourceSetSpec>("/spec").ok());
    let selecting = specs.filter(|spec| {
        !spec.cluster_selector.to_string().is_empty() && spec.cluster_selector.matches(cluster)
    });
    let of_set = |spec: ResourceSetSpec| {
        let strategy = spec.strategy.unwrap_or(ApplyStrategy::ApplyOnce);
        spec.resources
            .into_iter()
            .flatten()
            .map(move |it| (Kind::new("", &it.kind).key(cluster.namespace(), &it.name), strategy))
    };
    selecting.flat_map(of_set).collect()
}

impl Controller for ResourceSets {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        let key = changed.key();
        let is_near = |object: &&Arc<Object>| object.namespace() == key.namespace;
        if ![kinds::CLUSTER, kinds::RESOURCE_SET, kinds::CONFIG_MAP, kinds::SECRET]
            .contains(&key.kind)
            || !live.of_kind(&kinds::RESOURCE_SET).any(|it| is_near(&it))
        {
            return Vec::new();
        }

        let is_meant = |cluster: &&Arc<Object>| {
            key.kind == kinds::RESOURCE_SET
                || sources(cluster, live).iter().any(|(source, _)| *source == key)
        };
        if key.kind == kinds::CLUSTER {
            vec![key]
        } else {
            live.of_kind(&kinds::CLUSTER)
                .filter(is_near)
                .filter(is_meant)
                .map(|it| it.key())
                .collect()
        }
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let is_up = |cluster: &Arc<Object>| {
            ClusterView(cluster).is_control_plane_initialized()
                && !cluster.is_terminating()
                && !contract::is_paused(cluster, Some(cluster))
        };
        let Some(cluster) = self.cache.read(|live| live.get(key).cloned()).filter(is_up) else {
            return Ok(None);
        };

        let mut applied: BTreeMap<String, String> = serde_json::from_str(
            cluster.annotation(names::RESOURCE_SETS).unwrap_or("{}"),
        )
        .ok()
        .with_context(|| {
            format!(
                "its annotation {} is damaged; restore it, or remove it to have all applied again",
                names::RESOURCE_SETS
            )
        })?;

        let mut outcome = Ok(None);
        for (source, strategy) in self.cache.read(|live| sources(&cluster, live)) {
            self.cache.follow_kinds(std::slice::from_ref(&source.kind)).await?;
            let entry = format!("{}/{}", source.kind, source.name);
            let object = self.cache.read(|live| live.get(&source).cloned());
            let content = object.as_ref().map(|object| digest(object.value("/data"), 12));
            if applied.get(&entry).is_some_and(|then| {
                strategy == ApplyStrategy::ApplyOnce || Some(then) == content.as_ref()
            }) {
                continue;
            }
            let Ok(workload) = self.workloads.get(key) else {
                return Ok(Some(Duration::from_secs(2)));
            };
            let result = match &object {
                Some(object) => deliver(object, strategy, &workload.server).await,
                None => Err(anyhow!("it does not exist")),
            };

            let (reason, message) = match &result {
                Ok(()) => ("ResourcesApplied", format!("Applied {source}")),
                Err(error) => ("ResourcesNotApplied", format!("cannot apply {source}: {error:#}")),
            };
            let news = event(&cluster, result.is_err(), reason, &message, Timestamp::now());
            self.cache.server.write(&Write::Create(news), MANAGER, false).await.ok();
            if result.is_err() {
                outcome = Err(anyhow!(crate::text::printable(&message)));
                continue;
            }
            applied.insert(entry, content.unwrap_or_default());
            let text = json!(applied).to_string();
            let record = json!({"metadata": {"annotations": {names::RESOURCE_SETS: text}}});
            self.cache.write(&Write::Patch(key.clone(), record), MANAGER).await?;
        }
        outcome
    }
}

async fn deliver(source: &Object, strategy: ApplyStrategy, workload: &Server) -> Result<()> {
    let is_secret = source.is(&kinds::SECRET);
    // Whoever may write a ClusterResourceSet must not get at other Secrets through it.
    ensure!(!is_secret || source.value("/type") == SECRET_TYPE, "its type has to be {SECRET_TYPE}");
    let mut objects = Vec::new();
    for (name, value) in source.entries("/data") {
        let text =
            if is_secret { source.secret_text(name) } else { value.as_str().map(str::to_owned) }
                .unwrap_or_default();
        for chunk in yaml::split(&text) {
            let tree = yaml::parse(chunk.text).map_err(|error| {
                anyhow!("line {} of `{name}` is not YAML", chunk.offset + error.line)
            })?;
            objects.extend(tree.map(yaml::Node::into_value).into_iter().flat_map(|value| {
                match value.get("items").unwrap_or(&value) {
                    Value::Array(items) => items.clone(),
                    _ => vec![value],
                }
            }));
        }
    }

    let mut objects: Vec<Object> = objects.into_iter().map(Object::from).collect();
    objects.sort_by_key(|object| !object.is(&kinds::NAMESPACE) && !object.is(&kinds::CRD));
    workload.discover().await?;

    for mut object in objects {
        if object.namespace().is_empty() && workload.resource(&object.kind(), None)?.namespaced {
            object.put("/metadata/namespace", "default");
        }
        let write = if strategy == ApplyStrategy::Reconcile {
            Write::Apply(object.clone())
        } else {
            Write::Create(object.clone())
        };

        match workload.write(&write, MANAGER, false).await {
            Ok(_) => {}
            // A quota's race is a conflict too.
            Err(error)
                if error.is_conflict()
                    && strategy == ApplyStrategy::ApplyOnce
                    && workload.get(&object.key()).await?.is_some() => {}
            Err(error) if is_secret => {
                anyhow::bail!(
                    "{} was refused with code {}",
                    object.key(),
                    error.code().unwrap_or_default()
                )
            }
            Err(error) => {
                anyhow::bail!(
                    "{}: {}",
                    object.key(),
                    crate::text::secrecy::scrub(&error.to_string(), &object)
                )
            }
        }
    }
    Ok(())
}
