//! Argo CD's CLI.

use crate::Cluster;
use crate::clients::ARGOCD;

const PASSWORD: &str =
    "kubectl -n argocd get secret argocd-initial-admin-secret -o go-template='{{.data.password | base64decode}}'";

impl Cluster {
    /// Puts `argocd` on `PATH`, logged in as `admin`. It also writes `url`, `ca.pem` and `admin.pem`.
    #[track_caller]
    pub fn argocd_login(&self) {
        // The developer's own contexts and variables would point the tests at a real server.
        let (config, program) = (self.path("argocd-config"), ARGOCD.path().expect("the client"));
        let environment = "env -u ARGOCD_SERVER -u ARGOCD_AUTH_TOKEN -u ARGOCD_OPTS";
        self.write(
            "argocd.sh",
            format!("#!/bin/sh\nexec {environment} ARGOCD_CONFIG_DIR={config:?} {program:?} \"$@\"\n"),
        );
        self.run("install argocd.sh bin/argocd");
        let (server, password) = (self.argocd_server(), self.argocd_password());
        self.run(&format!("argocd login {server} --insecure --username admin --password='{password}'"));
    }

    /// The server's `HOST:PORT`.
    #[track_caller]
    pub fn argocd_server(&self) -> String {
        self.unpack_kubeconfig();
        self.run("cat url").trim_start_matches("https://").to_owned()
    }

    #[track_caller]
    pub fn argocd_password(&self) -> String {
        self.run(PASSWORD)
    }
}
