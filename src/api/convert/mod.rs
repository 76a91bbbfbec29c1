//! Cluster API's v1beta1 to v1beta2, on JSON trees, since a server may have no conversion webhook.
//!
//! The result is what upstream's webhook would store, so that rewriting a file from one version to
//! the other replaces no machine.

mod core;
mod editor;
mod empties;
mod kubeadm;

use self::editor::Editor;
use super::schema::Fault;
use crate::object::{Object, kinds};

#[derive(Debug, Default, PartialEq)]
pub struct Conversion {
    /// Fields that v1beta2 has no place for, and that were left out.
    pub dropped: Vec<Fault>,
    pub errors: Vec<Fault>,
}

/// Leaves other versions, and providers' own kinds, as they are.
pub fn to_v1beta2(object: &mut Object) -> Conversion {
    let kind = object.kind();
    if object.version() != "v1beta1" {
        return Conversion::default();
    }

    let convert: fn(&mut Editor) = match (&*kind.group, &*kind.name) {
        (kinds::CORE_GROUP, "Cluster") => core::cluster,
        (kinds::CORE_GROUP, "ClusterClass") => core::cluster_class,
        (kinds::CORE_GROUP, "MachineDeployment") => core::machine_deployment,
        (kinds::CORE_GROUP, "MachineSet") => core::machine_set,
        (kinds::CORE_GROUP, "MachinePool") => core::machine_group,
        (kinds::CORE_GROUP, "Machine") => |editor| core::machine(editor, "/spec"),
        (kinds::CORE_GROUP, "MachineHealthCheck") => |editor| core::health_check(editor, "/spec"),
        (kinds::CORE_GROUP, "MachineDrainRule") => |_| {},
        (kinds::ADDONS_GROUP, "ClusterResourceSet") => |_| {},
        (kinds::BOOTSTRAP_GROUP, "KubeadmConfig") => |editor| kubeadm::config(editor, "/spec"),
        (kinds::BOOTSTRAP_GROUP, "KubeadmConfigTemplate") => {
            |editor| kubeadm::config(editor, "/spec/template/spec")
        }
        (kinds::CONTROL_PLANE_GROUP, "KubeadmControlPlane") => {
            |editor| kubeadm::control_plane(editor, "/spec")
        }
        (kinds::CONTROL_PLANE_GROUP, "KubeadmControlPlaneTemplate") => {
            kubeadm::control_plane_template
        }
        _ => return Conversion::default(),
    };

    object.put("/apiVersion", kind.api_version(kinds::CORE_VERSION));
    let mut editor = Editor::new(object);
    convert(&mut editor);
    editor.finish()
}

/// Gives a kubeadm template the shape in which a patch that was written for v1beta1 finds it, so
/// that [`to_v1beta2`] can take it back. Returns false, and does nothing, for any other.
pub fn as_patches_see_v1beta1(template: &mut Object, api_version: &str) -> bool {
    if !template.kind().is_kubeadms() || !api_version.ends_with("/v1beta1") {
        return false;
    }
    template.put("/apiVersion", api_version);
    template.edit(kubeadm::arguments_as_maps);
    true
}

#[cfg(test)]
mod tests;
