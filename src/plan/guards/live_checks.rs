//! The checks that need to know what the server has.

use std::collections::BTreeSet;

use crate::api::schema::Schema;
use crate::api::{contract, crd, version};
use crate::desired::{Desired, Manifest};
use crate::fleet::Dialect;
use crate::live::Live;
use crate::object::reference::{Reference, Role, references};
use crate::object::{Key, Kind, kinds, names, reference};
use crate::plan::records::owner::owner;
use crate::plan::{Plan, PlanInput, Targets};
use crate::text::Problem;
use crate::text::problem::suggestion;

pub fn against_live(input: PlanInput, targets: &Targets, plan: &mut Plan) {
    let coming: BTreeSet<Kind> = input
        .desired
        .objects()
        .filter(|object| object.is(&kinds::CRD))
        .filter_map(crd::defined_kind)
        .collect();
    for (key, manifest) in &input.desired.manifests {
        let needs_upstream = [kinds::CLUSTER_CLASS, kinds::MACHINE_POOL].contains(&key.kind)
            || key.kind == kinds::CLUSTER && !manifest.object["spec"]["topology"].is_null();
        if !input.is_offline && needs_upstream && input.record.dialect == Some(Dialect::Remuda) {
            plan.errors.push(manifest.problem("/spec/topology", crd::NO_TOPOLOGIES));
        } else if !input.is_offline && !coming.contains(&key.kind) {
            plan.errors.extend(unserved(input, manifest));
        }
        plan.errors.extend(repointed_cluster(input, manifest));
        let skew = version::skew(&manifest.object, |key| {
            input.desired.get(key).or(input.live.get(key).map(|live| &**live))
        });
        plan.errors.extend(manifest.faults(Vec::from_iter(skew)));
        plan.errors
            .extend(input.live.scope.violation(key).map(|message| manifest.problem("", message)));
        for need in needs(input, manifest) {
            let Some(message) = unmet(input, &need) else { continue };
            let is_certain = need.role != Role::Loose
                && (!input.is_offline || input.live.get(&need.target).is_some());
            if is_certain { &mut plan.errors } else { &mut plan.warnings }
                .push(manifest.problem(&need.pointer, message));
        }
    }
    for cluster in input
        .desired
        .manifests
        .keys()
        .filter(|key| key.kind == kinds::CLUSTER && input.desired.config.allows_delete(key))
    {
        let message = format!(
            "allowDelete names {}, which is still in Git, so removing its files would destroy it at once; take the entry out",
            cluster.path()
        );
        plan.warnings.push(Problem::in_file(&input.desired.config.file, message));
    }
    for (key, target) in targets {
        if let Some(other) = input
            .live
            .get(key)
            .and_then(|live| owner(live))
            .filter(|name| *name != input.agent.name())
        {
            let message = format!(
                "it belongs to the agent `{other}`; pass --name {other}, or stop that agent and remove the annotation {}",
                names::OWNER
            );
            plan.errors.push(input.desired.manifests[&target.declared].problem("", message));
        }
    }
}

fn unserved(input: PlanInput, manifest: &Manifest) -> Option<Problem> {
    let (catalog, kind) = (&input.live.catalog, manifest.object.kind());
    if catalog.at(&kind, manifest.object.version()).is_some() {
        return None;
    }
    let versions: Vec<&str> =
        catalog.versions(&kind).iter().map(|resource| resource.version.as_str()).collect();
    if !versions.is_empty() {
        let mend = if kind.group == kinds::CORE_GROUP {
            "Remuda needs Cluster API v1.11 or later"
        } else {
            "use one of those"
        };
        let message = format!("the server has this kind only as {}; {mend}", versions.join(", "));
        return Some(manifest.problem("/apiVersion", message));
    }
    let near = suggestion(
        &kind.name,
        catalog.kinds().filter(|other| other.group == kind.group).map(|other| &*other.name),
    );
    let mend = match crd::all().iter().any(|crd| crd::defined_kind(crd).as_ref() == Some(&kind)) {
        true => "; run `remuda install`",
        false if near.is_empty() => "; install its CRD",
        false => &near,
    };
    Some(manifest.problem("/kind", format!("the server does not serve {kind}{mend}")))
}

/// The old provider object would be left unused, and pruning that destroys the cluster.
fn repointed_cluster(input: PlanInput, manifest: &Manifest) -> Option<Problem> {
    let live = input.live.get(&manifest.object.key()).filter(|live| live.is(&kinds::CLUSTER))?;
    contract::CLUSTER_PARTS.into_iter().find_map(|pointer| {
        let (current, wanted) = (reference::target(live, pointer)?, reference::target(&manifest.object, pointer));
        let is_ours = input.live.get(&current).is_some_and(|object| input.agent.owns(object));
        // Leaving an object that another Cluster is built on is the mend, and prunes nothing.
        input.live.built_on(&current).all(|user| user.key() == live.key()).then_some(())?;
        let is_swap =
            wanted.as_ref().map_or(is_ours, |wanted| *wanted != current && input.live.get(&current).is_some());
        let message =
            format!("the live Cluster is built on {current}, which cannot be swapped; keep that name and kind");
        is_swap.then(|| manifest.problem(pointer, message))
    })
}

fn needs(input: PlanInput, manifest: &Manifest) -> Vec<Reference> {
    let object = &manifest.object;
    let mut needs = references(object).to_vec();
    needs.retain(|need| need.pointer.starts_with("/spec"));
    needs.iter_mut().for_each(|need| need.target = input.live.catalog.scoped(need.target.clone()));
    if let Some(target) = object
        .cluster()
        .filter(|_| object.kind().group == kinds::CORE_GROUP && !object.is(&kinds::CLUSTER))
    {
        needs.push(Reference { pointer: "/spec/clusterName".into(), target, role: Role::Required });
    }
    if !object.namespace().is_empty() && !input.is_offline {
        let target = kinds::NAMESPACE.key("", object.namespace());
        needs.push(Reference {
            pointer: "/metadata/namespace".into(),
            target,
            role: Role::Required,
        });
    }
    needs
}

fn unmet(input: PlanInput, Reference { target, role, .. }: &Reference) -> Option<String> {
    let PlanInput { desired, live, agent, .. } = input;
    if desired.get(target).is_some() {
        return None;
    }
    let near = || {
        let is_sibling = |key: &&Key| key.kind == target.kind && key.namespace == target.namespace;
        suggestion(
            &target.name,
            desired.manifests.keys().filter(is_sibling).map(|key| key.name.as_str()),
        )
    };
    // Guards keep these two while anything needs them.
    let is_kept = target.kind == kinds::NAMESPACE
        || target.kind == kinds::CLUSTER && !desired.config.allows_delete(target);
    match live.get(target) {
        Some(found) if agent.owns(found) && *role != Role::Loose && !is_kept => Some(format!(
            "it needs {target}, which Git has dropped; put that back, or remove this too"
        )),
        Some(_) => None,
        None if *role == Role::Loose
            && (input.is_offline || !live.listed.contains(&target.kind)) =>
        {
            None
        }
        None => {
            let place = if input.is_offline {
                "not in Git, so it has to exist already"
            } else {
                "neither in Git nor live"
            };
            let mend = Some(near())
                .filter(|near| !near.is_empty() || input.is_offline)
                .unwrap_or("; add it".into());
            Some(format!("it needs {target}, which is {place}{mend}"))
        }
    }
}

/// Checks what would be written against the schemas that the server publishes.
pub fn against_schemas(
    plan: &Plan,
    desired: &Desired,
    live: &Live,
    dialect: Dialect,
) -> Vec<Problem> {
    let check = |manifest: &Manifest| {
        let kind = manifest.object.kind();
        let mut schema = Schema::published(live.schema(&manifest.object)?, &kind)?;
        if dialect == Dialect::Remuda && kind.is_upstreams() {
            schema = schema.advising("Remuda's reconcilers implement no such field, so remove it");
        }
        Some(manifest.faults(schema.check(&manifest.object)).collect::<Vec<Problem>>())
    };
    plan.checked.iter().filter_map(|key| check(desired.manifests.get(key)?)).flatten().collect()
}
