//! The real binary, driven by real clients. `cargo xtask test` runs these.

mod admission;
mod api;
mod authentication;
mod authorization;
mod command;
mod deployments;
mod durability;
mod garbage;
mod images;
mod ingress;
mod invalid;
mod legacy;
mod manifests;
mod network;
mod pod_failures;
mod pod_settings;
mod pods;
mod registry;
mod restart;
mod sandbox;
mod scheduling;
mod story;
mod supervisor;
mod volumes;
