//! Moves an instance to another node, as a VirtualMachineInstanceMigration asks.
//!
//! The instance's `migrationState` is the record: the write that completes it decides which pod has the guest.

mod object;
mod plan;
#[cfg(test)]
mod tests;

pub use object::{Migration, State};
pub use plan::{plan, plan_failure};
