//! The board: chipset, memory, firmware and clock.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::json;

use super::{Line, Resolved, escape, on_off, word};
use crate::Error;
use crate::spec::{Clock, Domain, Efi, Feature, given};

const MIB: u128 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Chipset {
    Q35,
    I440fx,
}

pub fn add(line: &mut Line, domain: &Domain, resolved: &Resolved) -> Result<Chipset, Error> {
    let name = word("the machine type", given(&domain.machine.r#type).unwrap_or("q35"))?;
    let chipset = match name {
        _ if name == "q35" || name.starts_with("pc-q35-") => Chipset::Q35,
        _ if name == "pc" || name.starts_with("pc-i440fx-") => Chipset::I440fx,
        _ => return Err(Error::unsupported("the machine type", name)),
    };
    let secure_boot = domain.firmware.bootloader.efi.as_ref().is_some_and(Efi::is_secure);
    if secure_boot && chipset != Chipset::Q35 {
        return Err(Error::invalid("Secure Boot needs a q35 machine"));
    }
    line.option("-machine", format!("{name},{}", properties(domain, resolved, secure_boot).join(",")));
    // The emulator's cache of translated code is charged to the pod, and would otherwise grow to 1 GiB.
    line.option("-accel", if resolved.kvm { "kvm" } else { "tcg,tb-size=64" });
    line.option("-m", format!("{}M", mebibytes(domain)?));
    if secure_boot {
        line.option("-global", "driver=cfi.pflash01,property=secure,value=on");
    }
    boot(line, domain, resolved);
    identity(line, domain);
    clock(line, &domain.clock, resolved)?;
    Ok(chipset)
}

fn properties(domain: &Domain, resolved: &Resolved, secure_boot: bool) -> Vec<String> {
    let Domain { features, clock, firmware, .. } = domain;
    let switches = [
        ("dump-guest-core", Some(false)),
        ("vmport", Some(false)),
        ("acpi", features.acpi.as_ref().map(Feature::is_enabled)),
        ("smm", secure_boot.then_some(true).or(features.smm.as_ref().map(Feature::is_enabled))),
        ("hpet", clock.timer.hpet.as_ref().map(|timer| timer.is_present())),
        ("pit", clock.timer.pit.as_ref().map(|timer| timer.is_present())),
        // This makes the BIOS write to the serial port, and leaves the screen as it is.
        ("graphics", firmware.bootloader.bios.as_ref().filter(|bios| bios.use_serial).map(|_| false)),
    ];
    let switches = switches.into_iter().filter_map(|(name, on)| Some(format!("{name}={}", on_off(on?))));
    switches.chain(resolved.flash.as_ref().map(|_| "pflash0=efi-code,pflash1=efi-variables".to_owned())).collect()
}

fn mebibytes(domain: &Domain) -> Result<u128, Error> {
    let bytes = domain.guest_memory().and_then(|memory| u128::try_from(memory.to_units()).ok());
    bytes.filter(|bytes| *bytes > 0).map(|bytes| bytes.div_ceil(MIB)).ok_or(Error::invalid("the guest has no memory"))
}

fn boot(line: &mut Line, domain: &Domain, resolved: &Resolved) {
    if let Some(flash) = &resolved.flash {
        for (name, path, read_only) in [("efi-code", &flash.code, true), ("efi-variables", &flash.variables, false)] {
            let node = json!({"driver": "file", "node-name": name, "filename": path, "read-only": read_only});
            line.option("-blockdev", node.to_string());
        }
    }
    let kernel_args = domain.firmware.kernel_boot.as_ref().and_then(|boot| given(&boot.kernel_args));
    let direct = [("-kernel", given(&resolved.kernel)), ("-initrd", given(&resolved.initrd)), ("-append", kernel_args)];
    for (option, value) in direct {
        if let Some(value) = value {
            line.option(option, value);
        }
    }
    line.option("-boot", "strict=on");
}

/// What the guest reads from SMBIOS.
fn identity(line: &mut Line, domain: &Domain) {
    if let Some(uuid) = given(&domain.firmware.uuid) {
        line.option("-uuid", uuid);
    }
    let mut table = |kind: u8, fields: &[(&str, &Option<String>)]| {
        let fields =
            fields.iter().filter_map(|(name, text)| Some(format!("{name}={}", escape(given(text)?)))).join(",");
        if !fields.is_empty() {
            line.option("-smbios", format!("type={kind},{fields}"));
        }
    };
    table(1, &[("serial", &domain.firmware.serial)]);
    if let Some(chassis) = &domain.chassis {
        let fields = [
            ("manufacturer", &chassis.manufacturer),
            ("version", &chassis.version),
            ("serial", &chassis.serial),
            ("asset", &chassis.asset),
            ("sku", &chassis.sku),
        ];
        table(3, &fields);
    }
}

fn clock(line: &mut Line, clock: &Clock, resolved: &Resolved) -> Result<(), Error> {
    let mut rtc = format!("base={}", clock_base(clock, resolved.now)?);
    if let Some(timer) = &clock.timer.rtc {
        if given(&timer.tick_policy) == Some("catchup") {
            rtc.push_str(",driftfix=slew");
        }
        if given(&timer.track) == Some("guest") {
            rtc.push_str(",clock=vm");
        }
    }
    line.option("-rtc", rtc);
    let pit_policy = clock.timer.pit.as_ref().and_then(|timer| given(&timer.tick_policy));
    if let Some(policy @ ("delay" | "discard")) = pit_policy.filter(|_| resolved.kvm) {
        line.option("-global", format!("kvm-pit.lost_tick_policy={policy}"));
    }
    Ok(())
}

/// What the hardware clock shows at the start.
fn clock_base(clock: &Clock, now: Timestamp) -> Result<String, Error> {
    let offset = match given(&clock.timezone) {
        Some(name) => {
            let zone = TimeZone::get(name).map_err(|_| Error::unsupported("the time zone", name))?;
            zone.to_offset(now).seconds().into()
        }
        None => clock.utc.as_ref().map_or(0, |utc| utc.offset_seconds),
    };
    if offset == 0 {
        return Ok("utc".into());
    }
    let start = now.checked_add(SignedDuration::from_secs(offset));
    let start = start.map_err(|_| Error::unsupported("the clock offset", &offset.to_string()))?;
    Ok(start.strftime("%Y-%m-%dT%H:%M:%S").to_string())
}
