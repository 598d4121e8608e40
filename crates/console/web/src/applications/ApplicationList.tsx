import "./applications.css";

import { AppWindow, Plus, SearchX } from "lucide-react";
import { type ReactNode, useState } from "react";

import type { Application } from "../api/argo";
import { uidOf } from "../tables/columns";
import { DataTable, type TableColumn } from "../tables/DataTable";
import { useParam } from "../ui/address";
import { Age } from "../ui/Age";
import { Button } from "../ui/Button";
import { matches, Search } from "../ui/fields";
import { Empty, Loaded } from "../ui/Notice";
import { Page } from "../ui/Page";
import { State } from "../ui/State";
import { CreateDialog } from "./CreateDialog";
import { activityOf, addressOf, describeRevisions, describeSource, healthOf, sourcesOf, syncOf } from "./facts";
import { useApplications } from "./feeds";

const lastSync = (app: Application) => app.status?.operationState?.finishedAt;
const syncState = (app: Application) => activityOf(app) ?? syncOf(app);
const source = (app: Application) => sourcesOf(app).map(describeSource).join(", ");

const COLUMNS: TableColumn<Application>[] = [
  {
    title: "Name",
    value: ({ metadata: { namespace, name } }) => (namespace === "argocd" ? name : `${namespace}/${name}`),
  },
  { title: "Health", value: healthOf, draw: (app) => <State state={healthOf(app)} /> },
  { title: "Sync", value: syncState, draw: (app) => <State state={syncState(app)} /> },
  { title: "Source", value: source },
  {
    title: "Revision",
    value: (app) => describeRevisions(app.status?.sync),
    draw: (app) => <code>{describeRevisions(app.status?.sync)}</code>,
  },
  { title: "Destination", value: (app) => app.spec.destination.namespace ?? "" },
  { title: "Project", value: (app) => app.spec.project },
  {
    title: "Last sync",
    value: (app) => lastSync(app) ?? "",
    draw: (app) => <Age since={lastSync(app)} suffix=" ago" />,
  },
];

export function ApplicationList(): ReactNode {
  const [live, [search, setSearch], [isCreating, setCreating]] = [
    useApplications(),
    useParam("search"),
    useState(false),
  ];
  const create = (
    <Button icon={Plus} look="primary" onClick={() => setCreating(true)}>
      New application
    </Button>
  );
  const tools = (
    <>
      <Search label="Search" value={search} onChange={setSearch} />
      {create}
    </>
  );
  return (
    <Page title="Applications" tools={tools}>
      <Loaded live={live}>
        {(apps) =>
          apps.length > 0 ? (
            <Rows apps={apps} search={search} />
          ) : (
            <Empty icon={AppWindow} title="No applications yet">
              An application keeps the cluster equal to the manifests in a git repository, and shows them as a live
              tree. Any that you may not see are left out.
            </Empty>
          )
        }
      </Loaded>
      {isCreating && <CreateDialog onClose={() => setCreating(false)} />}
    </Page>
  );
}

function Rows({ apps, search }: { apps: Application[]; search: string }): ReactNode {
  const [state, setState] = useParam("state");
  const statesOf = (app: Application) => new Set([healthOf(app), syncOf(app)]);
  const states = ["Healthy", "Progressing", "Degraded", "Missing", "Suspended", "Synced", "OutOfSync", "Unknown"];
  const counts = states.map((one) => [one, apps.filter((app) => statesOf(app).has(one)).length] as const);
  const isFound = (app: Application) =>
    matches(search, ...COLUMNS.slice(0, -1).map((column) => String(column.value(app))));
  const rows = apps.filter((app) => (!state || statesOf(app).has(state)) && isFound(app));
  return (
    <>
      <div className="toolbar tallies" role="group" aria-label="Filter by state">
        {counts
          .filter(([one, amount]) => amount > 0 || one === state)
          .map(([one, amount]) => (
            <Button key={one} aria-pressed={one === state} onClick={() => setState(one === state ? "" : one)}>
              <State state={one} /> {amount}
            </Button>
          ))}
      </div>
      {rows.length > 0 ? (
        <DataTable
          label="Applications"
          columns={COLUMNS}
          rows={rows}
          keyOf={uidOf}
          addressOf={(app) => addressOf(app.metadata)}
        />
      ) : (
        <Empty icon={SearchX} title="No application matches" />
      )}
    </>
  );
}
