//! Whether a control-plane machine is what its KubeadmControlPlane would make today.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::live::Live;
use crate::object::condition::ConditionStatus;
use crate::object::{Json, Object, names, reference};

pub const TEMPLATE: &str = "/spec/machineTemplate/spec/infrastructureRef";

/// What a reconciler fills in, or changes without replacing a machine.
const FREE: [&str; 5] = [
    "/clusterConfiguration/controlPlaneEndpoint",
    "/clusterConfiguration/dns",
    "/initConfiguration/timeouts/controlPlaneComponentHealthCheckSeconds",
    "/joinConfiguration/timeouts/controlPlaneComponentHealthCheckSeconds",
    "/joinConfiguration/discovery",
];

/// A reconciler switches it on where it is unset. Switched off, it makes another machine.
const LOCAL_MODE: &str = "/clusterConfiguration/featureGates/ControlPlaneKubeletLocalMode";

const FORMER_DEFAULTS: [(&str, &str); 3] = [
    ("/format", "cloud-config"),
    ("/initConfiguration/nodeRegistration/imagePullPolicy", "IfNotPresent"),
    ("/joinConfiguration/nodeRegistration/imagePullPolicy", "IfNotPresent"),
];

const SET_WHEN_EMPTY: [&str; 7] = [
    "taints",
    "valueFrom",
    "configMapKeyRef",
    "fieldRef",
    "fileKeyRef",
    "resourceFieldRef",
    "secretKeyRef",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Staleness {
    Version,
    Template,
    RolloutAfter,
    Certificates,
    Configuration,
}

impl fmt::Display for Staleness {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Version => "it has another Kubernetes version",
            Self::Template => "it was made from another template",
            Self::RolloutAfter => "it was made before rollout.after",
            Self::Certificates => "its certificates are about to expire",
            Self::Configuration => "it has another kubeadm configuration",
        })
    }
}

/// A part that is missing makes no machine outdated.
pub fn of(machine: &Object, plane: &Object, live: &Live, now: Timestamp) -> Option<Staleness> {
    let part = |at: &str| live.get(&reference::target(machine, at)?);
    let source = part("/spec/infrastructureRef").and_then(|part| {
        part.annotation(names::CLONED_FROM_KIND).zip(part.annotation(names::CLONED_FROM_NAME))
    });
    let is_other_template =
        source.zip(reference::target(plane, TEMPLATE)).is_some_and(|((kind, name), wanted)| {
            kind != wanted.kind.to_string() || name != wanted.name
        });
    let after = plane.time("/spec/rollout/after").filter(|after| *after <= now);
    let verdicts = [
        (machine["spec"]["version"] != plane["spec"]["version"], Staleness::Version),
        (is_other_template, Staleness::Template),
        (
            machine
                .time("/metadata/creationTimestamp")
                .zip(after)
                .is_some_and(|(born, after)| born < after),
            Staleness::RolloutAfter,
        ),
        (renewal(machine, plane).is_some_and(|due| due <= now), Staleness::Certificates),
    ];
    let found = verdicts.into_iter().find_map(|(holds, staleness)| holds.then_some(staleness));
    found.or_else(|| {
        let (config, wanted) = (&part("/spec/bootstrap/configRef")?["spec"], configuration(plane));
        // Its own reconciler knows defaults that these rules do not, so its verdict on today's spec
        // stands.
        let current = live.get(&plane.key()).filter(|current| {
            machine.condition_status("UpToDate") == ConditionStatus::True
                && !current.is_unobserved()
        });
        let baseline = current.filter(|current| !fits(config, configuration(current)));
        let is_current = match baseline {
            Some(current) => is_same_for_joiners(current, plane),
            None => fits(config, wanted),
        };
        (!is_current).then_some(Staleness::Configuration)
    })
}

fn configuration(plane: &Object) -> &Value {
    &plane["spec"]["kubeadmConfigSpec"]
}

pub fn is_same_for_joiners(one: &Object, other: &Object) -> bool {
    without(configuration(one), "initConfiguration")
        == without(configuration(other), "initConfiguration")
}

/// When the machine is due to be replaced for the sake of its certificates.
pub fn renewal(machine: &Object, plane: &Object) -> Option<Timestamp> {
    let days = plane.count("/spec/rollout/before/certificatesExpiryDays")?;
    let due = machine
        .time("/status/certificatesExpiryDate")?
        .checked_sub(SignedDuration::from_hours(i64::from(days) * 24))
        .ok();
    // A margin longer than the certificates' life would replace machines without end.
    due.filter(|due| Some(*due) > machine.time("/metadata/creationTimestamp"))
}

/// The first machine ran `kubeadm init`, and is current if either half of the spec describes it.
pub(super) fn fits(config: &Value, wanted: &Value) -> bool {
    let as_joined = without(wanted, "initConfiguration");
    if !config["joinConfiguration"]["controlPlane"].is_null()
        || !essence(config)["joinConfiguration"].is_null()
    {
        return without(config, "initConfiguration") == as_joined;
    }
    let (init, mut converted) = (&config["initConfiguration"], config.clone());
    converted.put(
        "/joinConfiguration",
        json!({
            "timeouts": init["timeouts"], "patches": init["patches"], "skipPhases": init["skipPhases"],
            "nodeRegistration": init["nodeRegistration"], "controlPlane": {"localAPIEndpoint": init["localAPIEndpoint"]},
            "caCertPath": wanted["joinConfiguration"]["caCertPath"],
        }),
    );
    without(&converted, "initConfiguration") == as_joined
        || without(config, "joinConfiguration") == without(wanted, "joinConfiguration")
}

fn without(spec: &Value, half: &str) -> Value {
    let mut spec = spec.clone();
    spec.cut(&format!("/{half}"));
    essence(&spec)
}

fn essence(spec: &Value) -> Value {
    let mut spec = spec.clone();
    let defaults = FORMER_DEFAULTS
        .iter()
        .filter(|(at, value)| spec.text(at) == Some(value))
        .map(|(at, _)| *at);
    for pointer in defaults
        .chain(FREE)
        .chain(spec.flag(LOCAL_MODE).then_some(LOCAL_MODE))
        .collect::<Vec<&str>>()
    {
        spec.cut(pointer);
    }
    said("", &spec)
}

/// Without what is empty, unless upstream's types tell that from unset.
/// An empty list of taints says that there are none.
fn said(field: &str, value: &Value) -> Value {
    let kept: Value = match value {
        Value::Object(fields) => {
            let inner = fields.iter().map(|(name, inner)| (name.clone(), said(name, inner)));
            inner.filter(|(_, inner)| !inner.is_null()).collect()
        }
        Value::Array(items) => items.iter().map(|item| said("", item)).collect(),
        // Go writes a quantity as a string, and also when it is unset.
        _ if field == "divisor" && (*value == 0 || value == "0") => Value::Null,
        Value::Number(number) if field == "divisor" => number.to_string().into(),
        other => other.clone(),
    };
    let is_empty = kept == json!({}) || kept == json!([]) || kept == "";
    if is_empty && !SET_WHEN_EMPTY.contains(&field) { Value::Null } else { kept }
}
