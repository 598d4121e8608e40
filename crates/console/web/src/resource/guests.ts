import { pathOf } from "../api/kinds";
import type { Live } from "../api/live";
import { useObject } from "../api/objects";
import { isA, MACHINE, type Shaped, type Subject } from "./subject";

export interface Volume {
  name: string;
  containerDisk?: { image: string };
  persistentVolumeClaim?: { claimName: string };
  emptyDisk?: { capacity: string };
}

export interface GuestSpec {
  domain: {
    cpu?: { sockets?: number; cores?: number; threads?: number };
    memory?: { guest?: string };
    resources?: { requests?: { memory?: string } };
  };
  volumes: Volume[];
}

export type Instance = Shaped<GuestSpec, { nodeName: string; interfaces: { ipAddress?: string }[] }>;

const INSTANCES = { group: "kubevirt.io", version: "v1", plural: "virtualmachineinstances" };

/** A machine's instance, which is null while it has none; or the instance itself. */
export function useInstance({ kind, object }: Subject): Live<Instance | null> {
  const { namespace, name } = object.metadata;
  const owned = useObject<Instance>(isA(kind, MACHINE) ? pathOf(INSTANCES, namespace) : null, name);
  return isA(kind, MACHINE) ? owned : { data: object };
}
