//! The administrator's kubeconfig.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use anyhow::Context;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use skerry_apiserver::{Pki, write_private};

/// The URL at which this machine reaches a server that listens on `address`.
pub fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("https://{address}")
}

pub fn write(path: &Path, url: &str, pki: &Pki) -> anyhow::Result<()> {
    let admin = pki.issue_admin_credentials()?;
    let [authority, certificate, key] =
        [pki.authority_pem(), &admin.certificate, &admin.key].map(|pem| BASE64_STANDARD.encode(pem));
    let text = format!(
        "\
apiVersion: v1
kind: Config
current-context: skerry
contexts:
- name: skerry
  context:
    cluster: skerry
    user: skerry-admin
clusters:
- name: skerry
  cluster:
    server: {url}
    certificate-authority-data: {authority}
users:
- name: skerry-admin
  user:
    client-certificate-data: {certificate}
    client-key-data: {key}
"
    );
    write_private(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}
