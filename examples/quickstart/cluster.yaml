# A simulated cluster. Its machines are files, and cost nothing.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: quickstart
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: SimCluster
    name: quickstart
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: SimControlPlane
    name: quickstart
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimCluster
metadata:
  name: quickstart
spec:
  failureDomains: [north, south]
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: SimControlPlane
metadata:
  name: quickstart
spec:
  version: v1.34.3
  upgradeSeconds: 2
---
apiVersion: v1
kind: Secret
metadata:
  name: quickstart-bootstrap
stringData:
  value: "# A simulated machine runs nothing."
