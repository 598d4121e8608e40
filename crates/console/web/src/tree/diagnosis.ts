import { infoOf, severity, type TreeNode } from "./model";
import { outline, type Row } from "./outline";

/**
 * The cause that `skerry tree` names. It is a fault with none below it: under the worst root, the worst, then the
 * deepest, then the first. Only roots decide an application's health, so a fault under a healthy one is no cause.
 */
export function deepestCause(nodes: TreeNode[]): TreeNode | undefined {
  const rows = outline(nodes);
  const explained = new Set<Row>();
  for (const row of rows.toReversed()) {
    if (row.parent && (explained.has(row) || fault(row) > 0)) explained.add(row.parent);
  }
  const candidates = [];
  let root = 0;
  for (const row of rows) {
    const own = fault(row);
    if (!row.parent) root = own;
    if (root > 0 && own > 0 && !explained.has(row)) candidates.push({ root, own, ...row });
  }
  return candidates.sort((a, b) => b.root - a.root || b.own - a.own || b.depth - a.depth)[0]?.node;
}

function fault({ node, parent }: Row): number {
  // The pod of a Job is Progressing as long as it runs, which explains nothing.
  const isAtWork = infoOf(node, "Status Reason") === "Running" && /^(\d+)\/\1$/.test(infoOf(node, "Containers") ?? "");
  return node.health?.status === "Progressing" && isAtWork && parent ? 0 : severity(node.health?.status);
}

/** A pod's reason, and the message of anything that is not healthy. */
export function detailOf(node: TreeNode): string {
  const [reason, restarts] = [infoOf(node, "Status Reason"), infoOf(node, "Restart Count")];
  const message = node.health?.status !== "Healthy" && node.health?.message?.trim();
  return [reason && restarts ? `${reason} (restarts: ${restarts})` : reason, message].filter(Boolean).join(": ");
}
