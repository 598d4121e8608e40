#!/usr/bin/env bash
# The PSS of an idle agent. Run it beside a sealed cluster, in which it makes a second machine.
set -euo pipefail

ip netns add agent
ip link add to-agent up type veth peer eth0 netns agent
ip address add 192.0.2.1/24 dev to-agent
ip -n agent address add 192.0.2.2/24 dev eth0
for link in lo eth0; do ip -n agent link set $link up; done

# A copy, so that it shares no pages with the server.
machine=$SKERRY_DATA_DIR-agent
cp "$(command -v skerry)" "$machine-skerry"
token=$(skerry token create 2>/dev/null)
nsenter --net=/run/netns/agent "$machine-skerry" agent --server https://192.0.2.1:6443 --token "${token##* }" \
    --data-dir "$machine" --node-name agent --cgroup-parent agent >/dev/null &
kubectl wait --for create --for condition=Ready node/agent >/dev/null
sleep 15
grep ^Pss: /proc/$!/smaps_rollup
