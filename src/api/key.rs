//! The identity of a kind and of an object. Neither holds a version or a UID.

use std::borrow::Cow;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub group: Cow<'static, str>,
    pub name: Cow<'static, str>,
}

impl Kind {
    pub const fn fixed(group: &'static str, name: &'static str) -> Self {
        Self { group: Cow::Borrowed(group), name: Cow::Borrowed(name) }
    }

    pub fn new(group: &str, name: &str) -> Self {
        Self { group: group.to_owned().into(), name: name.to_owned().into() }
    }

    /// Reads the `Kind.group` form that `Display` writes.
    pub fn parse(text: &str) -> Self {
        let (name, group) = text.split_once('.').unwrap_or((text, ""));
        Self::new(group, name)
    }

    pub fn key(&self, namespace: &str, name: &str) -> Key {
        Key { kind: self.clone(), namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() { write!(out, "{}", self.name) } else { write!(out, "{}.{}", self.name, self.group) }
    }
}

/// Splits an `apiVersion` into group and version.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: Kind,
    /// Empty for an object of a cluster-scoped kind.
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn renamed(&self, name: &str) -> Self {
        self.kind.key(&self.namespace, name)
    }

    /// `namespace/name`, as `remuda.yaml` names Clusters and pools.
    pub fn path(&self) -> String {
        if self.namespace.is_empty() { self.name.clone() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind.name, self.path())
    }
}
