//! A plan for programs. Fields may be added, but never removed or given another meaning.
//! Doc comments become the descriptions of the published schema.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::Commits;
use crate::object::Key;
use crate::object::json::dotted;
use crate::plan::{
    Action, Cause, Certainty, Change, Drain, Guard, Hold, Leg, Obstacle, Plan, PoolForecast,
    Removal,
};
use crate::text::Problem;
use crate::text::problem::Place;

/// What `remuda plan -o json` prints. Later releases may add fields, and values of `guard` and `cause`.
#[derive(Serialize, JsonSchema)]
struct RemudaPlan<'a> {
    #[schemars(range(min = 1, max = 1))]
    version: u32,
    commit: Option<&'a str>,
    /// The commit of --base.
    base: Option<&'a str>,
    /// The Clusters that were looked at, as namespace/name. It is missing where that is all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    only: Option<Vec<String>>,
    objects: Vec<ObjectChange<'a>>,
    /// The eventual outcome, pools that wait their turn included.
    pools: Vec<Pool<'a>>,
    /// The edited Clusters whose topologies render the same objects as before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unchanged: Vec<Subject<'a>>,
    /// In their order. It is there only with stages, and while something rolls or is to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stages: Vec<Stage<'a>>,
    held: Vec<Held<'a>>,
    waiting: Vec<Waiting<'a>>,
    warnings: Vec<Message<'a>>,
    /// What these hold back is missing from the rest.
    errors: Vec<Message<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Subject<'a> {
    group: &'a str,
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Position<'a> {
    file: Option<&'a str>,
    line: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct ObjectChange<'a> {
    action: Action,
    #[serde(flatten)]
    subject: Subject<'a>,
    #[schemars(with = "String")]
    cause: Cause,
    /// The revision that a rotation succeeds.
    replaces: Option<&'a str>,
    fields: Vec<Field<'a>>,
    #[serde(flatten)]
    position: Position<'a>,
    /// It is due even without the change that --base sets apart.
    prior: bool,
    /// It is made once its pool's turn has come.
    deferred: bool,
}

/// Secret values are masked.
#[derive(Serialize, JsonSchema)]
struct Field<'a> {
    path: String,
    from: &'a Option<Value>,
    to: &'a Option<Value>,
    prior: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Pool<'a> {
    #[serde(flatten)]
    subject: Subject<'a>,
    cluster: &'a str,
    /// `exact` promises the counts and the set of machines removed, as long as health and replicas hold.
    certainty: Certainty,
    create: u32,
    remove: u32,
    /// In the expected order. Empty offline.
    removals: &'a [Removal],
    update_in_place: u32,
    left_behind: u32,
    min_available: u32,
    max_total: u32,
    notes: &'a [String],
    /// Null unless the workload cluster could be asked.
    drain: &'a Option<Drain>,
    causes: Vec<Trigger<'a>>,
    prior: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Stage<'a> {
    name: &'a str,
    /// Those that roll or are to, as namespace/name.
    clusters: Vec<String>,
    /// The machines that they have yet to lose.
    remove: u64,
    /// The suspended ones, which catch up later.
    skipped: Vec<String>,
    /// The guards that hold some of it.
    waits_for: Vec<String>,
    /// The code that it needs.
    approval: Option<&'a str>,
    /// If rollouts took no time. Null if it is halted, or has nothing left to start.
    earliest_start: Option<String>,
    soak_seconds: i64,
}

#[derive(Serialize, JsonSchema)]
struct Trigger<'a> {
    kind: &'a str,
    path: &'a str,
    #[serde(flatten)]
    position: Position<'a>,
}

#[derive(Serialize, JsonSchema)]
pub struct Held<'a> {
    #[schemars(with = "String")]
    guard: Guard,
    cluster: &'a str,
    namespace: &'a str,
    message: String,
    /// The code for `approve` in remuda.yaml or `remuda approve`, if that lifts it.
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Waiting<'a> {
    #[serde(flatten)]
    subject: Subject<'a>,
    message: String,
}

#[derive(Serialize, JsonSchema)]
struct Message<'a> {
    message: String,
    #[serde(flatten)]
    position: Position<'a>,
}

pub fn schema() -> Value {
    let generator =
        schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator();
    generator.into_root_schema_for::<RemudaPlan>().to_value()
}

pub fn plan(plan: &Plan, commits: &Commits) -> Value {
    let now = plan.changes.iter().map(|it| (it, false));
    let later = plan.deferred.iter().map(|it| (it, true));
    json!(RemudaPlan {
        version: 1,
        commit: commits.head.as_deref(),
        base: commits.base.as_deref(),
        only: plan.only.as_ref().map(|clusters| clusters.iter().map(Key::path).collect()),
        objects: now
            .chain(later)
            .map(|(change, deferred)| object(plan, change, deferred))
            .collect(),
        pools: plan.pools.iter().map(|it| pool(it, plan.baseline.has_pool(it))).collect(),
        unchanged: plan.unchanged.iter().map(subject).collect(),
        stages: plan.stages.iter().map(stage).collect(),
        held: plan.held.iter().map(held).collect(),
        waiting: plan
            .waiting
            .iter()
            .map(|it| Waiting { subject: subject(&it.key), message: it.reason.to_string() })
            .collect(),
        warnings: plan.warnings.iter().map(message).collect(),
        errors: plan.errors.iter().map(message).collect(),
    })
}

fn stage(leg: &Leg) -> Stage<'_> {
    Stage {
        name: &leg.stage,
        clusters: leg.clusters.keys().map(Key::path).collect(),
        remove: leg.clusters.values().copied().map(u64::from).sum(),
        skipped: leg.skipped.iter().map(Key::path).collect(),
        waits_for: leg.waits_for.iter().map(|obstacle| obstacle.guard().name()).collect(),
        approval: leg.waits_for.iter().find_map(Obstacle::approval),
        earliest_start: leg.earliest_start.map(|time| format!("{time:.0}")),
        soak_seconds: leg.soak.as_secs(),
    }
}

fn subject(key: &Key) -> Subject<'_> {
    Subject {
        group: &key.kind.group,
        kind: &key.kind.name,
        namespace: &key.namespace,
        name: &key.name,
    }
}

fn position(place: Option<&Place>) -> Position<'_> {
    Position {
        file: place.map(|place| place.file.as_str()),
        line: place.and_then(|place| place.line),
    }
}

fn message(problem: &Problem) -> Message<'_> {
    Message { message: problem.summary(), position: position(problem.place.as_ref()) }
}

pub fn held(hold: &Hold) -> Held<'_> {
    let (namespace, cluster) =
        hold.cluster.as_ref().map_or(("", ""), |cluster| (&cluster.namespace, &cluster.name));
    Held {
        guard: hold.guard(),
        cluster,
        namespace,
        message: hold.to_string(),
        approval: hold.approval(),
    }
}

fn object<'a>(plan: &Plan, change: &'a Change, deferred: bool) -> ObjectChange<'a> {
    let fields = change.fields.iter();
    ObjectChange {
        action: change.action,
        subject: subject(&change.key),
        cause: change.cause,
        replaces: change.replaces.as_ref().map(|old| old.name.as_str()),
        fields: fields
            .map(|it| Field {
                path: dotted(&it.pointer),
                from: &it.from,
                to: &it.to,
                prior: plan.baseline.has_field(change, it),
            })
            .collect(),
        position: position(change.place.as_ref()),
        prior: plan.baseline.has(change),
        deferred,
    }
}

fn pool(pool: &PoolForecast, prior: bool) -> Pool<'_> {
    let causes = pool.causes.iter();
    Pool {
        subject: subject(&pool.key),
        cluster: &pool.cluster,
        certainty: pool.certainty,
        create: pool.create,
        remove: pool.remove,
        removals: &pool.removals,
        update_in_place: pool.update_in_place,
        left_behind: pool.left_behind,
        min_available: pool.min_available,
        max_total: pool.max_total,
        notes: &pool.notes,
        drain: &pool.drain,
        causes: causes
            .map(|it| Trigger {
                kind: &it.kind,
                path: &it.field,
                position: position(it.place.as_ref()),
            })
            .collect(),
        prior,
    }
}
