import { ArrowRight } from "lucide-react";
import type { ReactNode } from "react";

import type { Shaped, Subject } from "../subject";
import { Chips, Entries, Facts, linkTo } from "./parts";
import { PodList } from "./PodList";

interface Balanced {
  loadBalancer: { ingress?: { ip?: string; hostname?: string }[] };
}

interface Backend {
  service?: { name: string; port?: { name?: string; number?: number } };
  resource?: { kind: string; name: string };
}

type Service = Shaped<
  Record<"type" | "clusterIP" | "externalName", string> & {
    selector: Record<string, string>;
    ports: { name?: string; port: number; protocol?: string; targetPort?: string | number; nodePort?: number }[];
  },
  Balanced
>;

type Ingress = Shaped<
  {
    ingressClassName: string;
    defaultBackend: Backend;
    tls: { hosts?: string[] }[];
    rules: { host?: string; http?: { paths: { path?: string; backend: Backend }[] } }[];
  },
  Balanced
>;

function addresses(status?: Partial<Balanced>): string | undefined {
  return status?.loadBalancer?.ingress?.map(({ ip, hostname }) => ip ?? hostname).join(", ");
}

export function ServiceDetails(subject: Subject<Service>): ReactNode {
  const { spec = {}, status } = subject.object;
  const ports = spec.ports?.map(({ name, port, protocol, targetPort, nodePort }) => (
    <div className="toolbar">
      <code>{`${port}/${protocol}`}</code>
      <ArrowRight className="muted" role="img" aria-label="to" />
      <code>{targetPort}</code>
      <span className="spacer" />
      {nodePort && <span className="muted">node port {nodePort}</span>}
      {name && <span className="chip">{name}</span>}
    </div>
  ));
  return (
    <>
      <Facts
        facts={{
          Type: spec.type,
          "Cluster address": spec.clusterIP,
          "External address": spec.externalName ?? addresses(status),
          Selector: spec.selector && <Chips pairs={spec.selector} />,
        }}
      />
      <Entries title="Ports" items={ports} />
      {spec.selector && <PodList {...subject} />}
    </>
  );
}

export function IngressDetails({ object: { metadata, spec = {}, status } }: Subject<Ingress>): ReactNode {
  const rule = (from: string, { service, resource }: Backend) => (
    <div className="toolbar">
      <code>{from}</code>
      <ArrowRight className="muted" role="img" aria-label="to" />
      {linkTo("Service", service?.name, metadata.namespace) ?? `${resource?.kind} ${resource?.name}`}
      {service?.port && <span className="chip">port {service.port.name ?? service.port.number}</span>}
    </div>
  );
  const rules = (spec.rules ?? []).flatMap(
    ({ host = "*", http }) => http?.paths.map(({ path = "/", backend }) => rule(host + path, backend)) ?? [],
  );
  if (spec.defaultBackend) rules.push(rule("anything else", spec.defaultBackend));
  const secured = spec.tls?.flatMap(({ hosts = ["*"] }) => hosts).join(", ");
  return (
    <>
      <Facts facts={{ Class: spec.ingressClassName, Address: addresses(status), TLS: secured }} />
      <Entries title="Rules" items={rules} />
    </>
  );
}
