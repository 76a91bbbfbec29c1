apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: one}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimCluster, name: one}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: SimControlPlane, name: one}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimCluster
metadata: {name: one}
spec: {failureDomains: [north, south]}
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: SimControlPlane
metadata: {name: one}
spec: {version: v1.34.3}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimMachineTemplate
metadata: {name: one-a}
spec:
  template:
    spec: {image: image-1, cpus: 2, bootSeconds: 0}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: one-a
spec:
  clusterName: one
  replicas: 4
  template:
    spec:
      clusterName: one
      version: v1.34.3
      bootstrap: {dataSecretName: script}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachineTemplate, name: one-a}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: one-b
spec:
  clusterName: one
  replicas: 1
  template:
    spec:
      clusterName: one
      version: v1.34.3
      bootstrap: {dataSecretName: script}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachineTemplate, name: shared}
