//! The identity of a kind and of an object. Neither holds a version or a UID.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;
use std::sync::{LazyLock, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

/// Keys are copied all the time, and have few kinds among them.
/// The bounds are for input that makes kinds up.
fn interned(word: &str) -> Cow<'static, str> {
    static WORDS: LazyLock<Mutex<HashSet<&'static str>>> = LazyLock::new(Mutex::default);
    let mut words = WORDS.lock().unwrap_or_else(PoisonError::into_inner);
    match words.get(word) {
        Some(known) => Cow::Borrowed(known),
        None if words.len() >= 4096 || word.len() > 253 => word.to_owned().into(),
        None => {
            let kept: &'static str = word.to_owned().leak();
            words.insert(kept);
            kept.into()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub group: Cow<'static, str>,
    pub name: Cow<'static, str>,
}

/// Most comparisons in a search are within one kind, whose interned words need not be read.
impl Ord for Kind {
    fn cmp(&self, other: &Self) -> Ordering {
        let compare = |one: &str, other: &str| {
            if std::ptr::eq(one, other) { Ordering::Equal } else { one.cmp(other) }
        };
        compare(&self.group, &other.group).then_with(|| compare(&self.name, &other.name))
    }
}

impl PartialOrd for Kind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Kind {
    pub const fn fixed(group: &'static str, name: &'static str) -> Self {
        Self { group: Cow::Borrowed(group), name: Cow::Borrowed(name) }
    }

    pub fn new(group: &str, name: &str) -> Self {
        Self { group: interned(group), name: interned(name) }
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
        if self.group.is_empty() {
            write!(out, "{}", self.name)
        } else {
            write!(out, "{}.{}", self.name, self.group)
        }
    }
}

/// Splits an `apiVersion` into group and version.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// A key as Remuda's records hold it: the kind with its group, the namespace and the name.
type StoredKey = (String, String, String);

impl From<StoredKey> for Key {
    fn from((kind, namespace, name): StoredKey) -> Self {
        Self { kind: Kind::parse(&kind), namespace, name }
    }
}

impl From<Key> for StoredKey {
    fn from(Key { kind, namespace, name }: Key) -> Self {
        (kind.to_string(), namespace, name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "StoredKey", into = "StoredKey")]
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

    /// The parts that a user chose.
    pub fn texts_mut(&mut self) -> [&mut String; 2] {
        [&mut self.namespace, &mut self.name]
    }

    /// `namespace/name`, as `remuda.yaml` names Clusters and pools.
    pub fn path(&self) -> String {
        if self.namespace.is_empty() {
            self.name.clone()
        } else {
            format!("{}/{}", self.namespace, self.name)
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind.name, self.path())
    }
}
