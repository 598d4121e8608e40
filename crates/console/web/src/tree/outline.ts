import type { TreeNode } from "./model";

export interface Row {
  node: TreeNode;
  depth: number;
  parent?: Row;
}

/** Each node once, after one of its owners, in the order of `skerry tree`. A cycle is cut at one of its members. */
export function outline(nodes: TreeNode[]): Row[] {
  const children = new Map<string | undefined, TreeNode[]>(nodes.flatMap(({ uid }) => (uid ? [[uid, []]] : [])));
  const roots: TreeNode[] = [];
  for (const node of nodes) {
    const families = (node.parentRefs ?? []).map(({ uid }) => children.get(uid)).filter((family) => !!family);
    for (const family of families.length > 0 ? families : [roots]) family.push(node);
  }
  const owners = nodes.filter(({ uid }) => children.get(uid)?.length);
  const [rows, placed] = [[] as Row[], new Set<TreeNode>()];
  const claim = (node: TreeNode) => !placed.has(node) && !!placed.add(node);
  for (const root of [...roots, ...owners]) {
    const pending: Row[] = claim(root) ? [{ node: root, depth: 0 }] : [];
    for (let row = pending.pop(); row; row = pending.pop()) {
      rows.push(row);
      for (const node of children.get(row.node.uid)?.filter(claim).reverse() ?? []) {
        pending.push({ node, depth: row.depth + 1, parent: row });
      }
    }
  }
  return rows;
}
