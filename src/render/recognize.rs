//! Tells Kubernetes objects from broken ones, and from the other YAML that repositories hold.

use serde_json::Value;

use crate::object::key::split_api_version;
use crate::object::{Json, kinds};

const BULK_BYTES: usize = 256 << 10;
const TOP_FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata", "spec"];

/// Tools whose settings have an `apiVersion` and a `kind`, but never go to an API server.
const TOOL_GROUPS: &[&str] = &[
    "audit.k8s.io",
    "backstage.io",
    "bootstrap.aws.infrastructure.cluster.x-k8s.io",
    "eksctl.io",
    "k3d.io",
    "kind.x-k8s.io",
    "kpt.dev",
    "kubeadm.k8s.io",
    "skaffold",
];

#[derive(Debug, PartialEq)]
pub enum Nature {
    Object,
    List,
    /// Has the look of an object, but belongs to another tool.
    Settings,
    Broken(String),
    Other,
}

pub fn nature(document: &Value) -> Nature {
    let (Some(api_version), Some(kind)) = (document.text("/apiVersion"), document.text("/kind"))
    else {
        return incomplete(document);
    };

    let (group, _) = split_api_version(api_version);
    let is_local =
        document.text("/metadata/annotations/config.kubernetes.io~1local-config") == Some("true");
    let is_tool = TOOL_GROUPS.contains(&group)
        || group.ends_with(".config.k8s.io")
        || matches!((group, kind), ("", "Config") | ("clusterctl.cluster.x-k8s.io", "Metadata"));

    let is_hook = ["argocd.argoproj.io/hook", "helm.sh/hook"]
        .iter()
        .any(|it| document["metadata"]["annotations"][it].is_string());

    if is_local || is_tool || is_hook && document["metadata"]["name"].is_null() {
        Nature::Settings
    } else if (group, kind) == (kinds::REMUDA_GROUP, "Config") {
        Nature::Broken(
            "settings are read only from remuda.yaml at the root of the path; move them there"
                .into(),
        )
    } else if kind.ends_with("List") && document.get("items").is_some() {
        Nature::List
    } else if document["metadata"]["name"].is_string() {
        Nature::Object
    } else if document["metadata"]["name"].is_null() {
        Nature::Broken(format!(
            "this {kind} has no metadata.name; add one, or list the file in .remudaignore"
        ))
    } else {
        Nature::Broken("metadata.name must be a string; put it in quotes".into())
    }
}

fn incomplete(document: &Value) -> Nature {
    if document.items("").iter().any(|item| matches!(nature(item), Nature::Object)) {
        return Nature::Broken(
            "objects cannot stand in a bare list; part them with `---`, or use `kind: List`".into(),
        );
    }

    let resembles = |field: &str| {
        document
            .entries("")
            .any(|(name, _)| strsim::osa_distance(&name.to_lowercase(), &field.to_lowercase()) <= 1)
    };
    if TOP_FIELDS.iter().filter(|field| resembles(field)).count() < 2 {
        return Nature::Other;
    }

    let missing = if document.text("/apiVersion").is_none() { "apiVersion" } else { "kind" };
    Nature::Broken(format!(
        "this looks like an object, but has no `{missing}`; add it, or list the file in \
         .remudaignore"
    ))
}

/// For text that does not parse.
pub fn mentions_object(text: &str) -> bool {
    text.contains("apiVersion")
        || text.lines().any(|line| TOP_FIELDS.iter().any(|field| line.starts_with(field)))
}

/// A long text that can hold no object. As a tree, it would take a hundred times its size.
pub fn is_bulk_data(text: &str) -> bool {
    text.len() > BULK_BYTES && !text.contains("apiVersion") && !text.contains("\nkind:")
}
