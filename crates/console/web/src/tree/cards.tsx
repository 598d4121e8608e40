import { ChevronsDownUp, ChevronsUpDown, Globe, Minus, Unlink, Waypoints } from "lucide-react";
import { type ReactNode, use } from "react";

import { KindIcon } from "../ui/KindIcon";
import { State, toneOf } from "../ui/State";
import { WebLink } from "../ui/WebLink";
import type { Group, Heading } from "./branch";
import { Around } from "./context";
import type { Shown } from "./fold";
import { ResourceCard } from "./ResourceCard";

interface Props {
  card: Shown;
  onToggle: () => void;
}

const HEADINGS = {
  orphans: { Icon: Unlink, title: "Orphans", text: "Owned by no application" },
  outside: { Icon: Globe, title: "From outside", text: "No address yet" },
  inside: { Icon: Waypoints, title: "From inside", text: "Only within the cluster" },
};

export function Card({ card: { subject }, onToggle }: Props): ReactNode {
  switch (subject.type) {
    case "resource":
      return <ResourceCard node={subject.node} remark={subject.remark} />;
    case "group":
      return <GroupCard group={subject} onToggle={onToggle} />;
    case "heading":
      return <HeadingCard {...subject} />;
    case "application":
      return <ApplicationCard />;
  }
}

/** Folds a branch. Folded, it says how much is hidden, and whether any of that is unwell. */
export function FoldHandle({ card: { subject, children, hidden, worst }, onToggle }: Props): ReactNode {
  if (children.length === 0 && hidden === 0) return null;
  const name = subject.type === "resource" ? `${subject.node.kind}/${subject.node.name}` : "this branch";
  const label = `${hidden > 0 ? "Unfold" : "Fold"} ${name}`;
  return (
    <button className="tree-fold" aria-label={label} title={label} aria-expanded={hidden === 0} onClick={onToggle}>
      {hidden > 0 ? `+${hidden}` : <Minus />}
      {hidden > 0 && worst && <State state={worst} brief />}
    </button>
  );
}

function ApplicationCard(): ReactNode {
  const { name, health, sync } = use(Around).app;
  return (
    <div className="tree-card root">
      <div className="tree-card-head">
        <span className="tree-icon">
          <KindIcon kind="Application" />
        </span>
        <span className="tree-title ellipsis">{name}</span>
        <span className="tree-caption">Application</span>
      </div>
      <footer>
        <span className="tree-states">
          {health && <State state={health} />}
          {sync && <State state={sync} />}
        </span>
      </footer>
    </div>
  );
}

function GroupCard({ group, onToggle }: { group: Group; onToggle: () => void }): ReactNode {
  const [{ title, kind, keys, tally, isOpen }, { statuses }] = [group, use(Around)];
  const outOfSync = keys.filter((key) => statuses.get(key)?.status === "OutOfSync").length;
  const counts: [string, number][] = outOfSync > 0 ? [...tally, ["OutOfSync", outOfSync]] : tally;
  return (
    <div className={`tree-card plain ${isOpen ? "" : "stack"}`}>
      <button className="tree-card-head" aria-label={title} aria-expanded={isOpen} onClick={onToggle}>
        <span className="tree-icon">
          <KindIcon kind={kind} />
        </span>
        <span className="tree-title ellipsis">{title}</span>
        <span className="tree-caption">
          {isOpen ? "Fold" : "Unfold"}
          {isOpen ? <ChevronsDownUp /> : <ChevronsUpDown />}
        </span>
      </button>
      {counts.length > 0 && <Counts counts={counts} />}
    </div>
  );
}

/** There is room for two states in words. More keep only their icons. */
function Counts({ counts }: { counts: [string, number][] }): ReactNode {
  return (
    <footer>
      <span className="tree-states">
        {counts.map(([state, amount]) => (
          <span key={state} className={`state ${toneOf(state)}`}>
            <State state={state} brief />
            {counts.length > 2 ? amount : `${amount} ${state}`}
          </span>
        ))}
      </span>
    </footer>
  );
}

function HeadingCard({ topic, addresses = [] }: Heading): ReactNode {
  const { Icon, title, text } = HEADINGS[topic];
  return (
    <div className="tree-card heading">
      <span className="tree-icon">
        <Icon />
      </span>
      <span className="tree-title">{title}</span>
      <ul className={addresses.length > 2 ? "nowheel" : undefined}>
        {addresses.length === 0 && <li>{text}</li>}
        {addresses.map((address) => (
          <Address key={address} address={address} />
        ))}
      </ul>
    </div>
  );
}

function Address({ address }: { address: string }): ReactNode {
  const [, title, url = address] = /^([^|]*)\|(.*)$/.exec(address) ?? [];
  return (
    <li className="ellipsis" title={url}>
      <WebLink url={url}>{title || url}</WebLink>
    </li>
  );
}
