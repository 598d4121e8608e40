//! `storage.k8s.io`: classes of storage, and the objects of CSI drivers.

mod attachment;
mod class;
mod csi;

use crate::resource::Resource;
use crate::toolkit::Field;

const API_VERSION: &str = "storage.k8s.io/v1";
const NO_CSI: Option<&str> = Some("Skerry calls no CSI drivers");

pub fn resources() -> Vec<Resource> {
    vec![
        csi::driver(),
        csi::node(),
        csi::capacity(),
        class::storage_class(),
        attachment::resource(),
        class::attributes_class(),
    ]
}

/// Limits the keys and values of a map together.
fn check_total_size(map: Field) {
    const MAX_BYTES: usize = 256 * 1024;
    if map.entries().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_BYTES {
        map.too_long(MAX_BYTES);
    }
}
