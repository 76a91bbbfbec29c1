//! Fleets in which nothing happens.

use std::time::Duration;

use crate::figures::Figures;
use crate::harness::*;
use crate::meter::*;
use crate::syncing;

const SPAN: Duration = Duration::from_secs(300);

/// Both at once, since neither keeps the machine busy.
pub fn five_minutes(figures: &mut Figures) -> Option<()> {
    let ((beside, _), repository) =
        (syncing::server()?, syncing::fleet(layouts::Layout::Files, syncing::CLUSTERS));
    let web = backend(&repository);
    let syncer = syncing::start(&beside, &web);

    let (alone, simulated) = (Lab::standalone(), Repository::of(&[]));
    let cluster = [CLUSTER, &WORKERS.replace("replicas: 3", "replicas: 10")].join("---\n");
    for name in (0..10).map(|index| format!("c{index}")) {
        simulated.write(&format!("{name}.yaml"), cluster.replace("quickstart", &name));
    }
    simulated.commit();
    let whole = alone.agent(&[&simulated.url()]);
    wait(1000, || alone.list("Machine").iter().filter(|it| is_available(it)).count() == 100);
    // Counters follow their machines by up to ten seconds.
    std::thread::sleep(Duration::from_secs(15));

    let fleets = [("idle 200 clusters", &beside, &syncer), ("idle 100 machines", &alone, &whole)];
    let is_list = |line: &str| {
        line.starts_with("apiserver_request_total{")
            && line.contains("\"LIST\"")
            && ["cluster.x-k8s.io", "\"secrets\"", "\"nodes\""].iter().any(|it| line.contains(it))
    };
    let read = || {
        fleets.map(|(_, lab, agent)| {
            [lab.writes() as f64, total(&lab.metrics(), is_list), cpu(agent)]
        })
    };
    let before = read();
    std::thread::sleep(SPAN);
    for (((name, ..), before), after) in fleets.iter().zip(before).zip(read()) {
        figures.add(&format!("{name} writes"), after[0] - before[0]);
        figures.add(&format!("{name} lists"), after[1] - before[1]);
        figures.add(
            &format!("{name} % of a core"),
            (after[2] - before[2]) / SPAN.as_secs_f64() * 100.0,
        );
    }
    Some(())
}
