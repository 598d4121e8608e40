import "./nodes.css";

import { Server } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";

import { useLive } from "../api/live";
import { useObjects } from "../api/objects";
import { addressWith, resourceAddress, useParam } from "../ui/address";
import { formatBytes, formatCores } from "../ui/amounts";
import { Meter } from "../ui/Meter";
import { Empty, Loaded, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { State } from "../ui/State";
import { NodeWorkloads } from "./NodeWorkloads";
import { type Amounts, metrics, type Node, nodeStates, total } from "./usage";

export function NodeList(): ReactNode {
  const [nodes, usage] = [useObjects<Node>("/api/v1/nodes"), useLive(metrics, "/apis/metrics.k8s.io/v1beta1/nodes")];
  const [chosen] = useParam("node");
  return (
    <Page title="Nodes">
      <Loaded live={nodes}>
        {(all) => {
          const sorted = all.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name));
          const current = sorted.find((node) => node.metadata.name === chosen) ?? sorted[0];
          if (!current) {
            return (
              <Empty icon={Server} title="This cluster has no nodes">
                Nothing can run on it. Start the server without <code>--no-node</code> to make its machine one.
              </Empty>
            );
          }
          const usageOf = (node: Node) =>
            usage.data?.items.find((one) => one.metadata.name === node.metadata.name)?.usage;
          return (
            <>
              {usage.error && <Notice tone="warn">Usage cannot be shown: {usage.error.message}</Notice>}
              <div className="nodes">
                {sorted.map((node) => (
                  <NodeCard
                    key={node.metadata.uid}
                    node={node}
                    usage={usageOf(node)}
                    isCurrent={node === current && all.length > 1}
                  />
                ))}
              </div>
              <NodeWorkloads node={current} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function NodeCard({ node, usage, isCurrent }: { node: Node; usage?: Amounts; isCurrent: boolean }): ReactNode {
  const { name } = node.metadata;
  const { nodeInfo, addresses, allocatable } = node.status ?? {};
  const address = addresses?.find((one) => one.type === "InternalIP")?.address;
  const gauge = (label: string, resource: "cpu" | "memory", format: (amount: number) => string) => {
    const [used, capacity] = [total([usage], resource), total([allocatable], resource)];
    return (
      <div className="gauge">
        <span>{label}</span>
        <span className="muted">{usage ? `${format(used)} of ${format(capacity)}` : format(capacity)}</span>
        <Meter
          label={`${label} in use`}
          capacity={capacity}
          parts={[{ amount: used, tone: used > 0.9 * capacity ? "bad" : undefined }]}
        />
      </div>
    );
  };
  return (
    <section className="card node" aria-label={`Node ${name}`} aria-current={isCurrent}>
      <header className="toolbar">
        <Server />
        <h2 className="ellipsis">
          <Link href={addressWith({ node: name })} replace>
            {name}
          </Link>
        </h2>
        {nodeStates(node).map((state) => (
          <State key={state} state={state} />
        ))}
        <span className="spacer" />
        <Link href={resourceAddress({ kind: "Node", name })}>Details</Link>
      </header>
      <p className="muted">
        {[address, nodeInfo?.osImage, nodeInfo?.architecture, nodeInfo?.kubeletVersion].filter(Boolean).join(" · ")}
      </p>
      {gauge("CPU", "cpu", formatCores)}
      {gauge("Memory", "memory", formatBytes)}
    </section>
  );
}
