//! Each starts its cluster, does its work, and fails unless the results are right.

mod churn;
mod control_plane;
mod ingress;
mod largest;
mod node;

use anyhow::{Result, bail};

use crate::Figures;
use crate::cluster::Subject;

pub async fn run(name: &str, subject: Subject) -> Result<Figures> {
    let figures = match name {
        "control-plane" => control_plane::run(subject, 1).await?,
        "growth" => control_plane::run(subject, 10).await?,
        "node" => node::run(subject).await?,
        "largest" => largest::run().await?,
        "ingress" => ingress::run(subject).await?,
        "churn" => churn::run().await?,
        _ => bail!("there is no scenario {name:?}"),
    };
    Ok(figures.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

type Found = Vec<(&'static str, f64)>;
