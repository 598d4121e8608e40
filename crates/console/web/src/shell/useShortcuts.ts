import { useEffect } from "react";
import { navigate } from "wouter/use-browser-location";

import { closeResource } from "../ui/address";

/** `/` leads to the search, the digits to `pages`, and Escape closes a resource. Keys that are typed text do nothing. */
export function useShortcuts(pages: string[]): void {
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const isTyping =
        event.target instanceof Element &&
        event.target.closest("input, textarea, select, canvas, [contenteditable], dialog");
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
      const page = pages[Number(event.key) - 1];
      if (page) navigate(page);
      else if (event.key === "/") [...document.querySelectorAll<HTMLElement>("[type=search]")].at(-1)?.focus();
      else if (event.key === "Escape" && new URLSearchParams(location.search).has("open")) closeResource();
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [pages]);
}
