//! Shapes a new VirtualMachineInstance by the presets of its namespace.

use serde_json::Value;
use skerry_kinds::virt;
use skerry_schema::field::FieldErrors;

use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::storage::{Parts, Span};
use crate::value::ValueExt;

const PRESETS: &str = "virtualmachineinstancepresets.kubevirt.io";

pub fn admit(call: &Call, instance: &mut Value) -> Result<()> {
    let (stored, _) = call.cluster.cache.collection(PRESETS).list(&Span::namespace(call.namespace()));
    let presets = stored.iter().map(|preset| preset.parse(Parts::UNMANAGED)).collect::<Result<Vec<Value>, _>>()?;
    let (wire, mut errors) = (&call.served().wire, FieldErrors::default());
    virt::preset::apply(instance, &presets, &mut errors);
    if wire.api_version == virt::RETIRED_VERSION {
        virt::default_memory(instance);
    }
    ApiError::check(wire.subject(instance["metadata"]["name"].text()), &errors)
}
