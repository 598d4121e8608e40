import type { HealthStatus } from "../api/argo";
import { count } from "../ui/amounts";
import { type Branch, type Group, nodeOf, nodesIn, type Subject, worstIn } from "./branch";
import { groupBy } from "./groupBy";
import { HEALTHS, severity } from "./model";

/** More siblings of one kind than this become a group. A closed group still shows this many of its unhealthy. */
const CROWD = 8;
const RETIRED = "old ReplicaSet";

/** A card that is drawn. */
export interface Shown {
  /** The keys from the root down. */
  id: string;
  key: string;
  subject: Subject;
  children: Shown[];
  /** How many objects are folded away behind it. */
  hidden: number;
  /** The worst health here and below, folded or not, if any needs attention. */
  worst?: HealthStatus;
}

export interface Folding {
  /** The ids of the groups that have been opened and of the branches that have been folded. */
  toggled: ReadonlySet<string>;
  /** The key of an object that no group may swallow. */
  pinned?: string;
}

export function fold(siblings: Branch[], folding: Folding, parentId = ""): Shown[] {
  const show = (branch: Branch): Shown => {
    const id = `${parentId}>${branch.key}`;
    const shown = { ...branch, id, worst: worstIn(branch) };
    if (folding.toggled.has(id)) return { ...shown, children: [], hidden: nodesIn(branch.children).length };
    return { ...shown, children: fold(branch.children, folding, id), hidden: 0 };
  };
  const kinds = [...groupBy(siblings, nounOf)].sort(([a], [b]) => Number(a === RETIRED) - Number(b === RETIRED));
  return kinds.flatMap(([noun, members]) => {
    if (!noun || (members.length <= CROWD && noun !== RETIRED)) return members.map(show);
    const id = `${parentId}>${noun}`;
    const subject = groupOf(noun, members, folding.toggled.has(id));
    const visible = subject.isOpen ? members : standingOut(members, folding.pinned);
    return [{ id, key: noun, subject, children: [], hidden: 0 }, ...visible.map(show)];
  });
}

function nounOf({ subject }: Branch): string | undefined {
  if (subject.type !== "resource") return undefined;
  return subject.isRetired ? RETIRED : subject.node.kind;
}

function groupOf(noun: string, members: Branch[], isOpen: boolean): Group {
  const nodes = members.flatMap((member) => nodeOf(member) ?? []);
  const byHealth = groupBy(noun === RETIRED ? [] : nodes, (node) => node.health?.status);
  const healths = HEALTHS.filter((health) => byHealth.has(health)).reverse();
  return {
    type: "group",
    title: titleOf(members.length, noun),
    keys: members.map(({ key }) => key),
    kind: nodes[0]?.kind ?? noun,
    tally: healths.map((health) => [health, byHealth.get(health)?.length ?? 0]),
    isOpen,
  };
}

/** Such as `9 Ingresses` or `12 NetworkPolicies`. */
function titleOf(amount: number, noun: string): string {
  return count(amount, noun)
    .replace(/ss$/, "ses")
    .replace(/([^aeiou])ys$/, "$1ies");
}

function standingOut(members: Branch[], pinned?: string): Branch[] {
  const ranked = members.map((member) => ({ member, rank: severity(worstIn(member)) })).filter(({ rank }) => rank > 0);
  const worst = new Set(
    ranked
      .sort((a, b) => b.rank - a.rank)
      .slice(0, CROWD)
      .map(({ member }) => member),
  );
  const holdsPinned = (branch: Branch): boolean => branch.key === pinned || branch.children.some(holdsPinned);
  return members.filter((member) => worst.has(member) || holdsPinned(member));
}
