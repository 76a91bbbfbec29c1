apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: metal}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimCluster, name: metal}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: metal}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimCluster
metadata: {name: metal}
spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: metal}
spec:
  replicas: 3
  version: v1.34.3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachineTemplate, name: metal}
  kubeadmConfigSpec:
    preKubeadmCommands: [echo one]
    joinConfiguration:
      nodeRegistration:
        kubeletExtraArgs: [{name: max-pods, value: "110"}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimMachineTemplate
metadata: {name: metal}
spec:
  template:
    spec: {image: image-1, cpus: 2, bootSeconds: 0}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: metal-a
spec:
  clusterName: metal
  replicas: 1
  template:
    spec:
      clusterName: metal
      version: v1.34.3
      bootstrap: {dataSecretName: script}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachineTemplate, name: metal}
