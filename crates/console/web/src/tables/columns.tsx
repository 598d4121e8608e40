import type { KubeObject } from "../api/objects";
import { Age } from "../ui/Age";
import type { TableColumn } from "./DataTable";

export const NAME: TableColumn<KubeObject> = { title: "Name", value: ({ metadata }) => metadata.name };

export const NAMESPACE: TableColumn<KubeObject> = {
  title: "Namespace",
  value: ({ metadata }) => metadata.namespace ?? "",
};

export const AGE: TableColumn<KubeObject> = {
  title: "Age",
  // The youngest comes first.
  value: ({ metadata }) => Number.MAX_SAFE_INTEGER - Date.parse(metadata.creationTimestamp ?? ""),
  draw: ({ metadata }) => <Age since={metadata.creationTimestamp} />,
};

export function uidOf({ metadata }: KubeObject): string {
  return metadata.uid;
}
