//! Remuda and its peers in turn, each on a fresh API server. `docs/performance.md` has the command and the method.
#![expect(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/harness/mod.rs"]
mod harness;
mod machines;
mod meter;
mod syncing;

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let parts: [(&str, fn()); 7] = [
        ("sync", syncing::against_kubectl),
        ("flux", syncing::flux),
        ("agent", syncing::agent),
        ("idle", syncing::idle),
        ("step", machines::rolling_step),
        ("machines", machines::hundred),
        ("scale", || {
            syncing::tenfold();
            machines::tenfold();
        }),
    ];
    for (name, run) in parts.into_iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name)) {
        println!("\n## {name}");
        run();
    }
}
