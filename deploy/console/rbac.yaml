# For `remuda ui --read-only`. It can change nothing, and reads no Secret and no bootstrap configuration.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: remuda-console
  namespace: remuda-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remuda-console
rules:
  - apiGroups: [cluster.x-k8s.io, controlplane.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remuda-console
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remuda-console}
subjects:
  - {kind: ServiceAccount, name: remuda-console, namespace: remuda-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: remuda-console
  namespace: remuda-system
rules:
  # For an agent with another --name, these are remuda-NAME and remuda-NAME.history.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [remuda-remuda, remuda-remuda.history]
    verbs: [list, watch]
  - apiGroups: [remuda.dev]
    resources: [gitsyncs]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: remuda-console
  namespace: remuda-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: remuda-console}
subjects:
  - {kind: ServiceAccount, name: remuda-console, namespace: remuda-system}
