import { useCallback } from "react";
import { useSearch } from "wouter";
import { navigate } from "wouter/use-browser-location";

import type { ResourceName } from "../api/argo";

/** What the open object's panel keeps in the address. */
const PANEL = { open: "", tab: "", pod: "", container: "", lines: "", previous: "" };

/** The present address with some parameters changed. An empty one is removed. */
export function addressWith(changes: Record<string, string>): string {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return location.pathname + (query.size > 0 ? `?${query.toString().replaceAll("%2F", "/")}` : "");
}

/** State that is kept in the address, so that a link shares it. */
export function useParam(name: string, standard = ""): [string, (value: string) => void] {
  useSearch();
  const set = useCallback(
    (value: string) => navigate(addressWith({ [name]: value === standard ? "" : value }), { replace: true }),
    [name, standard],
  );
  return [new URLSearchParams(location.search).get(name) ?? standard, set];
}

/** Tells objects apart, whatever their version. */
export function resourceKey({ group = "", kind, namespace = "", name }: ResourceName): string {
  return [group, kind, namespace, name].join("/");
}

/** The address of this page with an object's panel open, perhaps at a tab. */
export function resourceAddress(resource: ResourceName, tab = ""): string {
  return addressWith({ ...PANEL, open: resourceKey(resource), tab });
}

export function openResource(resource: ResourceName, tab = ""): void {
  navigate(resourceAddress(resource, tab));
}

export function closeResource(): void {
  navigate(addressWith(PANEL));
}

/** The object whose panel is open. */
export function useOpenResource(): Required<ResourceName> | undefined {
  const [group = "", kind, namespace = "", name] = useParam("open")[0].split("/");
  return kind && name && !/^\.\.?$/.test(namespace) ? { group, kind, namespace, name } : undefined;
}
