# A simulated cluster. Its machines are files, and cost nothing.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: classes
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: SimCluster
    name: classes
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: SimControlPlane
    name: classes
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimCluster
metadata:
  name: classes
spec:
  failureDomains: [north, south]
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: SimControlPlane
metadata:
  name: classes
spec:
  version: v1.34.3
  upgradeSeconds: 2
