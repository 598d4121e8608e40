//! Python's clients manage a Deployment from creation to deletion.

use skerry_e2e::{Cluster, python};

fn manage_a_deployment(packages: &[&str], api: &str) {
    let python = python::with(packages).expect("Python and its client");
    let cluster = Cluster::without_node();
    cluster.write("deployment.py", include_str!("deployment.py"));
    assert_eq!(cluster.run(&format!("'{}' deployment.py {api}", python.display())), "deleted");
    cluster.wait_until_gone("deployments,replicasets,pods");
}

#[test]
fn the_client_of_2018_manages_an_old_deployment() {
    manage_a_deployment(python::CLIENT_OF_2018, "ExtensionsV1beta1Api");
}

#[test]
fn the_client_of_today_manages_a_deployment() {
    manage_a_deployment(python::CLIENT_OF_TODAY, "AppsV1Api");
}
