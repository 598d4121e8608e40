//! Which credentials go with a URL.

use std::collections::BTreeMap;

use crate::{Repository, normalize_url};

/// What the cluster knows of repositories.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub repositories: Vec<Repository>,
    /// Credentials for repositories that have none of their own. The longest URL prefix wins.
    pub templates: Vec<Repository>,
    /// In the format of OpenSSH's `known_hosts`.
    pub known_hosts: String,
    /// Certificate authorities in PEM, by host name.
    pub certificates: BTreeMap<String, String>,
}

impl Access {
    /// The settings with which a project reaches a URL.
    pub(crate) fn settings_for(&self, project: &str, url: &str) -> Repository {
        let wanted = comparable(url);
        let usable = self.repositories.iter().filter(|known| is_usable_by(known, project));
        let known = usable.filter(|known| comparable(&known.url) == wanted).max_by_key(|known| &known.project);
        let known = known.cloned().unwrap_or_default();
        self.with_template(Repository { url: url.to_owned(), project: project.to_owned(), ..known })
    }

    pub(crate) fn url_named(&self, project: &str, name: &str) -> Option<&str> {
        let named = self.repositories.iter().find(|known| known.name == name && is_usable_by(known, project));
        named.map(|known| known.url.as_str())
    }

    pub(crate) fn with_template(&self, own: Repository) -> Repository {
        let url = comparable(&own.url);
        let usable = self.templates.iter().filter(|template| is_usable_by(template, &own.project));
        let closest = usable.filter(|template| covers(&template.url, &url)).max_by_key(|template| template.url.len());
        let Some(template) = closest.filter(|_| !own.has_credentials()).cloned() else { return own };
        Repository {
            insecure: own.is_insecure() || template.insecure,
            enable_lfs: own.enable_lfs,
            insecure_oci_force_http: own.insecure_oci_force_http || template.insecure_oci_force_http,
            proxy: if own.proxy.is_empty() { template.proxy } else { own.proxy },
            no_proxy: if own.no_proxy.is_empty() { template.no_proxy } else { own.no_proxy },
            url: own.url,
            kind: own.kind,
            project: own.project,
            ..template
        }
    }
}

/// A registry is written with its scheme in a chart's dependencies, and mostly without it elsewhere.
fn comparable(url: &str) -> String {
    normalize_url(url.trim().trim_start_matches("oci://"))
}

fn is_usable_by(repository: &Repository, project: &str) -> bool {
    repository.project.is_empty() || repository.project == project
}

/// A prefix may end within a path's segment, but never within the host, or `example.com.evil.test` would match.
fn covers(template: &str, normalized_url: &str) -> bool {
    let prefix = comparable(template);
    let Some(rest) = normalized_url.strip_prefix(&prefix) else { return false };
    let has_path = prefix.rsplit("://").next().is_some_and(|address| address.contains('/'));
    rest.is_empty() || rest.starts_with('/') || (has_path && !template.ends_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(url: &str, project: &str, password: &str) -> Repository {
        Repository { url: url.into(), project: project.into(), password: password.into(), ..Repository::default() }
    }

    #[test]
    fn the_closest_credentials_that_a_project_may_use_win() {
        let access = Access {
            repositories: vec![
                entry("https://example.com/org/a.git", "red", "red's"),
                entry("https://example.com/org/a", "", "shared"),
                entry("https://example.com/org/b", "red", "red's"),
            ],
            templates: vec![entry("https://example.com/org/", "", "org"), entry("https://example.com", "", "host")],
            ..Access::default()
        };
        let cases = [
            ("red", "https://EXAMPLE.com/org/a/", "red's"),
            ("blue", "https://example.com/org/a.git", "shared"),
            ("blue", "https://example.com/org/b", "org"),
            ("blue", "https://example.com/organ/b", "host"),
            ("blue", "https://example.com.test/org/b", ""),
            ("blue", "https://example.com:1@other.test/org/b", ""),
            ("blue", "http://example.com/org/a", ""),
        ];
        for (project, url, password) in cases {
            assert_eq!(access.settings_for(project, url).password, password, "{project} {url}");
        }
    }
}
