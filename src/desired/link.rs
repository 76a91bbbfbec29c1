//! Makes one [`Desired`] of the objects that the parts of a repository gave.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::class::{self, Classes};
use super::validate::{self, OWN_CRDS};
use super::{Desired, Manifest, sealed};
use crate::api::convert::{self, Conversion};
use crate::api::crd;
use crate::api::layout::Layout;
use crate::object::digest::digest;
use crate::object::normalize::{is_known_free_form, normalize};
use crate::object::{Json, Key, Kind, Object, kinds};

impl Desired {
    /// Takes objects as they were written, settles their namespace, version and form, and checks
    /// them.
    pub fn with(mut self, mut manifests: Vec<Manifest>) -> Self {
        let is_raw = |manifest: &Manifest| manifest.settled_digest().is_none();
        let raw = manifests.par_iter().filter(|it| is_raw(it));
        self.warnings.par_extend(raw.filter_map(validate::unsubstituted));

        let cluster_scoped: BTreeSet<Kind> = definitions(&manifests)
            .filter(|(_, crd)| crd.text("/spec/scope") == Some("Cluster"))
            .map(|(kind, _)| kind)
            .collect();
        let classes = Classes::take(&mut manifests, &mut self.errors);
        for manifest in &mut manifests {
            settle_namespace(&mut manifest.object, &cluster_scoped);
            if is_raw(manifest) {
                self.errors.extend(sealed::seal(manifest));
            }
        }
        self.class_inputs = classes.inputs(&manifests);
        classes.compile(&mut manifests, &mut self.errors, &mut self.warnings);

        let crds: BTreeMap<Kind, Object> = definitions(&manifests).collect();
        let settle = |manifest: &mut Manifest| match is_raw(manifest) {
            true => settle_form(manifest, &crds),
            false => Conversion::default(),
        };
        let conversions: Vec<Conversion> = manifests.par_iter_mut().map(settle).collect();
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
        validate::check(&mut self);

        let of_one = |(_, it): (&Key, &Manifest)| {
            it.settled_digest().map_or_else(|| digest(it.object.tree(), 32), str::to_owned)
        };
        let digests: Vec<String> = self.manifests.par_iter().map(of_one).collect();
        Self { digest: digest(&digests.into(), 16), ..self }
    }
}

impl Manifest {
    /// Does ahead what [`Desired::with`] would do to it in any repository, so that a part which is
    /// kept is not checked again. It stays as it is if there is anything to say about it, or if its
    /// form depends on other objects.
    pub fn settled(self) -> Self {
        if !self.object.kind().is_cluster_api()
            || class::is_involved(&self.object)
            || validate::unsubstituted(&self).is_some()
        {
            return self;
        }

        let mut manifest = self.clone();
        settle_namespace(&mut manifest.object, &BTreeSet::new());
        let is_plain = sealed::seal(&mut manifest).is_none() && !manifest.is_sealed;
        let Conversion { dropped, errors } = convert::to_v1beta2(&mut manifest.object);
        let is_whole = dropped.is_empty() && errors.is_empty();
        let nulls = normalize(&mut manifest.object);
        if !is_plain || !is_whole || !nulls.is_empty() || !validate::own(&manifest, None).is_empty()
        {
            return self;
        }

        let digest = digest(manifest.object.tree(), 32);
        Self { settled: Some((manifest.object.clone(), digest.into())), ..manifest }
    }
}

/// The CRDs among `manifests`, by the kind that each defines.
fn definitions(manifests: &[Manifest]) -> impl Iterator<Item = (Kind, Object)> {
    let crds = manifests.iter().map(|it| &it.object).filter(|object| object.is(&kinds::CRD));
    crds.filter_map(|crd| Some((crd::defined_kind(crd)?, crd.clone())))
}

fn settle_namespace(object: &mut Object, cluster_scoped: &BTreeSet<Kind>) {
    const NAMESPACE: &str = "/metadata/namespace";
    let kind = object.kind();
    if kind.is_known_cluster_scoped() || cluster_scoped.contains(&kind) {
        object.cut(NAMESPACE);
    } else if !object.has(NAMESPACE) || object.text(NAMESPACE) == Some("") {
        object.put(NAMESPACE, "default");
    }
}

fn settle_form(manifest: &mut Manifest, crds: &BTreeMap<Kind, Object>) -> Conversion {
    let conversion = convert::to_v1beta2(&mut manifest.object);
    manifest.nulls = normalize(&mut manifest.object);

    let kind = manifest.object.kind();
    // Remuda's CRDs for upstream's kinds have only some of their fields.
    let own = if kind.is_upstreams() { None } else { OWN_CRDS.get(&kind) };
    let layout = match crds.get(&kind).or(own) {
        Some(crd) => Layout::defined(crd, manifest.object.version()),
        None => Layout::UNKNOWN,
    };
    manifest.restore_nulls(|at| is_known_free_form(&kind, at) || layout.is_free_form(at));

    // The nulls that are left are those about which a server has to be asked.
    if layout.is_known() || kind.is_upstreams() || kind.group.is_empty() {
        manifest.nulls.clear();
    }
    manifest.nulls.retain(|pointer| !pointer.starts_with("/metadata"));
    conversion
}
