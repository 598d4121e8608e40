//! codec/yaml
