# Upstream Kubernetes in a sealed sandbox. $UPSTREAM holds its programs, and $ETCD is etcd.
# Its clients' rate limits are lifted, so that its work is measured and not its throttles.
pki=$PWD/data/pki

start() {
    "$@" >"${1##*/}.log" 2>&1 &
}

prepare_control_plane() {
    mkdir -p "$pki"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=upstream \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost -keyout "$pki/key" -out "$pki/ca.crt"
    openssl rand -hex 16 >"$pki/admin.token"
    echo "$(<"$pki/admin.token"),admin,1,system:masters" >"$pki/tokens"
    kubectl config set-cluster upstream --server https://localhost:6443 --certificate-authority "$pki/ca.crt"
    kubectl config set-credentials admin --token "$(<"$pki/admin.token")"
    kubectl config set-context upstream --cluster upstream --user admin
    kubectl config use-context upstream
    ip link add machine up type bridge
    ip address add 192.0.2.1/24 dev machine
}

control_plane() {
    start "$ETCD" --data-dir data/etcd
    start "$UPSTREAM/kube-apiserver" --etcd-servers http://127.0.0.1:2379 --advertise-address 192.0.2.1 \
        --tls-cert-file "$pki/ca.crt" --tls-private-key-file "$pki/key" --token-auth-file "$pki/tokens" \
        --authorization-mode Node,RBAC --service-cluster-ip-range 10.43.0.0/16 \
        --service-account-issuer https://kubernetes.default.svc --service-account-key-file "$pki/ca.crt" \
        --service-account-signing-key-file "$pki/key" --kubelet-preferred-address-types InternalIP
    # Clients that come too early would back off, and make the start look slower.
    until curl -sf --cacert "$pki/ca.crt" https://localhost:6443/readyz; do sleep 0.05; done
    local client=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 --kube-api-qps 1e4 --kube-api-burst 10000)
    start "$UPSTREAM/kube-controller-manager" "${client[@]}" --root-ca-file "$pki/ca.crt" \
        --service-account-private-key-file "$pki/key"
    start "$UPSTREAM/kube-scheduler" "${client[@]}"
}

prepare_with_node() {
    prepare_control_plane
    # What the kubelet and containerd would write or insist on stays in the sandbox.
    for folder in lib log; do mount --bind "$(mktemp -d -p "$PWD")" /var/$folder; done
    for setting in kernel/panic:10 kernel/panic_on_oops:1 vm/overcommit_memory:1 vm/panic_on_oom:0; do
        echo "${setting#*:}" >"${file:=$(mktemp -p "$PWD")}"
        mount --bind "$file" "/proc/sys/${setting%:*}"
        unset file
    done
    mount --make-rshared /
    mkdir cni
    cat >cni/pods.conflist <<<'{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "isGateway": true,
        "ipam": {"type": "host-local", "subnet": "10.42.0.0/24"}}]}'
    cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
disable_apparmor = true
restrict_oom_score_adj = true
sandbox_image = "localhost/pause:1"
cni.bin_dir = "/usr/lib/cni"
cni.conf_dir = "$PWD/cni"
END
    cat >kubelet.json <<END
{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "kubeAPIQPS": 10000, "kubeAPIBurst": 10000,
 "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}}, "authorization": {"mode": "AlwaysAllow"},
 "cgroupsPerQOS": false, "enforceNodeAllocatable": [], "oomScoreAdj": 0, "failSwapOn": false, "resolvConf": "",
 "evictionHard": {"memory.available": "1Mi"}, "imageGCHighThresholdPercent": 100, "volumePluginDir": "$PWD/plugins"}
END
    start containerd --config containerd.toml
    for image in busybox pause; do ctr --namespace k8s.io images import $image.tar; done
    kill $!
    wait
}

with_node() {
    start containerd --config containerd.toml
    control_plane
    start "$UPSTREAM/kubelet" --kubeconfig "$KUBECONFIG" --config kubelet.json --node-ip 192.0.2.1
    start "$UPSTREAM/kube-proxy" --kubeconfig "$KUBECONFIG" --proxy-mode nftables --oom-score-adj 0 \
        --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
}
