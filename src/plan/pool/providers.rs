//! What the providers of MachinePools and of other control planes do about an edit.
//!
//! The rows come from the providers' sources. A field or a kind that no row has may replace
//! machines.

use crate::object::json::is_within;
use crate::object::{Json, Object};

/// In the order of their weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Harmless,
    /// Only machines that are made later get it.
    NewMachines,
    MayReplace,
    Replaces,
}

use Effect::{Harmless, MayReplace, NewMachines, Replaces};

/// Fields of the spec, apart by spaces. The first entry that has a field counts.
type Fields = &'static [(Effect, &'static str)];

pub struct Provider {
    kinds: &'static [&'static str],
    fields: Fields,
    version: fn(&Object) -> Effect,
    /// Of another bootstrap object, and of other content in the same one.
    pub bootstrap: [Effect; 2],
    /// Whether the object tells its controller to replace nothing.
    is_still: fn(&Object) -> bool,
}

const UNLISTED: Provider = Provider {
    kinds: &[],
    fields: &[],
    version: |_| MayReplace,
    bootstrap: [MayReplace; 2],
    is_still: |_| false,
};

/// What Cluster API's contracts say of every provider.
const OF_CONTRACTS: Fields = &[(
    Harmless,
    "replicas providerID providerIDList controlPlaneEndpoint machineTemplate/metadata \
     machineTemplate/spec/deletion machineTemplate/spec/readinessGates \
     machineTemplate/nodeDrainTimeout machineTemplate/nodeDeletionTimeout \
     machineTemplate/nodeVolumeDetachTimeout",
)];

const TEMPLATES: &str = "machineTemplate/spec/infrastructureRef machineTemplate/infrastructureRef \
                         infrastructureRef infrastructureTemplate";

const PROVIDERS: &[Provider] = &[
    Provider {
        kinds: &["AWSMachinePool"],
        fields: &[
            (Harmless, "minSize maxSize refreshPreferences defaultCoolDown"),
            (NewMachines, "mixedInstancesPolicy awsLaunchTemplate/rootVolume"),
            (
                Replaces,
                "additionalTags awsLaunchTemplate/ami/id awsLaunchTemplate/instanceType \
                 awsLaunchTemplate/iamInstanceProfile awsLaunchTemplate/sshKeyName \
                 awsLaunchTemplate/additionalSecurityGroups \
                 awsLaunchTemplate/instanceMetadataOptions awsLaunchTemplate/spotMarketOptions \
                 awsLaunchTemplate/privateDnsName awsLaunchTemplate/capacityReservationId",
            ),
        ],
        version: |pool| replaces_unless(pool.has("/spec/awsLaunchTemplate/ami/id")),
        bootstrap: [Replaces, NewMachines],
        is_still: |pool| pool.flag("/spec/refreshPreferences/disable"),
    },
    Provider {
        kinds: &["AWSManagedMachinePool"],
        fields: &[(Harmless, "labels taints scaling updateConfig")],
        ..UNLISTED
    },
    Provider {
        kinds: &["AzureMachinePool"],
        fields: &[(Harmless, "strategy"), (Replaces, "template/image")],
        version: |pool| replaces_unless(pool.has("/spec/template/image")),
        bootstrap: [NewMachines; 2],
        ..UNLISTED
    },
    Provider {
        kinds: &["AzureManagedMachinePool"],
        fields: &[(Harmless, "nodeLabels taints scaling")],
        ..UNLISTED
    },
    Provider {
        kinds: &["GCPManagedMachinePool"],
        fields: &[(Harmless, "kubernetesLabels kubernetesTaints nodeNetwork/tags scaling")],
        ..UNLISTED
    },
    Provider {
        kinds: &["DockerMachinePool", "DevMachinePool"],
        fields: &[
            (Replaces, "template/customImage backend/docker/customImage"),
            (NewMachines, "template/extraMounts backend/docker/extraMounts"),
        ],
        version: |_| Replaces,
        bootstrap: [NewMachines; 2],
        ..UNLISTED
    },
    Provider {
        kinds: &["RKE2ControlPlane"],
        fields: &[
            (Harmless, "rolloutStrategy remediationStrategy"),
            (Replaces, TEMPLATES),
            (
                Replaces,
                "agentConfig serverConfig files preRKE2Commands postRKE2Commands \
                 privateRegistriesConfig",
            ),
        ],
        version: |_| Replaces,
        ..UNLISTED
    },
    Provider {
        kinds: &["KThreesControlPlane"],
        fields: &[
            (Harmless, "remediationStrategy"),
            (Replaces, TEMPLATES),
            (Replaces, "kthreesConfigSpec"),
        ],
        version: |_| Replaces,
        ..UNLISTED
    },
    Provider {
        kinds: &["TalosControlPlane"],
        fields: &[(Replaces, TEMPLATES), (Replaces, "controlPlaneConfig/controlplane")],
        version: |_| Replaces,
        is_still: |plane| plane.text("/spec/rolloutStrategy/type") == Some("OnDelete"),
        ..UNLISTED
    },
    Provider {
        kinds: &["K0sControlPlane"],
        fields: &[
            (Harmless, "k0sConfigSpec/k0s"),
            (Replaces, TEMPLATES),
            (Replaces, "k0sConfigSpec"),
        ],
        version: |plane| match plane.text("/spec/updateStrategy") {
            None | Some("InPlace") => Harmless,
            Some(_) => Replaces,
        },
        ..UNLISTED
    },
];

/// An image that is not named is looked up by the version.
fn replaces_unless(names_its_image: bool) -> Effect {
    if names_its_image { NewMachines } else { Replaces }
}

impl Provider {
    pub fn of(object: &Object) -> &'static Self {
        let kind = &object.identity().kind;
        let is_its = |row: &&Self| kind.is_cluster_api() && row.kinds.contains(&&*kind.name);
        PROVIDERS.iter().find(is_its).unwrap_or(&UNLISTED)
    }

    pub fn on_field(&self, pointer: &str) -> Effect {
        let has_it = |(_, fields): &&(Effect, &str)| {
            fields.split(' ').any(|field| is_within(pointer, &format!("/spec/{field}")))
        };
        let entry = OF_CONTRACTS.iter().chain(self.fields).find(has_it);
        entry.map_or(MayReplace, |(effect, _)| *effect)
    }

    pub fn on_version(&self, object: &Object) -> Effect {
        (self.version)(object)
    }

    /// `effect`, unless the provider's `object` forbids replacement.
    pub fn tempered(&self, object: &Object, effect: Effect) -> Effect {
        if (self.is_still)(object) { effect.min(NewMachines) } else { effect }
    }
}
