//! The web console in Chromium. The specs are in `crates/console/web/tests`.

use skerry_e2e::{Cluster, guest};

#[test]
fn signing_in_tables_and_nodes() {
    Cluster::start().browse("shell.spec");
}

#[test]
fn applications() {
    Cluster::start().browse("applications.spec");
}

#[test]
fn the_live_tree() {
    Cluster::start().browse("tree.spec");
}

#[test]
fn a_resources_logs_terminal_and_yaml() {
    Cluster::start().browse("resource.spec");
}

#[test]
fn a_virtual_machine() {
    let cluster = Cluster::start();
    cluster.import(guest::DISK, &guest::disk().unwrap()).unwrap();
    cluster.browse("machine.spec");
}
