//! The cluster's stable endpoint: a TCP load balancer with health checks, as an operator would put
//! in front.

use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

pub const ADDRESS: &str = "10.77.0.1";

pub fn start(hosts: Vec<String>) -> Runtime {
    let (runtime, ready) = (Runtime::new().unwrap(), watch::Sender::new(Vec::<String>::new()));
    let client = reqwest::Client::builder()
        .tls_danger_accept_invalid_certs(true)
        .no_proxy()
        .timeout(Duration::from_secs(4))
        .build()
        .unwrap();
    for host in hosts {
        let (client, ready) = (client.clone(), ready.clone());
        runtime.spawn(async move {
            loop {
                let is_ready = client
                    .get(format!("https://{host}:6443/readyz"))
                    .send()
                    .await
                    .is_ok_and(|it| it.status() == 200);
                ready.send_modify(|all| match is_ready {
                    true => all.extend((!all.contains(&host)).then(|| host.clone())),
                    false => all.retain(|other| *other != host),
                });
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
    }
    let listener = runtime.block_on(TcpListener::bind((ADDRESS, 6443))).unwrap();
    runtime.spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut ready = ready.subscribe();
            tokio::spawn(async move {
                let host = ready.borrow().first().cloned()?;
                let mut far = TcpStream::connect((host.as_str(), 6443)).await.ok()?;
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => Some(()),
                    _ = ready.wait_for(|all| !all.is_empty() && !all.contains(&host)) => None,
                }
            });
        }
    });
    runtime
}
