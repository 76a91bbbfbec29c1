//! The names of a set's or a control plane's new Machines.

use serde_json::json;

use crate::object::{Json, Object, names};
use crate::topology::naming;

/// `owner` makes the Machine, and `source` has the spec that it goes by.
pub fn name(
    owner: &Object,
    source: &Object,
    cluster: &str,
    random: &str,
) -> Result<String, String> {
    let Some(template) = source.text("/spec/machineNaming/template").filter(|it| !it.is_empty())
    else {
        return Ok(names::with_suffix(owner.name(), random));
    };
    let role = if owner.kind().is_control_plane() { "kubeadmControlPlane" } else { "machineSet" };
    let data = json!({"cluster": {"name": cluster}, role: {"name": owner.name()}});

    let fault = |cause: &str| format!("machineNaming.template gives no name: {cause}");
    let name = naming::from_template(template, data, random).map_err(|cause| fault(&cause))?;
    if !name.contains(random) {
        Err(fault("add {{ .random }} to it"))
    } else if !names::is_dns_subdomain(&name) {
        Err(fault("use lower-case letters, digits, `-` and `.`"))
    } else {
        Ok(name)
    }
}
