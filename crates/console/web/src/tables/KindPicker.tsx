import { type ReactNode, use } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";

import { withQuery } from "../api/http";
import { kindId, Kinds } from "../api/kinds";
import { useParam } from "../ui/address";
import { KindIcon } from "../ui/KindIcon";

const COMMON = ["pods", "deployments.apps", "services", "ingresses.networking.k8s.io", "configmaps", "events"];

export function KindPicker({ current }: { current: string }): ReactNode {
  const [kinds, [namespace]] = [use(Kinds), useParam("namespace")];
  const addressOf = (id: string) => withQuery(`/resources/${id}`, { namespace });
  const sorted = kinds.toSorted((a, b) => a.kind.localeCompare(b.kind));
  const isAmbiguous = (name: string) => kinds.filter((other) => other.kind === name).length > 1;
  return (
    <nav className="toolbar kinds" aria-label="Kinds">
      <select aria-label="Kind" value={current} onChange={(event) => navigate(addressOf(event.target.value))}>
        {sorted.map((kind) => (
          <option key={kindId(kind)} value={kindId(kind)}>
            {isAmbiguous(kind.kind) ? `${kind.kind} (${kind.group || "core"})` : kind.kind}
          </option>
        ))}
      </select>
      {COMMON.flatMap((id) => kinds.filter((kind) => kindId(kind) === id)).map((kind) => (
        <Link
          key={kind.plural}
          className="button"
          href={addressOf(kindId(kind))}
          aria-current={kindId(kind) === current && "page"}
        >
          <KindIcon kind={kind.kind} />
          {kind.kind}
        </Link>
      ))}
    </nav>
  );
}
