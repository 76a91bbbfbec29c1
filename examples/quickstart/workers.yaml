# Edit this template in place. Remuda gives each content a name of its own, and repoints the pool.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimMachineTemplate
metadata:
  name: quickstart-workers
spec:
  template:
    spec:
      image: ubuntu-24.04 # another image replaces the machines; `broken` never joins
      cpus: 2 # changes on the running machines
      bootSeconds: 1
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: quickstart-workers
spec:
  clusterName: quickstart
  replicas: 3
  template:
    spec:
      clusterName: quickstart
      version: v1.34.3
      bootstrap:
        dataSecretName: quickstart-bootstrap
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: SimMachineTemplate
        name: quickstart-workers
