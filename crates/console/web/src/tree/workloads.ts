import { inReadingOrder } from "./branch";
import { isMachine, isPod, type TreeNode } from "./model";

export interface Workload {
  pod: TreeNode;
  /** The pod, or the virtual machine that it runs. */
  shown: TreeNode;
}

export function workloads(nodes: TreeNode[]): Workload[] {
  const machines = new Map(nodes.filter((node) => node.uid && isMachine(node)).map((node) => [node.uid, node]));
  const machineAbove = (node: TreeNode) => node.parentRefs?.map(({ uid }) => machines.get(uid)).find(Boolean);
  const all = nodes.filter(isPod).map((pod) => {
    const instance = machineAbove(pod);
    return { pod, shown: instance ? (machineAbove(instance) ?? instance) : pod };
  });
  return all.sort((a, b) => inReadingOrder(a.shown, b.shown));
}

/** A machine appears once, even while an old launcher pod lingers. */
export function shownOf(some: Workload[]): TreeNode[] {
  return [...new Set(some.map(({ shown }) => shown))];
}
