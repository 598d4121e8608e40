import type { HealthStatus } from "../api/argo";
import { resourceKey } from "../ui/address";
import { severity, type TreeNode } from "./model";

export interface Resource {
  type: "resource";
  node: TreeNode;
  /** A warning that the node itself does not carry. */
  remark?: string;
  /** A ReplicaSet that a rollout has left empty. */
  isRetired?: boolean;
}

/** Stands for siblings of one kind. */
export interface Group {
  type: "group";
  title: string;
  kind: string;
  /** The resource keys of its members. */
  keys: string[];
  tally: [HealthStatus, number][];
  isOpen: boolean;
}

export interface Heading {
  type: "heading";
  topic: "orphans" | "outside" | "inside";
  /** Each is `URL`, `TITLE|URL` or a bare address. */
  addresses?: string[];
}

export type Subject = Resource | Group | Heading | { type: "application" };

/** A card with those that hang from it. Every graph is a list of these. */
export interface Branch {
  /** Unique among siblings, and the same from one update to the next. */
  key: string;
  subject: Subject;
  children: Branch[];
}

export function resourceBranch(node: TreeNode, children: Branch[] = [], more: Partial<Resource> = {}): Branch {
  return { key: resourceKey(node), subject: { type: "resource", node, ...more }, children };
}

export function nodeOf({ subject }: Branch): TreeNode | undefined {
  return subject.type === "resource" ? subject.node : undefined;
}

/** The worst health in a branch, if any needs attention. */
export function worstIn(branch: Branch): HealthStatus | undefined {
  const healths = [nodeOf(branch)?.health?.status, ...branch.children.map(worstIn)];
  return healths.reduce((worst, health) => (severity(health) > severity(worst) ? health : worst), undefined);
}

export function nodesIn(branches: Branch[]): TreeNode[] {
  return branches.flatMap((branch) => [nodeOf(branch) ?? [], nodesIn(branch.children)].flat());
}

/** What runs comes first, then what leads to it, then the rest by name. */
const LEADING_KINDS = "Deployment StatefulSet DaemonSet VirtualMachine CronJob Job Pod Ingress Service".split(" ");
const alphabet = new Intl.Collator("en", { numeric: true });

export function inReadingOrder(a: TreeNode, b: TreeNode): number {
  if (a.kind === b.kind) return alphabet.compare(a.name, b.name);
  const rank = ({ kind }: TreeNode) => (LEADING_KINDS.includes(kind) ? LEADING_KINDS.indexOf(kind) : Infinity);
  return rank(a) === rank(b) ? alphabet.compare(a.kind, b.kind) : rank(a) - rank(b);
}
