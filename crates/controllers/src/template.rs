//! Pod templates, kept as the JSON that they arrived in.

use std::sync::OnceLock;

use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Value, json, value::RawValue};
use skerry_reconcile::{Labels, OwnerReference};

pub const HASH_LABEL: &str = "pod-template-hash";

/// `OWNER-HASH`, within the 253 bytes that a name may have.
pub fn hashed_name(owner: &str, hash: &str) -> String {
    let prefix = &owner[..owner.floor_char_boundary(252 - hash.len())];
    format!("{}-{hash}", prefix.trim_end_matches('.'))
}

#[derive(Clone, Debug, Default)]
pub struct Template {
    pub labels: Labels,
    json: Box<RawValue>,
    fingerprint: OnceLock<Box<[u8]>>,
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        #[derive(Deserialize)]
        struct Head {
            #[serde(default)]
            metadata: HeadMeta,
        }
        #[derive(Default, Deserialize)]
        struct HeadMeta {
            #[serde(default)]
            labels: Labels,
        }
        let head: Head = serde_json::from_str(json.get()).map_err(D::Error::custom)?;
        Ok(Self { labels: head.metadata.labels, json, fingerprint: OnceLock::new() })
    }
}

impl Template {
    /// The template with its hash label set to `hash`, or removed.
    pub fn with_hash(&self, hash: Option<&str>) -> Value {
        let mut template = self.to_value();
        let others = self.labels.iter().filter(|(key, _)| *key != HASH_LABEL);
        template["metadata"]["labels"] = json!(others.chain(hash.map(|hash| (HASH_LABEL, hash))).collect::<Labels>());
        template
    }

    /// Whether both make the same pods, the hash label aside.
    pub fn same_as(&self, other: &Template) -> bool {
        self.fingerprint() == other.fingerprint()
    }

    /// The value of the hash label: up to ten characters that cannot spell a word.
    pub fn hash(&self, collisions: i32) -> String {
        const DIGITS: &[u8; 10] = b"456789bcdf";
        let salted = digest(&SHA256, &[self.fingerprint(), &collisions.to_be_bytes()].concat());
        let number = salted.as_ref().iter().take(4).fold(0u32, |number, byte| number << 8 | u32::from(*byte));
        number.to_string().bytes().map(|digit| char::from(DIGITS[usize::from(digit - b'0')])).collect()
    }

    /// A pod of `owner`, for the server to name.
    pub fn pod(&self, owner: &OwnerReference) -> Value {
        let mut template = self.to_value();
        let mut metadata = json!({"generateName": format!("{}-", owner.name), "ownerReferences": [owner]});
        for field in ["labels", "annotations", "finalizers"] {
            if let Some(value) = template["metadata"].get_mut(field) {
                metadata[field] = value.take();
            }
        }
        Value::from_iter([("metadata", metadata), ("spec", template["spec"].take())])
    }

    pub fn to_value(&self) -> Value {
        serde_json::from_str(self.json.get()).unwrap_or_default()
    }

    fn fingerprint(&self) -> &[u8] {
        // A `Value` prints its keys in order, so the text does not depend on how the server wrote it.
        self.fingerprint.get_or_init(|| digest(&SHA256, self.with_hash(None).to_string().as_bytes()).as_ref().into())
    }
}
