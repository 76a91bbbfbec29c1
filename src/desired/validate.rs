//! The checks that need no server.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Desired, Manifest};
use crate::api::schema::{Fault, Schema};
use crate::api::types::pool::MAX_REPLICAS;
use crate::api::{crd, version};
use crate::fleet::Strategy;
use crate::object::json::{child, dotted, leaves};
use crate::object::normalize::version_pointer;
use crate::object::reference::{Role, references};
use crate::object::{Json, Key, Kind, Object, exemption, kinds, names, switch};
use crate::text::Problem;

/// Templates that refer to templates go two deep in practice.
const MAX_CHAIN: usize = 4;
/// etcd's default limit on a request.
const MAX_OBJECT_BYTES: usize = 3 << 19;

pub static OWN_CRDS: LazyLock<BTreeMap<Kind, Object>> = LazyLock::new(|| {
    crd::all().into_iter().filter_map(|crd| Some((crd::defined_kind(&crd)?, crd))).collect()
});

/// What is true of every kind's metadata, and of the data in Secrets and ConfigMaps.
static COMMON: LazyLock<Value> = LazyLock::new(|| {
    let strings = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let metadata = json!({"type": "object", "properties": {
        "name": {"type": "string"},
        "generateName": {"type": "string"},
        "namespace": {"type": "string"},
        "labels": strings,
        "annotations": strings,
        "finalizers": {"type": "array"},
        "ownerReferences": {"type": "array"},
    }});
    json!({
        "any": {"x-kubernetes-preserve-unknown-fields": true, "properties": {"metadata": metadata}},
        "data": {"properties": {"data": strings, "stringData": strings}},
    })
});

pub(super) fn check(desired: &mut Desired) {
    // What follows from a reference that could not be compiled would only mislead.
    let is_compiled = |manifest: &&Manifest| {
        manifest.object.value("/spec/template/spec/infrastructureRef/kind") != "MachineClass"
            || !desired.errors.iter().any(|error| error.object == Some(manifest.object.key()))
    };

    let problems = |manifest: &Manifest| {
        let mut errors = match manifest.settled_digest() {
            Some(_) => manifest
                .faults(
                    version::skew(&manifest.object, |key| desired.get(key)).into_iter().collect(),
                )
                .collect(),
            None => own(manifest, Some(desired)),
        };
        errors.extend(chain(desired, manifest));
        errors
    };

    let manifests = desired.manifests.par_iter().map(|(_, manifest)| manifest);
    let errors: Vec<Problem> = manifests.filter(is_compiled).flat_map_iter(problems).collect();
    desired.errors.extend(errors);
    desired.warnings.extend(desired.config.idle_rules(desired.objects()));
}

/// The faults of one object. Without `desired`, its version is not held against its cluster's.
pub(super) fn own(manifest: &Manifest, desired: Option<&Desired>) -> Vec<Problem> {
    let mut faults = shape(&manifest.object);
    if faults.is_empty() {
        faults.extend(naming(&manifest.object));
        faults.extend(annotations(&manifest.object));
        faults.extend(switches(&manifest.object));
        faults.extend(pool(&manifest.object));
        faults.extend(kubernetes_version(&manifest.object));
        if let Some(desired) = desired {
            faults.extend(version::skew(&manifest.object, |key| desired.get(key)));
        }
    }
    // Any other fault says more plainly what is malformed.
    if faults.is_empty()
        && let Some(misfit) = manifest.object.misfit()
    {
        faults.push(fault(&misfit.pointer, misfit.to_string()));
    }

    let mut errors: Vec<Problem> = manifest.faults(faults).collect();
    if manifest.object.to_string().len() > MAX_OBJECT_BYTES {
        errors.push(
            manifest.problem(
                "",
                "it is over the 1.5 MiB that Kubernetes stores in one object; split it",
            ),
        );
    }
    errors
}

/// Only a server knows all the fields of upstream's kinds, so without one these are only warnings.
pub fn misspellings(desired: &Desired, is_wanted: impl Fn(&Key) -> bool) -> Vec<Problem> {
    let faulty: BTreeSet<&Key> =
        desired.errors.iter().filter_map(|error| error.object.as_ref()).collect();
    let guess = |(key, manifest): (&Key, &Manifest)| {
        let Some(crd) = OWN_CRDS.get(&key.kind) else {
            let distance = |known: &Kind| {
                strsim::osa_distance(&known.name.to_lowercase(), &key.kind.name.to_lowercase())
            };
            let is_near = |known: &&Kind| {
                known.is_upstreams() && known.group == key.kind.group && distance(known) <= 2
            };
            let message = format!(
                "no such kind is known; did you mean `{}`?",
                OWN_CRDS.keys().find(is_near)?.name
            );
            return Some(vec![manifest.problem("/kind", message)]);
        };

        if faulty.contains(key) {
            return None;
        }
        let schema = crd.at(crd::SCHEMA)?;
        let advice = "Cluster API v1.14 has no such field, so check its indentation";
        let mut faults = Schema::complete(schema).advising(advice).check(&manifest.object);
        faults.retain(|fault| !is_only_upstreams(&fault.pointer));
        Some(manifest.faults(faults).collect::<Vec<Problem>>())
    };
    desired.manifests.iter().filter(|(key, _)| is_wanted(key)).filter_map(guess).flatten().collect()
}

/// The fields of Cluster API v1.14 that Remuda's CRDs leave out.
fn is_only_upstreams(pointer: &str) -> bool {
    const ENDINGS: &str = "bootstrapTokens certificatesDir contentFormat diskSetup \
         discovery/file etcd/external ignition spec/remediation \
         timeAdded tlsBootstrapToken unsafeSkipCAVerification";
    pointer.starts_with("/status")
        || ENDINGS.split(' ').any(|ending| pointer.ends_with(&format!("/{ending}")))
}

/// A whole value that is a variable is seldom part of a script.
pub fn unsubstituted(manifest: &Manifest) -> Option<Problem> {
    let is_variable = |text: &str| text.starts_with("${") && text.find('}') == Some(text.len() - 1);
    let is_meant = |text: &str| manifest.origin.document.written.contains(&format!("${text}"));
    let (pointer, _) = leaves(manifest.object.spec(), is_variable)
        .into_iter()
        .find(|(_, text)| !is_meant(text))?;
    let pointer = format!("/spec{pointer}");
    let message = format!(
        "`{}` looks like a variable, and is applied as text; supply it with --var or --var-file",
        dotted(&pointer)
    );

    let is_watched = manifest.object.kind().is_cluster_api()
        && !exemption::takes_no_variables(manifest.object.tree());
    if is_watched {
        Some(Problem { object: None, ..manifest.problem(&pointer, message) })
    } else {
        None
    }
}

fn fault(pointer: &str, message: impl Into<String>) -> Fault {
    Fault { pointer: pointer.to_owned(), message: message.into() }
}

pub fn shape(object: &Object) -> Vec<Fault> {
    let kind = object.kind();
    let mut faults = Schema::complete(&COMMON["any"]).check(object);
    if kind == kinds::SECRET || kind == kinds::CONFIG_MAP {
        faults.extend(Schema::partial(&COMMON["data"]).check(object));
    }
    if let Some((crd, schema)) =
        OWN_CRDS.get(&kind).and_then(|crd| Some((crd, crd.at(crd::SCHEMA)?)))
    {
        let known = crd.text("/spec/versions/0/name").unwrap_or_default();
        if object.version() != known {
            return vec![fault(
                "/apiVersion",
                format!("Remuda does not read this version; use {}", kind.api_version(known)),
            )];
        }
        // Upstream's kinds have more fields than Remuda's reconcilers implement.
        let schema =
            if kind.is_upstreams() { Schema::partial(schema) } else { Schema::complete(schema) };
        faults.extend(schema.check(object));
    }
    faults
}

fn naming(object: &Object) -> Vec<Fault> {
    let kind = object.kind();
    let name = object.name();
    let mend = |text: &str, otherwise: &str| {
        if text.contains("${") {
            "supply its variable with --var or --var-file".to_owned()
        } else {
            otherwise.to_owned()
        }
    };

    let mut faults = Vec::new();
    let is_label =
        kind == kinds::CLUSTER || kind == kinds::MACHINE_DEPLOYMENT || kind == kinds::NAMESPACE;
    // RBAC's names are looser, and the server checks them.
    let is_loose = kind.group == "rbac.authorization.k8s.io"
        && !name.contains(['/', '%', '$'])
        && !name.starts_with('.');

    if name.is_empty() || !(is_loose || names::is_dns_subdomain(name)) {
        let mend = mend(
            name,
            "use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at \
             each end",
        );
        faults.push(fault("/metadata/name", format!("Kubernetes allows no such name; {mend}")));
    } else if is_label && name.len() > names::MAX_LABEL {
        faults.push(fault(
            "/metadata/name",
            "the name is used as a label's value; shorten it to 63 characters",
        ));
    }

    if !object.namespace().is_empty() && !names::is_dns_label(object.namespace()) {
        let mend = mend(object.namespace(), "use at most 63 lower-case letters, digits and `-`");
        faults.push(fault(
            "/metadata/namespace",
            format!("Kubernetes allows no such namespace; {mend}"),
        ));
    }
    faults
}

/// A misspelt one would be ignored, and other machines would go than the author meant.
fn annotations(object: &Object) -> impl Iterator<Item = Fault> {
    const KNOWN: [&str; 6] = [
        names::ROTATE,
        names::ROLL_ON_CHANGE,
        names::SUSPEND,
        names::PROTECT,
        names::DELETE_MACHINES,
        names::DELETION_ORDER,
    ];
    object.entries("/metadata/annotations").filter_map(|(name, _)| {
        let near =
            KNOWN.into_iter().find(|known| (1..=2).contains(&strsim::osa_distance(name, known)))?;
        Some(fault(
            &child("/metadata/annotations", name),
            format!("there is no annotation {name}; did you mean `{near}`?"),
        ))
    })
}

/// On these two, a word that is taken wrongly replaces machines.
fn switches(object: &Object) -> impl Iterator<Item = Fault> {
    let is_unclear =
        |name: &&str| object.annotation(name).is_some_and(|word| switch::read(word).is_none());
    [names::ROTATE, names::ROLL_ON_CHANGE].into_iter().filter(is_unclear).map(|name| {
        fault(
            &child("/metadata/annotations", name),
            format!(r#"{name} is a switch; write "true" or "false""#),
        )
    })
}

fn pool(object: &Object) -> Vec<Fault> {
    let kind = object.kind();
    let mut faults = Vec::new();
    if kind.is_pool()
        && object
            .value("/spec/replicas")
            .as_f64()
            .is_some_and(|count| count > f64::from(MAX_REPLICAS))
    {
        faults.push(fault(
            "/spec/replicas",
            format!("a pool has at most {MAX_REPLICAS} machines; split it"),
        ));
    }

    const NAMING: &str = "/spec/machineNaming/template";
    if kind.is_upstreams()
        && object.text(NAMING).is_some_and(|it| !it.is_empty() && !it.contains(".random"))
    {
        faults.push(fault(NAMING, "every machine would get the same name; add {{ .random }}"));
    }

    if !kind.is_worker_pool() {
        return faults;
    }
    if object.value("/spec/template/spec/clusterName") != object.value("/spec/clusterName") {
        faults.push(fault(
            "/spec/template/spec/clusterName",
            "this differs from `spec.clusterName`; make them equal",
        ));
    }

    for (label, value) in object.entries("/spec/selector/matchLabels") {
        if object.value("/spec/template/metadata/labels")[label] != *value {
            let message = format!(
                "the selector wants the label {label}; add it to `spec.template.metadata.labels`"
            );
            faults.push(fault(&child("/spec/selector/matchLabels", label), message));
        }
    }

    if crate::fleet::victims::annotated_order(object) == Some(None) {
        let message = format!(
            "{} is Balanced or LeastLoaded; the other orders go in `spec.deletion.order`",
            names::DELETION_ORDER
        );
        faults.push(fault(&child("/metadata/annotations", names::DELETION_ORDER), message));
    }

    for bound in [names::AUTOSCALER_MIN, names::AUTOSCALER_MAX] {
        if object.annotation(bound).is_some_and(|text| text.trim().parse::<u32>().is_err()) {
            faults.push(fault(
                &child("/metadata/annotations", bound),
                format!("{bound} takes a whole number, in quotes"),
            ));
        }
    }

    if let Err(problem) = Strategy::of(object) {
        faults.push(fault("/spec/rollout/strategy/rollingUpdate", problem.to_string()));
    }
    let bootstrap = object.value("/spec/template/spec/bootstrap");
    if bootstrap["configRef"].is_null() && bootstrap["dataSecretName"].is_null() {
        faults.push(fault("/spec/template/spec/bootstrap", "give `configRef` or `dataSecretName`"));
    }
    faults
}

fn kubernetes_version(object: &Object) -> Option<Fault> {
    let pointer = version_pointer(object)?;
    let value = object.at(pointer).filter(|value| *value != "")?;
    let is_valid = value.as_str().and_then(version::parse).is_some();
    let message =
        format!("`{}` must be a whole Kubernetes version, such as v1.34.3", dotted(pointer));
    if is_valid { None } else { Some(fault(pointer, message)) }
}

/// Binding recurses through templates, so a circle must never reach it.
fn chain(desired: &Desired, manifest: &Manifest) -> Option<Problem> {
    let mut level: BTreeSet<&Key> = BTreeSet::from([manifest.object.identity()]);
    for _ in 0..=MAX_CHAIN {
        let found = level.iter().filter_map(|key| desired.get(key)).flat_map(references);
        level = found
            .filter(|reference| reference.role == Role::Template)
            .map(|reference| &reference.target)
            .collect();
        if level.is_empty() {
            return None;
        }
    }

    let message = format!(
        "its templates refer to each other in a circle, or more than {MAX_CHAIN} deep; remove a \
         reference"
    );
    Some(manifest.problem("", message))
}
