//! codec/protobuf
