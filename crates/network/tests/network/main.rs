//! Real links, rules and connections. Each test runs in network and mount namespaces of its own.

mod api;
mod ingress;
mod machine;
mod pods;
mod services;
