import {
  FileDiff,
  History as HistoryIcon,
  ListChecks,
  Network,
  RefreshCw,
  RotateCw,
  SearchX,
  Server,
  Settings2,
  Trash2,
  Workflow,
} from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";
import { Link } from "wouter";

import { type Application, type AppName, appUrl } from "../api/argo";
import { request, withQuery } from "../api/http";
import { Cause } from "../tree/Cause";
import { TreeView } from "../tree/TreeView";
import { useTree } from "../tree/useTree";
import { openResource, useParam } from "../ui/address";
import { Button } from "../ui/Button";
import { Empty, Loaded, Loading, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { useAction } from "../ui/useAction";
import { DeleteDialog, SyncDialog } from "./dialogs";
import { activityOf } from "./facts";
import { useApplication } from "./feeds";
import { History } from "./History";
import { LastSync } from "./LastSync";
import { Overview } from "./Overview";

const Differences = lazy(() => import("./Differences"));

const VIEWS = [
  { id: "tree", label: "Tree", icon: Workflow },
  { id: "traffic", label: "Traffic", icon: Network },
  { id: "hosts", label: "Hosts", icon: Server },
  { id: "diff", label: "Diff", icon: FileDiff },
  { id: "sync", label: "Last sync", icon: ListChecks },
  { id: "history", label: "History", icon: HistoryIcon },
];

export function ApplicationPage(name: AppName): ReactNode {
  const [live, tree, [view, setView], refresh] = [
    useApplication(name),
    useTree(name),
    useParam("view", "tree"),
    useAction(),
  ];
  const [dialog, setDialog] = useState<"sync" | "delete">();
  const [app, close] = [live.data, () => setDialog(undefined)];
  const tools = app && (
    <>
      <Button icon={RefreshCw} look="primary" disabled={Boolean(activityOf(app))} onClick={() => setDialog("sync")}>
        Sync
      </Button>
      <Button
        icon={RotateCw}
        title="Look at the repository now"
        disabled={refresh.isBusy}
        onClick={() => void refresh.run(() => request(withQuery(appUrl(name), { refresh: "normal" })))}
      >
        Refresh
      </Button>
      <Button
        icon={Settings2}
        onClick={() => openResource({ group: "argoproj.io", kind: "Application", ...name }, "yaml")}
      >
        Spec
      </Button>
      <Button icon={Trash2} look="danger" onClick={() => setDialog("delete")}>
        Delete
      </Button>
    </>
  );
  const content = (app: Application) => {
    if (view === "history") return <History app={app} />;
    if (view === "sync") return <LastSync app={app} />;
    if (view === "diff") return <Differences app={app} />;
    return (
      <Loaded live={tree}>
        {(data) => <TreeView app={app} tree={data} view={view === "traffic" || view === "hosts" ? view : "tree"} />}
      </Loaded>
    );
  };
  return (
    <Page title={name.name} tools={tools}>
      <Loaded live={live}>
        {(app) =>
          app ? (
            <>
              {refresh.error && <Notice>{refresh.error}</Notice>}
              {tree.data && <Cause app={app} tree={tree.data} />}
              <Overview app={app} />
              <Tabs label="Views" tabs={VIEWS} current={view} onChange={setView} />
              <Suspense fallback={<Loading />}>{content(app)}</Suspense>
              {dialog === "sync" && <SyncDialog app={app} onClose={close} />}
              {dialog === "delete" && <DeleteDialog app={app} onClose={close} />}
            </>
          ) : (
            <Empty
              icon={SearchX}
              title="There is no such application"
              action={<Link href="/applications">See all applications</Link>}
            >
              It may have been deleted, or you may not be allowed to see it.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
