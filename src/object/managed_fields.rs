//! Who holds each field of a live object, read from its `managedFields`.

use serde_json::Value;

use super::json::{Misfit, child, steps};
use super::{Json, Object};

/// The field managers of the tools that applied an object before Remuda did.
const PREDECESSORS: &[&str] =
    &["kubectl", "kustomize-controller", "helm", "argocd", "before-first-apply"];

/// The owners of one field, or of anything in it.
#[derive(Clone)]
pub struct FieldOwners<'a> {
    owners: Vec<FieldOwner<'a>>,
    /// The steps that lead here in a `fieldsV1` tree.
    pub path: Vec<String>,
    /// False for an object with no `managedFields` at all.
    pub is_tracked: bool,
}

#[derive(Clone, Copy)]
struct FieldOwner<'a> {
    manager: &'a str,
    is_us: bool,
    fields: &'a Value,
    /// Holds an enclosing map or list as one value.
    is_inherited: bool,
}

impl FieldOwner<'_> {
    fn is_whole(&self) -> bool {
        self.fields.as_object().is_none_or(serde_json::Map::is_empty)
    }
}

fn is_predecessor(manager: &str) -> bool {
    PREDECESSORS.iter().any(|tool| manager.starts_with(tool))
}

pub fn is_kubectl(manager: &str) -> bool {
    manager.starts_with("kubectl")
}

pub fn is_our_entry(entry: &Value, manager: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply"
}

impl<'a> FieldOwners<'a> {
    pub fn of(entries: &'a [Value], manager: &str) -> Self {
        let owners = entries.iter().filter(|entry| entry["subresource"] != "status").map(|entry| {
            FieldOwner {
                manager: entry["manager"].as_str().unwrap_or_default(),
                is_us: is_our_entry(entry, manager),
                fields: &entry["fieldsV1"],
                is_inherited: false,
            }
        });
        let owners = owners.filter(|owner| !owner.is_whole()).collect();
        Self { owners, path: Vec::new(), is_tracked: !entries.is_empty() }
    }

    pub fn field(&self, name: &str) -> Self {
        self.step(Some(&format!("f:{name}")))
    }

    pub fn item(&self, item: &Value) -> Self {
        self.step(self.steps().find(|step| names_item(step, item)).map(String::as_str))
    }

    /// Follows `pointer` from `value`, which is what these owners hold.
    pub fn at(&self, value: &Value, pointer: &str) -> Self {
        let mut owners = self.clone();
        let mut value = value;
        for step in steps(pointer) {
            (owners, value) = match (value, step.parse::<usize>()) {
                (Value::Array(_), Ok(index)) => (owners.item(&value[index]), &value[index]),
                _ => (owners.field(&step), &value[&step]),
            };
        }
        owners
    }

    fn steps(&self) -> impl Iterator<Item = &'a String> {
        self.owners.iter().flat_map(|owner| owner.fields.entries("").map(|(step, _)| step))
    }

    fn step(&self, step: Option<&str>) -> Self {
        let owners = self.owners.iter().filter_map(|owner| {
            if owner.is_whole() {
                Some(FieldOwner { is_inherited: true, ..*owner })
            } else {
                Some(FieldOwner { fields: owner.fields.get(step?)?, ..*owner })
            }
        });
        let path = self.path.iter().cloned().chain(step.map(str::to_owned)).collect();
        Self { owners: owners.collect(), path, is_tracked: self.is_tracked }
    }

    /// For a list whose items are held one by one, the fields that tell them apart.
    pub fn list_keys(&self) -> Option<Vec<String>> {
        self.steps().find_map(|step| match step.split_at_checked(2)? {
            ("v:", _) => Some(Vec::new()),
            ("k:", keys) => Some(
                serde_json::from_str::<Value>(keys).ok()?.as_object()?.keys().cloned().collect(),
            ),
            _ => None,
        })
    }

    pub fn is_held(&self) -> bool {
        !self.owners.is_empty()
    }

    pub fn is_ours(&self) -> bool {
        self.owners.iter().any(|owner| owner.is_us)
    }

    /// Whether we applied this very field, and not merely something around it.
    pub fn is_ours_by_name(&self) -> bool {
        self.owners.iter().any(|owner| owner.is_us && !owner.is_inherited)
    }

    /// Whether we applied this very field as one value.
    pub fn is_ours_whole(&self) -> bool {
        self.owners.iter().any(|owner| owner.is_us && !owner.is_inherited && owner.is_whole())
    }

    /// Whether it is held, and by nobody in parts.
    pub fn is_held_whole(&self) -> bool {
        self.is_held() && self.owners.iter().all(FieldOwner::is_whole)
    }

    pub fn is_item(&self) -> bool {
        self.path.last().is_some_and(|step| !step.starts_with("f:"))
    }

    /// Whether we applied it as an item of a list or an entry of a map, and not as a field that its
    /// type declares.
    pub fn is_entry(&self) -> bool {
        self.owners
            .iter()
            .any(|owner| owner.is_us && !owner.is_inherited && owner.fields.get(".").is_some())
    }

    /// Whether a controller holds the thing itself, and not only something in it.
    pub fn is_kept_by_controller(&self) -> bool {
        let holds_itself =
            |owner: &&FieldOwner| owner.is_whole() || owner.fields.get(".").is_some();
        let mut others = self
            .owners
            .iter()
            .filter(|owner| !owner.is_us && !owner.is_inherited)
            .filter(holds_itself);
        others.any(|owner| !is_predecessor(owner.manager))
    }

    pub fn is_shared(&self) -> bool {
        self.others().next().is_some()
    }

    /// Whether no controller holds it.
    pub fn is_only_applied(&self) -> bool {
        self.others().all(is_predecessor)
    }

    /// Whether a person, or a tool that applies what people write, holds it.
    pub fn is_authored(&self) -> bool {
        self.owners.iter().any(|owner| is_predecessor(owner.manager))
    }

    pub fn is_by_hand(&self) -> bool {
        !self.is_ours_by_name() && self.owners.iter().any(|owner| is_kubectl(owner.manager))
    }

    /// Those who hold it, or a list around it.
    pub fn writers(&self) -> impl Iterator<Item = &'a str> {
        self.owners.iter().filter(|owner| !owner.is_us).map(|owner| owner.manager)
    }

    pub fn others(&self) -> impl Iterator<Item = &'a str> {
        self.owners
            .iter()
            .filter(|owner| !owner.is_us && !owner.is_inherited)
            .map(|owner| owner.manager)
    }
}

/// The object's `managedFields`, with each predecessor's entry at the object's own version.
///
/// The server puts back whatever an entry at another version holds, by paths that nobody here can
/// match to ours. So such an entry keeps only the paths that still lead somewhere.
pub fn entries(object: &Object) -> Vec<Value> {
    let mut entries = object.managed_fields();
    for entry in &mut entries {
        if entry["apiVersion"] != object.api_version()
            && entry["manager"].as_str().is_some_and(is_predecessor)
        {
            entry["apiVersion"] = object.api_version().into();
            keep_present(&mut entry["fieldsV1"], object.tree());
        }
    }
    entries
}

fn keep_present(fields: &mut Value, value: &Value) {
    let Value::Object(steps) = fields else { return };
    steps.retain(|step, inner| {
        let found = match step.strip_prefix("f:") {
            Some(name) => value.get(name),
            None => value.items("").iter().find(|item| names_item(step, item)),
        };
        let has_parts = |fields: &Value| fields.entries("").any(|(step, _)| step != ".");
        let had_parts = has_parts(inner);
        if let Some(value) = found {
            keep_present(inner, value);
        }
        step == "." || found.is_some() && has_parts(inner) == had_parts
    });
}

fn names_item(step: &str, item: &Value) -> bool {
    match step.split_at_checked(2) {
        Some(("v:", value)) => {
            serde_json::from_str::<Value>(value).is_ok_and(|value| value == *item)
        }
        Some(("k:", keys)) => serde_json::from_str::<Value>(keys)
            .is_ok_and(|keys| keys.entries("").all(|(name, value)| item[name] == *value)),
        _ => false,
    }
}

/// `managedFields` such that an apply which omits the fields at `paths` removes them.
/// `None` if they are so already.
pub fn take_ownership(object: &Object, manager: &str, paths: &[Vec<String>]) -> Option<Value> {
    let mut entries = entries(object);
    let ours = entries.iter().position(|entry| is_our_entry(entry, manager))?;
    for path in paths {
        let pointer = path.iter().fold("/fieldsV1".to_owned(), |at, step| child(&at, step));
        for index in (0..entries.len()).filter(|index| *index != ours) {
            let Some(taken) = entries[index].cut(&pointer) else { continue };
            unite(&mut entries[ours], &pointer, taken).ok()?;
            // An emptied branch would read as holding the whole map.
            let mut parent = pointer.as_str();
            while let Some((above, _)) =
                parent.rsplit_once('/').filter(|(above, _)| *above != "/fieldsV1")
                && entries[index].entries(above).all(|(step, _)| step == ".")
            {
                entries[index].cut(above);
                parent = above;
            }
        }
        // What a webhook adds is nobody's.
        if entries[ours].at(&pointer).is_none() {
            entries[ours].try_put(&pointer, serde_json::json!({})).ok()?;
        }
    }
    entries.retain(|entry| entry.entries("/fieldsV1").next().is_some());
    if entries == object.managed_fields() { None } else { Some(entries.into()) }
}

fn unite(entry: &mut Value, pointer: &str, fields: Value) -> Result<(), Misfit> {
    if entry.at(pointer).is_none() {
        return entry.try_put(pointer, fields);
    }
    for (step, inner) in fields.entries("") {
        unite(entry, &child(pointer, step), inner.clone())?;
    }
    Ok(())
}
