//! QEMU's command line, as a pure function of a spec and the files that were found or made for it.
//!
//! A user's text reaches QEMU only inside JSON, through [`escape`] or [`word`], or as a whole argument.

mod cpu;
mod devices;
mod drives;
mod machine;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::disks::Chain;
use crate::sockets::{IN_CONTAINER, MONITOR};
use crate::spec::Instance;
use crate::{Error, Link};

/// What the spec leaves to the host. Paths are as QEMU sees them.
#[derive(Debug, Default)]
pub struct Resolved {
    /// By the disk's name.
    pub disks: BTreeMap<String, Chain>,
    pub kernel: Option<String>,
    pub initrd: Option<String>,
    pub flash: Option<Flash>,
    pub link: Option<Link>,
    pub kvm: bool,
    pub now: jiff::Timestamp,
}

/// EFI firmware.
#[derive(Debug)]
pub struct Flash {
    pub code: String,
    pub variables: String,
}

pub fn arguments(instance: &Instance, resolved: &Resolved) -> Result<Vec<String>, Error> {
    let Instance { metadata, spec } = instance;
    let mut line = Line(vec!["-nodefaults".into(), "-no-user-config".into()]);
    line.option("-name", format!("guest={}/{}", escape(&metadata.namespace), escape(&metadata.name)));
    line.option("-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
    line.option("-chardev", format!("socket,id=monitor,path={IN_CONTAINER}/{MONITOR},server=on,wait=off"));
    line.option("-mon", "chardev=monitor,mode=control");
    if spec.starts_paused() {
        line.0.push("-S".into());
    }
    let chipset = machine::add(&mut line, &spec.domain, resolved)?;
    cpu::add(&mut line, &spec.domain, resolved.kvm)?;
    // The interface comes first, so that its slot, and with it its name in the guest, does not depend on the disks.
    devices::add(&mut line, &spec.domain.devices, resolved.link.as_ref())?;
    drives::add(&mut line, &spec.domain.devices, &resolved.disks, chipset)?;
    match line.0.iter().find(|argument| argument.contains('\0')) {
        Some(argument) => Err(Error::unsupported("the NUL character in", argument)),
        None => Ok(line.0),
    }
}

struct Line(Vec<String>);

impl Line {
    fn option(&mut self, name: &str, value: impl Into<String>) {
        self.0.extend([name.to_owned(), value.into()]);
    }

    /// Adds a device, without the properties that are null.
    fn device(&mut self, mut properties: Value) {
        if let Value::Object(properties) = &mut properties {
            properties.retain(|_, value| !value.is_null());
        }
        self.option("-device", properties.to_string());
    }
}

/// Makes text one value in a list of `key=value` pairs.
fn escape(text: &str) -> String {
    text.replace(',', ",,")
}

/// Checks a name for a place where QEMU has no escaping.
fn word<'a>(what: &'static str, text: &'a str) -> Result<&'a str, Error> {
    let plain = text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    // Given `help`, QEMU prints a list and exits as if the guest had powered off.
    if plain && text != "help" { Ok(text) } else { Err(Error::unsupported(what, text)) }
}

fn on_off(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}
