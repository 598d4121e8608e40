import type { Health, HealthStatus, ResourceName } from "../api/argo";

/** Argo CD's ApplicationTree. Empty fields are left out. */
export interface Tree {
  nodes?: TreeNode[];
  orphanedNodes?: TreeNode[];
  hosts?: Host[];
}

/** An object. One that is desired but absent has no uid. */
export interface TreeNode extends ResourceName {
  uid?: string;
  parentRefs?: (ResourceName & { uid?: string })[];
  info?: { name: string; value?: string }[];
  networkingInfo?: {
    labels?: Record<string, string>;
    targetLabels?: Record<string, string>;
    targetRefs?: ResourceName[];
    ingress?: { ip?: string; hostname?: string }[];
    externalURLs?: string[];
  };
  images?: string[];
  health?: Health;
  createdAt?: string;
}

export interface Host {
  name: string;
  resourcesInfo?: HostResource[];
  systemInfo?: { operatingSystem?: string; architecture?: string; kubeletVersion?: string };
  labels?: Record<string, string>;
}

/** All amounts are in thousandths, bytes too. */
export interface HostResource {
  resourceName: string;
  requestedByApp?: number;
  requestedByNeighbors?: number;
  capacity?: number;
}

/** From best to worst. */
export const HEALTHS: HealthStatus[] = ["Healthy", "Suspended", "Progressing", "Missing", "Degraded", "Unknown"];

export function infoOf(node: TreeNode, name: string): string | undefined {
  return node.info?.find((item) => item.name === name)?.value;
}

/** 0 for what needs no attention, and higher the worse it is. */
export function severity(health: HealthStatus = "Healthy"): number {
  return Math.max(0, HEALTHS.indexOf(health) - HEALTHS.indexOf("Suspended"));
}

export function isPod(node: ResourceName): boolean {
  return !node.group && node.kind === "Pod";
}

export function isMachine(node: ResourceName): boolean {
  return node.group === "kubevirt.io" && ["VirtualMachine", "VirtualMachineInstance"].includes(node.kind);
}
