//! Whether a control-plane machine is what its KubeadmControlPlane would make today.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::api::view::{ControlPlaneView, MachineView, PoolView};
use crate::live::Live;
use crate::object::condition::UP_TO_DATE;
use crate::object::{Json, Object, names};

/// The fields of a control plane whose change may outdate its machines.
pub const FIELDS: [&str; 4] = [
    ControlPlaneView::VERSION,
    ControlPlaneView::KUBEADM_CONFIG,
    ControlPlaneView::TEMPLATE,
    PoolView::ROLLOUT,
];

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

/// What a machine was made from. A part that is missing makes no machine outdated.
struct Making<'a> {
    version: Option<&'a str>,
    /// As `Kind.group`, and a name.
    template: Option<(String, String)>,
    time: Option<Timestamp>,
}

impl Making<'_> {
    fn staleness(&self, plane: &Object, now: Timestamp) -> Option<Staleness> {
        let template = template_of(plane);
        let deadline = PoolView(plane).outdated_before(now);

        if self.version != ControlPlaneView(plane).version() {
            Some(Staleness::Version)
        } else if self.template.is_some() && template.is_some() && self.template != template {
            Some(Staleness::Template)
        } else if self.time.is_some() && self.time < deadline {
            Some(Staleness::RolloutAfter)
        } else {
            None
        }
    }
}

fn template_of(plane: &Object) -> Option<(String, String)> {
    ControlPlaneView(plane).template().map(|key| (key.kind.to_string(), key.name))
}

pub fn of(machine: &Object, plane: &Object, live: &Live, now: Timestamp) -> Option<Staleness> {
    let view = MachineView(machine);
    let server = view.infrastructure().and_then(|key| live.get(&key));
    let template = server.and_then(|server| {
        let kind = server.annotation(names::CLONED_FROM_KIND)?;
        Some((kind.to_owned(), server.annotation(names::CLONED_FROM_NAME)?.to_owned()))
    });
    let making = Making { version: view.version(), template, time: machine.created() };
    if let Some(staleness) = making.staleness(plane, now) {
        return Some(staleness);
    }
    if renewal(machine, plane).is_some_and(|due| due <= now) {
        return Some(Staleness::Certificates);
    }

    let config = live.get(&view.bootstrap_config()?)?.spec();
    let is_current = match live.get(plane.identity()) {
        // Its own reconciler knows defaults that these rules do not, so its verdict on today's spec
        // stands.
        Some(current)
            if machine.is_true(UP_TO_DATE)
                && !current.is_unobserved()
                && !fits(config, configuration(current)) =>
        {
            is_same_for_joiners(current, plane)
        }
        _ => fits(config, configuration(plane)),
    };
    if is_current { None } else { Some(Staleness::Configuration) }
}

/// Whether `plane` would replace a machine that joined under `earlier`, and is as old as that
/// allows.
pub fn outdates(plane: &Object, earlier: &Object, now: Timestamp) -> bool {
    let making = Making {
        version: ControlPlaneView(earlier).version(),
        template: template_of(earlier),
        time: Some(PoolView(earlier).outdated_before(now).unwrap_or(Timestamp::MIN)),
    };
    making.staleness(plane, now).is_some() || !is_same_for_joiners(earlier, plane)
}

fn configuration(plane: &Object) -> &Value {
    ControlPlaneView(plane).kubeadm_config()
}

fn is_same_for_joiners(one: &Object, other: &Object) -> bool {
    without(configuration(one), "initConfiguration")
        == without(configuration(other), "initConfiguration")
}

/// When the machine is due to be replaced for the sake of its certificates.
pub fn renewal(machine: &Object, plane: &Object) -> Option<Timestamp> {
    let days = ControlPlaneView(plane).certificates_expiry_days()?;
    let margin = SignedDuration::from_hours(i64::from(days) * 24);
    let due = MachineView(machine).certificates_expiry()?.checked_sub(margin).ok();

    // A margin longer than the certificates' life would replace machines without end.
    due.filter(|due| Some(*due) > machine.created())
}

/// The first machine ran `kubeadm init`, and is current if either half of the spec describes it.
pub(super) fn fits(config: &Value, wanted: &Value) -> bool {
    let as_joined = without(wanted, "initConfiguration");
    if !config["joinConfiguration"]["controlPlane"].is_null()
        || !essence(config)["joinConfiguration"].is_null()
    {
        return without(config, "initConfiguration") == as_joined;
    }

    let init = &config["initConfiguration"];
    let as_join = json!({
        "timeouts": init["timeouts"],
        "patches": init["patches"],
        "skipPhases": init["skipPhases"],
        "nodeRegistration": init["nodeRegistration"],
        "controlPlane": {"localAPIEndpoint": init["localAPIEndpoint"]},
        "caCertPath": wanted["joinConfiguration"]["caCertPath"],
    });
    let mut converted = config.clone();
    let is_converted = converted.try_put("/joinConfiguration", as_join).is_ok();

    is_converted && without(&converted, "initConfiguration") == as_joined
        || without(config, "joinConfiguration") == without(wanted, "joinConfiguration")
}

fn without(spec: &Value, half: &str) -> Value {
    let mut spec = spec.clone();
    spec.cut(&format!("/{half}"));
    essence(&spec)
}

fn essence(spec: &Value) -> Value {
    let mut spec = spec.clone();
    for pointer in FREE {
        spec.cut(pointer);
    }

    for (pointer, default) in FORMER_DEFAULTS {
        if spec.text(pointer) == Some(default) {
            spec.cut(pointer);
        }
    }

    if spec.flag(LOCAL_MODE) {
        spec.cut(LOCAL_MODE);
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
