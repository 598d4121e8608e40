import type { ReactNode } from "react";

import { session } from "../api/http";
import { useObjects } from "../api/objects";
import { useParam } from "../ui/address";
import { Select } from "../ui/fields";

/** The chosen namespace, empty for all, and the control that chooses it. */
export function useNamespace(): [string, ReactNode] {
  const namespaces = useObjects("/api/v1/namespaces");
  // Whoever may not list the namespaces is unlikely to see into all of them.
  const own = /^system:serviceaccount:([^:]+):/.exec(session.get()?.username ?? "")?.[1] ?? "default";
  const [namespace, setNamespace] = useParam("namespace", namespaces.error ? own : "");
  const control = namespaces.error ? (
    <input
      aria-label="Namespace"
      placeholder="Namespace"
      defaultValue={namespace}
      onChange={(event) => setNamespace(event.target.value.trim())}
    />
  ) : (
    <Select
      label="Namespace"
      any="All namespaces"
      value={namespace}
      onChange={setNamespace}
      options={namespaces.data?.map((one) => one.metadata.name).sort() ?? []}
    />
  );
  return [namespace, control];
}
