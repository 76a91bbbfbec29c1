# shellcheck shell=sh
# Undoes a deployment. The machine's own resetCommands follow.
set -eu
job=/var/lib/remuda/job
data=$(sed -n 's/^ *- --data-dir=//p' /etc/kubernetes/manifests/etcd.yaml 2>/dev/null || true)
if command -v kubeadm >/dev/null; then
  # The control plane's reconciler has taken the etcd member out already, in the right order.
  kubeadm reset --force --skip-phases remove-etcd-member --kubeconfig /nonexistent
fi
[ -z "$data" ] || rm -rf "${data:?}/member"
rm -rf /run/kubeadm /run/cluster-api
if [ -e "$job/undo" ]; then
  tac "$job/undo" >"$job/undo.sh"
  sh -e "$job/undo.sh"
fi
for left in /etc/kubernetes/kubelet.conf /etc/kubernetes/pki/ca.key /etc/kubernetes/manifests/etcd.yaml; do
  [ ! -e $left ] || { echo "$left is still there"; exit 1; }
done
