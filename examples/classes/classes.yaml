# A class without a namespace serves every pool in the repository.
apiVersion: remuda.dev/v1alpha1
kind: MachineClass
metadata:
  name: large
spec:
  infrastructure:
    apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
    kind: SimMachineTemplate
    spec:
      image: ubuntu-24.04
      cpus: 8
  bootstrap:
    script:
      configMapKeyRef: {name: scripts, key: join}
  capacity: {cpu: "8", memory: 32Gi}
  onChange: Rollout # or NewMachinesOnly
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: scripts
data:
  join: |
    #cloud-config
    runcmd: [echo joined]
