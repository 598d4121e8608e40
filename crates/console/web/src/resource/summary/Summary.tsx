import "./summary.css";

import { type ComponentType, type ReactNode, use } from "react";

import { kindId, Kinds } from "../../api/kinds";
import type { Metadata } from "../../api/objects";
import { Age } from "../../ui/Age";
import { WebLink } from "../../ui/WebLink";
import { INSTANCE, MACHINE, REPLICATED, type Subject } from "../subject";
import { Conditions } from "./Conditions";
import { ConfigMapDetails, SecretDetails } from "./data";
import { GuestDetails } from "./guest";
import { ClaimDetails, NodeDetails } from "./infrastructure";
import { IngressDetails, ServiceDetails } from "./network";
import { Chips, Entries, Facts, ResourceLink, Section } from "./parts";
import { PodDetails } from "./pod";
import { JobDetails, WorkloadDetails } from "./workload";

const DETAILS = new Map<string, ComponentType<Subject>>([
  ["pods", PodDetails],
  ...REPLICATED.map((id) => [id, WorkloadDetails] as const),
  ["jobs.batch", JobDetails],
  ["services", ServiceDetails],
  ["ingresses.networking.k8s.io", IngressDetails],
  ["configmaps", ConfigMapDetails],
  ["secrets", SecretDetails],
  ["nodes", NodeDetails],
  ["persistentvolumeclaims", ClaimDetails],
  [MACHINE, GuestDetails],
  [INSTANCE, GuestDetails],
]);

const LINK_PREFIX = "link.argocd.argoproj.io/";
/** It repeats the whole object, and so would give away a Secret's values. */
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

export function Summary(subject: Subject): ReactNode {
  const { metadata, status } = subject.object;
  const Details = DETAILS.get(kindId(subject.kind));
  return (
    <div className="resource-summary">
      <Facts
        facts={{
          Created: <Age since={metadata.creationTimestamp} suffix=" ago" />,
          "Owned by": metadata.ownerReferences && <Owners metadata={metadata} />,
        }}
      />
      {Details && <Details key={metadata.uid} {...subject} />}
      {Array.isArray(status?.conditions) && <Conditions conditions={status.conditions} />}
      {metadata.labels && (
        <Section title="Labels">
          <Chips pairs={metadata.labels} />
        </Section>
      )}
      <Annotations annotations={metadata.annotations} />
    </div>
  );
}

function Owners({ metadata }: { metadata: Metadata }): ReactNode {
  const kinds = use(Kinds);
  return metadata.ownerReferences?.map(({ apiVersion, kind, name, uid }) => {
    const group = apiVersion.split("/").at(-2) ?? "";
    const isClusterWide = kinds.some((known) => known.group === group && known.kind === kind && !known.namespaced);
    return (
      <div key={uid}>
        {kind}{" "}
        <ResourceLink group={group} kind={kind} name={name} namespace={isClusterWide ? "" : metadata.namespace} />
      </div>
    );
  });
}

function Annotations({ annotations = {} }: Pick<Metadata, "annotations">): ReactNode {
  const items = Object.entries(annotations)
    .filter(([key]) => key !== LAST_APPLIED)
    .map(([key, value]) => (
      <>
        <p className="muted">{key}</p>
        <p className="annotation">{key.startsWith(LINK_PREFIX) ? <WebLink url={value} /> : value}</p>
      </>
    ));
  return <Entries title="Annotations" items={items} />;
}
