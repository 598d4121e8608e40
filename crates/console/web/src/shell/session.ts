import { request, send, type Session, session } from "../api/http";

const PATH = "/console/session";

export async function signIn(proof: { password: string } | { token: string } | { code: string }): Promise<void> {
  await send(PATH, { method: "POST", body: proof });
  session.set(await request<Session>(PATH));
}

export async function signOut(): Promise<void> {
  await send(PATH, { method: "DELETE" });
  session.set(null);
}

/** Uses the cookie, or else the link that the page was opened by: nobody's link replaces a session. */
export async function resume(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) history.replaceState(null, "", location.pathname + location.search);
  try {
    const known = await fetch(PATH);
    if (known.ok) session.set(await known.json());
    else if (code) await signIn({ code });
  } finally {
    session.set(session.get() ?? null);
  }
}
