apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: two}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimCluster, name: two}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: SimControlPlane, name: two}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimCluster
metadata: {name: two}
spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: SimControlPlane
metadata: {name: two}
spec: {version: v1.34.3}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: two-a
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "9"
spec:
  clusterName: two
  replicas: 2
  template:
    spec:
      clusterName: two
      version: v1.34.3
      bootstrap: {dataSecretName: script}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachineTemplate, name: shared}
