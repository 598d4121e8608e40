//! The processors, and what they tell the guest about its hypervisor.

use super::{Line, on_off, word};
use crate::Error;
use crate::spec::{Domain, Feature, given};

pub fn add(line: &mut Line, domain: &Domain, kvm: bool) -> Result<(), Error> {
    let cpu = &domain.cpu;
    let [sockets, cores, threads] = [cpu.sockets, cpu.cores, cpu.threads].map(|count| count.max(1));
    line.option("-smp", format!("sockets={sockets},cores={cores},threads={threads}"));

    let model = match given(&cpu.model) {
        None | Some("host-model" | "host-passthrough") if kvm => "host",
        // All that can be emulated, but for five-level paging, which only slows a guest down.
        None | Some("host-model" | "host-passthrough") => "max,la57=off",
        Some(name) => word("the CPU model", name)?,
    };
    let mut parts = vec![model.to_owned()];
    for feature in &cpu.features {
        let wanted = !matches!(given(&feature.policy), Some("disable" | "forbid"));
        parts.push(format!("{}={}", word("the CPU feature", &feature.name)?, on_off(wanted)));
    }
    if domain.features.apic.as_ref().is_some_and(|apic| !apic.is_enabled()) {
        parts.push("apic=off".into());
    }
    if kvm {
        parts.extend(paravirtual(domain).map(str::to_owned));
        for (name, feature) in domain.features.hyperv.iter().filter(|(_, feature)| feature.is_enabled()) {
            parts.push(enlightenment(name, feature)?);
        }
    }
    line.option("-cpu", parts.join(","));
    Ok(())
}

fn paravirtual(domain: &Domain) -> impl Iterator<Item = &'static str> {
    let (features, timers) = (&domain.features, &domain.clock.timer);
    let properties = [
        (features.kvm.hidden, "kvm=off"),
        (features.apic.as_ref().is_some_and(|apic| apic.end_of_interrupt), "kvm-pv-eoi=on"),
        (features.pvspinlock.as_ref().is_some_and(|lock| !lock.is_enabled()), "kvm-pv-unhalt=off"),
        (timers.kvm.as_ref().is_some_and(|timer| !timer.is_present()), "kvmclock=off"),
        (timers.hyperv.as_ref().is_some_and(|timer| timer.is_present()), "hv-time=on"),
    ];
    properties.into_iter().filter_map(|(wanted, property)| wanted.then_some(property))
}

/// The properties for one of the interfaces that Windows expects of Hyper-V.
fn enlightenment(name: &str, feature: &Feature) -> Result<String, Error> {
    let with = |part: &Option<Box<Feature>>, property| {
        if part.as_deref().is_some_and(Feature::is_enabled) { property } else { "" }
    };
    Ok(match name {
        "evmcs" | "frequencies" | "ipi" | "reenlightenment" | "relaxed" | "reset" | "runtime" | "synic" | "vapic"
        | "vpindex" => format!("hv-{name}=on"),
        "spinlocks" => format!("hv-spinlocks={}", feature.spinlocks.unwrap_or(4096)),
        "synictimer" => format!("hv-stimer=on{}", with(&feature.direct, ",hv-stimer-direct=on")),
        "tlbflush" => {
            let direct = with(&feature.direct, ",hv-tlbflush-direct=on");
            format!("hv-tlbflush=on{direct}{}", with(&feature.extended, ",hv-tlbflush-ext=on"))
        }
        "vendorid" => match given(&feature.vendorid) {
            Some(id) if !id.contains(',') => format!("hv-vendor-id={id}"),
            id => return Err(Error::unsupported("the Hyper-V vendor ID", id.unwrap_or_default())),
        },
        _ => return Err(Error::unsupported("the Hyper-V feature", name)),
    })
}
