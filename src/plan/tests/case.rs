//! A fleet as a real server held it, field managers included, to be edited and planned.
//!
//! `captured/git` is its repository, and `settled.jsonl` what that became. Each other file has the
//! objects that one thing which happens to fleets then changed. `tests/capture.rs` makes them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use expect_test::Expect;
use jiff::Timestamp;

use crate::desired::config::Config;
use crate::desired::{Desired, Manifest};
use crate::fleet::Dialect;
use crate::live::{Catalog, Live, Resource};
use crate::object::{Key, Kind, Object, kinds};
use crate::plan::{Agent, Dirty, Plan, PlanInput, Record, Restrictions, plan};
use crate::report;

/// A Monday, at noon in UTC.
const NOW: &str = "2030-01-07T12:00:00Z";
pub const CLOSED: &str = "windows: [{days: [sat], start: '02:00', end: '04:00'}]";

pub struct Case {
    files: BTreeMap<String, String>,
    settings: String,
    pub live: Live,
    pub record: Record,
    pub restrictions: Restrictions,
    /// The objects that differ from the settled ones.
    pub edited: BTreeSet<Key>,
}

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src/plan/tests/captured")
}

fn captured(name: &str) -> Vec<Object> {
    let text = std::fs::read_to_string(folder().join(format!("{name}.jsonl"))).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn settled() -> Case {
    let mut files = BTreeMap::new();
    for file in folder().join("git").read_dir().unwrap().map(Result::unwrap) {
        let text = std::fs::read_to_string(file.path()).unwrap();
        files.insert(file.file_name().into_string().unwrap(), text);
    }

    let objects = captured("settled");
    let resource = |object: &Object| Resource {
        kind: object.kind(),
        version: object.version().to_owned(),
        plural: String::new(),
        namespaced: !object.namespace().is_empty(),
    };
    let catalog: Catalog = BTreeSet::from_iter(objects.iter().map(resource)).into_iter().collect();
    let mut live = Live::from_iter(objects);
    live.catalog = Arc::new(catalog);

    Case {
        files,
        settings: String::new(),
        live,
        record: Record::read(&captured("record")[0]).unwrap(),
        restrictions: Restrictions::default(),
        edited: BTreeSet::new(),
    }
}

impl Case {
    /// With the objects of one of the captured files.
    pub fn after(mut self, happening: &str) -> Self {
        for object in captured(happening) {
            self.edited.insert(object.key());
            self.live.insert(Arc::new(object));
        }
        self
    }

    pub fn without(mut self, kind: Kind, name: &str) -> Self {
        let key = kind.key("default", name);
        self.live.remove(&key).unwrap();
        self.edited.insert(key);
        self
    }

    pub fn beside_upstream(mut self) -> Self {
        self.record.dialect = Some(Dialect::Upstream);
        self
    }

    #[track_caller]
    pub fn edit(mut self, file: &str, old: &str, new: &str) -> Self {
        let text = self.files.get_mut(file).unwrap();
        assert!(text.contains(old), "{old:?} is not in {file}");
        *text = text.replace(old, new);
        self
    }

    pub fn remove(mut self, file: &str) -> Self {
        self.files.remove(file).unwrap();
        self
    }

    /// Takes the documents that have `text` out of a file.
    #[track_caller]
    pub fn drop(mut self, file: &str, text: &str) -> Self {
        let whole = self.files.get_mut(file).unwrap();
        assert!(whole.contains(text), "{text:?} is not in {file}");
        let kept: Vec<&str> = whole.split("---\n").filter(|part| !part.contains(text)).collect();
        *whole = kept.join("---\n");
        self
    }

    pub fn configure(mut self, settings: &str) -> Self {
        self.settings = settings.to_owned();
        self
    }

    pub fn plan_of(&self, dirty: &Dirty) -> Plan {
        let manifests = self.files.iter().flat_map(|(file, text)| Manifest::all_in(file, text));
        let config = Config::parse("remuda.yaml", &self.settings).unwrap();
        let desired = Desired { config, ..Desired::default() }.with(manifests.collect());

        let now: Timestamp = NOW.parse().unwrap();
        let agent = Agent::default();
        let input = PlanInput::new(&desired, &self.live, &agent, &self.record, now);
        plan(input.restricted(&self.restrictions), dirty)
    }

    pub fn plan(&self) -> Plan {
        self.plan_of(&Dirty::All)
    }

    /// The preview, the errors, and the writes of this pass in their order.
    #[track_caller]
    pub fn says(&self, expected: Expect) {
        let plan = self.plan();
        let mut text = report::text::plan(&plan, false);
        for error in &plan.errors {
            text += &format!("error: {}\n", error.summary());
        }
        if !plan.changes.is_empty() {
            text += "\nWrites:\n";
        }
        for change in &plan.changes {
            text += &format!("  {}\n", report::done(change));
        }

        // Machines get other names at each capture, in the same order.
        for pool in self.live.of_kind(&kinds::MACHINE_DEPLOYMENT) {
            for (index, machine) in self.live.machines(pool.identity()).iter().enumerate() {
                text = text.replace(machine.name(), &format!("{}-{}", pool.name(), index + 1));
            }
        }
        expected.assert_eq(&text);
    }
}
