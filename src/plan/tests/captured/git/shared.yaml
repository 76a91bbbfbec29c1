# What `one` and `two` both use.
apiVersion: v1
kind: Secret
metadata: {name: script}
stringData: {value: first script}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimMachineTemplate
metadata: {name: shared}
spec:
  template:
    spec: {image: shared-1, cpus: 2, bootSeconds: 0}
