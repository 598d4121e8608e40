import { matches } from "../ui/fields";
import { type Branch, nodeOf } from "./branch";
import { infoOf, type TreeNode } from "./model";

/** An empty field matches all. */
export interface Filter {
  text: string;
  kind: string;
  health: string;
}

export function isNarrowing({ text, kind, health }: Filter): boolean {
  return Boolean(text.trim() || kind || health);
}

export function admits({ text, kind, health }: Filter, node: TreeNode): boolean {
  if ((kind && node.kind !== kind) || (health && node.health?.status !== health)) return false;
  return matches(text, node.kind, node.name, infoOf(node, "Status Reason"), ...(node.images ?? []));
}

/** The matches with their ancestors. */
export function filtered(branches: Branch[], filter: Filter): Branch[] {
  if (!isNarrowing(filter)) return branches;
  return branches.flatMap((branch) => {
    const [node, children] = [nodeOf(branch), filtered(branch.children, filter)];
    return children.length > 0 || (node && admits(filter, node)) ? [{ ...branch, children }] : [];
  });
}
