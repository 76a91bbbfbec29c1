//! Clocks and counters, from Linux's /proc and the API server's metrics.

use std::time::{Duration, Instant};

use crate::figures::Figures;
use crate::harness::{Lab, Running, client_writes, fetch, total};

const TICKS: f64 = 100.0;

pub fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub fn wait(pause_ms: u64, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(1800), "it never finished");
        std::thread::sleep(Duration::from_millis(pause_ms));
    }
}

/// With that of the children which it has waited for.
pub fn cpu(process: &Running) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.pid())).unwrap();
    let fields = stat.rsplit(") ").next().unwrap().split(' ');
    fields.skip(11).take(4).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS
}

/// The seconds for which the machine's cores have been busy, and idle.
fn cores() -> (f64, f64) {
    let stat = std::fs::read_to_string("/proc/stat").unwrap();
    let times: Vec<f64> = stat
        .split_whitespace()
        .skip(1)
        .take(7)
        .map(|it| it.parse::<f64>().unwrap() / TICKS)
        .collect();
    let idle = times[3] + times[4];
    (times.iter().sum::<f64>() - idle, idle)
}

/// Lets earlier work die down, such as the API server's on new CRDs.
pub fn until_quiet() {
    wait(0, || {
        let before = cores();
        std::thread::sleep(Duration::from_millis(500));
        let after = cores();
        (after.0 - before.0) * 5.0 < after.1 - before.1
    });
}

impl Figures {
    /// Records how long `work` takes, the API server's share of the CPU time, and how much of the
    /// machine only waits.
    pub fn time<T>(&mut self, name: &str, lab: &Lab, work: impl FnOnce() -> T) {
        until_quiet();
        let server = || total(&lab.metrics(), |line| line.starts_with("process_cpu_seconds_total"));
        let (server_before, before) = (server(), cores());
        let (taken, after) = (seconds(work), cores());
        let (busy, idle) = (after.0 - before.0, after.1 - before.1);
        self.add(&format!("{name} s"), taken);
        // The kernel's ticks, and the reading of the metrics, would drown anything shorter.
        if taken > 1.0 {
            self.add(
                &format!("{name} API server's share %"),
                (server() - server_before) / busy * 100.0,
            );
            self.add(&format!("{name} idle %"), idle / (busy + idle) * 100.0);
        }
    }

    /// As [`Self::time`], with what it costs the manager whose page of metrics is at `page`.
    pub fn charge(
        &mut self,
        name: &str,
        lab: &Lab,
        (manager, page): (&Running, &str),
        work: impl FnOnce(),
    ) {
        let read = || (cpu(manager), client_writes(&fetch(page, &[], None).1));
        let before = read();
        self.time(name, lab, work);
        let after = read();
        self.add(&format!("{name} CPU s"), after.0 - before.0);
        self.add(&format!("{name} writes"), after.1.0 - before.1.0);
        self.add(&format!("{name} conflicts"), after.1.1 - before.1.1);
        self.add(&format!("{name} peak MiB"), manager.memory("VmHWM"));
    }
}
