//! The messages whose JSON form is not their fields. `required` makes prost write zero values, as upstream does.

use prost::Message;

#[derive(Message)]
pub(super) struct Envelope {
    #[prost(message, required, tag = 1)]
    pub type_meta: TypeMeta,
    #[prost(bytes = "vec", required, tag = 2)]
    pub raw: Vec<u8>,
    #[prost(string, required, tag = 3)]
    pub content_encoding: String,
    #[prost(string, required, tag = 4)]
    pub content_type: String,
}

#[derive(Message)]
pub(super) struct TypeMeta {
    #[prost(string, required, tag = 1)]
    pub api_version: String,
    #[prost(string, required, tag = 2)]
    pub kind: String,
}

#[derive(Message)]
pub(super) struct WatchEvent {
    #[prost(string, required, tag = 1)]
    pub event_type: String,
    #[prost(message, required, tag = 2)]
    pub object: Raw,
}

/// JSON, or in a [`WatchEvent`] an enveloped object.
#[derive(Message)]
pub(super) struct Raw {
    #[prost(bytes = "vec", required, tag = 1)]
    pub content: Vec<u8>,
}

#[derive(Message)]
pub(super) struct Timestamp {
    #[prost(int64, required, tag = 1)]
    pub seconds: i64,
    #[prost(int32, required, tag = 2)]
    pub nanos: i32,
}

#[derive(Message)]
pub(super) struct Quantity {
    #[prost(string, optional, tag = 1)]
    pub text: Option<String>,
}

#[derive(Message)]
pub(super) struct IntOrString {
    #[prost(bool, required, tag = 1)]
    pub is_text: bool,
    #[prost(int32, required, tag = 2)]
    pub number: i32,
    #[prost(string, required, tag = 3)]
    pub text: String,
}
