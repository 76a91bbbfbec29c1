apiVersion: v1
kind: Namespace
metadata: {name: team}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: team, namespace: team}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimCluster, name: team}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: SimControlPlane, name: team}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimCluster
metadata: {name: team, namespace: team}
spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: SimControlPlane
metadata: {name: team, namespace: team}
spec: {version: v1.34.3}
---
apiVersion: v1
kind: Secret
metadata: {name: script, namespace: team}
stringData: {value: first script}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimMachineTemplate
metadata: {name: team-a, namespace: team}
spec:
  template:
    spec: {image: image-1, cpus: 2, bootSeconds: 0}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: team-a
  namespace: team
spec:
  clusterName: team
  replicas: 1
  template:
    spec:
      clusterName: team
      version: v1.34.3
      bootstrap: {dataSecretName: script}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachineTemplate, name: team-a}
