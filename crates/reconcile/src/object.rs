//! What an informer can hold.

use std::{any::Any, ops::Deref};

use serde::{Deserialize, Deserializer, de::DeserializeOwned, de::Error};
use serde_json::value::RawValue;

use crate::{Labels, Meta, Resource};

/// A cached object, as far as the indexes need to know it.
pub trait Object: Any + Send + Sync {
    fn meta(&self) -> &Meta;

    /// Feeds [`Informer::on_node`](crate::Informer::on_node).
    fn node_name(&self) -> Option<&str> {
        None
    }

    /// Feeds [`Informer::selecting`](crate::Informer::selecting).
    fn label_selector(&self) -> Option<&Labels> {
        None
    }
}

/// The fields of a kind that this process reads. Unknown fields are skipped while decoding and cost no memory.
///
/// A projection is partial, so never write one back: send a patch.
pub trait Projection: Object + DeserializeOwned {
    const RESOURCE: Resource;
}

/// A whole `k8s_openapi` object. It is large, so use it with [`Informer::private`](crate::Informer::private).
#[derive(Clone, Debug, PartialEq)]
pub struct Full<T> {
    pub meta: Meta,
    pub object: T,
}

impl<T> Deref for Full<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Full<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let meta = Meta::of_json(raw.get()).map_err(D::Error::custom)?;
        Ok(Self { meta, object: serde_json::from_str(raw.get()).map_err(D::Error::custom)? })
    }
}

impl<T: Send + Sync + 'static> Object for Full<T> {
    fn meta(&self) -> &Meta {
        &self.meta
    }
}

impl<T: k8s_openapi::Resource + DeserializeOwned + Send + Sync + 'static> Projection for Full<T> {
    const RESOURCE: Resource = Resource::of::<T>();
}
