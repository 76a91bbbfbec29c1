# shellcheck shell=sh
# Runs on a host, as root. Remuda adds the call as the last line, so a script that is cut short does nothing.
#
# /var/lib/remuda holds whose the host is, and the log and result of each job. A job is detached from the
# connection, holds a lock while it runs, and is started at most once for an identity.
set -eu
umask 077
home=/var/lib/remuda
job=$home/job

is_running() { [ -e "$home/$1.lock" ] && ! flock -n "$home/$1.lock" true; }

is_occupied() {
  for path in kubelet.conf pki/ca.key pki/etcd/ca.crt manifests/etcd.yaml manifests/kube-apiserver.yaml; do
    [ ! -e "/etc/kubernetes/$path" ] || return 0
  done
  [ -e /var/lib/etcd/member ]
}

# report IDENTITY: the host's name, its state, and the end of the log of a job that failed.
report() {
  uname -n
  if [ ! -e "$job/identity" ]; then
    if is_occupied; then echo foreign; else echo free; fi
  elif [ "$(cat "$job/identity")" != "$1" ]; then
    echo foreign
  else
    name=deploy
    [ ! -e "$job/reset.started" ] || name=reset
    if is_running $name; then
      echo "$name-running"
    elif [ "$(cat "$job/$name.status" 2>/dev/null)" = 0 ]; then
      echo "$name-done"
    else
      echo "$name-failed"
      tail -n 30 "$job/$name.log" 2>/dev/null || true
      [ -e "$job/$name.status" ] || echo "It was interrupted."
    fi
  fi
}

# start JOB IDENTITY SCRIPT-IN-BASE64
start() {
  mkdir -p "$job"
  script=$(mktemp "$home/script.XXXXXX")
  printf %s "$3" | base64 -d >"$script"
  # shellcheck disable=SC2016
  setsid flock -w 5 -o "$home/$1.lock" sh -c '
    if [ -e "$0/$1.started" ] || [ "$(cat "$0/identity" 2>/dev/null || echo "$2")" != "$2" ]; then exec rm "$3"; fi
    echo "$2" >"$0/identity"; echo "$PPID" >"$0/$1.started"; sync "$0/identity" "$0/$1.started"
    umask 022; sh "$3" >"$0/$1.log" 2>&1; echo $? >"$0/$1.status"; rm "$3"
  ' "$job" "$1" "$2" "$script" </dev/null >/dev/null 2>&1 &
  tries=0
  until [ -s "$job/$1.started" ] || [ $((tries += 1)) -gt 100 ]; do sleep 0.1; done
}

deploy() {
  [ "$(report "$1" | sed -n 2p)" != free ] || start deploy "$1" "$2"
  report "$1"
}

reset() {
  case $(report "$1" | sed -n 2p) in
    deploy-running) kill -KILL "-$(cat "$job/deploy.started")" || true; start reset "$1" "$2" ;;
    deploy-*) start reset "$1" "$2" ;;
    reset-done) rm -rf "$job" "$home"/script.* ;;
  esac
  report "$1"
}
