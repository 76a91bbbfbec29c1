# A real cluster on five hosts: three for the control plane, a worker, and a spare for rollouts.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: metal
  labels: {addons: network}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SshCluster, name: metal}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: metal}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SshCluster
metadata:
  name: metal
spec:
  controlPlaneEndpoint: {host: 192.0.2.1, port: 6443} # a load balancer in front of all the hosts
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SshMachineTemplate
metadata:
  name: metal
spec:
  template:
    spec:
      hostSelector:
        matchLabels: {rack: a}
      installCommands:
        - /usr/local/sbin/install-kubernetes "$KUBERNETES_VERSION" # your script: kubeadm, kubelet and kubectl
      resetTimeoutSeconds: 300
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: metal
spec:
  replicas: 3
  version: v1.33.4
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SshMachineTemplate, name: metal}
      deletion: {nodeDrainTimeoutSeconds: 600}
  kubeadmConfigSpec: {}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: metal-workers
spec:
  template:
    spec:
      files:
        - {path: /etc/motd, content: "Managed from Git.\n"}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: metal-workers
spec:
  clusterName: metal
  replicas: 1
  template:
    spec:
      clusterName: metal
      version: v1.33.4
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: metal-workers}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SshMachineTemplate, name: metal}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: metal
spec:
  clusterName: metal
  selector:
    matchLabels: {cluster.x-k8s.io/cluster-name: metal}
  checks:
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 300}
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: network
spec:
  clusterSelector:
    matchLabels: {addons: network}
  resources:
    - {kind: ConfigMap, name: network}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: network
data:
  # Put your CNI's manifests here. Nodes are not ready without one.
  cni.yaml: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: your-cni, namespace: kube-system}}
