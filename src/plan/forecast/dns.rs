//! A change to CoreDNS replaces no machine, so no forecast would tell of it.

use crate::object::{Json, kinds, names};
use crate::plan::PlanInput;
use crate::plan::diff::changes::Outcomes;
use crate::text::Problem;

const DNS: &str = "/spec/kubeadmConfigSpec/clusterConfiguration/dns";

pub fn warnings(input: PlanInput, outcomes: &Outcomes) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (key, outcome) in outcomes {
        if key.kind != kinds::KUBEADM_CONTROL_PLANE || outcome.at(DNS).is_none() {
            continue;
        }
        if input.live.get(key).is_none_or(|current| current.at(DNS) == outcome.at(DNS)) {
            continue;
        }

        let message = if outcome.annotation(names::SKIP_COREDNS).is_some() {
            format!("CoreDNS stays as it is, because of the annotation {}", names::SKIP_COREDNS)
        } else {
            "CoreDNS gets another image, so its Pods are restarted".to_owned()
        };
        warnings.push(input.desired.manifests[key].problem(DNS, message));
    }
    warnings
}
