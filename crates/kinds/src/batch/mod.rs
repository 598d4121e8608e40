//! The `batch` group.

mod cron_job;
mod job;
pub mod schedule;

use crate::resource::Resource;

pub fn resources() -> Vec<Resource> {
    vec![cron_job::resource(), job::resource()]
}
