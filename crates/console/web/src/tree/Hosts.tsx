import { Hourglass, Server } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";

import { resourceAddress, resourceKey } from "../ui/address";
import { count, formatBytes, formatCores } from "../ui/amounts";
import { Button } from "../ui/Button";
import { Meter } from "../ui/Meter";
import { type Host, type HostResource, isPod, severity, type TreeNode } from "./model";
import type { Placement } from "./placement";
import { ResourceCard } from "./ResourceCard";

const PAGE = 24;
const NAMES: Record<string, string> = { cpu: "CPU", memory: "Memory", storage: "Storage" };

export function Hosts({ placements }: { placements: Placement[] }): ReactNode {
  return (
    <div className="tree-hosts">
      {placements.map(({ host, guests }) => (
        <section key={host?.name ?? ""} className="tree-host card" aria-label={host?.name ?? "Not scheduled"}>
          <header>
            <HostTitle host={host} guests={guests} />
            {host?.resourcesInfo?.map((resource) => (
              <Capacity key={resource.resourceName} {...resource} />
            ))}
          </header>
          <Guests guests={guests} />
        </section>
      ))}
    </div>
  );
}

function HostTitle({ host, guests }: Placement): ReactNode {
  const pods = guests.filter(isPod).length;
  const amounts = [pods > 0 && count(pods, "pod"), guests.length > pods && count(guests.length - pods, "VM")];
  return (
    <div className="tree-host-title">
      <span className="tree-icon">{host ? <Server /> : <Hourglass />}</span>
      <h2 className="ellipsis">
        {host ? <Link href={resourceAddress({ kind: "Node", name: host.name })}>{host.name}</Link> : "Not scheduled"}
      </h2>
      <span className="muted">{[...amounts, ...factsOf(host)].filter(Boolean).join(" · ")}</span>
    </div>
  );
}

function factsOf(host?: Host): (string | undefined)[] {
  const labels = Object.entries(host?.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  return [host?.systemInfo?.architecture, host?.systemInfo?.kubeletVersion, ...labels];
}

function Capacity(resource: HostResource): ReactNode {
  const { resourceName, requestedByApp: own = 0, requestedByNeighbors: others = 0, capacity = 0 } = resource;
  const name = NAMES[resourceName] ?? resourceName;
  const format = (amount: number) => (resourceName === "cpu" ? formatCores : formatBytes)(amount / 1000);
  return (
    <div className="tree-capacity">
      <p>
        <strong>{name} requested</strong>
        <span className="muted">of {format(capacity)}</span>
      </p>
      <Meter
        label={`${name} requested`}
        capacity={capacity}
        parts={[{ amount: own }, { amount: others, tone: "plain" }]}
      />
      <p className="tree-legend">
        <span>This application {format(own)}</span>
        <span className="plain">Others {format(others)}</span>
      </p>
    </div>
  );
}

/** A crowded host shows a page at a time, chosen from the worst but kept in order. */
function Guests({ guests }: { guests: TreeNode[] }): ReactNode {
  const [limit, setLimit] = useState(PAGE);
  const worstFirst = guests.toSorted((a, b) => severity(b.health?.status) - severity(a.health?.status));
  const chosen = new Set(worstFirst.slice(0, limit));
  const left = guests.length - chosen.size;
  return (
    <div className="tree-guests">
      {guests
        .filter((node) => chosen.has(node))
        .map((node) => (
          <ResourceCard key={resourceKey(node)} node={node} />
        ))}
      {left > 0 && <Button onClick={() => setLimit(limit * 3)}>Show more ({left} hidden)</Button>}
    </div>
  );
}
