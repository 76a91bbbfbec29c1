//! Each target against its live object: whether it needs a write, and which.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::fields::differences;
use super::foreign_fields::{self, REPLICAS};
use super::merge::{Rules, predict};
use super::site::Site;
use super::spelling::{Blanks, blanks, respell};
use crate::desired::{Desired, sealed};
use crate::object::digest::digest;
use crate::object::json::{child, dotted, leaves};
use crate::object::managed_fields::{FieldOwners, take_ownership};
use crate::object::reference::{Role, references};
use crate::object::{Json, Key, Object, Write, exemption, kinds, managed_fields, names};
use crate::plan::masking::shown;
use crate::plan::records::admitted::Admitted;
use crate::plan::records::declared::Declared;
use crate::plan::{Action, Cause, Change, FieldChange, Plan, PlanInput, Target, revision};
use crate::text::Problem;

/// The repair of one cluster is over before another thread would wake.
const FEWEST_FOR_A_CORE: usize = 32;
const FIRST_TEMPLATE_STAGE: usize = 2;
const LAST_TEMPLATE_STAGE: usize = 6;
/// Before the pools.
pub const MARK_STAGE: usize = 8;
/// Before the pools too, so that a machine has its new disposal when the same commit removes it.
pub const IN_PLACE_STAGE: usize = 8;
pub const DELETION_STAGE: usize = 10;

/// Each target as it will be live, by its live name.
pub type Outcomes = BTreeMap<Key, Object>;

/// Whatever is referred to comes before its users, and templates leaf first.
pub fn stage(desired: &Desired, declared: &Key) -> usize {
    fn of_template(desired: &Desired, key: &Key, room: usize) -> usize {
        let children = desired.get(key).filter(|_| room > 0).into_iter().flat_map(references);
        let children = children.filter(|reference| reference.role == Role::Template);
        children
            .map(|child| of_template(desired, &child.target, room - 1) + 1)
            .max()
            .unwrap_or(FIRST_TEMPLATE_STAGE)
    }
    match &declared.kind {
        kind if *kind == kinds::CRD || *kind == kinds::NAMESPACE => 0,
        kind if !kind.is_cluster_api() && !kind.is_template() && !kind.is_pool() => 1,
        kind if kind.is_template() => {
            of_template(desired, declared, LAST_TEMPLATE_STAGE - FIRST_TEMPLATE_STAGE)
        }
        kind if *kind == kinds::CLUSTER => 8,
        kind if kind.group == kinds::CORE_GROUP && *kind != kinds::CLUSTER_CLASS => 9,
        _ => 7,
    }
}

pub fn compare<'a>(
    input: PlanInput,
    targets: impl IntoIterator<Item = (&'a Key, &'a Target)>,
    plan: &mut Plan,
) -> Outcomes {
    let targets: Vec<(&Key, &Target)> = targets.into_iter().collect();
    let findings: Vec<Finding> = targets
        .par_iter()
        .with_min_len(FEWEST_FOR_A_CORE)
        .map(|(key, target)| examine(input, key, target))
        .collect();
    let mut outcomes = Outcomes::new();
    for ((key, _), Finding { change, outcome, warnings }) in targets.into_iter().zip(findings) {
        plan.warnings.extend(warnings);
        let is_record = change.as_ref().is_some_and(|change| change.cause == Cause::Record);
        if is_record { &mut plan.unrecorded } else { &mut plan.changes }.extend(change);
        outcomes.extend(outcome.map(|outcome| (key.clone(), outcome)));
    }
    outcomes
}

struct Finding {
    change: Option<Change>,
    outcome: Option<Object>,
    warnings: Vec<Problem>,
}

fn examine(input: PlanInput, key: &Key, target: &Target) -> Finding {
    let (manifest, mut warnings) = (&input.desired.manifests[&target.declared], Vec::new());
    let live = input.live.get_as(key, target.object.version()).map(|live| &**live);
    let foreign = foreign_fields::find(&target.object, live, &input.desired.config);
    let is_spared = match live {
        Some(live) => exemption::is_left_alone(live) || exemption::is_never_updated(&target.object),
        None => exemption::is_left_alone(&target.object),
    };
    if is_spared {
        return Finding { change: None, outcome: live.cloned(), warnings };
    }
    let kept =
        live.map(|live| kept(input, target, live, &foreign, &mut warnings)).unwrap_or_default();
    let mut wanted = stamp(input, target, &foreign, &kept);
    if let Some(live) = live.filter(|_| manifest.is_sealed) {
        assume_unchanged(&mut wanted, live);
    }
    let (change, outcome) = match live {
        None => create(input, target, wanted),
        Some(live) => update(
            input,
            target,
            wanted,
            live,
            Rules { foreign: &foreign, kept: &kept, ..Rules::default() },
        ),
    };
    let advice = replicas_advice(
        &target.object,
        live,
        change.as_ref().is_some_and(|it| it.cause != Cause::Record),
    );
    warnings.extend(advice.map(|advice| manifest.problem(REPLICAS, advice)));
    Finding { change, outcome: Some(outcome), warnings }
}

/// Adoption removes nothing, since that might replace machines.
/// Templates have their own record of this.
fn kept(
    input: PlanInput,
    target: &Target,
    live: &Object,
    foreign: &[String],
    warnings: &mut Vec<Problem>,
) -> Vec<String> {
    if input.agent.owns(live) || target.revision.is_some() {
        return Admitted::of(live).kept;
    }
    let rules = Rules { is_strict: true, foreign, ..Rules::default() };
    let entries = managed_fields::entries(live);
    let (mut pointers, digests): (Vec<String>, _) =
        predict(&target.object, live, &root(input, live, &entries), rules)
            .strays
            .into_iter()
            .unzip();
    pointers.extend(
        blanks(&target.object)
            .into_iter()
            .filter(|at| live.text(at).is_some_and(|text| !text.is_empty())),
    );
    if !pointers.is_empty() {
        let fields: Vec<String> = pointers.iter().map(|pointer| dotted(pointer)).collect();
        let message = format!(
            "these fields are only live, and stay; unless they are defaults, add them to Git: {}",
            fields.join(", ")
        );
        warnings.push(input.desired.manifests[&target.declared].problem("", message));
    }
    digests
}

fn root<'a>(input: PlanInput<'a>, live: &Object, entries: &'a [Value]) -> Site<'a> {
    Site::root(FieldOwners::of(entries, &input.agent.field_manager()), input.live.layout(live))
}

/// Adds Remuda's records. One, a digest of the object and those before it, tells a change in Git
/// from one made by the server.
fn stamp(input: PlanInput, target: &Target, foreign: &[String], kept: &[String]) -> Object {
    let mut object = target.object.clone();
    object.annotate(names::OWNER, &input.agent.mark(&object.key()));
    let admitted = Admitted { kept: kept.to_vec(), ..target.admitted.clone() };
    if admitted != Admitted::default() {
        object.annotate(names::ADMITTED, &json!(admitted).to_string());
    }
    if let Some(revision) = &target.revision {
        object.annotate(names::REVISION, &json!(revision).to_string());
    }
    let mut intent = object.clone();
    foreign.iter().for_each(|pointer| drop(intent.cut(pointer)));
    let applied = digest(&intent, 16);
    drop(intent);
    object.annotate(names::APPLIED, &applied);
    let declared = Declared::in_git(input.desired, &target.declared);
    if declared != Declared::default() {
        object.annotate(names::DECLARED, &json!(declared).to_string());
    }
    object
}

/// Values that could not be decrypted are taken to be the live ones.
fn assume_unchanged(wanted: &mut Object, live: &Object) {
    let hidden: Vec<String> =
        leaves(wanted, |text| text == sealed::PLACEHOLDER).into_iter().map(|(at, _)| at).collect();
    for pointer in hidden.into_iter().chain([child("/metadata/annotations", names::APPLIED)]) {
        live.at(&pointer).into_iter().for_each(|value| wanted.put(&pointer, value.clone()));
    }
}

fn create(input: PlanInput, target: &Target, mut wanted: Object) -> (Option<Change>, Object) {
    if let Some((least, _)) =
        foreign_fields::autoscaler_range(&wanted).filter(|_| wanted.at(REPLICAS).is_none())
        && wanted.kind().is_pool()
    {
        wanted.put(REPLICAS, least);
    }
    let predecessor =
        target.replaces.as_ref().and_then(|key| input.live.get_as(key, wanted.version()));
    let mut fields = Vec::new();
    if let Some(predecessor) = predecessor {
        // As if it were an edit, so that what a webhook has filled in does not seem to go.
        let entries = managed_fields::entries(predecessor);
        let root = root(input, predecessor, &entries);
        let edited =
            predict(&wanted, predecessor, &root, Rules { is_strict: true, ..Rules::default() })
                .object;
        fields = differences(&root.field("spec"), &predecessor["spec"], &edited["spec"]);
    }
    let (action, mut outcome) =
        (if predecessor.is_some() { Action::Rotate } else { Action::Create }, wanted.clone());
    if input.live.layout(&wanted).is_known() {
        input.live.layout(&wanted).fill_defaults(&mut outcome);
    }
    let change = describe(input, target, &outcome, fields, vec![Write::Apply(wanted)]);
    (
        Some(Change {
            action,
            replaces: predecessor.map(|predecessor| predecessor.key()),
            ..change
        }),
        outcome,
    )
}

fn update(
    input: PlanInput,
    target: &Target,
    mut wanted: Object,
    live: &Object,
    rules: Rules,
) -> (Option<Change>, Object) {
    let (manager, entries) = (input.agent.field_manager(), managed_fields::entries(live));
    let (root, is_owned) = (root(input, live, &entries), input.agent.owns(live));
    let is_alike = |name: &str| live.annotation(name) == wanted.annotation(name);
    let (is_repeat, is_declared_alike) = (is_alike(names::APPLIED), is_alike(names::DECLARED));
    if is_repeat && [&wanted, live].into_iter().any(exemption::tolerates_drift) {
        return (None, live.clone());
    }
    let was_edited = target.revision.as_ref().is_some_and(|revision| revision.was_edited);
    let is_strict =
        is_owned && !was_edited && ![&wanted, live].into_iter().any(exemption::is_merged);
    let foreign = [
        rules.foreign,
        &if is_repeat { foreign_fields::drift_ignored(&wanted) } else { Vec::new() },
    ]
    .concat();
    if target.revision.is_some() && !revision::is_edited_in_place(&wanted) {
        revision::conform(&mut wanted, live, &input.desired.config, &manager, is_strict);
    }
    let before = Declared::of(live);
    let blanks = match (is_owned, is_repeat) {
        (false, _) => Blanks::Unknown,
        (true, true) => Blanks::Unchanged,
        (true, false) => Blanks::Recorded(&before.blank),
    };
    let carries = respell(&mut wanted, live, &root, blanks)
        | foreign_fields::keep(&mut wanted, live, &foreign, &manager);
    let predicted =
        predict(&wanted, live, &root, Rules { is_repeat, is_strict, foreign: &foreign, ..rules });
    let mut fields = differences(&root, live, &predicted.object);
    fields.retain(|field| field.pointer != child("/metadata/annotations", names::DECLARED));
    if fields.is_empty() && is_declared_alike {
        return (None, predicted.object);
    }
    let mut writes = Vec::new();
    let edits_spec = fields.iter().any(|field| !field.pointer.starts_with("/metadata"));
    if let Some(entries) = take_ownership(live, &manager, &predicted.contested)
        .filter(|_| edits_spec || !predicted.contested.is_empty())
    {
        let metadata =
            json!({"resourceVersion": live.resource_version(), "managedFields": entries});
        writes.push(Write::Patch(
            live.key(),
            json!({"apiVersion": live.api_version(), "metadata": metadata}),
        ));
    } else if carries {
        // The values read from the live object must not undo a change that came since.
        wanted.put("/metadata/resourceVersion", live.resource_version());
    }
    // Without this, an apply would bring back an object that was deleted a moment ago.
    if !live.uid().is_empty() {
        wanted.put("/metadata/uid", live.uid());
    }
    writes.push(Write::Apply(wanted));
    let cause = match (is_owned, is_repeat) {
        _ if fields.is_empty() => Cause::Record,
        (_, true) => Cause::Drift,
        (true, _) => Cause::Git,
        (false, _) => Cause::Adoption,
    };
    let change = describe(input, target, &predicted.object, fields, writes);
    (Some(Change { cause, ..change }), predicted.object)
}

/// An update that Git has asked for.
fn describe(
    input: PlanInput,
    target: &Target,
    outcome: &Object,
    mut fields: Vec<FieldChange>,
    writes: Vec<Write>,
) -> Change {
    let records = names::BOOKKEEPING.map(|name| child("/metadata/annotations", name));
    fields.retain(|field| !records.contains(&field.pointer));
    let key = target.object.key();
    let first = fields
        .iter()
        .min_by_key(|field| field.pointer.starts_with("/metadata"))
        .map_or("", |field| &field.pointer);
    Change {
        place: Some(input.desired.manifests[&target.declared].origin.place(first)),
        fields: shown(input.desired, &target.declared, outcome, &fields),
        stage: stage(input.desired, &target.declared),
        declared: target.declared.clone(),
        replaces: None,
        event: None,
        action: Action::Update,
        cause: Cause::Git,
        key,
        writes,
    }
}

fn replicas_advice(wanted: &Object, live: Option<&Object>, is_changing: bool) -> Option<String> {
    let (least, most) =
        foreign_fields::autoscaler_range(wanted).filter(|_| wanted.kind().is_pool())?;
    match live.and_then(|live| live.count(REPLICAS)).filter(|count| !(least..=most).contains(count))
    {
        Some(count) => Some(format!(
            "it has {count} replicas, outside the autoscaler's range of {least} to {most}; \
             Remuda leaves the count alone, so scale the pool by hand if the autoscaler does not"
        )),
        None if is_changing && wanted.at(REPLICAS).is_some() => Some(
            "the autoscaler sizes this pool, so `replicas` counts only when the pool is created"
                .to_owned(),
        ),
        None => None,
    }
}
