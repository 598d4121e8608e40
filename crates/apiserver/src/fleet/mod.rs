//! What it takes for several machines to be one cluster.

mod enrolment;
mod join_tokens;
pub mod keys;
mod membership;
mod nodes;
pub mod presence;
mod routes;

pub use enrolment::{Admission, Applicant, enrol_server};
pub use join_tokens::JOIN_TOKEN_TYPE;
pub use membership::{IDENTITY, Member, check_membership, fingerprint, revocation};
pub use nodes::Nodes;
pub use routes::FleetConfig;
pub(crate) use routes::Routes;
