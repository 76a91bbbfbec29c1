# The class as it is.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: web
spec:
  clusterName: classes
  replicas: 2
  template:
    spec:
      clusterName: classes
      version: v1.34.3
      infrastructureRef: {apiGroup: remuda.dev, kind: MachineClass, name: large}
---
# The class with one field overridden.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: batch
spec:
  clusterName: classes
  replicas: 1
  template:
    spec:
      clusterName: classes
      version: v1.34.3
      infrastructureRef:
        apiGroup: remuda.dev
        kind: MachineClass
        name: large
        spec: {cpus: 16}
        capacity: {cpu: "16"}
---
# No class: the spec stands inline.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: edge
spec:
  clusterName: classes
  replicas: 1
  template:
    spec:
      clusterName: classes
      version: v1.34.3
      bootstrap: {dataSecretName: edge}
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
        kind: SimMachineTemplate
        spec: {image: flatcar, cpus: 1}
---
apiVersion: v1
kind: Secret
metadata:
  name: edge
stringData:
  value: "#cloud-config"
