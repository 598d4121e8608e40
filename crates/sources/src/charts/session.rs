//! The configuration with which helm reaches chart repositories and registries.

use std::ffi::OsString;

use serde_json::{Map, Value, json};

use crate::error::{Problem, Result};
use crate::remote::{Remote, Transport};
use crate::run::{Program, Session, Workshop};

/// A repository, and the name by which helm is to know it.
pub type Named<'a> = (&'a str, &'a Remote);

pub struct HelmSession<'a> {
    session: Session<'a>,
    registry_flags: Vec<OsString>,
}

impl<'a> HelmSession<'a> {
    pub async fn new(workshop: &'a Workshop, remotes: &[Named<'_>], pass_credentials: bool) -> Result<Self> {
        let mut session = workshop.session().await?;
        let (mut repositories, mut registries, mut logins) = (Vec::new(), Vec::new(), Map::new());
        for (index, (name, remote)) in remotes.iter().enumerate() {
            session.reach(remote);
            if let Transport::Oci(url) = &remote.transport {
                logins.extend(remote.basic_token().map(|token| (url.authority().to_owned(), json!({"auth": token}))));
                registries.push(*remote);
            } else {
                let mut entry = repository_entry(&session, remote, index)?;
                entry["name"] = (*name).into();
                entry["pass_credentials_all"] = pass_credentials.into();
                repositories.push(entry);
            }
        }
        let repositories = session.write("repositories.yaml", json!({"repositories": repositories}).to_string())?;
        session.set("HELM_REPOSITORY_CONFIG", repositories);
        session.set("HELM_REGISTRY_CONFIG", session.write("registries.json", json!({"auths": logins}).to_string())?);
        Ok(Self { registry_flags: registry_flags(&session, &registries)?, session })
    }

    pub fn helm(&self, command: &[&str]) -> Program<'_> {
        self.session.program("helm").args(command).args(&self.registry_flags).downloading()
    }
}

/// Each with its key in a repository's entry, and its flag.
fn pems(remote: &Remote) -> [(&'static str, &'static str, &str); 3] {
    [
        ("caFile", "--ca-file", remote.authority.as_deref().unwrap_or_default()),
        ("certFile", "--cert-file", &remote.settings.tls_client_cert_data),
        ("keyFile", "--key-file", &remote.settings.tls_client_cert_key),
    ]
}

fn repository_entry(session: &Session<'_>, remote: &Remote, index: usize) -> Result<Value> {
    let (username, password) = remote.login().unwrap_or_default();
    let mut entry = json!({"url": remote.location, "username": username, "password": password,
        "insecure_skip_tls_verify": remote.settings.is_insecure()});
    for (key, _, pem) in pems(remote) {
        if let Some(path) = session.write_pem(&format!("{key}-{index}"), pem)? {
            entry[key] = path.to_string_lossy().into();
        }
    }
    Ok(entry)
}

/// Helm has one set of TLS settings for all registries, and one's must not weaken another's.
fn registry_flags(session: &Session<'_>, registries: &[&Remote]) -> Result<Vec<OsString>> {
    let switches = |remote: &Remote| {
        let settings = &remote.settings;
        [("--insecure-skip-tls-verify", settings.is_insecure()), ("--plain-http", settings.insecure_oci_force_http)]
    };
    let Some(first) = registries.first() else { return Ok(Vec::new()) };
    if registries.iter().any(|other| switches(other) != switches(first) || pems(other) != pems(first)) {
        return Err(Problem::Unsupported("depending on OCI registries with different TLS settings".into()));
    }
    let mut flags: Vec<OsString> =
        switches(first).iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.into()).collect();
    for (key, flag, pem) in pems(first) {
        flags.extend(session.write_pem(key, pem)?.into_iter().flat_map(|path| [flag.into(), path.into()]));
    }
    Ok(flags)
}
