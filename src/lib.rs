//! Remuda keeps Cluster API clusters equal to a Git repository, and says beforehand which machines a change touches.

mod api;
mod fleet;
mod render;
mod source;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
