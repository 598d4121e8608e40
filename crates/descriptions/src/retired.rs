//! Where retired types find their text.

pub const NOTE: &str = "This version is retired. Its fields are described as in the current one, \
    whose defaults may differ.";

/// The type `name` itself, then the names that its successor may have.
pub fn lineage(name: &str) -> impl Iterator<Item = String> {
    let (package, short_name) = name.rsplit_once('.').unwrap_or_default();
    let successors = match package.split_once("beta") {
        Some(("io.k8s.api.extensions.v1" | "io.k8s.api.apps.v1", _)) => {
            vec!["io.k8s.api.apps.v1", "io.k8s.api.networking.v1", "io.k8s.api.autoscaling.v1"]
        }
        Some((stable, _)) => vec![stable],
        None => Vec::new(),
    };
    [package].into_iter().chain(successors).map(move |package| format!("{package}.{short_name}"))
}
