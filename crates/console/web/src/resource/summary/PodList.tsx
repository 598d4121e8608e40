import type { ReactNode } from "react";

import { Age } from "../../ui/Age";
import { count } from "../../ui/amounts";
import { State } from "../../ui/State";
import { type Pod, usePodsOf } from "../pods";
import { podState } from "../states";
import type { Subject } from "../subject";
import { Entries, linkTo } from "./parts";

const MOST_SHOWN = 100;

export function PodList(subject: Subject): ReactNode {
  const { data: pods, error } = usePodsOf(subject);
  const items = pods?.slice(0, MOST_SHOWN).map((pod) => <PodEntry pod={pod} />) ?? [];
  const hidden = (pods?.length ?? 0) - items.length;
  const note = error?.message ?? (hidden > 0 ? `And ${hidden} more` : pods?.length === 0 && "There are none.");
  return <Entries title="Pods" items={note ? [...items, <span className="muted">{note}</span>] : items} />;
}

function PodEntry({ pod }: { pod: Pod }): ReactNode {
  const restarts = pod.status?.containerStatuses?.reduce((sum, status) => sum + status.restartCount, 0) ?? 0;
  return (
    <div className="toolbar">
      {linkTo("Pod", pod.metadata.name, pod.metadata.namespace)}
      {restarts > 0 && <span className="chip">{count(restarts, "restart")}</span>}
      <span className="spacer" />
      <State state={podState(pod)} />
      <span className="muted">
        <Age since={pod.metadata.creationTimestamp} />
      </span>
    </div>
  );
}
