//! Remuda and its peers in turn, each on a fresh API server.
//! `docs/performance.md` has the command and the method.
#![expect(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod console;
mod figures;
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/harness/mod.rs"]
mod harness;
mod machines;
mod meter;
mod peers;
mod rest;
mod syncing;

use figures::Figures;

/// It gives up where a peer is missing, which the harness says.
type Part = fn(&mut Figures) -> Option<()>;

const REPEATED: [(&str, Part); 7] = [
    ("floor", syncing::floor),
    ("kubectl", peers::kubectl),
    ("flux", peers::flux),
    ("argo", peers::argo),
    ("base", syncing::base),
    ("remuda", syncing::remuda),
    ("step", machines::step),
];

/// Each of these takes minutes.
const ONCE: [(&str, Part); 8] = [
    ("upstream-step", machines::upstream_step),
    ("machines", |figures| machines::hundred(figures, false)),
    ("upstream-machines", |figures| machines::hundred(figures, true)),
    ("idle", rest::five_minutes),
    ("secrets", syncing::secrets),
    ("many-clusters", syncing::tenfold),
    ("many-machines", machines::tenfold),
    ("console", console::large_fleet),
];

fn main() {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names: Vec<&str> = REPEATED.iter().chain(&ONCE).map(|(name, _)| *name).collect();
    assert!(chosen.iter().all(|name| names.contains(&&**name)), "the parts are {names:?}");
    let runs: usize = std::env::var("REMUDA_BENCH_RUNS").map_or(3, |runs| runs.parse().unwrap());
    let mut figures = Figures::default();
    for (name, run) in REPEATED.repeat(runs).into_iter().chain(ONCE) {
        if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            println!("## {name}");
            run(&mut figures);
        }
    }
    figures.report();
}
