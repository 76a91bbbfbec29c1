//! Clocks and counters.

use std::time::{Duration, Instant};

use crate::harness::{Lab, Running};

/// Of each measurement that is repeated. `REMUDA_BENCH_RUNS` changes it.
pub fn runs() -> usize {
    std::env::var("REMUDA_BENCH_RUNS").map_or(3, |runs| runs.parse().unwrap())
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub fn quantile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}

pub fn median(measure: impl FnMut(usize) -> f64) -> f64 {
    quantile((0..runs()).map(measure).collect(), 0.5)
}

pub fn wait(pause_ms: u64, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(1800), "it never finished");
        std::thread::sleep(Duration::from_millis(pause_ms));
    }
}

pub fn cpu(process: &Running) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.pid())).unwrap();
    stat.rsplit(") ")
        .next()
        .unwrap()
        .split(' ')
        .skip(11)
        .take(4)
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum::<f64>()
        / 100.0
}

pub fn server_cpu(lab: &Lab) -> f64 {
    total(&lab.metrics(), |line| line.starts_with("process_cpu_seconds_total"))
}

pub fn total(metrics: &str, is_meant: impl Fn(&str) -> bool) -> f64 {
    metrics
        .lines()
        .filter(|line| is_meant(line))
        .fold(0.0, |sum, line| sum + line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
}

/// A client's own count of its writes, and of the conflicts among them.
pub fn writes(metrics: &str) -> (f64, f64) {
    let is_write = |line: &str| {
        ["rest_client_requests_total{", "remuda_api_requests_total{"].iter().any(|it| line.starts_with(it))
            && !line.contains("\"GET\"")
    };
    (total(metrics, is_write), total(metrics, |line| is_write(line) && line.contains("\"409\"")))
}
