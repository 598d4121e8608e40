import "./panel.css";

import { Maximize2, Minimize2, SearchX, X } from "lucide-react";
import { type ReactNode, type RefObject, useEffect, useRef, useState } from "react";

import type { ResourceName } from "../api/argo";
import { type Kind, pathOf, useKind } from "../api/kinds";
import { useObject } from "../api/objects";
import { Store, useStore } from "../api/store";
import { closeResource } from "../ui/address";
import { IconButton } from "../ui/Button";
import { KindIcon } from "../ui/KindIcon";
import { Empty, Loaded, Notice } from "../ui/Notice";
import { State } from "../ui/State";
import { Actions } from "./actions/Actions";
import { stateOf } from "./states";
import type { Shaped } from "./subject";
import { Views } from "./Views";

interface Props {
  resource: Required<ResourceName>;
}

/** Holds from one object's panel to the next. */
const widened = new Store(false);

export function ResourcePanel({ resource }: Props): ReactNode {
  const [kind, isWide, panel] = [useKind(resource.group, resource.kind), useStore(widened), useBorrowedFocus()];
  return (
    <section
      ref={panel}
      className={`resource-panel ${isWide ? "wide" : ""}`}
      aria-label={`${resource.kind} ${resource.name}`}
      tabIndex={-1}
    >
      <header>
        <span className="emblem">
          <KindIcon kind={resource.kind} />
        </span>
        <div className="naming">
          <p className="muted ellipsis">{[resource.kind, resource.namespace].filter(Boolean).join(" in ")}</p>
          <h2>{resource.name}</h2>
        </div>
        <span className="widen">
          <IconButton
            icon={isWide ? Minimize2 : Maximize2}
            label={isWide ? "Narrow the panel" : "Widen the panel"}
            onClick={() => widened.set(!isWide)}
          />
        </span>
        <IconButton icon={X} label="Close" onClick={closeResource} />
      </header>
      {kind ? (
        <Contents kind={kind} resource={resource} />
      ) : (
        <Empty icon={SearchX} title="Unknown kind">
          This cluster does not serve {resource.kind}. Its CustomResourceDefinition may not be installed yet.
        </Empty>
      )}
    </section>
  );
}

/** A deleted object stays as it was last seen, so that its log or an edit of it is not snatched away. */
function Contents({ kind, resource }: Props & { kind: Kind }): ReactNode {
  const live = useObject<Shaped>(pathOf(kind, kind.namespaced ? resource.namespace : ""), resource.name);
  const [object, setObject] = useState<Shaped>();
  if (live.data && live.data !== object) setObject(live.data);
  if (live.error || !object) {
    return (
      <Loaded live={live}>
        {() => (
          <Empty icon={SearchX} title={`This ${kind.kind} does not exist`}>
            It was deleted, or has not been created yet. It appears here as soon as it exists.
          </Empty>
        )}
      </Loaded>
    );
  }
  const state = stateOf({ kind, object });
  return (
    <>
      {live.data ? (
        <div className="toolbar standing">
          {state && <State state={state} />}
          <span className="spacer" />
          <Actions kind={kind} object={object} />
        </div>
      ) : (
        <Notice tone="warn">This {kind.kind} was deleted. It is shown as it was last seen.</Notice>
      )}
      <Views kind={kind} object={object} />
    </>
  );
}

/** Takes the focus, and gives it back at the end unless the user has put it elsewhere. */
function useBorrowedFocus(): RefObject<HTMLElement | null> {
  const element = useRef<HTMLElement>(null);
  useEffect(() => {
    const lender = document.activeElement;
    element.current?.focus({ preventScroll: true });
    return () => {
      const isAdrift = document.activeElement === document.body;
      if (isAdrift && lender instanceof HTMLElement) lender.focus({ preventScroll: true });
    };
  }, []);
  return element;
}
