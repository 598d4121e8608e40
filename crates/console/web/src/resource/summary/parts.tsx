import { Fragment, type ReactNode } from "react";
import { Link } from "wouter";

import type { ResourceName } from "../../api/argo";
import { resourceAddress } from "../../ui/address";

export function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <section>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

/** A section with one entry for each item, left out if there are none. */
export function Entries({ title, items = [] }: { title: string; items?: ReactNode[] }): ReactNode {
  if (items.length === 0) return null;
  return (
    <Section title={title}>
      <ul className="card entries">
        {items.map((item, index) => (
          <li key={index}>{item}</li>
        ))}
      </ul>
    </Section>
  );
}

/** Leaves out those that have no value. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  const known = Object.entries(facts).filter(([, value]) =>
    Array.isArray(value) ? value.length : value || value === 0,
  );
  return (
    <dl className="facts">
      {known.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Chips({ pairs }: { pairs: Record<string, string> }): ReactNode {
  return (
    <div className="chips">
      {Object.entries(pairs).map(([key, value]) => (
        <span key={key} className="chip">
          <span className="muted">{key}=</span>
          {value}
        </span>
      ))}
    </div>
  );
}

export function ResourceLink({ children, ...resource }: ResourceName & { children?: ReactNode }): ReactNode {
  return <Link href={resourceAddress(resource)}>{children ?? resource.name}</Link>;
}

/** Nothing if the name is not known. */
export function linkTo(kind: string, name?: string, namespace?: string): ReactNode {
  return name && <ResourceLink kind={kind} name={name} namespace={namespace} />;
}
