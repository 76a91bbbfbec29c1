//! MachineClasses and inline specs. They exist only in Git, and compile to ordinary templates.
//!
//! Nothing after this knows of them, so equal content is one revision however it was spelt.

mod pool;
mod spec;

pub(super) use self::pool::is_involved;

use std::collections::{BTreeMap, BTreeSet};

use self::spec::Class;
use super::{Manifest, Origin};
use crate::object::Object;
use crate::object::json::strings;
use crate::object::normalize::normalize;
use crate::object::{Key, Kind, kinds};
use crate::text::problem::{Problem, suggestion};

const MACHINE_CLASS: Kind = Kind::fixed(kinds::REMUDA_GROUP, "MachineClass");

/// By name, then by namespace, which may be empty.
#[derive(Default)]
pub struct Classes(BTreeMap<String, BTreeMap<String, Declared>>);

struct Declared {
    manifest: Manifest,
    /// `None` if it is faulty.
    class: Option<Class>,
}

impl Classes {
    pub fn take(manifests: &mut Vec<Manifest>, errors: &mut Vec<Problem>) -> Self {
        let mut classes = Self::default();
        for mut manifest in manifests.extract_if(.., |manifest| manifest.object.is(&MACHINE_CLASS))
        {
            normalize(&mut manifest.object);
            let name = manifest.object.name().to_owned();
            let namespace = manifest.object.namespace().to_owned();
            let namesakes = classes.0.entry(name).or_default();
            match namesakes.get_mut(&namespace) {
                // Each cluster that is made from one template declares its classes.
                Some(first) if first.manifest.object.spec() == manifest.object.spec() => {}
                Some(first) => {
                    errors.push(manifest.conflict_with(&first.manifest));
                    first.class = None;
                }
                None => {
                    let class = Class::of(&manifest.object)
                        .map_err(|faults| errors.extend(manifest.faults(faults)))
                        .ok();
                    namesakes.insert(namespace, Declared { manifest, class });
                }
            }
        }
        classes
    }

    /// The one in the pool's namespace, else the one without a namespace, else the only one of its
    /// name.
    fn find(&self, name: &str, namespace: &str) -> Result<(&Class, &Manifest), String> {
        let Some(namesakes) = self.0.get(name) else {
            let near = suggestion(name, self.0.keys().map(String::as_str));
            return Err(format!(
                "there is no MachineClass {name} in Git{}",
                if near.is_empty() { "; add it" } else { &near }
            ));
        };

        let only = if namesakes.len() == 1 { namesakes.values().next() } else { None };
        let found = namesakes.get(namespace).or(namesakes.get("")).or(only);
        let found = found.ok_or_else(|| {
            format!(
                "several namespaces have a MachineClass {name}; add `namespace` to the reference"
            )
        })?;
        let class = found.class.as_ref().ok_or_else(|| {
            format!("its MachineClass has an error; mend {}", found.manifest.origin.place(""))
        })?;
        Ok((class, &found.manifest))
    }

    /// The classes, and the Secrets and ConfigMaps that they may name.
    pub fn inputs(&self, manifests: &[Manifest]) -> Vec<Object> {
        let classes = self.0.values().flat_map(BTreeMap::values).map(|it| &it.manifest.object);
        let named: BTreeSet<&str> = classes.clone().flat_map(|it| strings(it.spec())).collect();
        let is_source = |it: &&Object| {
            (it.is(&kinds::SECRET) || it.is(&kinds::CONFIG_MAP)) && named.contains(it.name())
        };
        classes.chain(manifests.iter().map(|it| &it.object).filter(is_source)).cloned().collect()
    }

    pub fn compile(
        &self,
        manifests: &mut Vec<Manifest>,
        errors: &mut Vec<Problem>,
        warnings: &mut Vec<Problem>,
    ) {
        let is_script_source = |manifest: &&Manifest| {
            !self.0.is_empty()
                && (manifest.object.is(&kinds::SECRET) || manifest.object.is(&kinds::CONFIG_MAP))
        };
        let mut compiler = Compiler {
            classes: self,
            sources: manifests
                .iter()
                .filter(is_script_source)
                .map(|source| (source.object.key(), source.clone()))
                .collect(),
            taken: manifests.iter().map(|manifest| manifest.object.key()).collect(),
            made: Vec::new(),
            warnings,
        };

        // In a fixed order, so that moving a pool between files renames nothing.
        let mut pools: Vec<&mut Manifest> =
            manifests.iter_mut().filter(|manifest| manifest.object.kind().is_pool()).collect();
        pools.sort_by_cached_key(|pool| pool.object.key());
        errors.extend(pools.into_iter().filter_map(|pool| compiler.pool(pool).err()));
        manifests.append(&mut compiler.made);
    }
}

struct Compiler<'a> {
    classes: &'a Classes,
    sources: BTreeMap<Key, Manifest>,
    taken: BTreeSet<Key>,
    made: Vec<Manifest>,
    warnings: &'a mut Vec<Problem>,
}

impl Compiler<'_> {
    /// Adds an object called `stem` or, where Git has one of that name, nearly so.
    fn make(&mut self, key: Key, version: &str, origin: Origin) -> &mut Manifest {
        let others = (1..).map(|count: u32| key.renamed(&format!("{}-class-{count}", key.name)));
        let key = [key.clone()]
            .into_iter()
            .chain(others)
            .find(|key| self.taken.insert(key.clone()))
            .unwrap_or(key.clone());
        self.made.push_mut(Manifest::new(Object::new(&key, version), origin))
    }
}
