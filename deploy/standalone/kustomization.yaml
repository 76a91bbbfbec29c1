# Git sync and the reconcilers. Run `remuda install` first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../agent, rbac.yaml]
