#!/usr/bin/env bash
# Process 1 of a node's namespaces. It runs in the node's folder, and everything in the namespaces ends with it.
set -euo pipefail
node_ip=$1

mount -t proc proc /proc
mount --make-rshared /

# Only the settings under net belong to these namespaces. The others are the machine's, as the cgroups are.
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
# crun does not start where both versions of cgroups are mounted.
if mountpoint -q /sys/fs/cgroup/unified; then
  umount /sys/fs/cgroup/unified
fi
while read -r hierarchy; do
  mount -o remount,bind,ro "$hierarchy"
done < <(findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET)

# The kubelet writes each of these settings unless it has the value already, so it is shown a plain file.
pretend() {
  local file=sysctl-${1##*/}
  echo "$2" >"$file"
  mount --bind "$file" "/proc/sys/$1"
}
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend vm/overcommit_memory 1

for state in /var/lib/{cni,containerd,kubelet} /var/log/{containers,pods} /run/{containerd,netns}; do
  mount --mkdir -t tmpfs tmpfs "$state"
done

hostname node
ip link set lo up
# With a fixed address, the bridge keeps its identity as pods come and go.
ip link add pods address 02:00:00:00:00:01 up type bridge
ip address add "$node_ip/16" dev pods
# A bridge has no carrier until it has a port.
ip link add port type veth peer name port-peer
ip link set port master pods up
ip link set port-peer up
# kube-proxy rewrites a Service's address only after a route to it was found.
ip route add 10.96.0.0/16 dev pods

touch isolated
# A shell that waits also reaps the processes that are left to it.
sleep infinity &
wait
