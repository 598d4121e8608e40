import { Monitor, SearchX, SquareTerminal } from "lucide-react";
import type { ReactNode } from "react";

import { pathOf } from "../api/kinds";
import { type KubeObject, useObjects } from "../api/objects";
import { holds } from "../resource/subject";
import { AGE, NAME, NAMESPACE, uidOf } from "../tables/columns";
import { DataTable, type TableColumn } from "../tables/DataTable";
import { useNamespace } from "../tables/namespace";
import { openResource, resourceAddress, useParam } from "../ui/address";
import { Button, IconButton } from "../ui/Button";
import { matches, Search } from "../ui/fields";
import { Empty, Loaded } from "../ui/Notice";
import { Page } from "../ui/Page";
import { State } from "../ui/State";
import { Power } from "./Power";

const GROUP = { group: "kubevirt.io", version: "v1" };

interface Reported extends KubeObject {
  status?: {
    printableStatus?: string;
    phase?: string;
    nodeName?: string;
    interfaces?: { ipAddress?: string }[];
    conditions?: { type: string; status: string }[];
  };
}

/** A VirtualMachine, or an instance that has none. */
interface Machine extends KubeObject {
  name: { group: string; kind: "VirtualMachine" | "VirtualMachineInstance"; namespace: string; name: string };
  state: string;
  instance?: Reported;
}

const COLUMNS: TableColumn<Machine>[] = [
  NAME,
  { title: "State", value: ({ state }) => state, draw: ({ state }) => <State state={state} /> },
  { title: "Controls", value: ({ state }) => state, draw: (machine) => <Controls {...machine} /> },
  NAMESPACE,
  { title: "Address", value: ({ instance }) => instance?.status?.interfaces?.[0]?.ipAddress ?? "" },
  { title: "Node", value: ({ instance }) => instance?.status?.nodeName ?? "" },
  AGE,
];

export function MachineList(): ReactNode {
  const [[namespace, namespacePicker], [search, setSearch]] = [useNamespace(), useParam("search")];
  const machines = useObjects<Reported>(pathOf({ ...GROUP, plural: "virtualmachines" }, namespace));
  const instances = useObjects<Reported>(pathOf({ ...GROUP, plural: "virtualmachineinstances" }, namespace));
  const all = machines.data && (instances.data || instances.error) && join(machines.data, instances.data ?? []);
  const tools = (
    <>
      <Search label="Search" value={search} onChange={setSearch} />
      {namespacePicker}
    </>
  );
  return (
    <Page title="Virtual machines" tools={tools}>
      <Loaded live={{ data: all, error: machines.error }}>
        {(all) => {
          const rows = all.filter(({ name, state }) => matches(search, name.name, name.namespace, state));
          if (rows.length > 0)
            return (
              <DataTable
                label="Virtual machines"
                columns={COLUMNS}
                rows={rows}
                keyOf={uidOf}
                addressOf={({ name }) => resourceAddress(name)}
              />
            );
          if (all.length > 0) return <Empty icon={SearchX} title={`No machine matches “${search}”`} />;
          return (
            <Empty icon={Monitor} title={`No virtual machines${namespace && ` in ${namespace}`}`}>
              Apply a <code>VirtualMachine</code> of <code>kubevirt.io/v1</code>, with kubectl or from an application,
              and its screen is one click away.
            </Empty>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Controls({ name, state, instance }: Machine): ReactNode {
  const isOff = instance?.status?.phase !== "Running";
  return (
    <div className="row-controls">
      <Button icon={Monitor} disabled={isOff} onClick={() => openResource(name, "screen")}>
        Screen
      </Button>
      <IconButton
        icon={SquareTerminal}
        label="Serial console"
        disabled={isOff}
        onClick={() => openResource(name, "serial")}
      />
      <Power namespace={name.namespace} name={name.name} kind={name.kind} state={state} compact />
    </div>
  );
}

function join(machines: Reported[], instances: Reported[]): Machine[] {
  const keyOf = ({ metadata }: Reported) => `${metadata.namespace}/${metadata.name}`;
  const [running, defined] = [new Map(instances.map((one) => [keyOf(one), one])), new Set(machines.map(keyOf))];
  const row = (object: Reported, kind: Machine["name"]["kind"], state = "Pending"): Machine => {
    const { metadata } = object;
    const name = { group: GROUP.group, kind, namespace: metadata.namespace ?? "", name: metadata.name };
    return { metadata, name, state, instance: running.get(keyOf(object)) };
  };
  return [
    ...machines.map((one) => row(one, "VirtualMachine", one.status?.printableStatus)),
    ...instances
      .filter((one) => !defined.has(keyOf(one)))
      .map((one) => row(one, "VirtualMachineInstance", holds(one, "Paused") ? "Paused" : one.status?.phase)),
  ];
}
