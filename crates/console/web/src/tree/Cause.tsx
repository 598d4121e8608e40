import { type ReactNode, useEffect, useMemo, useState } from "react";
import { Link, useSearch } from "wouter";

import type { Application } from "../api/argo";
import { resourceAddress } from "../ui/address";
import { Notice } from "../ui/Notice";
import { toneOf } from "../ui/State";
import { deepestCause, detailOf } from "./diagnosis";
import { isPod, severity, type Tree, type TreeNode } from "./model";

/** Most progress is over sooner, and a notice that comes and goes would shake the page. */
const PATIENCE_MS = 5000;

/** Why an application is unhealthy. */
export function Cause({ app, tree }: { app: Application; tree: Tree }): ReactNode {
  const isUnhealthy = severity(app.status?.health?.status) > 0;
  const cause = useMemo(() => (isUnhealthy ? deepestCause(tree.nodes ?? []) : undefined), [isUnhealthy, tree]);
  const hasLasted = useHasLasted(cause !== undefined);
  if (!cause?.health || (cause.health.status === "Progressing" && !hasLasted)) return null;
  return (
    <Notice tone={toneOf(cause.health.status)}>
      <Sentence cause={cause} />
    </Notice>
  );
}

function Sentence({ cause }: { cause: TreeNode }): ReactNode {
  // The links carry the rest of the address, so they change with it.
  useSearch();
  const detail = detailOf(cause);
  return (
    <>
      <strong>Cause: </strong>
      <Link href={resourceAddress(cause)}>{`${cause.kind}/${cause.name}`}</Link>
      {cause.namespace && ` in ${cause.namespace}`} is {cause.health?.status}
      {isPod(cause) && cause.uid && (
        <>
          {" · "}
          <Link href={resourceAddress(cause, "logs")}>Read its logs</Link>
        </>
      )}
      {detail && <p className="muted">{detail}</p>}
    </>
  );
}

/** Whether something has held for a while, or from the start. */
function useHasLasted(holds: boolean): boolean {
  const [hasLasted, setHasLasted] = useState(holds);
  useEffect(() => {
    const timer = setTimeout(() => setHasLasted(holds), holds ? PATIENCE_MS : 0);
    return () => clearTimeout(timer);
  }, [holds]);
  return hasLasted;
}
