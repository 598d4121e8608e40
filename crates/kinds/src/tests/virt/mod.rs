//! What the tables of cases cannot say about KubeVirt's kinds.

mod presets;
mod versions;
