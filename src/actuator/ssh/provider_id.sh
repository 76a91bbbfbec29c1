# shellcheck shell=sh
# A Machine finds its Node by this ID, and no cloud controller is there to set it.
node() { kubectl --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 10s "$@"; }
tries=0
while [ -e /etc/kubernetes/kubelet.conf ]; do
  if user=$(node auth whoami -o 'jsonpath={.status.userInfo.username}') &&
    node patch node "${user#system:node:}" -p "{\"spec\":{\"providerID\":\"${PROVIDER_ID:?}\"}}"; then
    break
  fi
  [ $((tries += 1)) -lt 60 ] || exit 1
  sleep 2
done
