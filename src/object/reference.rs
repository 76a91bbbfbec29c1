//! Finds what an object refers to, by the shape of the reference and not by a list of providers.

use serde_json::{Map, Value};

use super::json::child;
use super::key::split_api_version;
use super::{Json, Key, Kind, Object, kinds, names};

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// Where the target's name stands in the referrer.
    pub pointer: String,
    pub target: Key,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Machines are cloned from the target, so an edit to it needs a new revision.
    Template,
    /// Cluster API cannot work without the target.
    Required,
    /// The target may come from elsewhere, or later. It is still kept from pruning.
    Loose,
}

pub fn references(object: &Object) -> &[Reference] {
    object.references()
}

pub(super) fn find(object: &Object) -> Vec<Reference> {
    let mut finder =
        Finder { kind: object.kind(), namespace: object.namespace(), found: Vec::new() };
    if finder.kind != kinds::CRD {
        finder.visit("/spec", "spec", object.spec());
    }
    if let (Some(kind), Some(name)) =
        (object.annotation(names::CLONED_FROM_KIND), object.annotation(names::CLONED_FROM_NAME))
    {
        let pointer = child("/metadata/annotations", names::CLONED_FROM_NAME);
        finder.add(pointer, Kind::parse(kind).key(object.namespace(), name), Role::Loose);
    }

    if object.is(&kinds::CLUSTER)
        && let Some(class) = object.text("/spec/topology/classRef/name")
    {
        let namespace =
            object.text("/spec/topology/classRef/namespace").unwrap_or(object.namespace());
        finder.add(
            "/spec/topology/classRef/name".into(),
            kinds::CLUSTER_CLASS.key(namespace, class),
            Role::Required,
        );
    }
    finder.found
}

/// The target of the `{apiGroup or apiVersion, kind, name}` at `pointer`.
pub fn target(object: &Object, pointer: &str) -> Option<Key> {
    let fields = object.at(pointer)?.as_object()?;
    let kind = Kind::new(group(fields)?, fields.get("kind")?.as_str()?);
    Some(kind.key(namespace(fields).unwrap_or(object.namespace()), fields.get("name")?.as_str()?))
}

fn group(fields: &Map<String, Value>) -> Option<&str> {
    let from_version = || Some(split_api_version(fields.get("apiVersion")?.as_str()?).0);
    fields.get("apiGroup").and_then(Value::as_str).or_else(from_version)
}

fn namespace(fields: &Map<String, Value>) -> Option<&str> {
    fields.get("namespace")?.as_str().filter(|namespace| !namespace.is_empty())
}

struct Finder<'a> {
    kind: Kind,
    namespace: &'a str,
    found: Vec<Reference>,
}

impl Finder<'_> {
    fn add(&mut self, pointer: String, target: Key, role: Role) {
        self.found.push(Reference { pointer, target, role });
    }

    fn visit(&mut self, pointer: &str, field: &str, value: &Value) {
        // A ClusterClass's patches and variables are data, even where they look like references.
        if self.kind == kinds::CLUSTER_CLASS
            && matches!(pointer, "/spec/patches" | "/spec/variables")
        {
            return;
        }
        match value {
            Value::Object(fields) => {
                if let Some(target) = self.target(field, fields) {
                    let role = self.role(pointer, &target.kind);
                    self.add(child(pointer, "name"), target, role);
                }
                for (name, inner) in fields {
                    if inner.is_object() || inner.is_array() || names_secret(name) {
                        self.visit(&child(pointer, name), name, inner);
                    }
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.visit(&format!("{pointer}/{index}"), field, item);
                }
            }
            Value::String(name) if names_secret(field) => {
                self.add(pointer.to_owned(), kinds::SECRET.key(self.namespace, name), Role::Loose);
            }
            _ => {}
        }
    }

    fn target(&self, field: &str, fields: &Map<String, Value>) -> Option<Key> {
        let name = fields.get("name")?.as_str()?;
        let lower = field.to_lowercase();
        let kind = match fields.get("kind").and_then(Value::as_str) {
            Some(kind @ ("Secret" | "ConfigMap")) => Kind::new("", kind),
            Some(kind) => Kind::new(group(fields).unwrap_or(&self.kind.group), kind),
            None if lower.contains("secret") || lower.contains("credentials") => kinds::SECRET,
            None if lower.contains("configmap") => kinds::CONFIG_MAP,
            None => self.data_template(field)?,
        };
        Some(kind.key(namespace(fields).unwrap_or(self.namespace), name))
    }

    /// Metal3's shape: a bare name, whose kind follows from the referrer's.
    fn data_template(&self, field: &str) -> Option<Kind> {
        let suffixes: &[&str] = match field {
            "dataTemplate" => &["MachineTemplate", "Machine"],
            "template" => &["DataClaim", "Data"],
            _ => return None,
        };
        let provider = suffixes.iter().find_map(|suffix| self.kind.name.strip_suffix(suffix))?;
        Some(Kind::new(&self.kind.group, &format!("{provider}DataTemplate")))
    }

    fn role(&self, pointer: &str, target: &Kind) -> Role {
        let makes_machines = self.kind.is_worker_pool()
            || self.kind.is_control_plane()
            || self.kind.name.ends_with("ControlPlane")
            || self.kind.is_template()
            || self.kind == kinds::CLUSTER_CLASS;
        let remediates = pointer.contains("/remediation");
        if makes_machines && target.is_template() && !remediates {
            Role::Template
        } else if self.kind.group == kinds::CORE_GROUP && pointer.ends_with("Ref") && !remediates {
            Role::Required
        } else {
            Role::Loose
        }
    }
}

fn names_secret(field: &str) -> bool {
    matches!(field, "secretName" | "secretRef") || field.ends_with("SecretName")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(api_version: &str, kind: &str, spec: Value) -> Vec<(String, Role)> {
        let object = Object::from(
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "n"}, "spec": spec}),
        );
        references(&object)
            .iter()
            .map(|found| (format!("{} {}", found.target.kind, found.target.path()), found.role))
            .collect()
    }

    #[test]
    fn references_are_found_by_shape() {
        let by_version = json!({"apiVersion": "i.io/v1", "kind": "XMachineTemplate", "name": "t"});
        let by_group = json!({"apiGroup": "i.io", "kind": "XMachineTemplate", "name": "t"});
        let template = vec![("XMachineTemplate.i.io n/t".to_owned(), Role::Template)];
        assert_eq!(
            found("c.io/v1", "OddControlPlane", json!({"infrastructureTemplate": by_version})),
            template
        );
        let pool = json!({"template": {"spec": {"infrastructureRef": by_group}}});
        assert_eq!(found("cluster.x-k8s.io/v1beta2", "MachineDeployment", pool.clone()), template);
        assert_eq!(found("cluster.x-k8s.io/v1beta2", "MachinePool", pool)[0].1, Role::Required);
        assert_eq!(
            found(
                "i.io/v1",
                "XMachineTemplate",
                json!({"template": {"spec": {"dataTemplate": {"name": "d"}}}})
            ),
            [("XDataTemplate.i.io n/d".to_owned(), Role::Template)]
        );
        assert_eq!(
            found(
                "b.io/v1",
                "YConfig",
                json!({"files": [{"contentFrom": {"secret": {"name": "s", "key": "k"}}}]})
            ),
            [("Secret n/s".to_owned(), Role::Loose)]
        );
    }

    #[test]
    fn lookalikes_are_not_references() {
        let spec = json!({"template": {"spec": {"template": "ubuntu", "awsLaunchTemplate": {"name": "x"}}}});
        assert_eq!(found("i.io/v1", "XMachineTemplate", spec), []);
        let patches = json!({"patches": [{"value": {"kind": "XMachineTemplate", "name": "t"}}]});
        assert_eq!(found("cluster.x-k8s.io/v1beta2", "ClusterClass", patches), []);
    }
}
