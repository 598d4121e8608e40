import { createContext } from "react";

import type { ResourceStatus } from "../api/argo";

/** What cards need to know beyond the tree. */
export interface Surroundings {
  app: { name: string; health?: string; sync?: string };
  /** By resource key. */
  statuses: ReadonlyMap<string, ResourceStatus>;
  /** The key of the object whose panel is open. */
  openKey?: string;
}

export const Around = createContext<Surroundings>({ app: { name: "" }, statuses: new Map() });
