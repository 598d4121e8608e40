import type { ReactNode } from "react";

/** An address from the cluster. It is a link only if it is http or https. */
export function WebLink({ url, children }: { url: string; children?: ReactNode }): ReactNode {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) return children ?? url;
  return (
    <a href={url} target="_blank" rel="noopener noreferrer">
      {children ?? url}
    </a>
  );
}
