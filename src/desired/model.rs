//! What a repository declares. Templates still have the names that their authors gave them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::class::Classes;
use super::config::Config;
use super::{Commit, Origin, sealed};
use crate::api::layout::Layout;
use crate::api::schema::Fault;
use crate::api::{convert, crd};
use crate::object::normalize::{is_known_free_form, normalize};
use crate::object::{Key, Kind, Object, kinds};
use crate::text::{Problem, Variables};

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
    /// The variables from --var and --var-file.
    pub given: Variables,
    /// The sources of variables that Flux may do without, and that are not in Git.
    pub unread: Vec<Unread>,
    /// Flux's Kustomizations that have been carried out, as `namespace/name`.
    pub kustomizations: BTreeSet<String>,
    /// For a preview, the objects of its base. Its reader can read those too.
    pub earlier: Arc<BTreeMap<Key, Manifest>>,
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
    /// Pointers to the nulls that were taken out.
    /// Only a schema tells which of them stand in a free-form value.
    pub nulls: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Unread {
    pub source: Key,
    /// What to say if it exists after all.
    pub problem: Problem,
}

impl Manifest {
    pub fn new(object: Object, origin: Origin) -> Self {
        Self { object, origin, is_sealed: false, nulls: Vec::new() }
    }

    fn restore_nulls(&mut self, is_free_form: impl Fn(&str) -> bool) {
        for pointer in self
            .nulls
            .extract_if(.., |pointer| !pointer.starts_with("/metadata") && is_free_form(pointer))
        {
            self.object.put(&pointer, Value::Null);
        }
    }

    pub fn problem(&self, pointer: &str, message: impl Into<String>) -> Problem {
        Problem {
            place: Some(self.origin.place(pointer)),
            object: Some(self.object.key()),
            message: message.into(),
        }
    }

    pub fn faults(&self, faults: Vec<Fault>) -> impl Iterator<Item = Problem> {
        faults.into_iter().map(|fault| self.problem(&fault.pointer, fault.message))
    }
}

impl Desired {
    /// Takes objects as they were written, and settles their namespace, version and form.
    pub fn admit(&mut self, mut manifests: Vec<Manifest>) {
        self.warnings.par_extend(manifests.par_iter().filter_map(super::validate::unsubstituted));
        let cluster_scoped: BTreeSet<Kind> = manifests
            .iter()
            .filter(|manifest| {
                manifest.object.is(&kinds::CRD) && manifest.object["spec"]["scope"] == "Cluster"
            })
            .filter_map(|manifest| crd::defined_kind(&manifest.object))
            .collect();
        let classes = Classes::take(&mut manifests, &mut self.errors);
        for manifest in &mut manifests {
            let kind = manifest.object.kind();
            if kind.is_known_cluster_scoped() || cluster_scoped.contains(&kind) {
                manifest.object.cut("/metadata/namespace");
            } else if matches!(&manifest.object["metadata"]["namespace"], value if value.is_null() || value == "")
            {
                manifest.object.put("/metadata/namespace", "default");
            }
            self.errors.extend(sealed::seal(manifest));
        }
        classes.compile(&mut manifests, &mut self.errors, &mut self.warnings);
        let crds = manifests
            .iter()
            .map(|manifest| &manifest.object)
            .filter(|object| object.is(&kinds::CRD));
        let crds: BTreeMap<Kind, Object> =
            crds.filter_map(|crd| Some((crd::defined_kind(crd)?, crd.clone()))).collect();
        let settle = |manifest: &mut Manifest| {
            let conversion = convert::to_v1beta2(&mut manifest.object);
            manifest.nulls = normalize(&mut manifest.object);
            let kind = manifest.object.kind();
            let crd = crds
                .get(&kind)
                .or(super::validate::OWN_CRDS.get(&kind).filter(|_| !kind.is_upstreams()));
            let layout =
                crd.map_or(Layout::UNKNOWN, |crd| Layout::defined(crd, manifest.object.version()));
            manifest.restore_nulls(|pointer| {
                is_known_free_form(&kind, pointer) || layout.is_free_form(pointer)
            });
            // No server need be asked about these.
            manifest.nulls.retain(|pointer| {
                !layout.is_known()
                    && !kind.is_upstreams()
                    && !kind.group.is_empty()
                    && !pointer.starts_with("/metadata")
            });
            conversion
        };
        let conversions: Vec<_> = manifests.par_iter_mut().map(settle).collect();
        for (manifest, conversion) in manifests.into_iter().zip(conversions) {
            if manifest.is_sealed {
                let message = format!(
                    "it is encrypted, so its values are not shown or compared; {}",
                    sealed::KEY_ADVICE
                );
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
                let message = format!(
                    "it is also declared at {}; remove or rename one",
                    first.get().origin.place("")
                );
                self.errors.push(manifest.problem("", message));
            }
        }
    }

    /// Takes the namespace off objects whose kinds have none, which only a server can tell.
    pub fn rescope(&mut self, scoped: impl Fn(Key) -> Key) {
        let strays: Vec<Key> =
            self.manifests.keys().filter(|key| scoped((*key).clone()) != **key).cloned().collect();
        for mut manifest in
            strays.iter().filter_map(|key| self.manifests.remove(key)).collect::<Vec<Manifest>>()
        {
            manifest.object.cut("/metadata/namespace");
            match self.manifests.get(&manifest.object.key()) {
                // Every cluster that is made from one template declares the provider's shared
                // identity.
                Some(twin) if twin.object == manifest.object => {}
                _ => self.insert(manifest),
            }
        }
        for problem in &mut self.errors {
            problem.object = problem.object.take().map(&scoped);
        }
    }

    pub fn restore_nulls<'a>(&mut self, layout: impl Fn(&Object) -> Layout<'a>) {
        for manifest in self.manifests.values_mut().filter(|manifest| !manifest.nulls.is_empty()) {
            let layout = layout(&manifest.object);
            manifest.restore_nulls(|pointer| layout.is_free_form(pointer));
        }
    }

    /// It holds nothing and consents to no deletion, which is most likely an accident.
    pub fn is_hollow(&self) -> bool {
        self.manifests.is_empty() && !self.config.allows_any_delete()
    }

    /// As if the repository declared only these objects.
    pub fn part<'a>(&self, keys: impl IntoIterator<Item = &'a Key>) -> Self {
        let manifests = keys
            .into_iter()
            .filter_map(|key| Some((key.clone(), self.manifests.get(key)?.clone())))
            .collect();
        let (config, confidential, digest) =
            (self.config.clone(), self.confidential.clone(), self.digest.clone());
        let (given, kustomizations) = (self.given.clone(), self.kustomizations.clone());
        Self { manifests, config, confidential, digest, given, kustomizations, ..Self::default() }
    }

    /// Placeholders must never reach a server.
    pub fn refuse_sealed(&mut self) {
        let sealed = self.manifests.values().filter(|manifest| manifest.is_sealed);
        let message = format!("it is encrypted, and cannot be applied; {}", sealed::KEY_ADVICE);
        self.errors.extend(sealed.map(|manifest| manifest.problem("", &message)));
        self.errors.sort();
        self.errors.dedup();
    }

    /// Whether a variable's value is one that the repository does not show, or is made from one.
    pub fn is_from_outside(&self, value: &str) -> bool {
        self.given
            .values()
            .chain(&self.confidential)
            .any(|outside| !outside.is_empty() && value.contains(outside))
    }

    pub fn conceal(&self, text: &str) -> String {
        crate::text::secrecy::conceal(text, &self.confidential)
    }

    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.manifests.get(key).map(|manifest| &manifest.object)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> + Clone {
        self.manifests.values().map(|manifest| &manifest.object)
    }
}
