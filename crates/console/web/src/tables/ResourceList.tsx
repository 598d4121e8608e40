import "./tables.css";

import { Inbox, SearchX } from "lucide-react";
import { type ReactNode, use, useMemo } from "react";

import { type Kind, kindId, Kinds, pathOf } from "../api/kinds";
import { type Column, type KubeObject, type Table, useTable } from "../api/objects";
import { resourceAddress, useParam } from "../ui/address";
import { matches, Search } from "../ui/fields";
import { Empty, Loaded } from "../ui/Notice";
import { Page } from "../ui/Page";
import { State } from "../ui/State";
import { AGE, NAME, NAMESPACE, uidOf } from "./columns";
import { DataTable, type TableColumn } from "./DataTable";
import { KindPicker } from "./KindPicker";
import { useNamespace } from "./namespace";

type Entry = KubeObject & { cells: unknown[] };

/** `id` is any name that kubectl takes for the kind. */
export function ResourceList({ id }: { id: string }): ReactNode {
  const kinds = use(Kinds);
  const kind =
    kinds.find((one) => kindId(one) === id) ??
    kinds.find((one) => [one.plural, one.kind.toLowerCase(), ...one.shortNames].includes(id));
  const [[namespace, namespacePicker], [search, setSearch]] = [useNamespace(), useParam("search")];
  const scope = kind?.namespaced ? namespace : "";
  const table = useTable(kind ? pathOf(kind, scope) : null);
  const tools = (
    <>
      <Search label="Search" value={search} onChange={setSearch} />
      {kind?.namespaced && namespacePicker}
    </>
  );
  return (
    <Page title="Resources" tools={tools}>
      <KindPicker current={kind ? kindId(kind) : ""} />
      {kind ? (
        <Loaded live={table}>{(data) => <Rows kind={kind} table={data} namespace={scope} search={search} />}</Loaded>
      ) : (
        <Empty icon={SearchX} title={`This cluster has no “${id}”`}>
          Choose one of its kinds above.
        </Empty>
      )}
    </Page>
  );
}

function Rows({
  kind,
  table,
  namespace,
  search,
}: {
  kind: Kind;
  table: Table;
  namespace: string;
  search: string;
}): ReactNode {
  const columns = useMemo(() => {
    const own = table.columnDefinitions.flatMap((column, index) => columnOf(kind, column, index));
    const middle = [...(kind.namespaced && !namespace ? [NAMESPACE] : []), ...own];
    // An Event's name says nothing, and the newest matter most.
    return kind.kind === "Event" ? [AGE, ...middle] : [NAME, ...middle, AGE];
  }, [kind, table.columnDefinitions, namespace]);
  const rows = table.rows
    .map(({ cells, object }) => ({ ...object, cells }))
    .filter(({ cells, metadata }) =>
      matches(
        search,
        metadata.name,
        metadata.namespace,
        ...cells.map(String),
        ...Object.entries(metadata.labels ?? {}).map((label) => label.join("=")),
      ),
    );
  if (table.rows.length === 0) {
    return (
      <Empty icon={Inbox} title={`No ${kind.plural}${namespace && ` in ${namespace}`}`}>
        They will show here as soon as there are any.
      </Empty>
    );
  }
  if (rows.length === 0) return <Empty icon={SearchX} title={`No ${kind.plural} match “${search}”`} />;
  return (
    <DataTable<Entry>
      label={kind.plural}
      columns={columns}
      rows={rows}
      keyOf={uidOf}
      addressOf={({ metadata }) => resourceAddress({ ...kind, ...metadata })}
    />
  );
}

/** The server's own ages would stand still between changes. */
function columnOf(kind: Kind, { name, priority }: Column, index: number): TableColumn<Entry>[] {
  const isWanted = priority === 0 || (kind.kind === "Pod" && ["IP", "Node"].includes(name));
  if (!isWanted || ["Name", "Age", "Last Seen"].includes(name)) return [];
  const value = ({ cells }: Entry) => String(cells[index] ?? "").replace(/^<(none|unset)>$/, "");
  const isState =
    ["Status", "Phase", "Sync Status", "Health Status"].includes(name) || (kind.kind === "Event" && name === "Type");
  const draw = (row: Entry) =>
    isState && value(row) ? <State state={value(row)} /> : <span title={value(row)}>{value(row)}</span>;
  return [{ title: name, value, draw }];
}
