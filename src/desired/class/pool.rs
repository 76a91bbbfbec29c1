//! Rewrites one pool, in whichever layout it is written, to use the templates that are made for it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::spec::{Bootstrap, Class, OnChange, Script, Template};
use super::{Compiler, MACHINE_CLASS, spec};
use crate::desired::{Manifest, Origin, sealed};
use crate::object::json::{child, overlay};
use crate::object::key::split_api_version;
use crate::object::{Json, Key, Kind, Object, kinds, names};
use crate::text::problem::Problem;

const WORKERS: &str = "/spec/template/spec/infrastructureRef";
const CONTROL_PLANE: &str = "/spec/machineTemplate/spec/infrastructureRef";
const OLDER_CONTROL_PLANES: [&str; 3] = [
    "/spec/machineTemplate/infrastructureRef",
    "/spec/infrastructureRef",
    "/spec/infrastructureTemplate",
];
const BOOTSTRAP: &str = "/spec/template/spec/bootstrap";

/// Whether it is a MachineClass, or a pool that names one or has a spec in place of a template.
pub fn is_involved(object: &Object) -> bool {
    let pointers = [WORKERS, CONTROL_PLANE].into_iter().chain(OLDER_CONTROL_PLANES);
    let mut references = pointers.filter_map(|pointer| object.at(pointer));
    object.is(&MACHINE_CLASS)
        || references.any(|it| it["kind"] == *MACHINE_CLASS.name || !it["spec"].is_null())
}

impl Compiler<'_> {
    pub(super) fn pool(&mut self, pool: &mut Manifest) -> Result<(), Problem> {
        for pointer in [WORKERS, CONTROL_PLANE].into_iter().chain(OLDER_CONTROL_PLANES) {
            let Some(reference) = pool.object.at(pointer).cloned() else { continue };
            let names_class = reference["kind"] == *MACHINE_CLASS.name;
            if !names_class && reference["spec"].is_null() {
                continue;
            }

            // Whatever goes wrong, the pool must not be applied with what it says now.
            if pool.object.is(&kinds::MACHINE_POOL) {
                return Err(pool.problem(
                    pointer,
                    "a MachinePool refers to live objects, so it cannot use a class or an inline \
                     spec",
                ));
            }
            if let Some(problem) = pool.faults(spec::check_reference(&pool.object, pointer)).next()
            {
                return Err(problem);
            }

            if names_class {
                self.with_class(pool, pointer, &reference)?;
            } else {
                let template = if reference.has("/name") {
                    None
                } else {
                    reference.typed::<Template>("").ok()
                };
                let template = template.ok_or_else(|| {
                    pool.problem(
                        pointer,
                        "an inline spec needs an apiVersion and a kind, and no name",
                    )
                })?;
                self.template(pool, pointer, &template, pool.origin.within(pointer))?;
                annotate_capacity(pool, &reference["capacity"]);
            }
        }
        Ok(())
    }

    fn with_class(
        &mut self,
        pool: &mut Manifest,
        pointer: &str,
        reference: &Value,
    ) -> Result<(), Problem> {
        let namespace = reference.text("/namespace").unwrap_or(pool.object.namespace());
        let found = self.classes.find(reference.text("/name").unwrap_or_default(), namespace);
        let (class, declared) =
            found.map_err(|message| pool.problem(&child(pointer, "name"), message))?;
        let mut template = class.infrastructure.clone();
        let mut capacity = json!(class.capacity);
        for (base, field) in [(&mut template.spec, "spec"), (&mut capacity, "capacity")] {
            if !reference[field].is_null() {
                overlay(base, &reference[field]);
            }
        }

        let may_be_wrong = !reference["spec"].is_null()
            && reference["capacity"].is_null()
            && !class.capacity.is_empty();
        if may_be_wrong && pool.object.annotation(names::AUTOSCALER_MAX).is_some() {
            let message = "it overrides its class's spec but not its capacity, which the autoscaler trusts; \
                 add `capacity` here";
            self.warnings.push(pool.problem(pointer, message));
        }

        let overrides = pool.origin.within(&child(pointer, "spec"));
        let origin = declared
            .origin
            .within("/spec/infrastructure")
            .overridden(reference["spec"].clone(), overrides);
        self.template(pool, pointer, &template, origin)?;
        annotate_capacity(pool, &capacity);
        self.bootstrap(pool, class, declared)?;

        if class.on_change == OnChange::NewMachinesOnly {
            keep_old_machines(pool, pointer)?;
            let message = "under NewMachinesOnly, upstream's reconcilers do not remediate the machines of \
                 old revisions; Remuda's own do";
            self.warnings.push(declared.problem("/spec/onChange", message));
        }
        Ok(())
    }

    fn template(
        &mut self,
        pool: &mut Manifest,
        pointer: &str,
        template: &Template,
        origin: Origin,
    ) -> Result<(), Problem> {
        let (group, version) = split_api_version(&template.api_version);
        let kind = Kind::new(group, &template.kind);
        if !kind.is_template() || group.is_empty() {
            let message = "give a template's full apiVersion and its kind, which ends in Template";
            return Err(Problem {
                place: Some(origin.place("/kind")),
                ..pool.problem("", message)
            });
        }

        let made = &mut self
            .make(kind.key(pool.object.namespace(), pool.object.name()), version, origin)
            .object;
        made.put("/spec/template/spec", template.spec.clone());
        let mut reference = json!({"kind": template.kind, "name": made.name()});
        if pointer == CONTROL_PLANE
            || pool.object.kind().is_worker_pool() && pool.object.version() == kinds::CORE_VERSION
        {
            reference["apiGroup"] = json!(group)
        } else {
            reference["apiVersion"] = json!(template.api_version)
        }
        pool.object.put(pointer, reference);
        Ok(())
    }

    /// A pool's own bootstrap wins, and a control plane always has its own.
    fn bootstrap(
        &mut self,
        pool: &mut Manifest,
        class: &Class,
        declared: &Manifest,
    ) -> Result<(), Problem> {
        let has_own = pool.object.entries(BOOTSTRAP).any(|(_, value)| !value.is_null());
        if has_own || !pool.object.kind().is_worker_pool() {
            return Ok(());
        }

        match &class.bootstrap {
            None => Ok(()),
            Some(Bootstrap::Template(template)) => self.template(
                pool,
                &child(BOOTSTRAP, "configRef"),
                template,
                declared.origin.within("/spec/bootstrap"),
            ),
            Some(Bootstrap::Script { script }) => self.script(pool, script, declared),
        }
    }

    /// Cluster API reads bootstrap data only from the key `value` of a Secret beside the machine.
    fn script(
        &mut self,
        pool: &mut Manifest,
        script: &Script,
        declared: &Manifest,
    ) -> Result<(), Problem> {
        let (kind, source) = match script {
            Script::ConfigMap(source) => (kinds::CONFIG_MAP, source),
            Script::Secret(source) => (kinds::SECRET, source),
        };
        let homes = [pool.object.namespace(), declared.object.namespace(), "default"];
        let found = homes
            .into_iter()
            .find_map(|namespace| self.sources.get(&kind.key(namespace, &source.name)));

        let read = |found: &Manifest| {
            let text = |map: &str| found.object.tree()[map][&source.key].as_str();
            let (plain, encoded) =
                if kind == kinds::SECRET { ("stringData", "data") } else { ("data", "binaryData") };
            let value = text(plain)
                .map(|text| BASE64_STANDARD.encode(text))
                .or(text(encoded).map(str::to_owned))?;
            Some((value, found.origin.clone()))
        };

        let (value, origin) = found.and_then(read).ok_or_else(|| {
            let message = format!(
                "its script is `{}` of {} {}, which is not in Git; add it",
                source.key, kind.name, source.name
            );
            Problem {
                place: Some(declared.origin.place("/spec/bootstrap/script")),
                ..pool.problem("", message)
            }
        })?;

        let key: Key =
            kinds::SECRET.key(pool.object.namespace(), &format!("{}-script", pool.object.name()));
        let secret = self.make(key, "v1", origin);
        secret.is_sealed = value == sealed::PLACEHOLDER;
        secret.object.put(
            "/data",
            json!({"value": value, "format": BASE64_STANDARD.encode("cloud-config")}),
        );
        pool.object.put(&child(BOOTSTRAP, "dataSecretName"), secret.object.name());
        Ok(())
    }
}

fn annotate_capacity(pool: &mut Manifest, capacity: &Value) {
    for (name, value) in spec::capacity_annotations(capacity) {
        if pool.object.kind().is_worker_pool() && pool.object.annotation(&name).is_none() {
            pool.object.annotate(&name, &value);
        }
    }
}

fn keep_old_machines(pool: &mut Manifest, pointer: &str) -> Result<(), Problem> {
    let strategy = if pool.object.version() == kinds::CORE_VERSION {
        "/spec/rollout/strategy"
    } else {
        "/spec/strategy"
    };
    if pool.object.kind().is_control_plane() {
        return Err(pool.problem(
            pointer,
            "a control plane always rolls, so it cannot use a NewMachinesOnly class; give it \
             another",
        ));
    }

    if pool.object.is(&kinds::MACHINE_DEPLOYMENT) {
        if pool.object.text(&child(strategy, "type")).is_some_and(|given| given != "OnDelete") {
            return Err(pool.problem(
                strategy,
                "its class is NewMachinesOnly, which means OnDelete; remove this strategy",
            ));
        }
        pool.object.put(&child(strategy, "type"), "OnDelete");
    }
    Ok(())
}
