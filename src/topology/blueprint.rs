//! A ClusterClass with its templates.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Part, Slot, Stall};
use crate::object::reference::{self, Role, references};
use crate::object::{Json, Key, Object, kinds};
use crate::text::problem::suggestion;

#[derive(Clone, PartialEq)]
pub struct Blueprint<'a> {
    pub class: &'a Object,
    pub templates: BTreeMap<&'a Key, &'a Object>,
}

/// A template, and the `apiVersion` at which the class's patches see it.
pub(super) struct Pattern<'a> {
    pub template: &'a Object,
    pub api_version: &'a str,
}

impl<'a> Blueprint<'a> {
    /// The error is a template that `find` does not have.
    pub fn of(class: &'a Object, find: impl Fn(&Key) -> Option<&'a Object>) -> Result<Self, Key> {
        let used = references(class).iter().filter(|used| used.role == Role::Template);
        let resolve = |key: &'a Key| Ok((key, find(key).ok_or_else(|| key.clone())?));
        let templates = used.map(|used| resolve(&used.target)).collect::<Result<_, Key>>()?;
        Ok(Self { class, templates })
    }

    /// `None` for an object that is no ClusterClass.
    pub fn without_templates(class: &'a Object) -> Option<Self> {
        Some(Self { class, templates: BTreeMap::new() }).filter(|_| class.is(&kinds::CLUSTER_CLASS))
    }

    /// The names of the runtime extensions that it relies on.
    pub fn extensions(&self) -> Vec<&'a str> {
        let patches = self.class.items("/spec/patches").iter().map(|patch| &patch["external"]);
        let hooks = patches.chain([self.class.value("/spec/upgrade/external")]);
        hooks.flat_map(|it| it.entries("")).filter_map(|(_, name)| name.as_str()).collect()
    }

    /// The pointer of the class's part for a slot, whose entry in `cluster` is at `entry`.
    pub(super) fn section(
        &self,
        cluster: &Object,
        slot: &Slot,
        entry: &str,
    ) -> Result<String, Stall> {
        if slot.workers().is_none() {
            return Ok(format!("/spec/{}", slot.section()));
        }

        let list = format!("/spec/workers/{}", slot.section());
        let wanted = cluster.value(entry).text("/class").unwrap_or_default();
        let known =
            || self.class.items(&list).iter().map(|it| it.text("/class").unwrap_or_default());
        let index = known().position(|name| name == wanted).ok_or_else(|| {
            let near = suggestion(wanted, known());
            let mend = if near.is_empty() { "; add it there, or use another" } else { &near };
            let message = format!("its ClusterClass has no worker class `{wanted}`{mend}");
            Stall::new(cluster, &format!("{entry}/class"), message)
        })?;
        Ok(format!("{list}/{index}"))
    }

    pub(super) fn patterns(&self, slot: &Slot, section: &str) -> BTreeMap<Part, Pattern<'a>> {
        let places: &[(Part, &str)] = match slot {
            Slot::Infrastructure => &[(Part::Main, "")],
            Slot::ControlPlane => {
                &[(Part::Main, ""), (Part::Infrastructure, "/machineInfrastructure")]
            }
            _ => &[(Part::Bootstrap, "/bootstrap"), (Part::Infrastructure, "/infrastructure")],
        };
        let pattern = |(part, place): &(Part, &str)| {
            let at = format!("{section}{place}/templateRef");
            let template = self.templates.get(&reference::target(self.class, &at)?)?;
            let api_version = self.class.value(&at).text("/apiVersion")?;
            Some((*part, Pattern { template, api_version }))
        };
        places.iter().filter_map(pattern).collect()
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        // A server's copy also lists those that extensions define.
        let discovered = self.class.items("/status/variables").iter().filter_map(|variable| {
            let is_external = |it: &&Value| it["from"] != "inline";
            Some((
                variable.text("/name")?,
                variable.items("/definitions").iter().find(is_external)?,
            ))
        });
        let inline = self.class.items("/spec/variables").iter();
        inline.filter_map(|variable| Some((variable.text("/name")?, variable))).chain(discovered)
    }
}
