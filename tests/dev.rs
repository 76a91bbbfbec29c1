//! The README's first command.

use std::net::TcpStream;
use std::path::{Path, PathBuf};

use crate::harness::*;

fn start(scratch: &Path) -> (Running, PathBuf, String) {
    let dev = Running::start(command(&["dev"]).current_dir(scratch).env("TMPDIR", scratch));
    dev.until_says("Ctrl-C stops");
    let log = dev.log();
    let kubeconfig = PathBuf::from(
        log.lines().find_map(|line| line.trim().strip_prefix("export KUBECONFIG=")).unwrap(),
    );
    let config = kube::config::Kubeconfig::read_from(&kubeconfig).unwrap();
    let server = config.clusters[0].cluster.clone().unwrap().server.unwrap();
    (dev, kubeconfig, server.strip_prefix("https://").unwrap().to_owned())
}

#[test]
fn dev_ends_with_a_running_cluster_and_cleans_up() {
    let scratch = tempfile::tempdir().unwrap();
    let (mut dev, kubeconfig, address) = start(scratch.path());
    assert!(address.starts_with("127.0.0.1:"));
    assert_has(&dev.log(), &["3/3", "remuda plan ."]);
    assert_has(
        &remuda(&["status", "--kubeconfig", kubeconfig.to_str().unwrap()]).exits(0).out,
        &[POOL],
    );
    assert_eq!(dev.terminate(), Some(0));
    until("the API server stops", || TcpStream::connect(&address).is_err());
    assert_eq!(std::fs::read_dir(&scratch).unwrap().count(), 0);
}

#[test]
fn the_servers_die_with_a_killed_parent() {
    let scratch = tempfile::tempdir().unwrap();
    let (dev, _, address) = start(scratch.path());
    assert!(TcpStream::connect(&address).is_ok());
    drop(dev);
    until("the API server stops", || TcpStream::connect(&address).is_err());
}

#[test]
fn dev_prints_the_address_of_its_console() {
    let scratch = tempfile::tempdir().unwrap();
    let console = Console::of(start(scratch.path()).0);
    let pool = console.until_fleet("the pool is up", |fleet| {
        Some(fleet["clusters"][0]["pools"][1].clone()).filter(|it| it["availableReplicas"] == 3)
    });
    assert_eq!(pool["name"], POOL);
}
