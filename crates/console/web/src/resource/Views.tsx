import { Bell, FileCode, Info, Monitor, ScrollText, SquareTerminal } from "lucide-react";
import { type ComponentType, lazy, type ReactNode, Suspense } from "react";

import { Boundary } from "../shell/Boundary";
import { useParam } from "../ui/address";
import { Loading } from "../ui/Notice";
import { type Tab, Tabs } from "../ui/Tabs";
import { Events } from "./Events";
import { Logs } from "./logs/Logs";
import { runsPods } from "./pods";
import { INSTANCE, isA, MACHINE, type Subject } from "./subject";
import { Summary } from "./summary/Summary";

interface View extends Tab {
  content: ComponentType<Subject>;
  /** Without it, every object has the view. */
  suits?: (subject: Subject) => boolean;
}

const isPod = ({ kind }: Subject) => isA(kind, "pods");
const isGuest = ({ kind }: Subject) => isA(kind, MACHINE, INSTANCE);

const SUMMARY: View = { id: "summary", label: "Summary", icon: Info, content: Summary };
const VIEWS: View[] = [
  SUMMARY,
  { id: "screen", label: "Screen", icon: Monitor, content: lazy(() => import("./remote/Screen")), suits: isGuest },
  {
    id: "serial",
    label: "Serial",
    icon: SquareTerminal,
    content: lazy(() => import("./remote/Serial")),
    suits: isGuest,
  },
  { id: "logs", label: "Logs", icon: ScrollText, content: Logs, suits: (one) => isPod(one) || runsPods(one) },
  {
    id: "terminal",
    label: "Terminal",
    icon: SquareTerminal,
    content: lazy(() => import("./remote/ContainerShell")),
    // A guest's pod runs no commands.
    suits: (one) => isPod(one) && one.object.metadata.labels?.["kubevirt.io"] !== "virt-launcher",
  },
  { id: "events", label: "Events", icon: Bell, content: Events },
  { id: "yaml", label: "YAML", icon: FileCode, content: lazy(() => import("./yaml/Manifest")) },
];

export function Views(subject: Subject): ReactNode {
  const [tab, setTab] = useParam("tab", SUMMARY.id);
  const views = VIEWS.filter(({ suits }) => suits?.(subject) ?? true);
  const { id, label, content: Content } = views.find((view) => view.id === tab) ?? SUMMARY;
  return (
    <>
      <Tabs label="Views of the resource" tabs={views} current={id} onChange={setTab} />
      <div key={id} className="resource-view" role="tabpanel" aria-label={label}>
        <Boundary>
          <Suspense fallback={<Loading />}>
            <Content {...subject} />
          </Suspense>
        </Boundary>
      </div>
    </>
  );
}
