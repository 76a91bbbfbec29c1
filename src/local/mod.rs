//! A real etcd and kube-apiserver on loopback, for `remuda dev` and the tests.
//!
//! Nothing is faked, so what works here works on any server. Neither process outlives its parent.

mod archive;
mod binaries;
mod credentials;
mod process;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use tempfile::TempDir;

use self::binaries::Binaries;
use self::credentials::Credentials;
use self::process::Process;
use crate::client::{Server, kubeconfig};
use crate::process::folders::private_folder;

const START_TIME: Duration = Duration::from_secs(180);
/// A port that was free may be taken before the server binds it.
const ATTEMPTS: usize = 3;

/// Dropping it stops the servers and deletes their data.
pub struct ControlPlane {
    // Fields drop in this order, so the servers stop before their folder goes.
    processes: [Process; 2],
    folder: TempDir,
    binaries: Binaries,
}

impl ControlPlane {
    pub async fn start() -> Result<Self> {
        crate::process::tls::choose_cryptography();
        let binaries = Binaries::provide().await?;
        let mut attempt = 1;
        loop {
            let mut plane = Self::launch(binaries.clone())?;
            match tokio::time::timeout(START_TIME, plane.ready()).await {
                Ok(Ok(())) => return Ok(plane),
                Ok(Err(_)) if attempt < ATTEMPTS => attempt += 1,
                Ok(Err(error)) => return Err(error),
                Err(_) => bail!(
                    "kube-apiserver was not ready after {} seconds; its log ends:\n{}",
                    START_TIME.as_secs(),
                    plane.processes[0].log_tail()
                ),
            }
        }
    }

    /// An administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    pub fn kubectl(&self) -> Option<&Path> {
        self.binaries.kubectl.as_deref()
    }

    /// Kills both servers, and starts them on the same data and ports.
    pub async fn restart(&mut self) -> Result<()> {
        self.processes.iter_mut().for_each(Process::stop);
        self.processes
            .iter_mut()
            .rev()
            .try_for_each(|process| process.start_again(self.folder.path()))?;
        tokio::time::timeout(START_TIME, self.ready()).await?
    }

    /// Returns only if one of the servers stops.
    pub async fn failure(&mut self) -> anyhow::Error {
        loop {
            if let Err(error) = self.processes.iter_mut().try_for_each(Process::check) {
                return error;
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }

    fn launch(binaries: Binaries) -> Result<Self> {
        let folder = private_folder("remuda-control-plane-")?;
        let credentials = Credentials::write(folder.path())?;
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0"));
        let ports = listeners
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?
            .iter()
            .map(|listener| Ok(listener.local_addr()?.port()))
            .collect::<Result<Vec<u16>>>()?;
        let [api, client, peer] =
            [0, 1, 2].map(|index| format!("https://127.0.0.1:{}", ports[index]));
        let etcd = format!(
            "--data-dir=etcd --unsafe-no-fsync --initial-cluster=default={peer}
             --listen-client-urls={client} --advertise-client-urls={client}
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
             --cert-file=server.crt --key-file=server.key --trusted-ca-file=ca.crt --client-cert-auth
             --peer-cert-file=server.crt --peer-key-file=server.key --peer-trusted-ca-file=ca.crt --peer-client-cert-auth"
        );

        // No controller-manager is there to make default service accounts, or to lift a new Node's
        // taint.
        let api_server = format!(
            "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={} --endpoint-reconciler-type=none
             --etcd-servers={client} --etcd-cafile=ca.crt --etcd-certfile=server.crt --etcd-keyfile=server.key
             --tls-cert-file=server.crt --tls-private-key-file=server.key --cert-dir=.
             --token-auth-file=tokens.csv --authorization-mode=RBAC --anonymous-auth=false
             --service-account-issuer={api} --service-account-key-file=accounts.pub
             --service-account-signing-key-file=accounts.key --service-cluster-ip-range=10.96.0.0/16
             --disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            ports[0]
        );

        let config = kubeconfig::with_token(
            "remuda-dev",
            &api,
            &[credentials.authority],
            &credentials.token,
        );
        credentials::write_private(&folder.path().join("kubeconfig"), &config)?;

        let etcd = Process::spawn(&binaries.etcd, &etcd, folder.path())?;
        let api_server = Process::spawn(&binaries.api_server, &api_server, folder.path())?;
        Ok(Self { processes: [api_server, etcd], folder, binaries })
    }

    async fn ready(&mut self) -> Result<()> {
        let path = self.kubeconfig();
        let answers = async {
            loop {
                // The default namespace comes a moment after readiness.
                if let Ok(server) = Server::connect(Some(&path), None).await
                    && server.is_ready().await
                    && server
                        .get(&crate::object::kinds::NAMESPACE.key("", "default"))
                        .await
                        .is_ok_and(|found| found.is_some())
                {
                    return;
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! { () = answers => Ok(()), error = self.failure() => Err(error) }
    }
}
