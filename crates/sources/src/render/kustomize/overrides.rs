//! Changes a kustomization as `kustomize edit` would, which saves a process for each option.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::error::{Problem, Result};
use crate::render::Job;
use crate::source::{Kustomize, KustomizeReplicas};

type Fields = Map<String, Value>;

pub(super) fn apply(job: &Job<'_>, file: &mut Fields) -> Result<()> {
    let Some(options) = &job.source.kustomize else { return Ok(()) };
    if !options.version.is_empty() {
        return Err(Problem::Unsupported("choosing a version of kustomize".into()));
    }
    let texts =
        [("namePrefix", &options.name_prefix), ("nameSuffix", &options.name_suffix), ("namespace", &options.namespace)];
    file.extend(texts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(key, text)| (key.into(), json!(text))));
    for image in &options.images {
        set_image(list(file, "images")?, &job.expand(image));
    }
    for replicas in &options.replicas {
        replace_named(list(file, "replicas")?, replicas_entry(replicas)?);
    }
    for patch in &options.patches {
        list(file, "patches")?.push(patch.clone());
    }
    for component in &options.components {
        let is_wanted = !options.ignore_missing_components || job.fetched.snapshot.find(&job.dir, component)?.is_some();
        if is_wanted && !list(file, "components")?.contains(&json!(component)) {
            list(file, "components")?.push(json!(component));
        }
    }
    add_metadata(job, options, file)
}

fn add_metadata(job: &Job<'_>, options: &Kustomize, file: &mut Fields) -> Result<()> {
    let expanded = |pairs: &BTreeMap<String, String>| -> BTreeMap<_, _> {
        pairs.iter().map(|(key, value)| (key.clone(), job.expand(value))).collect()
    };
    let labels = expanded(&options.common_labels);
    if options.label_without_selector {
        list(file, "labels")?.push(json!({"pairs": labels, "includeTemplates": options.label_include_templates}));
    } else {
        add_pairs(file, "commonLabels", labels, options.force_common_labels)?;
    }
    let annotations = &options.common_annotations;
    let annotations = if options.common_annotations_envsubst { expanded(annotations) } else { annotations.clone() };
    add_pairs(file, "commonAnnotations", annotations, options.force_common_annotations)
}

fn add_pairs(file: &mut Fields, key: &str, pairs: BTreeMap<String, String>, force: bool) -> Result<()> {
    for (name, value) in pairs {
        let present = field(file, key, json!({})).as_object_mut().ok_or_else(|| mistyped(key))?;
        if present.insert(name.clone(), json!(value)).is_some_and(|old| old != value && !force) {
            return Err(Problem::Invalid(format!(
                "the kustomization has {name} in {key} already, and it is not forced"
            )));
        }
    }
    Ok(())
}

/// Reads `[OLD=]NAME[:TAG][@DIGEST]`, in which `*` keeps what the kustomization has.
fn set_image(images: &mut Vec<Value>, text: &str) {
    let (old_name, image) = text.split_once('=').map_or((None, text), |(old, image)| (Some(old), image));
    let (image, digest) = image.split_once('@').map_or((image, None), |(image, digest)| (image, Some(digest)));
    let tagged = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (new_name, tag) = tagged.map_or((image, None), |(name, tag)| (name, Some(tag)));
    let name = old_name.unwrap_or(new_name);
    let before = images.iter().find(|entry| entry["name"] == name);
    let mut entry = json!({"name": name});
    for (key, given) in [("newName", old_name.and(Some(new_name))), ("newTag", tag), ("digest", digest)] {
        let value = if given == Some("*") { before.and_then(|before| before[key].as_str()) } else { given };
        if let Some(value) = value {
            entry[key] = value.into();
        }
    }
    replace_named(images, entry);
}

fn replicas_entry(KustomizeReplicas { name, count }: &KustomizeReplicas) -> Result<Value> {
    let count = count.as_u64().or_else(|| count.as_str()?.parse().ok());
    let count =
        count.ok_or_else(|| Problem::Invalid(format!("the count of replicas for {name} is no whole number")))?;
    Ok(json!({"name": name, "count": count}))
}

fn replace_named(entries: &mut Vec<Value>, entry: Value) {
    entries.retain(|other| other["name"] != entry["name"]);
    entries.push(entry);
}

fn list<'a>(file: &'a mut Fields, key: &str) -> Result<&'a mut Vec<Value>> {
    field(file, key, json!([])).as_array_mut().ok_or_else(|| mistyped(key))
}

fn field<'a>(file: &'a mut Fields, key: &str, empty: Value) -> &'a mut Value {
    let value = file.entry(key).or_insert(Value::Null);
    if value.is_null() {
        *value = empty;
    }
    value
}

fn mistyped(key: &str) -> Problem {
    Problem::Invalid(format!("the kustomization's {key} has the wrong type"))
}
