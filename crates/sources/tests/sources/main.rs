//! Sources against the real git, sshd, helm and kustomize, with all servers on loopback.

mod charts;
mod directories;
mod helm;
mod kustomize;
mod limits;
mod revisions;
mod support;
mod transports;
