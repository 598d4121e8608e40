import { MonitorPlay, ScrollText, Trash2, TriangleAlert } from "lucide-react";
import { memo, type ReactNode, use, useId } from "react";

import type { ResourceStatus } from "../api/argo";
import { openResource, resourceKey } from "../ui/address";
import { Age } from "../ui/Age";
import { count } from "../ui/amounts";
import { KindIcon } from "../ui/KindIcon";
import { State, toneOf } from "../ui/State";
import { Around } from "./context";
import { detailOf } from "./diagnosis";
import { infoOf, isMachine, isPod, severity, type TreeNode } from "./model";

/** As long as the random end of a pod's name. */
const NAME_END = 5;

interface Props {
  node: TreeNode;
  remark?: string;
}

interface FaceProps extends Props {
  status?: ResourceStatus;
  isOpen: boolean;
}

export function ResourceCard({ node, remark }: Props): ReactNode {
  const [{ statuses, openKey }, key] = [use(Around), resourceKey(node)];
  return <Face node={node} remark={remark} status={statuses.get(key)} isOpen={key === openKey} />;
}

// Every frame is decoded anew, so an unchanged node is equal but never identical.
const Face = memo(
  function Face({ node, remark, status, isOpen }: FaceProps) {
    const [health, states] = [node.health?.status, useId()];
    const looks = [toneOf(health ?? ""), severity(health) > 0 && "ailing", !node.uid && "absent", isOpen && "open"];
    return (
      <div className={`tree-card ${looks.filter(Boolean).join(" ")}`}>
        <button
          className="tree-card-head"
          aria-label={`${node.kind} ${node.name}`}
          aria-describedby={states}
          aria-current={isOpen}
          title={[`${node.kind} ${node.name}`, detailOf(node)].join("\n").trim()}
          onClick={() => openResource(node)}
        >
          <span className="tree-icon">
            <KindIcon kind={node.kind} />
          </span>
          <Name name={node.name} />
          <span className="tree-caption">
            <span className="ellipsis">{captionOf(node)}</span>
            <Age since={node.createdAt} />
          </span>
        </button>
        <footer>
          <span className="tree-states" id={states}>
            <Remark remark={remark} />
            <Condition node={node} />
            <Sync status={status} isBrief={!!shortcutOf(node) || !!remark} />
          </span>
          <Shortcut node={node} />
        </footer>
      </div>
    );
  },
  (before, after) => JSON.stringify(before) === JSON.stringify(after),
);

/** A long name is cut in the middle, because siblings differ at the end. */
function Name({ name }: { name: string }): ReactNode {
  return (
    <span className="tree-name">
      <span className="ellipsis">{name.slice(0, -NAME_END)}</span>
      {name.slice(-NAME_END)}
    </span>
  );
}

function captionOf(node: TreeNode): string {
  const [ready, restarts] = [infoOf(node, "Containers"), infoOf(node, "Restart Count")];
  const revision = infoOf(node, "Revision")?.replace("Rev:", "rev ");
  const facts = restarts ? [ready, count(Number(restarts), "restart")] : [ready && `${ready} ready`, revision];
  return [node.kind, ...facts].filter(Boolean).join(" · ");
}

/** For a pod or a machine, its own word says more than its health, which then keeps only its icon. */
function Condition({ node }: { node: TreeNode }): ReactNode {
  if (!node.health) return null;
  const word = node.uid && (isMachine(node) ? node.health.message : infoOf(node, "Status Reason"));
  if (!word || word.includes(" ")) return <State state={node.health.status} />;
  return (
    <span className="state tree-condition">
      <State state={node.health.status} brief />
      <span className="ellipsis">{word}</span>
    </span>
  );
}

function Sync({ status, isBrief }: { status?: ResourceStatus; isBrief: boolean }): ReactNode {
  if (status?.requiresPruning) {
    return (
      <span className="state warn">
        <Trash2 /> To be pruned
      </span>
    );
  }
  return status?.status && <State state={status.status} brief={isBrief} />;
}

function Remark({ remark }: { remark?: string }): ReactNode {
  if (!remark) return null;
  return (
    <span className="state warn">
      <TriangleAlert /> {remark}
    </span>
  );
}

function shortcutOf(node: TreeNode) {
  if (node.uid && isPod(node)) return { tab: "logs", label: "Logs", Icon: ScrollText };
  if (node.uid && isMachine(node)) return { tab: "screen", label: "Screen", Icon: MonitorPlay };
  return undefined;
}

function Shortcut({ node }: { node: TreeNode }): ReactNode {
  const shortcut = shortcutOf(node);
  if (!shortcut) return null;
  return (
    <button className="tree-shortcut" onClick={() => openResource(node, shortcut.tab)}>
      <shortcut.Icon /> {shortcut.label}
    </button>
  );
}
