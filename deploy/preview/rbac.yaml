# For `remuda plan` in CI. It can change nothing, and reads no Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: remuda-preview
  namespace: remuda-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remuda-preview
rules:
  - apiGroups:
      - cluster.x-k8s.io
      - addons.cluster.x-k8s.io
      - bootstrap.cluster.x-k8s.io
      - controlplane.cluster.x-k8s.io
      - infrastructure.cluster.x-k8s.io
      - ipam.cluster.x-k8s.io
    resources: ["*"]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps, namespaces]
    verbs: [get, list]
  - apiGroups: [kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io]
    resources: [kustomizations, helmreleases]
    verbs: [list]
  - apiGroups: [runtime.cluster.x-k8s.io]
    resources: [extensionconfigs]
    verbs: [list]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remuda-preview
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remuda-preview}
subjects:
  - {kind: ServiceAccount, name: remuda-preview, namespace: remuda-system}
