import { polled } from "../api/live";
import type { KubeObject } from "../api/objects";
import type { Pod } from "../resource/pods";
import { parseQuantity } from "../ui/amounts";

export type Amounts = Partial<Record<"cpu" | "memory" | "pods", string>>;

export interface Node extends KubeObject {
  spec?: { unschedulable?: boolean };
  status?: {
    allocatable?: Amounts;
    conditions?: { type: string; status: string }[];
    addresses?: { type: string; address: string }[];
    nodeInfo?: { osImage: string; kubeletVersion: string; architecture: string };
  };
}

interface Metrics {
  items: (KubeObject & { usage?: Amounts; containers?: { usage: Amounts }[] })[];
}

export const metrics = polled<Metrics>(5000);

export function total(all: (Amounts | undefined)[], resource: keyof Amounts): number {
  return all.reduce((sum, amounts) => sum + parseQuantity(amounts?.[resource]), 0);
}

export function requestsOf(pod: Pod): (Amounts | undefined)[] {
  return (pod.spec?.containers ?? []).map((container) => container.resources?.requests);
}

/** Whether it is ready, and then whatever else is the matter. */
export function nodeStates({ spec, status }: Node): string[] {
  const holding = status?.conditions?.filter((condition) => condition.status === "True").map(({ type }) => type) ?? [];
  const others = holding.filter((type) => type !== "Ready");
  return [
    holding.includes("Ready") ? "Ready" : "NotReady",
    ...(spec?.unschedulable ? ["SchedulingDisabled"] : []),
    ...others,
  ];
}
