import { structuredPatch } from "diff";
import { CircleCheck } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import { Link } from "wouter";
import { stringify } from "yaml";

import { type Application, appUrl, type ResourceName } from "../api/argo";
import { polled, useLive } from "../api/live";
import { resourceAddress, resourceKey } from "../ui/address";
import { Button } from "../ui/Button";
import { KindIcon } from "../ui/KindIcon";
import { Empty, Loaded } from "../ui/Notice";

/** The states are JSON, and `null` for an object that is absent. */
interface Difference extends ResourceName {
  modified?: boolean;
  normalizedLiveState: string;
  predictedLiveState: string;
}

/** Each answer costs the server a dry run of every object. */
const differences = polled<{ items?: Difference[] }>(10_000);
const AT_ONCE = 30;

export default function Differences({ app }: { app: Application }): ReactNode {
  // A new status, and so a new address, asks again at once.
  const live = useLive(
    differences,
    `${appUrl(app.metadata, "/managed-resources")}#${app.status?.sync?.status}-${app.status?.sync?.revision}`,
  );
  const [limit, setLimit] = useState(AT_ONCE);
  return (
    <Loaded live={live}>
      {({ items = [] }) => {
        const modified = items.filter((item) => item.modified);
        if (modified.length === 0) {
          return (
            <Empty icon={CircleCheck} title="No differences">
              The cluster is as the repository says.
            </Empty>
          );
        }
        return (
          <div className="differences">
            <p className="muted">
              What a sync would do: lines with − are in the cluster now, and lines with + come from the repository.
            </p>
            {modified.slice(0, limit).map((item) => (
              <Change key={resourceKey(item)} {...item} />
            ))}
            {modified.length > limit && (
              <Button onClick={() => setLimit(limit + AT_ONCE)}>Show more of {modified.length}</Button>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

const Change = memo(function Change(item: Difference): ReactNode {
  const [before, after] = [asYaml(item.normalizedLiveState), asYaml(item.predictedLiveState)];
  const hunks = structuredPatch("", "", before, after, "", "", { context: 4, timeout: 1000 })?.hunks;
  const classes: Record<string, string> = { "+": "good", "-": "bad" };
  return (
    <section className="card" aria-label={`${item.kind} ${item.name}`}>
      <header className="toolbar">
        <KindIcon kind={item.kind} />
        <Link href={resourceAddress(item)}>{`${item.kind} ${item.name}`}</Link>
        <span className="chip">{!before ? "New" : after ? "Changed" : "To be pruned"}</span>
      </header>
      {!hunks && <pre>There are too many changes to compare.</pre>}
      {hunks?.map((hunk) => (
        <pre key={hunk.oldStart} tabIndex={0}>
          {hunk.lines.map((line, position) => (
            <div key={position} className={classes[line.charAt(0)]}>{`${line.charAt(0)} ${line.slice(1)}`}</div>
          ))}
        </pre>
      ))}
    </section>
  );
});

function asYaml(json: string): string {
  const object: { metadata?: { annotations?: Record<string, string> } } | null = JSON.parse(json);
  delete object?.metadata?.annotations?.["kubectl.kubernetes.io/last-applied-configuration"];
  return object ? stringify(object, { sortMapEntries: true, lineWidth: 0 }) : "";
}
