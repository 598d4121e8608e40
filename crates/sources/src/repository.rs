//! A repository's settings, as the API and Secrets spell them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::redact_url;

/// One repository with its credentials, or a template for those whose URL starts with `url`.
#[derive(Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Repository {
    #[serde(rename = "repo", alias = "url")]
    pub url: String,
    /// `git`, which is also what nothing means, or `helm`.
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    /// The only project that may use it, if set.
    pub project: String,
    pub username: String,
    pub password: String,
    pub bearer_token: String,
    pub ssh_private_key: String,
    pub tls_client_cert_data: String,
    pub tls_client_cert_key: String,
    pub force_http_basic_auth: bool,
    /// Whether any certificate or host key will do.
    pub insecure: bool,
    pub insecure_ignore_host_key: bool,
    #[serde(rename = "enableOCI")]
    pub enable_oci: bool,
    #[serde(rename = "insecureOCIForceHttp")]
    pub insecure_oci_force_http: bool,
    pub proxy: String,
    pub no_proxy: String,
    // The rest is read only so that it can be refused.
    pub enable_lfs: bool,
    pub github_app_private_key: String,
    pub gcp_service_account_key: String,
    pub use_azure_workload_identity: bool,
}

const PUBLIC_TEXTS: [&str; 5] = ["type", "name", "project", "username", "noProxy"];

impl Repository {
    /// Reads a Secret's decoded data, which must have a `url`.
    pub fn from_secret(data: &BTreeMap<String, String>) -> Option<Self> {
        let mut fields = Self::default().fields();
        for (name, field) in &mut fields {
            // A value that was written with `echo` or as a YAML block ends in a line break.
            let Some(text) = data.get(secret_key(name)).map(|text| text.trim_end_matches(['\r', '\n'])) else {
                continue;
            };
            let is_true = matches!(text.trim().to_lowercase().as_str(), "true" | "t" | "1");
            *field = if field.is_boolean() { is_true.into() } else { text.into() };
        }
        serde_json::from_value(fields.into()).ok().filter(|repository: &Self| !repository.url.is_empty())
    }

    pub fn to_secret(&self) -> BTreeMap<String, String> {
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.set_fields().map(|(name, value)| (secret_key(&name).to_owned(), text(value))).collect()
    }

    /// Argo CD's Repository without the credentials.
    pub fn public_json(&self) -> Value {
        let public = |(name, value): (String, Value)| match value.as_str() {
            Some(url) if name == "repo" || name == "proxy" => Some((name, redact_url(url).into())),
            Some(_) if !PUBLIC_TEXTS.contains(&name.as_str()) => None,
            _ => Some((name, value)),
        };
        let mut fields: Map<_, _> = self.set_fields().filter_map(public).collect();
        fields.entry("type").or_insert("git".into());
        fields.into()
    }

    pub fn has_credentials(&self) -> bool {
        self.use_azure_workload_identity || !self.username.is_empty() || self.secrets().any(|text| !text.is_empty())
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &String> {
        let keys = [&self.ssh_private_key, &self.tls_client_cert_key, &self.github_app_private_key];
        [&self.password, &self.bearer_token, &self.gcp_service_account_key].into_iter().chain(keys)
    }

    pub(crate) fn is_insecure(&self) -> bool {
        self.insecure || self.insecure_ignore_host_key
    }

    /// The first setting that Skerry cannot honour.
    pub(crate) fn unsupported(&self) -> Option<&'static str> {
        let settings = [
            (self.enable_lfs, "Git LFS"),
            (!self.github_app_private_key.is_empty(), "signing in as a GitHub App"),
            (!self.gcp_service_account_key.is_empty(), "signing in with a Google service account"),
            (self.use_azure_workload_identity, "signing in with an Azure workload identity"),
        ];
        settings.into_iter().find_map(|(is_set, name)| is_set.then_some(name))
    }

    fn fields(&self) -> Map<String, Value> {
        let Ok(Value::Object(fields)) = serde_json::to_value(self) else { unreachable!("a struct is an object") };
        fields
    }

    fn set_fields(&self) -> impl Iterator<Item = (String, Value)> {
        self.fields().into_iter().filter(|(_, value)| value != "" && value != false)
    }
}

fn secret_key(field: &str) -> &str {
    if field == "repo" { "url" } else { field }
}

impl fmt::Debug for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Repository {}", self.public_json())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_repository_survives_its_secret_and_shows_no_credentials() {
        let given = json!({"repo": "https://u:hunter2@example.com/a", "password": "hunter2", "enableOCI": true,
            "sshPrivateKey": "hunter2", "bearerToken": "hunter2", "tlsClientCertKey": "hunter2", "project": "team"});
        let repository: Repository = serde_json::from_value(given).unwrap();
        let mut secret = repository.to_secret();
        assert_eq!((secret["url"].as_str(), secret["enableOCI"].as_str()), (repository.url.as_str(), "true"));
        secret.insert("password".into(), "hunter2\n".into());
        assert!(Repository::from_secret(&secret).unwrap() == repository);
        let public = json!({"repo": "https://example.com/a", "type": "git", "project": "team", "enableOCI": true});
        assert_eq!(repository.public_json(), public);
        assert!(!format!("{repository:?}").contains("hunter2"));
        assert!(Repository::from_secret(&BTreeMap::new()).is_none());
    }
}
