apiVersion: remuda.dev/v1alpha1
kind: Config
rollouts:
  maxClusters: 1
