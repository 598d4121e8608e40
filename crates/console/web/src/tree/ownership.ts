import { type Branch, inReadingOrder, resourceBranch } from "./branch";
import { infoOf, severity, type Tree, type TreeNode } from "./model";
import { outline, type Row } from "./outline";

/** Deeper objects hang beside their owners, so that a long chain still fits. */
const DEEPEST = 12;

/** The application with all that it owns, and then the orphans. */
export function byOwnership({ nodes = [], orphanedNodes = [] }: Tree): Branch[] {
  const roots: Branch[] = [
    { key: "application", subject: { type: "application" }, children: forest(nodes) },
    { key: "orphans", subject: { type: "heading", topic: "orphans" }, children: forest(orphanedNodes, "Orphaned") },
  ];
  return roots.filter((root) => root.children.length > 0);
}

function forest(nodes: TreeNode[], remark?: string): Branch[] {
  const rows = outline(nodes.toSorted(inReadingOrder));
  const owners = new Set(rows.map((row) => row.parent));
  const [roots, below] = [[] as Branch[], new Map<Row | undefined, Branch[]>()];
  for (const row of rows) {
    const siblings = below.get(row.parent) ?? roots;
    const branch = resourceBranch(row.node, [], { remark, isRetired: !owners.has(row) && isSuperseded(row) });
    siblings.push(branch);
    below.set(row, row.depth < DEEPEST ? branch.children : siblings);
  }
  return roots;
}

function isSuperseded({ node, parent }: Row): boolean {
  if (node.kind !== "ReplicaSet" || !parent || severity(node.health?.status) > 0) return false;
  return infoOf(node, "Revision") !== infoOf(parent.node, "Revision");
}
