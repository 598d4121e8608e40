import type { ReactNode } from "react";

import { formatBytes, formatCores, parseQuantity } from "../../ui/amounts";
import type { Shaped, Subject } from "../subject";
import { Facts, linkTo } from "./parts";

type ClusterNode = Shaped<
  { unschedulable: boolean; podCIDR: string; taints: { key: string; value?: string; effect: string }[] },
  { addresses: { address: string }[]; allocatable: Record<string, string>; nodeInfo: Record<string, string> }
>;

type Claim = Shaped<
  {
    storageClassName: string;
    volumeName: string;
    accessModes: string[];
    resources: { requests?: { storage?: string } };
  },
  { capacity: { storage?: string } }
>;

export function NodeDetails({ object: { spec = {}, status = {} } }: Subject<ClusterNode>): ReactNode {
  const { allocatable = {}, nodeInfo = {} } = status;
  return (
    <Facts
      facts={{
        Scheduling: spec.unschedulable && "Cordoned: it takes no new pods",
        Taints: spec.taints?.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`).join(", "),
        Addresses: status.addresses?.map(({ address }) => address).join(", "),
        "Pod network": spec.podCIDR,
        Processors: allocatable.cpu && formatCores(parseQuantity(allocatable.cpu)),
        Memory: allocatable.memory && formatBytes(parseQuantity(allocatable.memory)),
        "Room for pods": allocatable.pods,
        System: [nodeInfo.osImage, nodeInfo.architecture].filter(Boolean).join(", "),
        Kernel: nodeInfo.kernelVersion,
        Runtime: nodeInfo.containerRuntimeVersion,
        Version: nodeInfo.kubeletVersion,
      }}
    />
  );
}

export function ClaimDetails({ object: { spec = {}, status } }: Subject<Claim>): ReactNode {
  return (
    <Facts
      facts={{
        Requested: spec.resources?.requests?.storage,
        Capacity: status?.capacity?.storage,
        Access: spec.accessModes?.join(", "),
        "Storage class": spec.storageClassName,
        Volume: linkTo("PersistentVolume", spec.volumeName),
      }}
    />
  );
}
