import type { ReactNode } from "react";

import { useParam } from "../ui/address";
import { Select } from "../ui/fields";
import { containersOf, type Pod } from "./pods";

/** The chosen container, at first the one that kubectl would take, and the control that chooses another. */
export function useContainerChoice(pod: Pod): [string, ReactNode] {
  const [wanted, setWanted] = useParam(
    "container",
    pod.metadata.annotations?.["kubectl.kubernetes.io/default-container"],
  );
  const names = containersOf(pod).map(({ name }) => name);
  const container = names.find((name) => name === wanted) ?? names[0] ?? "";
  return [container, <Select label="Container" options={names} value={container} onChange={setWanted} />];
}
