//! Remuda keeps Cluster API clusters equal to a Git repository, and says beforehand which machines a change touches.
//!
//! Its interface is the `remuda` command. The library promises nothing but [`main`].

mod actuator;
mod agent;
mod api;
mod apply;
mod cli;
mod controllers;
mod duration;
mod fleet;
mod forge;
mod kubeadm;
mod live;
/// For Remuda's own tests; it may change in any release.
#[doc(hidden)]
pub mod local;
mod metrics;
mod plan;
mod render;
mod report;
mod source;
mod tenure;

use anyhow::Context;

pub use cli::main;

/// rustls needs to be told once, and a second telling changes nothing.
#[expect(deprecated, reason = "the other provider needs a C toolchain with CMake")]
fn choose_cryptography() {
    rustls::crypto::ring::default_provider().install_default().ok();
}

/// On Linux this still leads to the running program after an upgrade has replaced its file.
fn own_program() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

fn cache_folder() -> anyhow::Result<std::path::PathBuf> {
    Ok(dirs::cache_dir().context("there is no cache folder; set XDG_CACHE_HOME or HOME")?.join("remuda"))
}

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
