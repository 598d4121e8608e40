import { OctagonX } from "lucide-react";
import type { ReactNode } from "react";

import { type Application, appUrl } from "../api/argo";
import { request } from "../api/http";
import { Age } from "../ui/Age";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { State } from "../ui/State";
import { useAction } from "../ui/useAction";
import {
  describeInitiator,
  describeRevisions,
  describeSource,
  healthOf,
  isAutomated,
  sourcesOf,
  syncOf,
} from "./facts";

/** An application's state at a glance, under whatever needs attention. */
export function Overview({ app }: { app: Application }): ReactNode {
  const { status, spec } = app;
  const [last, sources] = [status?.operationState, sourcesOf(app)];
  const { prune, selfHeal } = spec.syncPolicy?.automated ?? {};
  const policy = isAutomated(app)
    ? ["Automatic", prune && "prunes", selfHeal && "heals"].filter(Boolean).join(", ")
    : "Manual";
  return (
    <>
      {status?.conditions?.map(({ type, message }) => (
        <Notice key={type + message} tone={type.endsWith("Error") ? "bad" : "warn"}>
          <strong>{type}</strong> {message}
        </Notice>
      ))}
      <Activity app={app} />
      <dl className="card overview">
        <Fact name="Health" note={`in ${spec.destination.namespace ?? "default"}, project ${spec.project}`}>
          <State state={healthOf(app)} />
        </Fact>
        <Fact name="Sync status" note={policy}>
          <State state={syncOf(app)} /> <code className="muted">{describeRevisions(status?.sync)}</code>
        </Fact>
        <Fact
          name="Last sync"
          note={
            last &&
            [describeRevisions(last.syncResult), describeInitiator(last.operation.initiatedBy)]
              .filter(Boolean)
              .join(" by ")
          }
        >
          {last ? <State state={last.phase === "Running" ? "Syncing" : last.phase} /> : "Never"}{" "}
          <span className="muted">
            <Age since={last?.finishedAt} suffix=" ago" />
          </span>
        </Fact>
        <Fact name="Source" note={sources.map((source) => source.targetRevision || "HEAD").join(", ")}>
          <span title={sources.map(describeSource).join("\n")}>{sources.map(describeSource).join(", ")}</span>
        </Fact>
      </dl>
    </>
  );
}

function Fact({ name, note, children }: { name: string; note?: string; children: ReactNode }): ReactNode {
  return (
    <div role="group" aria-label={name}>
      <dt className="muted">{name}</dt>
      <dd className="ellipsis">{children}</dd>
      <dd className="ellipsis muted">{note}</dd>
    </div>
  );
}

function Activity({ app }: { app: Application }): ReactNode {
  const [last, stopping] = [app.status?.operationState, useAction()];
  if (app.metadata.deletionTimestamp) return <Notice tone="busy">The application is being deleted.</Notice>;
  if (last?.phase === "Failed" || last?.phase === "Error") {
    const isTold = app.status?.conditions?.some((condition) => condition.type === "SyncError");
    return isTold ? null : <Notice>The last sync failed: {last.message}</Notice>;
  }
  // A sync that has nothing to wait for ends too soon to be worth moving the page.
  if (last?.phase !== "Running" || !last.message) return null;
  return (
    <Notice tone="busy">
      <div className="toolbar">
        Syncing: {stopping.error ?? last.message}
        <Button
          icon={OctagonX}
          disabled={stopping.isBusy}
          onClick={() => void stopping.run(() => request(appUrl(app.metadata, "/operation"), { method: "DELETE" }))}
        >
          Stop the sync
        </Button>
      </div>
    </Notice>
  );
}
