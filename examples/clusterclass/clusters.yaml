apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: east
spec:
  topology:
    classRef: {name: standard}
    version: v1.34.3
    workers:
      machineDeployments:
        - {class: worker, name: general, replicas: 2}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: west
spec:
  topology:
    classRef: {name: standard}
    version: v1.34.3
    variables:
      - {name: cpus, value: 8}
    workers:
      machineDeployments:
        - {class: worker, name: general, replicas: 1}
