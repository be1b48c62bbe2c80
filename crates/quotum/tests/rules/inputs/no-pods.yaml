apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: workers, namespace: machines}
spec:
  replicas: 2
  template: {spec: {providerSpec: {}}}
