//! The objects that Flux's objects read, as far as the repository has given them yet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::Findings;
use super::parts::Reader;
use crate::object::{Json, Key, Kind, Object, kinds};
use crate::text::Variables;

const SOURCES: &str = "source.toolkit.fluxcd.io";
pub const GIT_REPOSITORY: Kind = Kind::fixed(SOURCES, "GitRepository");

#[derive(Clone, Default)]
pub struct Inputs(BTreeMap<Key, (Object, Arc<BTreeSet<String>>)>);

/// What a Secret or a ConfigMap holds.
pub enum Data {
    InGit(Variables),
    InCluster(Variables),
    /// Neither has it.
    Absent,
    /// It is not in Git, and the cluster has not said. This has the cause, if it was asked.
    Unknown(Option<String>),
}

/// Namespaces are settled only after rendering.
pub fn key(object: &Object) -> Key {
    let namespace = if object.namespace().is_empty() { "default" } else { object.namespace() };
    object.kind().key(namespace, object.name())
}

/// What `reference`, which stands in `user`, names.
pub fn target(user: &Object, reference: &Value) -> Option<Key> {
    let name = reference.text("/kind")?;
    let is_data = ["Secret", "ConfigMap"].contains(&name);
    let own = key(user).namespace;
    let namespace = reference.text("/namespace").filter(|_| !is_data).unwrap_or(&own);
    Some(
        Kind::new(if is_data { "" } else { SOURCES }, name)
            .key(namespace, reference.text("/name")?),
    )
}

impl Inputs {
    pub fn takes(object: &Object) -> bool {
        object.is(&kinds::SECRET)
            || object.is(&kinds::CONFIG_MAP)
            || object.identity().kind.group == SOURCES
    }

    /// `paths` are those that it was made from.
    pub fn insert(&mut self, object: &Object, paths: &Arc<BTreeSet<String>>) {
        self.0.insert(key(object), (object.clone(), paths.clone()));
    }

    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.0.get(key).map(|(object, _)| object)
    }

    pub fn only(mut self, keys: &BTreeSet<&Key>) -> Option<Self> {
        self.0.retain(|key, _| keys.contains(key));
        Some(self).filter(|kept| !kept.0.is_empty())
    }

    /// Like [`Self::get`], for what a rendering then depends on.
    pub fn read(&self, reader: Reader, key: &Key, findings: &mut Findings) -> Option<&Object> {
        let Some((object, paths)) = self.0.get(key) else {
            findings.missed.insert(key.clone());
            return None;
        };
        reader.snapshot.note(paths.iter().cloned());
        Some(object)
    }

    pub fn data(&self, reader: Reader, key: &Key, findings: &mut Findings) -> Data {
        if let Some(object) = self.read(reader, key, findings) {
            return Data::InGit(entries(object));
        }
        match reader.options.management.as_ref().map(|cluster| cluster.data_source(key)) {
            Some(Ok(Value::Null)) => Data::Absent,
            Some(Ok(tree)) => Data::InCluster(entries(&tree.into())),
            Some(Err(error)) => Data::Unknown(Some(format!("{error:#}"))),
            None => Data::Unknown(None),
        }
    }
}

fn entries(source: &Object) -> Variables {
    let entries = |at: &'static str| {
        source
            .entries(at)
            .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
    };
    let decoded = |(name, text): (String, String)| match BASE64_STANDARD.decode(&text) {
        Ok(bytes) if source.is(&kinds::SECRET) => {
            (name, String::from_utf8_lossy(&bytes).into_owned())
        }
        _ => (name, text),
    };
    entries("/data").map(decoded).chain(entries("/stringData")).collect()
}

impl Data {
    /// Where it was looked for in vain, to follow "which is".
    pub fn lack(&self) -> String {
        match self {
            Self::Absent => "neither in Git nor in the cluster".to_owned(),
            Self::Unknown(Some(cause)) => {
                format!("not in Git, and cannot be read from the cluster ({cause})")
            }
            _ => "not in Git".to_owned(),
        }
    }
}
