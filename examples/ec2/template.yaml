# Needs an agent with `--actuators exec --actuator-dir DIR`, where DIR holds ec2.py.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: ExecMachineTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      program: ec2.py
      credentialsSecretName: aws # with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
      disposal: {policy: Stop, suffix: -retired}
      parameters:
        region: eu-west-1
        image: ami-12c6146b
        instanceType: m7i.large
        tags: {team: platform} # changes in place, once `inPlace` in remuda.yaml says so
