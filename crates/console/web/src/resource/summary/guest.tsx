import type { ReactNode } from "react";

import { formatBytes, parseQuantity } from "../../ui/amounts";
import { type GuestSpec, useInstance, type Volume } from "../guests";
import { isA, MACHINE, type Shaped, type Subject } from "../subject";
import { Entries, Facts, linkTo, ResourceLink } from "./parts";
import { PodList } from "./PodList";

type Machine = Shaped<{ runStrategy: string; instancetype: { name: string }; template: { spec?: GuestSpec } }>;

/** Shows the hardware that the guest runs with, or else what it would start with. */
export function GuestDetails(subject: Subject<Machine>): ReactNode {
  const { metadata, spec } = subject.object;
  const instance = useInstance(subject).data;
  const { domain, volumes } = instance?.spec ?? spec?.template?.spec ?? {};
  const { sockets = 1, cores = 1, threads = 1 } = domain?.cpu ?? {};
  const memory = domain?.memory?.guest ?? domain?.resources?.requests?.memory;
  return (
    <>
      <Facts
        facts={{
          "Run strategy": spec?.runStrategy,
          Instancetype: spec?.instancetype?.name,
          Processors: domain?.cpu && sockets * cores * threads,
          Memory: memory && formatBytes(parseQuantity(String(memory))),
          Address: instance?.status?.interfaces?.[0]?.ipAddress,
          Node: linkTo("Node", instance?.status?.nodeName),
          Instance: instance && isA(subject.kind, MACHINE) && (
            <ResourceLink
              group="kubevirt.io"
              kind="VirtualMachineInstance"
              namespace={metadata.namespace}
              name={metadata.name}
            />
          ),
        }}
      />
      <Entries
        title="Disks"
        items={volumes?.map((volume) => (
          <Disk volume={volume} namespace={metadata.namespace} />
        ))}
      />
      {instance && <PodList {...subject} />}
    </>
  );
}

function Disk({ volume: { name, ...source }, namespace }: { volume: Volume; namespace?: string }): ReactNode {
  const detail = source.containerDisk?.image ?? source.emptyDisk?.capacity;
  return (
    <div className="toolbar">
      <strong>{name}</strong>
      {detail && <code>{detail}</code>}
      {linkTo("PersistentVolumeClaim", source.persistentVolumeClaim?.claimName, namespace)}
      <span className="spacer" />
      <span className="chip">{Object.keys(source)[0]}</span>
    </div>
  );
}
