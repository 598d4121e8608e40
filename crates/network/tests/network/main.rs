//! Real links, rules and connections. Each test runs in network and mount namespaces of its own.

mod api;
mod exposure;
mod guests;
mod ingress;
mod machine;
mod pods;
mod protocols;
mod services;
