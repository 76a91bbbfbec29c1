//! What an object refers to has to exist once the plan is carried out.

use crate::desired::Manifest;
use crate::object::reference::{Reference, Role, references};
use crate::object::{Key, Object, kinds};
use crate::plan::PlanInput;
use crate::plan::remarks::Remarks;
use crate::plan::unit::Unit;
use crate::plan::world::Coverage;
use crate::text::problem::suggestion;

/// A name is suggested from among so many on either side of it, however many there are.
const NEIGHBOURS: usize = 25;

enum Lack {
    /// It is live, and about to be pruned.
    Dropped,
    Missing,
    /// Git does not have it, and no server was asked.
    Unseen,
}

pub fn check(input: PlanInput, unit: &Unit) -> Remarks {
    let mut remarks = Remarks::default();
    for manifest in &unit.manifests {
        for need in needs(input, &manifest.object) {
            let Some(lack) = lack(input, manifest.object.identity(), &need) else { continue };
            let problem = manifest.problem(&need.pointer, explain(input, &need.target, &lack));

            if need.role == Role::Loose || matches!(lack, Lack::Unseen) {
                remarks.warnings.push(problem);
            } else {
                remarks.errors.push(problem);
            }
        }
    }
    remarks
}

fn needs(input: PlanInput, object: &Object) -> Vec<Reference> {
    let required = |pointer: &str, target: Key| Reference {
        pointer: pointer.to_owned(),
        target,
        role: Role::Required,
    };

    let mut needs = Vec::new();
    for need in references(object).iter().filter(|need| need.pointer.starts_with("/spec")) {
        let target = input.live.catalog.scoped(need.target.clone());
        needs.push(Reference { target, ..need.clone() });
    }
    if object.kind().group == kinds::CORE_GROUP
        && !object.is(&kinds::CLUSTER)
        && let Some(cluster) = object.cluster()
    {
        needs.push(required("/spec/clusterName", cluster));
    }
    // Few repositories declare their namespaces, so Git's silence is worth no warning.
    if !object.namespace().is_empty()
        && input.world.coverage(&kinds::NAMESPACE) != Coverage::OnlyGit
    {
        needs.push(required("/metadata/namespace", kinds::NAMESPACE.key("", object.namespace())));
    }
    needs
}

fn lack(
    input: PlanInput,
    user: &Key,
    need @ Reference { target, role, .. }: &Reference,
) -> Option<Lack> {
    if input.desired.get(target).is_some() {
        return None;
    }

    if let Some(found) = input.live.get(target) {
        // Guards keep these two while anything needs them.
        let is_kept = target.kind == kinds::NAMESPACE
            || target.kind == kinds::CLUSTER && !input.desired.config.allows_delete(target);
        let stays = is_kept || *role == Role::Loose || !input.agent.owns(found);
        return if stays { None } else { Some(Lack::Dropped) };
    }

    match (input.world.coverage(&target.kind), role) {
        (Coverage::OnlyGit, Role::Loose) if is_new_to_bootstrap(input, user, need) => {
            Some(Lack::Unseen)
        }
        (Coverage::Unlisted | Coverage::OnlyGit, Role::Loose) => None,
        (Coverage::OnlyGit, _) => Some(Lack::Unseen),
        (Coverage::Listed | Coverage::Unlisted, _) => Some(Lack::Missing),
    }
}

/// Without it no new machine would join. One that the base names too is known to come from
/// elsewhere.
fn is_new_to_bootstrap(input: PlanInput, user: &Key, need: &Reference) -> bool {
    let is_bootstrap = user.kind.group == kinds::BOOTSTRAP_GROUP
        || user.kind.is_control_plane()
        || need.pointer.contains("/bootstrap/");
    let names_it = |earlier: &Manifest| {
        references(&earlier.object).iter().any(|other| other.target == need.target)
    };
    is_bootstrap
        && [kinds::SECRET, kinds::CONFIG_MAP].contains(&need.target.kind)
        && !input.desired.earlier.is_empty()
        && !input.desired.earlier.get(user).is_some_and(names_it)
}

fn explain(input: PlanInput, target: &Key, lack: &Lack) -> String {
    let declared = &input.desired.manifests;
    let before = declared.range(..target).rev().take(NEIGHBOURS);
    let neighbours = before.chain(declared.range(target..).take(NEIGHBOURS)).map(|(key, _)| key);
    let siblings =
        neighbours.filter(|it| it.kind == target.kind && it.namespace == target.namespace);
    let near = suggestion(&target.name, siblings.map(|key| &*key.name));

    let state = match lack {
        Lack::Dropped => "Git has dropped; put that back, or remove this too".to_owned(),
        Lack::Missing if near.is_empty() => "is neither in Git nor live; add it".to_owned(),
        Lack::Missing => format!("is neither in Git nor live{near}"),
        Lack::Unseen => format!("is not in Git, so it has to exist already{near}"),
    };
    format!("it needs {target}, which {state}")
}
