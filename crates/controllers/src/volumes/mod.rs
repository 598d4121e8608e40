//! The control plane's part in persistent storage. Making, mounting and deleting folders is the nodes' part.

mod binder;
mod claim;
mod default_class;
mod ephemeral;
mod protection;
#[cfg(test)]
mod tests;
mod volume;

use crate::Context;

pub async fn run(context: &Context) {
    tokio::join!(binder::run(context), default_class::run(context), ephemeral::run(context), protection::run(context));
}
