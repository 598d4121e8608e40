import { BellOff } from "lucide-react";
import type { ReactNode } from "react";

import { withQuery } from "../api/http";
import { type KubeObject, selectorValue, useObjects } from "../api/objects";
import { Age } from "../ui/Age";
import { Empty, Loaded } from "../ui/Notice";
import { State } from "../ui/State";
import { corePath, type Subject } from "./subject";

interface ClusterEvent extends KubeObject {
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  lastTimestamp?: string;
  eventTime?: string;
  series?: { count: number; lastObservedTime: string };
}

function lastSeen(event: ClusterEvent): string {
  return (
    event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp ?? ""
  );
}

/** Most times are whole seconds, but a name ends in the time of the first report, in nanoseconds. */
function newestFirst(a: ClusterEvent, b: ClusterEvent): number {
  const byTime = Date.parse(lastSeen(b)) - Date.parse(lastSeen(a));
  return byTime || b.metadata.name.localeCompare(a.metadata.name, "en");
}

export function Events({ kind, object }: Subject): ReactNode {
  const name = selectorValue(object.metadata.name);
  const fieldSelector = `involvedObject.kind=${kind.kind},involvedObject.name=${name}`;
  const live = useObjects<ClusterEvent>(withQuery(corePath("events", object.metadata.namespace), { fieldSelector }));
  return (
    <Loaded live={live}>
      {(events) =>
        events.length === 0 ? (
          <Empty icon={BellOff} title="No Events">
            Nothing has been reported about this {kind.kind} lately. New Events appear as they happen.
          </Empty>
        ) : (
          <ul className="card entries">
            {events.toSorted(newestFirst).map((event) => (
              <EventEntry key={event.metadata.uid} event={event} />
            ))}
          </ul>
        )
      }
    </Loaded>
  );
}

function EventEntry({ event }: { event: ClusterEvent }): ReactNode {
  const times = event.series?.count ?? event.count ?? 1;
  return (
    <li>
      <div className="toolbar">
        <State state={event.type || "Normal"} brief />
        <strong>{event.reason}</strong>
        {times > 1 && <span className="chip">{times} times</span>}
        <span className="spacer" />
        <span className="muted">
          <Age since={lastSeen(event)} suffix=" ago" />
        </span>
      </div>
      <p className="remark">{event.message}</p>
    </li>
  );
}
