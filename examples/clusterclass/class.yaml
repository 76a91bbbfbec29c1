# One class for every cluster, on the simulator. Edit it in place: an edit that replaces machines
# becomes a revision, to which each cluster moves in its turn.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: standard
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: SimClusterTemplate, name: standard}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1alpha1, kind: SimControlPlaneTemplate, name: standard}
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1, kind: ScriptConfigTemplate, name: standard}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: SimMachineTemplate, name: standard}
  variables:
    - name: cpus
      required: false
      schema:
        openAPIV3Schema: {type: integer, minimum: 1, default: 2}
  patches:
    - name: size
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
            kind: SimMachineTemplate
            matchResources:
              machineDeploymentClass: {names: [worker]}
          jsonPatches:
            - op: add
              path: /spec/template/spec/cpus
              valueFrom: {variable: cpus}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimClusterTemplate
metadata:
  name: standard
spec:
  template:
    spec:
      failureDomains: [north, south]
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: SimControlPlaneTemplate
metadata:
  name: standard
spec:
  template:
    spec:
      upgradeSeconds: 2
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
kind: ScriptConfigTemplate
metadata:
  name: standard
spec:
  template:
    spec:
      secretName: standard-bootstrap
---
apiVersion: v1
kind: Secret
metadata:
  name: standard-bootstrap
stringData:
  value: "# A simulated machine runs nothing."
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: SimMachineTemplate
metadata:
  name: standard
spec:
  template:
    spec:
      image: ubuntu-24.04 # another image replaces every worker, one cluster at a time
      bootSeconds: 1
