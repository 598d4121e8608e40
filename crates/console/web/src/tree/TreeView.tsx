import "./tree.css";

import { Network, PackageOpen, SearchX, Server } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { navigate } from "wouter/use-browser-location";

import type { Application } from "../api/argo";
import { addressWith, resourceKey, useOpenResource, useParam } from "../ui/address";
import { count } from "../ui/amounts";
import { Button } from "../ui/Button";
import { Search, Select } from "../ui/fields";
import { Empty } from "../ui/Notice";
import { nodesIn } from "./branch";
import { Around, type Surroundings } from "./context";
import { admits, type Filter, filtered, isNarrowing } from "./filter";
import { Graph } from "./Graph";
import { Hosts } from "./Hosts";
import { HEALTHS, type Tree, type TreeNode } from "./model";
import { byOwnership } from "./ownership";
import { byHost } from "./placement";
import { byTraffic } from "./traffic";

export type View = "tree" | "traffic" | "hosts";

const NOTHING = {
  tree: {
    icon: PackageOpen,
    title: "No resources",
    children: "This application has no objects yet. Check that its source holds manifests, then sync it.",
  },
  traffic: {
    icon: Network,
    title: "Nothing takes traffic",
    children: "Once this application has a Service or an Ingress, the way from it to each pod or VM is drawn here.",
  },
  hosts: {
    icon: Server,
    title: "Nothing is running",
    children: "Once this application has pods or VMs, the nodes that run them are shown here.",
  },
};

export function TreeView({ app, tree, view }: { app: Application; tree: Tree; view: View }): ReactNode {
  const [[text], [kind], [health]] = [useParam("find"), useParam("kind"), useParam("health")];
  const filter = useMemo(() => ({ text, kind, health }), [text, kind, health]);
  const surroundings = useSurroundings(app);
  const { nodes, draw } = useMemo(() => contentOf(tree, view), [tree, view]);
  const matching = useMemo(() => nodes.filter((node) => admits(filter, node)).length, [nodes, filter]);
  const content = useMemo(() => draw(filter), [draw, filter]);
  return (
    <div className="tree-view">
      {nodes.length === 0 ? (
        <Empty {...NOTHING[view]} />
      ) : (
        <Around value={surroundings}>
          <Toolbar filter={filter} nodes={nodes} matching={matching} />
          {matching > 0 ? content : <NoMatch />}
        </Around>
      )}
    </div>
  );
}

/** The objects that a view holds, and a way to draw those that a filter leaves. */
function contentOf(tree: Tree, view: View): { nodes: TreeNode[]; draw: (filter: Filter) => ReactNode } {
  if (view === "hosts") {
    const all = byHost(tree);
    const draw = (filter: Filter) => {
      const left = all.map(({ host, guests }) => ({ host, guests: guests.filter((node) => admits(filter, node)) }));
      return <Hosts placements={left.filter(({ guests }) => guests.length > 0)} />;
    };
    return { nodes: all.flatMap(({ guests }) => guests), draw };
  }
  const branches = view === "traffic" ? byTraffic(tree) : byOwnership(tree);
  return {
    nodes: [...new Set(nodesIn(branches))],
    draw: (filter) => <Graph branches={filtered(branches, filter)} scene={JSON.stringify([view, filter])} />,
  };
}

function useSurroundings({ metadata: { name }, status }: Application): Surroundings {
  const open = useOpenResource();
  const openKey = open && resourceKey(open);
  return useMemo(() => {
    const app = { name, health: status?.health?.status, sync: status?.sync?.status };
    return { app, openKey, statuses: new Map(status?.resources?.map((one) => [resourceKey(one), one])) };
  }, [name, status, openKey]);
}

function Toolbar({ filter, nodes, matching }: { filter: Filter; nodes: TreeNode[]; matching: number }): ReactNode {
  const kinds = [...new Set(nodes.map((node) => node.kind))].sort();
  const total = count(nodes.length, "resource");
  return (
    <div className="toolbar">
      <Search label="Filter resources" value={filter.text} onChange={(find) => change({ find })} />
      <Select label="Kind" any="Any kind" options={kinds} value={filter.kind} onChange={(kind) => change({ kind })} />
      <Select
        label="Health"
        any="Any health"
        options={HEALTHS}
        value={filter.health}
        onChange={(health) => change({ health })}
      />
      <span className="tree-total muted">
        {isNarrowing(filter) ? `${matching.toLocaleString("en")} of ${total}` : total}
      </span>
    </div>
  );
}

function NoMatch(): ReactNode {
  const clear = <Button onClick={() => change({ find: "", kind: "", health: "" })}>Clear the filters</Button>;
  return (
    <Empty icon={SearchX} title="Nothing matches" action={clear}>
      The filter looks at kinds, names, images and the status of pods.
    </Empty>
  );
}

function change(parameters: Record<string, string>) {
  navigate(addressWith(parameters), { replace: true });
}
