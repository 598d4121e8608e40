import type { ReactNode } from "react";

import { Age } from "../../ui/Age";
import { State } from "../../ui/State";
import { type Container, containersOf, containerState, type Pod, statusOf, type Termination } from "../pods";
import type { Subject } from "../subject";
import { Entries, Facts, linkTo } from "./parts";

export function PodDetails({ object: pod }: Subject<Pod>): ReactNode {
  return (
    <>
      <Facts
        facts={{
          Message: pod.status?.message,
          Node: linkTo("Node", pod.spec?.nodeName),
          Address: pod.status?.podIP,
          "Service account": linkTo("ServiceAccount", pod.spec?.serviceAccountName, pod.metadata.namespace),
          "Quality of service": pod.status?.qosClass,
        }}
      />
      <Entries
        title="Containers"
        items={containersOf(pod).map((container) => (
          <ContainerEntry pod={pod} container={container} />
        ))}
      />
    </>
  );
}

function amounts(resources: Record<string, string> = {}): string {
  return Object.entries(resources)
    .map((pair) => pair.join(" "))
    .join(", ");
}

function ContainerEntry({ pod, container }: { pod: Pod; container: Container }): ReactNode {
  const status = statusOf(pod, container.name);
  const { running, waiting, terminated } = status?.state ?? {};
  const previous = status?.lastState?.terminated;
  return (
    <>
      <div className="toolbar">
        <strong>{container.name}</strong>
        {pod.spec?.initContainers?.includes(container) && <span className="chip">init</span>}
        {pod.spec?.ephemeralContainers?.includes(container) && <span className="chip">ephemeral</span>}
        <span className="spacer" />
        {running && !status?.ready && <span className="muted">not ready</span>}
        <State state={containerState(status)} />
      </div>
      <Facts
        facts={{
          Image: <code>{container.image}</code>,
          Waiting: waiting?.message,
          Started: running && <Age since={running.startedAt} suffix=" ago" />,
          Ended: terminated && <Ending {...terminated} />,
          Restarts: status?.restartCount,
          "Last termination": previous && <Ending {...previous} />,
          Ports: container.ports?.map((port) => `${port.containerPort}/${port.protocol}`).join(", "),
          Requests: amounts(container.resources?.requests),
          Limits: amounts(container.resources?.limits),
        }}
      />
    </>
  );
}

function Ending({ reason = "Ended", exitCode, finishedAt, message }: Termination): ReactNode {
  return (
    <>
      {reason} with exit code {exitCode}
      {finishedAt && ", "}
      <Age since={finishedAt} suffix=" ago" />
      {message && <pre>{message}</pre>}
    </>
  );
}
