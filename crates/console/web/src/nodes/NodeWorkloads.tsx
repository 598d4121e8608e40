import { Inbox } from "lucide-react";
import type { ReactNode } from "react";

import { withQuery } from "../api/http";
import { useLive } from "../api/live";
import { type KubeObject, useObjects } from "../api/objects";
import type { Pod } from "../resource/pods";
import { podState } from "../resource/states";
import { AGE, NAMESPACE, uidOf } from "../tables/columns";
import { DataTable, type TableColumn } from "../tables/DataTable";
import { resourceAddress, useParam } from "../ui/address";
import { count, formatBytes, formatCores } from "../ui/amounts";
import { matches, Search } from "../ui/fields";
import { KindIcon } from "../ui/KindIcon";
import { Empty, Loaded } from "../ui/Notice";
import { State } from "../ui/State";
import { type Amounts, metrics, type Node, requestsOf, total } from "./usage";

type Workload = Pod & { usage?: Amounts[] };

/** A guest's pod stands for the guest. */
function subjectOf({ metadata }: Pod) {
  const guest = metadata.ownerReferences?.find((owner) => owner.kind === "VirtualMachineInstance");
  return guest
    ? { group: "kubevirt.io", kind: guest.kind, namespace: metadata.namespace, name: guest.name }
    : { ...metadata, kind: "Pod" };
}

function amount(
  title: string,
  resource: keyof Amounts,
  format: (amount: number) => string,
  of: (pod: Workload) => (Amounts | undefined)[] | undefined,
): TableColumn<Workload> {
  const sum = (pod: Workload) => total(of(pod) ?? [], resource);
  return {
    title,
    value: (pod) => Math.round(sum(pod) * 1000),
    draw: (pod) => (of(pod)?.some((amounts) => amounts?.[resource]) ? format(sum(pod)) : ""),
  };
}

const COLUMNS: TableColumn<Workload>[] = [
  {
    title: "Name",
    value: (pod) => subjectOf(pod).name,
    draw: (pod) => (
      <span className="toolbar workload">
        <KindIcon kind={subjectOf(pod).kind} /> {subjectOf(pod).name}
      </span>
    ),
  },
  NAMESPACE,
  { title: "Status", value: podState, draw: (pod) => <State state={podState(pod)} /> },
  amount("CPU", "cpu", formatCores, (pod) => pod.usage),
  amount("Memory", "memory", formatBytes, (pod) => pod.usage),
  amount("CPU request", "cpu", formatCores, requestsOf),
  amount("Memory request", "memory", formatBytes, requestsOf),
  AGE,
];

export function NodeWorkloads({ node }: { node: Node }): ReactNode {
  const [{ name }, [search, setSearch]] = [node.metadata, useParam("search")];
  const fieldSelector = `spec.nodeName=${name},status.phase!=Succeeded,status.phase!=Failed`;
  const pods = useObjects<Pod>(withQuery("/api/v1/pods", { fieldSelector }));
  const keyOf = ({ metadata }: KubeObject) => `${metadata.namespace}/${metadata.name}`;
  const measured = useLive(metrics, "/apis/metrics.k8s.io/v1beta1/pods").data?.items ?? [];
  const usage = new Map(measured.map((pod) => [keyOf(pod), pod.containers?.map((container) => container.usage)]));
  const requests = pods.data?.flatMap(requestsOf);
  return (
    <>
      <header className="toolbar">
        <h2>Running on {name}</h2>
        {pods.data && requests && (
          <span className="muted">
            {count(pods.data.length, "pod")}, which request {formatCores(total(requests, "cpu"))} of CPU and{" "}
            {formatBytes(total(requests, "memory"))}
          </span>
        )}
        <span className="spacer" />
        <Search label="Search" value={search} onChange={setSearch} />
      </header>
      <Loaded live={pods}>
        {(all) => {
          const rows = all
            .filter((pod) => matches(search, keyOf(pod), podState(pod)))
            .map((pod) => ({ ...pod, usage: usage.get(keyOf(pod)) }));
          if (rows.length === 0)
            return <Empty icon={Inbox} title={search ? `Nothing matches “${search}”` : "Nothing runs here"} />;
          return (
            <DataTable
              label={`Running on ${name}`}
              columns={COLUMNS}
              rows={rows}
              keyOf={uidOf}
              addressOf={(pod) => resourceAddress(subjectOf(pod))}
            />
          );
        }}
      </Loaded>
    </>
  );
}
