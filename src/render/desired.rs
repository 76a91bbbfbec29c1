//! What a repository declares. Templates still have the names that their authors gave them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Origin;
use super::class::Classes;
use super::config::Config;
use super::sops;
use crate::api::normalize::normalize;
use crate::api::schema::Fault;
use crate::api::{Key, Kind, Object, Problem, convert, crd, kinds};
use crate::source::Commit;

#[derive(Clone, Debug, Default)]
pub struct Desired {
    pub manifests: BTreeMap<Key, Manifest>,
    pub config: Config,
    /// Each is about one object, and holds back the clusters that the object belongs to.
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// Files that hold no Kubernetes object.
    pub skipped: BTreeSet<String>,
    /// Values that went from a Secret into other objects, as variables or as a chart's values.
    pub confidential: BTreeSet<String>,
    pub commit: Option<Commit>,
    /// Of all the objects.
    pub digest: String,
}

#[derive(Clone, Debug)]
pub struct Manifest {
    pub object: Object,
    pub origin: Origin,
    /// Encrypted, and there is no key. Its values are placeholders.
    pub is_sealed: bool,
}

impl Manifest {
    pub fn problem(&self, pointer: &str, message: impl Into<String>) -> Problem {
        Problem { place: Some(self.origin.place(pointer)), object: Some(self.object.key()), message: message.into() }
    }

    pub fn faults(&self, faults: Vec<Fault>) -> impl Iterator<Item = Problem> {
        faults.into_iter().map(|fault| self.problem(&fault.pointer, fault.message))
    }
}

impl Desired {
    /// Takes objects as they were written, and settles their namespace, version and form.
    pub(super) fn admit(&mut self, mut manifests: Vec<Manifest>) {
        self.warnings.par_extend(manifests.par_iter().filter_map(super::validate::unsubstituted));
        let cluster_scoped: BTreeSet<Kind> = manifests
            .iter()
            .filter(|manifest| manifest.object.is(&kinds::CRD) && manifest.object["spec"]["scope"] == "Cluster")
            .filter_map(|manifest| crd::defined_kind(&manifest.object))
            .collect();
        let classes = Classes::take(&mut manifests, &mut self.errors);
        for manifest in &mut manifests {
            let kind = manifest.object.kind();
            if kind.is_known_cluster_scoped() || cluster_scoped.contains(&kind) {
                manifest.object.cut("/metadata/namespace");
            } else if matches!(&manifest.object["metadata"]["namespace"], value if value.is_null() || value == "") {
                manifest.object.put("/metadata/namespace", "default");
            }
            self.errors.extend(sops::seal(manifest));
        }
        classes.compile(&mut manifests, &mut self.errors, &mut self.warnings);
        let settle = |manifest: &mut Manifest| {
            let conversion = convert::to_v1beta2(&mut manifest.object);
            normalize(&mut manifest.object);
            conversion
        };
        let conversions: Vec<_> = manifests.par_iter_mut().map(settle).collect();
        for (manifest, conversion) in manifests.into_iter().zip(conversions) {
            if manifest.is_sealed {
                let message = format!("it is encrypted, so its values are not shown or compared; {}", sops::KEY_ADVICE);
                self.warnings.push(manifest.problem("", message));
            }
            self.warnings.extend(manifest.faults(conversion.dropped));
            self.errors.extend(manifest.faults(conversion.errors));
            self.insert(manifest);
        }
        self.warnings.sort();
        self.warnings.dedup();
    }

    pub fn insert(&mut self, manifest: Manifest) {
        match self.manifests.entry(manifest.object.key()) {
            Entry::Vacant(slot) => drop(slot.insert(manifest)),
            Entry::Occupied(first) => {
                let message = format!("it is also declared at {}; remove or rename one", first.get().origin.place(""));
                self.errors.push(manifest.problem("", message));
            }
        }
    }

    /// Takes the namespace off objects whose kinds have none, which only a server can tell.
    pub fn rescope(&mut self, scoped: impl Fn(Key) -> Key) {
        let strays: Vec<Key> = self.manifests.keys().filter(|key| scoped((*key).clone()) != **key).cloned().collect();
        for mut manifest in strays.iter().filter_map(|key| self.manifests.remove(key)).collect::<Vec<Manifest>>() {
            manifest.object.cut("/metadata/namespace");
            match self.manifests.get(&manifest.object.key()) {
                // Every cluster that is made from one template declares the provider's shared identity.
                Some(twin) if twin.object == manifest.object => {}
                _ => self.insert(manifest),
            }
        }
        for problem in &mut self.errors {
            problem.object = problem.object.take().map(&scoped);
        }
    }

    /// It holds nothing and consents to no deletion, which is most likely an accident.
    pub fn is_hollow(&self) -> bool {
        self.manifests.is_empty() && !self.config.allows_any_delete()
    }

    /// As if the repository declared only these objects.
    pub fn part<'a>(&self, keys: impl IntoIterator<Item = &'a Key>) -> Self {
        let manifests =
            keys.into_iter().filter_map(|key| Some((key.clone(), self.manifests.get(key)?.clone()))).collect();
        let (config, confidential, digest) = (self.config.clone(), self.confidential.clone(), self.digest.clone());
        Self { manifests, config, confidential, digest, ..Self::default() }
    }

    /// Placeholders must never reach a server.
    pub fn refuse_sealed(&mut self) {
        let sealed = self.manifests.values().filter(|manifest| manifest.is_sealed);
        let message = format!("it is encrypted, and cannot be applied; {}", sops::KEY_ADVICE);
        self.errors.extend(sealed.map(|manifest| manifest.problem("", &message)));
        self.errors.sort();
        self.errors.dedup();
    }

    pub fn conceal(&self, text: &str) -> String {
        crate::api::secrecy::conceal(text, &self.confidential)
    }

    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.manifests.get(key).map(|manifest| &manifest.object)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> + Clone {
        self.manifests.values().map(|manifest| &manifest.object)
    }

    /// As if `text` were the only file.
    #[cfg(test)]
    pub fn from_yaml(text: &str) -> Self {
        let mut findings = super::Findings::default();
        let manifests = super::documents::read("fleet.yaml", text, None, &sops::Keys::default(), &mut findings);
        findings.into_result().unwrap();
        let mut desired = Self::default();
        desired.admit(manifests);
        super::validate::check(&mut desired);
        desired
    }
}
