//! What the API server needs to know about a kind: its names, its versions and its rules.
//!
//! Objects here never carry `apiVersion` or `kind`; the server adds them when it answers.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use skerry_schema::Schema;
use skerry_schema::field::FieldErrors;

/// One stored collection of objects, however many API versions show it.
#[derive(Clone)]
pub struct Resource {
    pub group: String,
    pub plural: String,
    pub singular: String,
    pub kind: String,
    pub list_kind: String,
    pub namespaced: bool,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    /// The first is the version that objects are stored in.
    pub versions: Vec<Version>,
}

/// One API version of a [`Resource`]. A retired one may live in another group.
#[derive(Clone)]
pub struct Version {
    pub group: String,
    pub version: String,
    pub schema: Schema,
    /// Sees objects in their stored form, whichever version a request named.
    pub strategy: Arc<dyn Strategy>,
    /// `None` where this version has the stored form and its defaults.
    pub view: Option<Arc<dyn View>>,
    /// Whether `status` is written only through the `/status` subresource.
    pub has_status: bool,
    pub scale: Option<Scale>,
    /// The warning that every request in this version gets.
    pub deprecation: Option<String>,
    /// What a DELETE that names no policy does to dependents.
    pub default_propagation: Propagation,
}

/// Where the `/scale` subresource finds its numbers, as JSON pointers into the stored form.
#[derive(Clone)]
pub struct Scale {
    pub spec_replicas: String,
    pub status_replicas: String,
    /// Leads to a LabelSelector, a map of labels or a selector string.
    pub selector: Option<String>,
    /// Retired workloads have a Scale kind in their own group; the rest use `autoscaling/v1`.
    pub in_own_group: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    Background,
    Foreground,
    Orphan,
}

/// A write that is about to be committed.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub new: &'a Value,
    /// `None` on a create.
    pub old: Option<&'a Value>,
    /// The version that the request named, such as `extensions/v1beta1`: retired ones are more lenient.
    pub api_version: &'a str,
}

/// The rules of a kind. The server calls them in the order in which they stand here.
pub trait Strategy: Send + Sync {
    /// Fills in what a client left out. Must be idempotent, and must leave the object canonical.
    fn default(&self, _object: &mut Value) {}

    /// Sets what the server owns in a new object. Its name and uid are set; a `status` that belongs
    /// to a subresource has been removed.
    fn prepare_create(&self, _object: &mut Value) {}

    /// Carries over what an update of the main resource may not drop.
    fn prepare_update(&self, _new: &mut Value, _old: &Value) {}

    /// Carries over what an update of `/status` may not drop.
    fn prepare_status_update(&self, _new: &mut Value, _old: &Value) {}

    /// Checks a create or an update of the main resource, with its metadata.
    fn validate(&self, change: Change<'_>, errors: &mut FieldErrors);

    /// Checks an update of `/status`.
    fn validate_status(&self, _change: Change<'_>, _errors: &mut FieldErrors) {}

    /// What is accepted but deprecated, or has no effect here.
    fn warnings(&self, _change: Change<'_>) -> Vec<String> {
        Vec::new()
    }

    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// Whether an update raises `metadata.generation`. Only asked where [`Traits::has_generation`].
    fn is_new_generation(&self, new: &Value, old: &Value) -> bool {
        new["spec"] != old["spec"]
    }

    /// The seconds that a deleted object stays, given what the client asked for. `None` for kinds
    /// that go at once.
    fn grace_period(&self, _object: &Value, _requested: Option<i64>) -> Option<i64> {
        None
    }

    /// What field selectors may name, beside `metadata.name` and `metadata.namespace`.
    fn selectable_fields(&self) -> Vec<String> {
        Vec::new()
    }

    /// The values of [`Strategy::selectable_fields`], in the same order.
    fn selectable_values(&self, _object: &Value) -> Vec<String> {
        Vec::new()
    }

    fn columns(&self) -> Vec<Column>;

    /// One cell for each of [`Strategy::columns`].
    fn cells(&self, object: &Value, now: Timestamp) -> Vec<Value>;
}

/// Where a kind departs from the plainest behaviour.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    pub has_generation: bool,
    /// A PUT to a name that does not exist creates the object.
    pub creates_on_update: bool,
    /// A PUT without a resourceVersion is refused.
    pub update_needs_version: bool,
    /// A DELETE answers with the object instead of a Status.
    pub returns_deleted_object: bool,
    /// A create keeps the `status` that the client sent, although it belongs to a subresource.
    pub keeps_status_on_create: bool,
}

/// A column of `kubectl get`.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// An OpenAPI type, or `date`.
    pub kind: String,
    pub format: String,
    pub description: String,
    /// Above zero, the column shows only with `-o wide`.
    pub priority: i32,
}

/// Shows the stored object in another version.
pub trait View: Send + Sync {
    /// The defaults in which this version differs, applied in its own form before [`View::to_stored`].
    fn default(&self, _object: &mut Value) {}

    /// Converts without defaulting, so it also serves the partial objects of server-side apply.
    fn to_stored(&self, _object: &mut Value) {}

    /// Restores in `new`, which is in the stored form, what `old` held and this version cannot express.
    fn keep_inexpressible(&self, _new: &mut Value, _old: &Value) {}

    fn to_view(&self, _object: &mut Value) {}
}
