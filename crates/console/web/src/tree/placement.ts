import { groupBy } from "./groupBy";
import { type Host, infoOf, type Tree, type TreeNode } from "./model";
import { shownOf, workloads } from "./workloads";

export interface Placement {
  /** Absent for what waits to be scheduled. */
  host?: Host;
  guests: TreeNode[];
}

/** Each host with the pods and machines on it, by name, after those that have no host. */
export function byHost({ nodes = [], hosts = [] }: Tree): Placement[] {
  const existing = workloads(nodes).filter(({ pod }) => pod.uid);
  const groups = [...groupBy(existing, ({ pod }) => infoOf(pod, "Node") ?? "")];
  return groups
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
    .map(([name, here]) => ({
      // A pod can outlive its Node.
      host: name ? (hosts.find((host) => host.name === name) ?? { name }) : undefined,
      guests: shownOf(here),
    }));
}
