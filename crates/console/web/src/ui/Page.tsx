import type { ReactNode } from "react";

interface Props {
  title: string;
  /** What follows the heading on its line. */
  tools?: ReactNode;
  children: ReactNode;
}

export function Page({ title, tools, children }: Props): ReactNode {
  return (
    <div className="page">
      <title>{`${title} · Skerry`}</title>
      <header className="toolbar">
        <h1 className="ellipsis">{title}</h1>
        <span className="spacer" />
        {tools}
      </header>
      {children}
    </div>
  );
}
