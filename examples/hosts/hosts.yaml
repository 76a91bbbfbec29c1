# The key is not here: kubectl create secret generic ssh-key --from-file=ssh-privatekey=FILE, or commit it with SOPS.
# `ssh-keyscan -t ed25519 ADDRESS` prints a host's key; compare it with the host's own before you trust it.
apiVersion: v1
kind: List
items:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
    kind: SshHost
    metadata: {name: h1, labels: {rack: a}}
    spec: {address: 192.0.2.11, user: root, keySecretName: ssh-key, hostKey: ssh-ed25519 KEY1}
  - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
    kind: SshHost
    metadata: {name: h2, labels: {rack: a}}
    spec: {address: 192.0.2.12, user: root, keySecretName: ssh-key, hostKey: ssh-ed25519 KEY2}
  - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
    kind: SshHost
    metadata: {name: h3, labels: {rack: a}}
    spec: {address: 192.0.2.13, user: root, keySecretName: ssh-key, hostKey: ssh-ed25519 KEY3}
  - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
    kind: SshHost
    metadata: {name: h4, labels: {rack: a}}
    spec: {address: 192.0.2.14, user: root, keySecretName: ssh-key, hostKey: ssh-ed25519 KEY4}
  - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
    kind: SshHost
    metadata: {name: h5, labels: {rack: a}}
    spec: {address: 192.0.2.15, user: root, keySecretName: ssh-key, hostKey: ssh-ed25519 KEY5}
