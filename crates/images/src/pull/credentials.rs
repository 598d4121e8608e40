//! Registry credentials from Secrets, matched to images as the kubelet matches them.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::Deserialize;

use crate::Reference;
use crate::manifest::without_bom;
use crate::reference::{DOCKER_HUB, split_port};

/// A user name and password, and the registries they are for.
#[derive(Clone, PartialEq, Eq)]
pub struct Credential {
    /// `host[:port][/path]`, where each label of the host may contain `*`.
    scope: String,
    login: Login,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Login {
    pub username: String,
    pub password: String,
}

/// Why a Secret holds no usable credentials. The messages never quote a password.
#[derive(Debug, thiserror::Error)]
pub enum CredentialError {
    #[error("{key} is not a Docker configuration (line {line}, column {column})")]
    Malformed { key: String, line: usize, column: usize },
    #[error("the auth field for {0:?} is not the base64 of username:password")]
    Auth(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(alias = "Username")]
    username: Option<String>,
    #[serde(alias = "Password")]
    password: Option<String>,
    auth: Option<String>,
}

#[derive(Deserialize)]
struct DockerConfig {
    auths: Option<BTreeMap<String, Entry>>,
}

impl Credential {
    /// Reads the `.dockerconfigjson` or `.dockercfg` of a Secret's decoded data, and ignores other keys.
    pub fn from_secret<'a>(data: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<Vec<Self>, CredentialError> {
        let mut credentials = Vec::new();
        for (key, value) in data {
            for (registry, entry) in parse_entries(key, without_bom(value))? {
                let login = entry.login().ok_or_else(|| CredentialError::Auth(registry.clone()))?;
                if !login.username.is_empty() || !login.password.is_empty() {
                    credentials.push(Self { scope: scope(&registry), login });
                }
            }
        }
        Ok(credentials)
    }

    fn applies_to(&self, image: &Reference) -> bool {
        let (authority, path) = self.scope.split_once('/').unwrap_or((&self.scope, ""));
        let ((pattern, port), (host, image_port)) = (split_port(authority), split_port(image.registry()));
        port == image_port
            && pattern.split('.').count() == host.split('.').count()
            && pattern.split('.').zip(host.split('.')).all(|(pattern, label)| glob_matches(pattern, label))
            && image.repository().starts_with(path)
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Credential").field("scope", &self.scope).finish_non_exhaustive()
    }
}

/// The logins to try for `image`, the most specific first.
pub(super) fn logins_for(image: &Reference, credentials: &[Credential]) -> Vec<Login> {
    let mut matching: Vec<_> = credentials.iter().filter(|credential| credential.applies_to(image)).collect();
    matching.sort_by(|left, right| right.scope.cmp(&left.scope));
    matching.into_iter().map(|credential| credential.login.clone()).collect()
}

fn parse_entries(key: &str, value: &[u8]) -> Result<BTreeMap<String, Entry>, CredentialError> {
    let entries = match key {
        ".dockerconfigjson" => {
            serde_json::from_slice(value).map(|config: DockerConfig| config.auths.unwrap_or_default())
        }
        ".dockercfg" => serde_json::from_slice(value),
        _ => Ok(BTreeMap::new()),
    };
    entries.map_err(|error| CredentialError::Malformed {
        key: key.to_owned(),
        line: error.line(),
        column: error.column(),
    })
}

impl Entry {
    fn login(self) -> Option<Login> {
        let Some(mut auth) = self.auth.filter(|auth| !auth.is_empty()) else {
            return Some(Login {
                username: self.username.unwrap_or_default(),
                password: self.password.unwrap_or_default(),
            });
        };
        // The `base64` command wraps its output, and padding is optional.
        auth.retain(|character| character != '=' && !character.is_ascii_whitespace());
        let decoded = String::from_utf8(STANDARD_NO_PAD.decode(auth).ok()?).ok()?;
        let (username, password) = decoded.split_once(':')?;
        Some(Login { username: username.to_owned(), password: password.to_owned() })
    }
}

/// Keys are often URLs, such as `https://index.docker.io/v1/`.
fn scope(key: &str) -> String {
    let address = key.split_once("://").map_or(key, |(_, address)| address);
    let (host, path) = address.split_once('/').unwrap_or((address, ""));
    let host = if matches!(host, "index.docker.io" | "registry-1.docker.io") { DOCKER_HUB } else { host };
    match path.strip_prefix("v1/").or(path.strip_prefix("v2/")).unwrap_or(path) {
        "" => host.to_owned(),
        path => format!("{host}/{path}"),
    }
}

fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(key: &str, value: &str) -> Result<Vec<Credential>, CredentialError> {
        Credential::from_secret([("unrelated", b"x".as_slice()), (key, value.as_bytes())])
    }

    /// The keys whose logins are tried for `image`, in order.
    fn tried(keys: &[&str], image: &str) -> Vec<String> {
        let auths: BTreeMap<_, _> = keys.iter().map(|key| (key, json!({"username": key}))).collect();
        let credentials = parse(".dockerconfigjson", &json!({"auths": auths}).to_string()).unwrap();
        logins_for(&image.parse().unwrap(), &credentials).into_iter().map(|login| login.username).collect()
    }

    #[test]
    fn a_credential_goes_only_to_its_registry() {
        for (key, image, applies) in [
            ("https://index.docker.io/v1/", "nginx", true),
            ("docker.io", "team/app", true),
            ("docker.io", "r.test/app", false),
            ("http://r.test/v2/", "r.test/app", true),
            ("r.test", "r.test:5000/app", false),
            ("r.test:5000", "r.test:5000/app", true),
            ("r.test", "r.test.example/app", false),
            ("*.r.test", "eu.r.test/app", true),
            ("*.r.test", "r.test/app", false),
            ("*.test", "eu.r.test/app", false),
            ("e*-*1.r.test", "eu-west1.r.test/app", true),
            ("e*-*1.r.test", "euwest1.r.test/app", false),
            ("r.test/team", "r.test/team/app", true),
            ("r.test/team", "r.test/other/app", false),
        ] {
            assert_eq!(!tried(&[key], image).is_empty(), applies, "{key} for {image}");
        }
    }

    #[test]
    fn the_most_specific_credential_comes_first() {
        assert_eq!(tried(&["*.test", "r.test/a", "r.test"], "r.test/a/b"), ["r.test/a", "r.test", "*.test"]);
    }

    #[test]
    fn every_form_of_a_login_reads_the_same() {
        let plain = parse(".dockercfg", r#"{"r.test": {"username": "me", "password": "a:bc"}}"#).unwrap();
        assert_eq!(plain.len(), 1);
        for auth in ["bWU6YTpiYw==", "bWU6YTpiYw", "bWU6\nYTpiYw==\n"] {
            let config = json!({"auths": {"r.test": {"auth": auth, "username": "overridden"}, "helper.test": {}}});
            assert_eq!(parse(".dockerconfigjson", &format!("\u{feff}{config}\r\n")).unwrap(), plain);
        }
        assert!(!format!("{plain:?}").contains("a:bc"));
    }

    #[test]
    fn errors_do_not_quote_the_secret() {
        for value in [r#"{"auths": "hunter2"}"#, r#"{"auths": {"r.test": {"auth": "hunter2"}}}"#] {
            assert!(!parse(".dockerconfigjson", value).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
