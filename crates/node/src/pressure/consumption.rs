//! Measures what a pod uses of one resource.

use std::collections::HashMap;
use std::sync::Arc;

use skerry_runtime::tree::{self, DiskUsage};

use super::Signal;
use crate::context::Context;
use crate::pod::Pod;
use crate::pod::volume::PodDir;
use crate::pod::volume::spec::Source;
use crate::residents::Resident;
use crate::vm;

/// Amounts by the name of the container or the volume.
pub struct Consumption {
    pub pod: Arc<Pod>,
    pub containers: HashMap<String, u64>,
    /// Only the emptyDirs on disk. Those in memory count as their writers' memory, and cannot outgrow their limit.
    pub volumes: HashMap<String, u64>,
}

impl Consumption {
    /// Blocks, and for a disk as long as it takes to visit each of the pod's files.
    pub fn measure(context: &Context, resident: &Resident, signal: Signal) -> Self {
        let pod = resident.pod.clone();
        let amount: fn(DiskUsage) -> u64 = match signal {
            Signal::NodeSpace | Signal::ImageSpace => |usage| usage.bytes,
            Signal::NodeInodes | Signal::ImageInodes => |usage| usage.inodes,
            Signal::Memory => {
                let running = resident.running();
                let containers =
                    running.filter_map(|(it, task)| Some((it.name.clone(), task.usage()?.working_set_bytes)));
                return Self { pod, containers: containers.collect(), volumes: HashMap::new() };
            }
        };
        let dir = PodDir::of(context, &pod);
        let mut containers: HashMap<_, _> =
            resident.runs().map(|(it, task)| (it.name.clone(), amount(task.disk_usage()))).collect();
        // A guest's overlays are to QEMU what its writable layer is to another container.
        if let Some(qemu) = pod.mains().find(|index| vm::instance_of(&pod, *index).is_some()) {
            *containers.entry(pod.container(qemu).name.clone()).or_default() += amount(tree::disk_usage(&dir.guest()));
        }
        let volumes =
            pod.spec.volumes.iter().filter(|it| matches!(&it.source, Source::EmptyDir(dir) if dir.is_on_disk()));
        let volumes = volumes.map(|it| (it.name.clone(), amount(tree::disk_usage(&dir.root(it))))).collect();
        Self { pod, containers, volumes }
    }

    pub fn total(&self) -> u64 {
        self.containers.values().chain(self.volumes.values()).sum()
    }
}
