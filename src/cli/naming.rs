//! How a command line names a Cluster.

use std::str::FromStr;

use anyhow::{Result, ensure};
use clap::Args;

use crate::client::Server;
use crate::object::{Key, kinds, names};

#[derive(Clone)]
pub struct ClusterName {
    namespace: Option<String>,
    name: String,
}

impl FromStr for ClusterName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (namespace, name) =
            text.split_once('/').map_or((None, text), |(namespace, name)| (Some(namespace), name));
        let is_valid = namespace.is_none_or(names::is_dns_label) && names::is_dns_subdomain(name);
        let named = Self { namespace: namespace.map(str::to_owned), name: name.to_owned() };
        if is_valid { Ok(named) } else { Err("write it as NAMESPACE/NAME") }
    }
}

impl ClusterName {
    /// Without a namespace, it stands for that name in any.
    pub fn matches(&self, namespace: &str, name: &str) -> bool {
        self.name == name && self.namespace.as_ref().is_none_or(|own| own == namespace)
    }
}

#[derive(Args)]
pub struct NamespaceFlag {
    /// The namespace of what is named without one [default: the context's]
    #[arg(short, long, value_parser = namespace)]
    pub namespace: Option<String>,
}

pub fn namespace(text: &str) -> Result<String, &'static str> {
    if names::is_dns_label(text) {
        Ok(text.to_owned())
    } else {
        Err("Kubernetes allows no such namespace")
    }
}

impl NamespaceFlag {
    pub fn resolve(
        &self,
        ClusterName { namespace, name }: &ClusterName,
        server: &Server,
    ) -> Result<Key> {
        if let Some((named, flag)) = namespace.as_ref().zip(self.namespace.as_ref()) {
            ensure!(named == flag, "{named}/{name} is not in the namespace {flag}; leave out -n");
        }
        let namespace = namespace
            .as_deref()
            .or(self.namespace.as_deref())
            .unwrap_or(server.context_namespace());
        Ok(kinds::CLUSTER.key(namespace, name))
    }
}
