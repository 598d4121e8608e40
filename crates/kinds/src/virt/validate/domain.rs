//! The virtual hardware, apart from disks and interfaces.

use super::storage::check_image;
use crate::formats::{self, ensure};
use crate::quantities;
use crate::toolkit::{Field, Json, Seen};
use crate::virt::support;

/// The most that QEMU gives a PC without an interrupt remapper.
pub const MAX_PROCESSORS: i64 = 255;
const MIN_MEMORY_BYTES: i128 = 1_000_000;
const MAX_MEMORY_BYTES: i128 = 1 << 44;

pub fn check_domain(domain: Field) {
    domain.field("machine.type").format(machine_type);
    check_processors(domain.field("cpu"));
    check_resources(domain);
    check_firmware(domain.field("firmware"));
    let chassis = domain.field("chassis");
    chassis.entries().for_each(|(name, _)| _ = chassis.field(name).max_bytes(256).format(one_line));
    check_clock(domain.field("clock"));
    domain.field("features.hyperv.spinlocks.spinlocks").between(4096, u32::MAX.into());
    domain.field("features.hyperv.vendorid.vendorid").max_bytes(12).format(qemu_name);
    domain.with("devices.watchdog", |watchdog| {
        watchdog.field("name").required();
        watchdog.field("i6300esb.action").one_of(&["poweroff", "reset", "shutdown"]);
    });
    let mut inputs = Seen::new();
    domain.each("devices.inputs", |input| {
        input.field("name").required().unique(&mut inputs);
        input.field("type").one_of(&["tablet"]);
        input.field("bus").one_of(&["usb", "virtio"]);
    });
}

/// A name that QEMU reads in a list of options.
pub fn qemu_name(text: &str) -> Result<(), String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte));
    ensure(is_plain, "must consist of alphanumeric characters, '-', '_', '.' or '+'")
}

pub fn machine_type(text: &str) -> Result<(), String> {
    qemu_name(text)?;
    let is_known = matches!(text, "q35" | "pc") || text.starts_with("pc-q35-") || text.starts_with("pc-i440fx-");
    ensure(is_known, "must be q35 or pc, or a version of either, such as pc-q35-9.2 or pc-i440fx-9.2")
}

fn check_processors(cpu: Field) {
    let counts = ["sockets", "cores", "threads"].map(|name| cpu.field(name).between(1, MAX_PROCESSORS).value.as_i64());
    let counts = counts.into_iter().flatten().filter(|count| (1..=MAX_PROCESSORS).contains(count));
    if counts.product::<i64>() > MAX_PROCESSORS {
        cpu.forbidden(&format!("sockets, cores and threads may make at most {MAX_PROCESSORS} processors"));
    }
    cpu.field("model").format(qemu_name);
    cpu.each("features", |feature| {
        feature.field("name").required().format(qemu_name);
        feature.field("policy").one_of(&["disable", "forbid", "force", "optional", "require"]);
    });
}

pub fn check_memory_amount(amount: Field) {
    let bytes = quantities::parse(amount.value).map(|quantity| quantity.to_units());
    if bytes.is_some_and(|bytes| !(MIN_MEMORY_BYTES..=MAX_MEMORY_BYTES).contains(&bytes)) {
        amount.invalid("must be between 1M and 16Ti");
    }
}

fn check_resources(domain: Field) {
    let (requests, limits) = (domain.field("resources.requests"), domain.field("resources.limits"));
    let check_within_limit = |amount: Field, name: &str| {
        let limit = limits.value.get(name).map(quantities::milli);
        if limit.is_some_and(|limit| quantities::milli(amount.value) > limit) {
            amount.invalid(&format!("must be less than or equal to the {name} limit"));
        }
    };
    for list in [requests, limits] {
        for (name, _) in list.entries() {
            match name {
                "memory" => check_memory_amount(list.field(name)),
                "cpu" | "ephemeral-storage" => quantities::check_non_negative(list.field(name)),
                _ => list.key(name).forbidden(&support::refusal(&format!("the resource {name}"))),
            }
        }
    }
    requests.entries().for_each(|(name, _)| check_within_limit(requests.field(name), name));
    // Where the two are equal, the request has been judged for both.
    let guest = domain.field("memory.guest");
    if *guest.value != requests.value["memory"] {
        check_memory_amount(guest);
        check_within_limit(guest, "memory");
    }
}

fn uuid(text: &str) -> Result<(), String> {
    let is_hex = text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    ensure(is_hex && text.split('-').map(str::len).eq([8, 4, 4, 4, 12]), "must be a UUID")
}

fn one_line(text: &str) -> Result<(), String> {
    ensure(!text.chars().any(char::is_control), "must hold only printable characters")
}

fn check_firmware(firmware: Field) {
    firmware.field("uuid").format(uuid);
    firmware.field("serial").max_bytes(256).format(one_line);
    let bootloader = firmware.field("bootloader");
    if bootloader.count_set(&["bios", "efi"]) > 1 {
        bootloader.forbidden("bios and efi are mutually exclusive");
    }
    firmware.with("kernelBoot", check_kernel_boot);
}

/// What only an instance must meet. A template may leave it to a preset, an instancetype or a preference.
pub fn check_complete(domain: Field) {
    if !domain.value.has("memory.guest") {
        domain.field("resources.requests.memory").missing("set this or spec.domain.memory.guest");
    }
    let is_on = |path, switch| domain.value.has(path) && domain.value.at(path)[switch] != false;
    let can_be_secure = is_on("features.smm", "enabled") && domain.value.text("machine.type").contains("q35");
    if is_on("firmware.bootloader.efi", "secureBoot") && !can_be_secure {
        let detail = "Secure Boot, which is on unless set to false, needs features.smm and a q35 machine";
        domain.field("firmware.bootloader.efi.secureBoot").forbidden(detail);
    }
}

fn check_kernel_boot(boot: Field) {
    let arguments = boot.field("kernelArgs").max_bytes(4096).format(one_line);
    let container = boot.field("container");
    if !container.is_set() {
        arguments.forbid("cannot be given without a container that holds the kernel");
        return;
    }
    check_image(container);
    if container.count_set(&["kernelPath", "initrdPath"]) == 0 {
        container.missing("at least one of kernelPath and initrdPath must be set");
    }
    for path in ["kernelPath", "initrdPath"] {
        container.field(path).format(absolute_path);
    }
}

pub fn absolute_path(text: &str) -> Result<(), String> {
    ensure(text.starts_with('/'), "must be an absolute path")?;
    one_line(text)?;
    formats::no_backsteps(text)
}

fn check_clock(clock: Field) {
    if clock.count_set(&["utc", "timezone"]) > 1 {
        clock.forbidden("utc and timezone are mutually exclusive");
    }
    clock.field("timezone").format(|zone| {
        let is_name = zone.split('/').all(|part| !part.is_empty() && !part.contains('.') && qemu_name(part).is_ok());
        ensure(is_name, "must be the name of a time zone, such as Europe/Oslo")
    });
    clock.field("timer.hpet.tickPolicy").one_of(&["catchup", "delay", "discard", "merge"]);
    clock.field("timer.pit.tickPolicy").one_of(&["catchup", "delay", "discard"]);
    clock.field("timer.rtc.tickPolicy").one_of(&["catchup", "delay"]);
    clock.field("timer.rtc.track").one_of(&["guest", "wall"]);
}
