import "./shell.css";

import { type ReactNode, useEffect, useState } from "react";

import { messageOf, session } from "../api/http";
import { useStore } from "../api/store";
import { resume } from "./session";
import { Shell } from "./Shell";
import { SignIn } from "./SignIn";

/** Signing in leaves the address as it is, so a shared link leads where it says. */
export function Console(): ReactNode {
  const current = useStore(session);
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    const start = () => void resume().catch((error) => setProblem(messageOf(error)));
    start();
    addEventListener("hashchange", start);
    return () => removeEventListener("hashchange", start);
  }, []);
  useEffect(() => setProblem(undefined), [current?.username]);
  if (current === undefined) return null;
  return current ? <Shell key={current.username} session={current} /> : <SignIn problem={problem} />;
}
