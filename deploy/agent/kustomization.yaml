# What both ways of running share. Use ../standalone or ../beside-upstream.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [agent.yaml, rbac.yaml]
