import { AppWindow, Compass, LogOut, Monitor, Server, SunMoon, Table2 } from "lucide-react";
import type { ReactNode } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";

import type { Session } from "../api/http";
import { Kinds, useDiscovery } from "../api/kinds";
import { reconnecting } from "../api/live";
import { useStore } from "../api/store";
import { ApplicationList } from "../applications/ApplicationList";
import { ApplicationPage } from "../applications/ApplicationPage";
import { MachineList } from "../machines/MachineList";
import { NodeList } from "../nodes/NodeList";
import { ResourcePanel } from "../resource/ResourcePanel";
import { ResourceList } from "../tables/ResourceList";
import { resourceKey, useOpenResource } from "../ui/address";
import { IconButton } from "../ui/Button";
import { Empty, Loaded, Notice } from "../ui/Notice";
import { useAction } from "../ui/useAction";
import { noteClick } from "./arrival";
import { Boundary } from "./Boundary";
import logo from "./logo.svg";
import { signOut } from "./session";
import { switchTheme } from "./theme";
import { useShortcuts } from "./useShortcuts";

const PAGES = [
  { path: "/applications", label: "Applications", icon: AppWindow },
  { path: "/resources", label: "Resources", icon: Table2 },
  { path: "/machines", label: "Virtual machines", icon: Monitor },
  { path: "/nodes", label: "Nodes", icon: Server },
];
const PATHS = PAGES.map((page) => page.path);

export function Shell({ session }: { session: Session }): ReactNode {
  const [[path], open, discovery, leaving] = [useLocation(), useOpenResource(), useDiscovery(), useAction()];
  const isLost = useStore(reconnecting) > 0;
  useShortcuts(PATHS);
  return (
    <div className="shell" onClickCapture={noteClick}>
      <nav aria-label="Pages">
        <Link href="/" className="brand">
          <img src={logo} alt="" /> <span>Skerry</span>
        </Link>
        {PAGES.slice(session.applications ? 0 : 1).map(({ path: own, label, icon: Icon }) => (
          <Link
            key={own}
            href={own}
            className="place"
            aria-label={label}
            title={`${label} (${PATHS.indexOf(own) + 1})`}
            aria-current={path.startsWith(own) && "page"}
          >
            <Icon /> <span>{label}</span>
          </Link>
        ))}
        <footer>
          <span className="ellipsis muted" title={session.username}>
            {session.username}
          </span>
          <IconButton icon={SunMoon} label="Switch theme" onClick={switchTheme} />
          <IconButton icon={LogOut} label="Sign out" onClick={() => void leaving.run(signOut)} />
        </footer>
      </nav>
      <main>
        <div className="announcements">
          {isLost && <Notice tone="warn">The connection is lost, so this may be out of date. Reconnecting…</Notice>}
          {leaving.error && <Notice>You are still signed in. {leaving.error}</Notice>}
        </div>
        <Loaded live={discovery}>
          {(kinds) => (
            <Kinds value={kinds}>
              <Boundary key={path}>
                <Routes home={session.applications ? "/applications" : "/resources"} />
              </Boundary>
              {open && <ResourcePanel key={resourceKey(open)} resource={open} />}
            </Kinds>
          )}
        </Loaded>
      </main>
    </div>
  );
}

function Routes({ home }: { home: string }): ReactNode {
  return (
    <Switch>
      <Route path="/applications" component={ApplicationList} />
      {/* The argocd CLI prints both forms. */}
      <Route path="/applications/:name">{({ name }) => <ApplicationPage namespace="argocd" name={name} />}</Route>
      <Route path="/applications/:namespace/:name">
        {(app) => <ApplicationPage namespace={app.namespace} name={app.name} />}
      </Route>
      <Route path="/resources/:id?">{({ id }) => <ResourceList id={id ?? "pods"} />}</Route>
      <Route path="/machines" component={MachineList} />
      <Route path="/nodes" component={NodeList} />
      <Route path={/^\/(login)?$/}>
        <Redirect to={home} replace />
      </Route>
      <Route>
        <Empty icon={Compass} title="There is no such page" action={<Link href={home}>Go to the start</Link>} />
      </Route>
    </Switch>
  );
}
