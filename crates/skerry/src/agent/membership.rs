//! An agent's place in its cluster: what it remembers of it, and the renewal of its certificate.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use skerry_agent::{
    Admission, Application, Authority, Dialer, Error, JoinToken, NodeKey, ServerAddress, Servers, Uplink, join,
};
use skerry_apiserver::write_private;
use tokio::time::{Instant, sleep, sleep_until};

use crate::data_dir::Role;

const FILE: &str = "membership.json";
const RETRY: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub name: String,
    pub pod_range: Ipv4Net,
    /// As last known, so that a restart does not depend on one of them.
    pub servers: Vec<ServerAddress>,
    authority: Authority,
    certificate: String,
}

pub struct Membership {
    pub record: Record,
    pub dialer: Dialer,
    key: NodeKey,
    file: PathBuf,
    renewal: Instant,
}

impl Membership {
    /// Renews the certificate, or joins with the token. A member waits for its servers; a newcomer does not.
    pub async fn establish(
        data_dir: &Path,
        name: Option<String>,
        given: &[ServerAddress],
        token: Option<JoinToken>,
    ) -> anyhow::Result<(Self, Admission)> {
        let (file, key) = (data_dir.join(FILE), crate::node::key(data_dir)?);
        let former = read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        // A token of another cluster moves the machine there.
        let former = former.filter(|former| token.as_ref().is_none_or(|token| token.authority == former.authority));
        let name = name.or(former.as_ref().map(|former| former.name.clone())).unwrap_or_else(skerry_node::default_name);
        let remembered = former.iter().flat_map(|former| &former.servers).filter(|server| !given.contains(server));
        let servers: Vec<_> = given.iter().chain(remembered).cloned().collect();
        let pod_range = former.as_ref().map(|former| former.pod_range);
        let application = Application { name: name.clone(), public_key: key.public(), pod_range };
        let renewed = match &former {
            Some(former) => renew_at_start(former, &key, &servers, &application).await,
            None => Err(Error::Revoked("this machine has not joined a cluster".into())),
        };
        let (authority, admission) = match (renewed, token) {
            (Err(Error::Revoked(_)), Some(JoinToken { authority, secret })) => {
                let admission = join(&Dialer::new(authority.clone())?, &servers, &application, Some(&secret)).await?;
                (authority, admission)
            }
            (Err(Error::Revoked(why)), None) => bail!("{why}; join with the command that `skerry token create` prints"),
            (renewed, _) => renewed?,
        };
        Role::Agent.record(data_dir)?;
        let record = Record { name, pod_range: admission.pod_range, servers, authority, certificate: String::new() };
        let mut membership =
            Self { dialer: Dialer::new(record.authority.clone())?, record, key, file, renewal: Instant::now() };
        membership.accept(&admission)?;
        Ok((membership, admission))
    }

    /// Keeps the certificate and the record current, and returns why the node is no longer a member.
    pub async fn keep(mut self, mut servers: Servers, uplink: Uplink) -> anyhow::Error {
        loop {
            let outcome = tokio::select! {
                Ok(()) = servers.changed() => {
                    self.record.servers = servers.borrow().clone();
                    self.save().unwrap_or_else(|error| tracing::warn!("{error:#}"));
                    continue;
                }
                () = sleep_until(self.renewal) => self.renew().await,
                () = uplink.doubted() => self.renew().await,
            };
            if let Err(error) = outcome {
                return error;
            }
        }
    }

    async fn renew(&mut self) -> anyhow::Result<()> {
        let Record { name, pod_range, servers, .. } = &self.record;
        let application =
            Application { name: name.clone(), public_key: self.key.public(), pod_range: Some(*pod_range) };
        match join(&self.dialer, servers, &application, None).await {
            Ok(admission) => {
                ensure!(
                    admission.pod_range == *pod_range,
                    "the node has been given another pod range; start the agent again"
                );
                self.accept(&admission).unwrap_or_else(|error| tracing::warn!("{error:#}"));
            }
            Err(Error::Revoked(why)) => bail!("{why}; to join again, start the agent with a valid token"),
            Err(error) => {
                tracing::debug!("cannot renew the node's certificate: {error}");
                self.renewal = Instant::now() + RETRY;
            }
        }
        Ok(())
    }

    fn accept(&mut self, admission: &Admission) -> anyhow::Result<()> {
        self.renewal = Instant::now() + Duration::from_secs(admission.valid_seconds) / 2;
        self.dialer.present(&admission.certificate, &self.key)?;
        self.record.certificate.clone_from(&admission.certificate);
        self.save()
    }

    fn save(&self) -> anyhow::Result<()> {
        let text = serde_json::to_vec_pretty(&self.record)?;
        write_private(&self.file, &text).with_context(|| format!("cannot write {}", self.file.display()))
    }
}

fn read(file: &Path) -> anyhow::Result<Option<Record>> {
    match std::fs::read(file) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        text => Ok(serde_json::from_slice(&text?)?),
    }
}

async fn renew_at_start(
    former: &Record,
    key: &NodeKey,
    servers: &[ServerAddress],
    application: &Application,
) -> Result<(Authority, Admission), Error> {
    if former.name != application.name {
        return Err(Error::Revoked(format!("this machine has joined as {:?}", former.name)));
    }
    let (dialer, mut has_complained) = (Dialer::new(former.authority.clone())?, false);
    dialer.present(&former.certificate, key)?;
    loop {
        match join(&dialer, servers, application, None).await {
            Err(error @ Error::Unreachable { .. }) if !std::mem::replace(&mut has_complained, true) => {
                tracing::warn!("{error}; waiting for a server");
            }
            Err(Error::Unreachable { .. }) => sleep(RETRY).await,
            decision => return Ok((former.authority.clone(), decision?)),
        }
    }
}
