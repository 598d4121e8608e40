import { type ReactNode, useState } from "react";

import { Button } from "../ui/Button";
import { Field } from "../ui/fields";
import { Notice } from "../ui/Notice";
import { Tabs } from "../ui/Tabs";
import { useAction } from "../ui/useAction";
import logo from "./logo.svg";
import { signIn } from "./session";

const WAYS = [
  { id: "password", label: "Admin password" },
  { id: "token", label: "Kubernetes token" },
];
const PASSWORD = "kubectl -n argocd get secret argocd-initial-admin-secret -o jsonpath={.data.password} | base64 -d";

export function SignIn({ problem }: { problem?: string }): ReactNode {
  const [way, setWay] = useState("password");
  const action = useAction();
  const [isPassword, error] = [way === "password", action.error ?? problem];
  return (
    <main className="sign-in">
      <title>Sign in · Skerry</title>
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          const secret = String(new FormData(event.currentTarget).get("secret"));
          void action.run(() => signIn(isPassword ? { password: secret } : { token: secret }));
        }}
      >
        <h1 className="brand">
          <img src={logo} alt="" /> Sign in to Skerry
        </h1>
        <Tabs label="Way of signing in" tabs={WAYS} current={way} onChange={setWay} />
        <Field
          key={way}
          label={isPassword ? "Password" : "Token"}
          name="secret"
          type="password"
          autoComplete={isPassword ? "current-password" : "off"}
          required
          autoFocus
        />
        {error && <Notice>{error}</Notice>}
        <Button type="submit" look="primary" disabled={action.isBusy}>
          Sign in
        </Button>
        <p className="muted">
          <code>skerry console</code> prints a link that signs you in. Or get {isPassword ? "the password" : "a token"}:
        </p>
        <pre className="chip">{isPassword ? PASSWORD : "kubectl create token SERVICE-ACCOUNT"}</pre>
      </form>
    </main>
  );
}
