//! Finds the backend for a host and a path, in time that does not grow with the number of rules.

use std::borrow::Cow;

use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use super::object::{IngressSummary, PathType, Target};

pub(super) struct Routes<B> {
    /// By `example.com`, by `.example.com` for a wildcard, and by the empty string for any host.
    hosts: HashMap<Box<str>, Host<B>>,
    default: Option<B>,
}

struct Host<B> {
    exact: HashMap<Box<[u8]>, B>,
    /// Without trailing slashes.
    prefixes: HashMap<Box<[u8]>, B>,
    longest_prefix: usize,
    default: Option<B>,
}

impl<B> Default for Routes<B> {
    fn default() -> Self {
        Self { hosts: HashMap::default(), default: None }
    }
}

impl<B> Routes<B> {
    /// Where `ingresses` conflict, the earlier one wins. `backend` gets a namespace and a target in it.
    pub fn new(ingresses: &[&IngressSummary], mut backend: impl FnMut(&str, &Target) -> B) -> Self {
        let mut routes = Self::default();
        for ingress in ingresses {
            let mut backend = |target: &Target| backend(ingress.namespace(), target);
            for rule in &ingress.spec.rules {
                let name = rule.host.strip_prefix('*').unwrap_or(&rule.host);
                let host = routes.hosts.entry(name.into()).or_insert_with(Host::new);
                for path in &rule.http.paths {
                    host.add(&path.path, path.path_type, || backend(&path.backend));
                }
                host.default = host.default.take().or_else(|| ingress.spec.default_backend.as_ref().map(&mut backend));
            }
        }
        // An Ingress that has only a default backend is meant for everything that is left.
        let with_default =
            ingresses.iter().filter_map(|ingress| Some((ingress, ingress.spec.default_backend.as_ref()?)));
        let fallback = with_default.min_by_key(|(ingress, _)| !ingress.spec.rules.is_empty());
        routes.default = fallback.map(|(ingress, target)| backend(ingress.namespace(), target));
        routes
    }

    /// `host` has no port, and `path` no query.
    pub fn find(&self, host: &str, path: &str) -> Option<&B> {
        let (name, path) = (normal_host(host), normal_path(path));
        let wildcard = name.find('.').map(|dot| &name[dot..]);
        let hosts = || [Some(&*name), wildcard, Some("")].into_iter().filter_map(|name| self.hosts.get(name?));
        let by_path = hosts().find_map(|host| host.find(&path));
        by_path.or_else(|| hosts().find_map(|host| host.default.as_ref())).or(self.default.as_ref())
    }
}

impl<B> Host<B> {
    fn new() -> Self {
        Self { exact: HashMap::default(), prefixes: HashMap::default(), longest_prefix: 0, default: None }
    }

    fn add(&mut self, path: &str, path_type: PathType, backend: impl FnOnce() -> B) {
        let path = match path_type {
            PathType::Exact => {
                self.exact.entry(normal_path(path).into()).or_insert_with(backend);
                return;
            }
            PathType::Prefix => normal_path(path),
            // Charts written for cloud load balancers say `/*`.
            PathType::ImplementationSpecific => normal_path(path.strip_suffix("/*").unwrap_or(path)),
        };
        let prefix = path.strip_suffix(b"/").unwrap_or(&path);
        self.longest_prefix = self.longest_prefix.max(prefix.len());
        self.prefixes.entry(prefix.into()).or_insert_with(backend);
    }

    fn find(&self, path: &[u8]) -> Option<&B> {
        self.exact.get(path).or_else(|| {
            let ends = (0..=path.len().min(self.longest_prefix)).rev();
            ends.filter(|&end| matches!(path.get(end), None | Some(b'/')))
                .find_map(|end| self.prefixes.get(&path[..end]))
        })
    }
}

pub(super) fn normal_host(host: &str) -> Cow<'_, str> {
    let host = host.strip_suffix('.').unwrap_or(host);
    match host {
        // It would be taken for a wildcard's key.
        _ if host.starts_with('.') => "".into(),
        _ if host.bytes().any(|byte| byte.is_ascii_uppercase()) => host.to_ascii_lowercase().into(),
        _ => host.into(),
    }
}

/// The path as a backend will understand it, so that `/public/../admin` does not pass as part of `/public`.
fn normal_path(path: &str) -> Cow<'_, [u8]> {
    let decoded: Cow<[u8]> = percent_decode_str(path).into();
    if !decoded.windows(2).any(|pair| matches!(pair, b"//" | b"/.")) {
        return decoded;
    }
    let mut normal = Vec::with_capacity(decoded.len());
    let mut is_directory = false;
    for segment in decoded.split(|&byte| byte == b'/') {
        is_directory = matches!(segment, b"" | b"." | b"..");
        if segment == b".." {
            normal.truncate(normal.iter().rposition(|&byte| byte == b'/').unwrap_or(0));
        } else if !is_directory {
            normal.push(b'/');
            normal.extend_from_slice(segment);
        }
    }
    normal.extend(is_directory.then_some(b'/'));
    normal.into()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn service(name: &str) -> Value {
        json!({"service": {"name": name, "port": {"number": 80}}})
    }

    fn rule(host: &str, path_type: &str, path: &str, name: &str) -> Value {
        json!({"host": host, "http": {"paths": [{"path": path, "pathType": path_type, "backend": service(name)}]}})
    }

    fn routes(specs: &[Value]) -> Routes<String> {
        let ingress = |spec| serde_json::from_value(json!({"metadata": {"name": "i", "namespace": "n"}, "spec": spec}));
        let ingresses: Vec<IngressSummary> = specs.iter().map(|spec| ingress(spec).unwrap()).collect();
        Routes::new(&ingresses.iter().collect::<Vec<_>>(), |_, target| target.service.as_ref().unwrap().name.clone())
    }

    #[test]
    fn path_types() {
        let cases: &[(&str, &str, &[&str], &[&str])] = &[
            ("Prefix", "/", &["/", "/a", "/a/b/", "/.."], &[]),
            ("Prefix", "/a/b", &["/a/b", "/a/b/", "/a/b/c", "/a/b/.c"], &["/a", "/a/bc", "/A/b", "/"]),
            ("Prefix", "/a/b/", &["/a/b", "/a/b/", "/a/b/c"], &["/a/bc"]),
            ("Prefix", "/a", &["//a", "/b/../a", "/./a", "/%61/b"], &["/a/..", "/a/../b", "/a/%2e%2e%2fb"]),
            ("Prefix", "/é", &["/%C3%A9/x"], &["/%E9"]),
            ("Exact", "/a", &["/a", "//a"], &["/a/", "/a/b", "/ab", "/a/."]),
            ("Exact", "/a/", &["/a/", "/a//", "/a/b/.."], &["/a"]),
            ("ImplementationSpecific", "", &["/", "/a"], &[]),
            ("ImplementationSpecific", "/*", &["/", "/a"], &[]),
            ("ImplementationSpecific", "/a", &["/a", "/a/b"], &["/ab"]),
        ];
        for (path_type, path, matching, others) in cases {
            let routes = routes(&[json!({"rules": [rule("", path_type, path, "s")]})]);
            for request in matching.iter().chain(*others) {
                assert_eq!(
                    routes.find("h", request).is_some(),
                    matching.contains(request),
                    "{path_type} {path}: {request}"
                );
            }
        }
    }

    #[test]
    fn the_most_specific_rule_wins_and_then_the_earliest() {
        let routes = routes(&[
            json!({"defaultBackend": service("own-default"), "rules": [
                rule("a.test", "Prefix", "/p", "short"),
                rule("a.test", "Prefix", "/p/q", "long"),
                rule("a.test", "Exact", "/p/q", "exact"),
                {"host": "bare.example"},
            ]}),
            json!({"rules": [
                rule("a.test", "Prefix", "/p", "latecomer"),
                rule("*.test", "Prefix", "/p", "wildcard"),
                rule("", "Prefix", "/any", "any-host"),
            ]}),
            json!({"defaultBackend": service("default")}),
        ]);
        for (host, path, backend) in [
            ("a.test", "/p/x", "short"),
            ("A.Test.", "/p", "short"),
            ("a.test", "/p/q/r", "long"),
            ("a.test", "/p/q", "exact"),
            ("a.test", "/any", "any-host"),
            ("a.test", "/x", "own-default"),
            ("bare.example", "/", "own-default"),
            ("b.test", "/p", "wildcard"),
            ("c.b.test", "/p", "default"),
            ("test", "/p", "default"),
            (".test", "/p", "default"),
            ("[::1]", "/any/x", "any-host"),
        ] {
            assert_eq!(routes.find(host, path).unwrap(), backend, "{host}{path}");
        }
    }
}
