//! Applications, as far as the controller reads and writes them.

mod application;
mod operation;
mod status;

pub use application::{Application, Automated, IgnoreRule, Spec, instance};
pub use operation::{Operation, OperationState, Origin, Phase, ResourceResult, ResultCode, SyncOperation, SyncResult};
pub use status::{Comparison, Condition, ResourceStatus, SyncStatus};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
