# Git sync only. Cluster API's own managers run the machines.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../agent]
patches:
  - target: {kind: Deployment, name: remuda}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --controllers=none}
