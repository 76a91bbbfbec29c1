# Each of these was read or stored otherwise in format 1: idle switches, `taints: []`, a null and an empty string.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: a}
spec:
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: a}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: a}
spec:
  version: v1.34.3
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: ExecMachineTemplate, name: a}
  kubeadmConfigSpec:
    files: [{path: /a, content: a, append: false}]
    clusterConfiguration:
      apiServer:
        extraVolumes: [{name: a, hostPath: /a, mountPath: /a, readOnly: false}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: ExecMachineTemplate
metadata: {name: a}
spec:
  template:
    spec: {program: a, parameters: {size: 1, key: "", spot: null}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: a}
spec:
  template:
    spec:
      files: [{path: /a, content: a, append: false}]
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: a}
spec:
  clusterName: a
  replicas: 1
  template:
    spec:
      clusterName: a
      bootstrap:
        configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: a}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: ExecMachineTemplate, name: a}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: a}
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: ExecMachineTemplate, name: a}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: a}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata: {name: a}
spec:
  template:
    spec:
      kubeadmConfigSpec:
        joinConfiguration:
          nodeRegistration:
            name: a
            taints: [] # added by a second commit, and never sent
