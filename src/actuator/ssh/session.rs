//! Runs one script on one host, as root, after checking the host's key.

use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::api::types::ssh::HostSpec;

const CONNECT_TIME: Duration = Duration::from_secs(5);
const SILENCE_LIMIT_MS: u32 = 20_000;
const MAX_OUTPUT_BYTES: u64 = 64 << 10;

/// The script goes in on standard input, so nothing of it shows among the host's processes.
pub fn run(host: &HostSpec, private_key: &str, script: &str) -> Result<String> {
    let address = (host.address.as_str(), host.port.unwrap_or(22));
    let socket = address
        .to_socket_addrs()
        .ok()
        .and_then(|mut found| found.next())
        .context("its address does not resolve")?;
    let mut words = host.host_key.split_whitespace();
    let kind = words.next().unwrap_or_default();

    let pinned = BASE64_STANDARD.decode(words.next().unwrap_or_default()).unwrap_or_default();
    let mut session = ssh2::Session::new()?;
    session.set_timeout(SILENCE_LIMIT_MS);
    session.method_pref(
        ssh2::MethodType::HostKey,
        if kind == "ssh-rsa" { "rsa-sha2-512,rsa-sha2-256" } else { kind },
    )?;
    session.set_tcp_stream(
        TcpStream::connect_timeout(&socket, CONNECT_TIME)
            .with_context(|| format!("cannot connect to {socket}"))?,
    );

    session
        .handshake()
        .with_context(|| format!("no SSH handshake with a key of the type {kind}"))?;
    ensure!(
        session.host_key().is_some_and(|(key, _)| key == pinned),
        "its host key is not the one in `hostKey`; check the host before you change that"
    );

    let user = host.user.as_deref().unwrap_or("root");
    let key = private_key.replace('\r', "").trim().to_owned() + "\n";
    session.userauth_pubkey_memory(user, None, &key, None).ok().with_context(|| {
        format!("{user} cannot log in with the key in the Secret {}", host.key_secret_name)
    })?;
    ensure!(crate::process::leadership::is_leader(), crate::process::leadership::NOT_LEADER);

    let mut channel = session.channel_session()?;
    channel.exec(if user == "root" { "sh -s" } else { "sudo -n sh -s" })?;
    // If sudo refuses, nothing reads this, and its complaint says more than the broken pipe.
    channel.write_all(script.as_bytes()).ok();
    channel.send_eof().ok();

    let mut output = Vec::new();
    let mut complaint = Vec::new();
    (&mut channel).take(MAX_OUTPUT_BYTES).read_to_end(&mut output)?;
    channel.stderr().take(MAX_OUTPUT_BYTES).read_to_end(&mut complaint)?;
    channel.wait_close()?;
    ensure!(
        channel.exit_status()? == 0,
        "a command failed there: {}",
        String::from_utf8_lossy(&complaint).lines().last().unwrap_or_default()
    );
    Ok(String::from_utf8_lossy(&output).into_owned())
}
