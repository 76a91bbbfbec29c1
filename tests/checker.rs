//! Watches one change from outside, and says where it departs from its preview or leaves a mess.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::*;

/// The quickstart's bootstrap Secret, plain and in base64.
const SECRETS: [&str; 2] = ["runs nothing", "IyBBIHNpbXVsYXRlZCBtYWNoaW5l"];

pub struct Checker<'a> {
    lab: &'a Lab,
    repository: &'a Repository,
    pools: Vec<Value>,
    pub history: History<'a>,
    faults: BTreeSet<&'static str>,
}

impl<'a> Checker<'a> {
    /// Before the change is applied.
    pub fn begin(lab: &'a Lab, repository: &'a Repository) -> Self {
        let pools = lab.plan(repository)["pools"].as_array().unwrap().clone();
        Self { lab, repository, pools, history: lab.record("Machine"), faults: BTreeSet::new() }
    }

    fn instances(&self) -> Vec<String> {
        let all = if self.lab.state.path().join("sim/instances").exists() {
            self.lab.instances()
        } else {
            Vec::new()
        };
        all.iter().map(|instance| instance["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn look(&mut self) {
        let instances = self.instances();
        if BTreeSet::from_iter(&instances).len() < instances.len() {
            self.faults.insert("an instance was made twice");
        }
        let used = || -> BTreeSet<String> {
            let sets = self.lab.list("MachineSet").into_iter().filter(|set| !is_deleting(set));
            let references =
                sets.map(|mut set| set["spec"]["template"]["spec"]["infrastructureRef"].take());
            references
                .filter(|it| it["kind"] == "SimMachineTemplate")
                .map(|it| it["name"].as_str().unwrap().to_owned())
                .collect()
        };
        let (before, templates, after) = (used(), self.lab.names("SimMachineTemplate"), used());
        if before.intersection(&after).any(|name| !templates.contains(name)) {
            self.faults.insert("a template was collected while in use");
        }
    }

    pub fn is_settled(&mut self) -> bool {
        self.look();
        self.lab.list("Machine").iter().all(is_available) && {
            let plan = self.lab.plan(self.repository);
            ["objects", "waiting", "pools"].iter().all(|part| plan[part] == json!([]))
        }
    }

    pub fn verdict(mut self, output: &str) -> Vec<&'static str> {
        self.look();
        let sum = |field: &str| {
            self.pools.iter().map(|pool| pool[field].as_u64().unwrap() as usize).sum::<usize>()
        };
        let named: BTreeSet<String> = self.pools.iter().flat_map(removals).collect();
        // Machines of other pools are there throughout, and add to both bounds.
        let is_other = |machine: &&Value| {
            let owner = machine["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"].as_str();
            let owner =
                owner.map_or(("KubeadmControlPlane", &machine["spec"]["clusterName"]), |_| {
                    (
                        "MachineDeployment",
                        &machine["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"],
                    )
                });
            !self.pools.iter().any(|pool| pool["kind"] == owner.0 && pool["name"] == *owner.1)
        };
        let (others, (fewest, most)) =
            (self.history.states()[0].values().filter(is_other).count(), self.history.extremes());
        let (machines, said) = (self.lab.names("Machine"), format!("{output}{}", events(self.lab)));
        let checks = [
            (
                BTreeSet::from_iter(self.history.removed()) != named,
                "other machines were removed than the plan named",
            ),
            (
                self.history.created().len() != sum("create"),
                "another number of machines was created",
            ),
            (fewest < others + sum("minAvailable"), "availability fell below the floor"),
            (most > others + sum("maxTotal"), "the count rose above the ceiling"),
            (
                self.instances().iter().any(|name| !machines.contains(name)),
                "an instance was leaked",
            ),
            (SECRETS.iter().any(|secret| said.contains(secret)), "a secret was shown"),
        ];
        self.faults
            .extend(checks.into_iter().filter(|(is_broken, _)| *is_broken).map(|(_, fault)| fault));
        if !self.faults.is_empty() {
            eprintln!(
                "planned {}; removed {:?}; between {fewest} and {most}",
                json!(self.pools),
                self.history.removed()
            );
        }
        self.faults.into_iter().collect()
    }
}

/// Rewrites the quickstart's pool: another image, another size or both, under another strategy.
pub fn edit_at_random(repository: &Repository, random: &mut fastrand::Rng) {
    let text = repository.read("workers.yaml");
    let number = |label: &str| {
        text.split(label)
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next()?.parse::<usize>().ok())
            .unwrap_or(0)
    };
    let choice = random.u8(0..3);
    let image = number("image: image-") + usize::from(choice != 0 || number("image: image-") == 0);
    let replicas = if choice == 1 {
        number("replicas: ")
    } else {
        (number("replicas: ") + random.usize(0..4)) % 5 + 1
    };
    let (surge, unavailable) = [(1, 0), (0, 1), (2, 1), (3, 0)][random.usize(..4)];
    let order = ["Random", "Oldest", "Newest"][random.usize(..3)];
    let settings = format!(
        "replicas: {replicas}\n  deletion: {{order: {order}}}\n  rollout: {{strategy: {{type: RollingUpdate, \
         rollingUpdate: {{maxSurge: {surge}, maxUnavailable: {unavailable}}}}}}}"
    );
    let pool = WORKERS
        .replace("bootSeconds: 1", "bootSeconds: 0")
        .replace("ubuntu-24.04", &format!("image-{image}"));
    repository.write("workers.yaml", pool.replace("replicas: 3", &settings));
}

/// Applies seeded edits, each checked against its preview.
/// Returns how many were created and removed in each.
pub fn run_seeded_edits(lab: &Lab, rounds: usize) -> Vec<(usize, usize)> {
    let (repository, mut random) = (Repository::quickstart(), fastrand::Rng::with_seed(8));
    let settle = || lab.remuda(&["sync", repository.path(), "--wait", "--timeout=10m"]).exits(0);
    settle();
    let round = |round: usize| {
        edit_at_random(&repository, &mut random);
        let machines = lab.names("Machine");
        if random.bool() {
            lab.annotate(
                "Machine",
                &machines[random.usize(..machines.len())],
                "cluster.x-k8s.io/delete-machine",
                Some("yes"),
            );
        }
        let checker = Checker::begin(lab, &repository);
        let output = settle();
        let counts = (checker.history.created().len(), checker.history.removed().len());
        eprintln!(
            "round {round}: {counts:?} created and removed, {:?} fewest available and most in all",
            checker.history.extremes()
        );
        assert_eq!(checker.verdict(&format!("{output:?}")), [""; 0], "round {round}");
        counts
    };
    (0..rounds).map(round).collect()
}

#[test]
fn it_catches_each_fault_that_is_put_in_on_purpose() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let _agent = lab.agent(&[]);
    lab.settle(&repository);
    assert_eq!(Checker::begin(&lab, &repository).verdict(""), [""; 0]);

    let mut checker = Checker::begin(&lab, &repository);
    lab.delete("Machine", &lab.names("Machine")[0]);
    lab.kubectl(&["scale", "machinedeployment", POOL, "--replicas=4"]);
    lab.until_machines(4);
    lab.delete("SimMachineTemplate", &lab.template());
    for (file, name) in [("twin", lab.names("Machine").remove(0)), ("stray", "nobody".to_owned())] {
        let mut instance = lab.instances().remove(0);
        instance["name"] = json!(name);
        std::fs::write(
            lab.state.path().join(format!("sim/instances/{file}.json")),
            instance.to_string(),
        )
        .unwrap();
    }
    checker.look();
    let found = checker.verdict("it runs nothing");
    assert_eq!(found.len(), 8, "{found:?}");
}
