//! Works out the files of a projected volume.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use skerry_reconcile::kinds::Resources;

use super::super::{Pod, downward};
use super::spec::{Files, Item, Part, Projected};
use super::token::Issued;
use super::{Error, LONGEST_PATH};
use crate::objects::{Data, Kind};

const DEFAULT_MODE: u32 = 0o644;

/// By relative path.
pub type Payload = BTreeMap<PathBuf, File>;

#[derive(Debug, PartialEq)]
pub struct File {
    pub content: Vec<u8>,
    pub mode: u32,
    pub owner: Option<u32>,
}

pub struct Inputs<'a> {
    pub pod: &'a Pod,
    pub capacity: &'a Resources,
    /// Those that exist.
    pub objects: BTreeMap<(Kind, &'a str), Data>,
    /// By the index of their part.
    pub tokens: &'a BTreeMap<usize, Issued>,
}

/// Of two files with one path, the later wins.
pub fn payload(spec: &Projected, inputs: &Inputs<'_>) -> Result<Payload, Error> {
    let mut builder =
        Builder { inputs, default_mode: spec.default_mode.unwrap_or(DEFAULT_MODE), files: Payload::new() };
    for (index, part) in spec.sources.iter().enumerate() {
        match part {
            Part::ConfigMap(files) => builder.object(Kind::ConfigMap, files)?,
            Part::Secret(files) => builder.object(Kind::Secret, files)?,
            Part::DownwardApi(files) => files.items.iter().try_for_each(|item| builder.field(item))?,
            Part::ServiceAccountToken(token) => builder.token(index, &token.path)?,
            Part::Other(types) if types.is_empty() => {}
            Part::Other(types) => return Err(Error::Unsupported(format!("{} sources", types.keys().join(", ")))),
        }
    }
    Ok(builder.files)
}

struct Builder<'a> {
    inputs: &'a Inputs<'a>,
    default_mode: u32,
    files: Payload,
}

impl Builder<'_> {
    fn add(&mut self, path: &str, content: Vec<u8>, mode: Option<u32>, owner: Option<u32>) -> Result<(), Error> {
        if path.len() > LONGEST_PATH {
            return Err(Error::LongPath);
        }
        let clean: PathBuf = Path::new(path).components().filter(|part| *part != Component::CurDir).collect();
        let is_plain = clean.components().all(|part| matches!(part, Component::Normal(_)));
        // Names that start with two dots are the writer's own.
        if !is_plain || clean.as_os_str().is_empty() || clean.to_string_lossy().starts_with("..") {
            return Err(Error::BadPath(path.to_owned()));
        }
        self.files.insert(clean, File { content, mode: mode.unwrap_or(self.default_mode) & 0o777, owner });
        Ok(())
    }

    fn object(&mut self, kind: Kind, files: &Files) -> Result<(), Error> {
        let (inputs, noun) = (self.inputs, || kind.resource().kind.to_lowercase());
        let Some(data) = inputs.objects.get(&(kind, files.name.as_str())) else {
            return if files.optional {
                Ok(())
            } else {
                Err(Error::NoObject { kind: noun(), name: files.name.clone() })
            };
        };
        if files.items.is_empty() {
            return data.iter().try_for_each(|(key, value)| self.add(key, value.clone(), None, None));
        }
        files.items.iter().try_for_each(|item| match data.get(&item.key) {
            Some(value) => self.add(&item.path, value.clone(), item.mode, None),
            None if files.optional => Ok(()),
            None => {
                let word = if kind == Kind::Secret { "secret" } else { "config" };
                Err(Error::NoKey { kind: noun(), word, key: item.key.clone() })
            }
        })
    }

    fn field(&mut self, item: &Item) -> Result<(), Error> {
        let Inputs { pod, capacity, .. } = self.inputs;
        let value = match &item.resource_field_ref {
            Some(reference) => pod
                .containers()
                .find(|container| container.name == reference.container_name)
                .and_then(|container| downward::resource(container, reference, capacity))
                .ok_or_else(|| format!("{} of the container {:?}", reference.resource, reference.container_name)),
            None => downward::metadata(&pod.meta, &item.field_ref.field_path).ok_or(item.field_ref.field_path.clone()),
        };
        self.add(&item.path, value.map_err(Error::NoField)?.into_bytes(), item.mode, None)
    }

    /// A token is private wherever it is known who must read it.
    fn token(&mut self, index: usize, path: &str) -> Result<(), Error> {
        let Inputs { pod, tokens, .. } = self.inputs;
        let shared = &pod.spec.security_context;
        let mut users = pod.containers().map(|container| container.security_context.run_as_user.or(shared.run_as_user));
        let owner = users.all_equal_value().ok().flatten();
        let mode = owner.or(shared.fs_group).map(|_| 0o600);
        tokens.get(&index).map_or(Ok(()), |issued| self.add(path, issued.token.clone().into_bytes(), mode, owner))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::super::fixture::{at, pod_with};
    use super::super::spec::Source;
    use super::*;

    /// Each file as `path mode owner content`, or why there are none.
    fn files_of(mut volume: Value, mut spec: Value) -> String {
        volume["name"] = "v".into();
        spec["volumes"] = json!([volume]);
        let pod = pod_with(spec);
        let Source::Projected(projected) = &pod.spec.volumes[0].source else { return "another type".into() };
        let data = |text: &str| Data::from([("a".into(), text.into()), ("b".into(), text.into())]);
        let inputs = Inputs {
            pod: &pod,
            capacity: &Resources::default(),
            objects: [((Kind::ConfigMap, "map"), data("plain")), ((Kind::Secret, "key"), data("hidden"))].into(),
            tokens: &[(0, Issued { token: "jwt".into(), renew_at: at(0) })].into(),
        };
        let line = |(path, file): (PathBuf, File)| {
            let content = String::from_utf8(file.content).unwrap();
            format!("{} {:o} {} {content}", path.display(), file.mode, file.owner.unwrap_or(0))
        };
        payload(projected, &inputs)
            .map_or_else(|error| error.to_string(), |files| files.into_iter().map(line).join(", "))
    }

    #[test]
    fn sources_become_files_or_name_what_is_missing() {
        let items = json!([{"key": "a", "path": "./x//y", "mode": 0o400}, {"key": "c", "path": "c"}]);
        let name = json!({"downwardAPI": {"items": [{"path": "a", "fieldRef": {"fieldPath": "metadata.name"}}]}});
        for (volume, expected) in [
            (json!({"secret": {"secretName": "key", "defaultMode": 0o440}}), "a 440 0 hidden, b 440 0 hidden"),
            (json!({"secret": {"secretName": "map"}}), "secret \"map\" not found"),
            (json!({"secret": {"secretName": "map", "optional": true}}), ""),
            (json!({"configMap": {"name": "map", "items": items}}), "configmap references non-existent config key: c"),
            (json!({"configMap": {"name": "map", "items": items, "optional": true}}), "x/y 400 0 plain"),
            (
                json!({"projected": {"sources": [{"configMap": {"name": "map"}}, {}, name]}}),
                "a 644 0 web, b 644 0 plain",
            ),
            (
                json!({"projected": {"sources": [{"podCertificate": {}}]}}),
                "Skerry does not support podCertificate sources",
            ),
            (json!({"nfs": {"server": "far"}}), "another type"),
        ] {
            assert_eq!(files_of(volume, json!({})), expected);
        }
    }

    #[test]
    fn no_path_leaves_the_volume_or_takes_the_writers_names() {
        for path in ["/a", "a/../../b", "..data", "./..data/a", "."] {
            let volume = json!({"configMap": {"name": "map", "items": [{"key": "a", "path": path}]}});
            assert!(files_of(volume, json!({})).starts_with("invalid path"), "{path}");
        }
    }

    #[test]
    fn a_token_belongs_to_the_only_user() {
        let user = |uid: u32| json!({"securityContext": {"runAsUser": uid}});
        for (spec, expected) in [
            (json!({"containers": [user(7), {}]}), "t 644 0 jwt"),
            (json!({"containers": [user(7), {}], "securityContext": {"runAsUser": 7}}), "t 600 7 jwt"),
            (json!({"containers": [user(7), user(8)], "securityContext": {"fsGroup": 9}}), "t 600 0 jwt"),
        ] {
            let volume = json!({"projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}});
            assert_eq!(files_of(volume, spec), expected);
        }
    }
}
