# One team with a namespace of each profile. To onboard another, copy this folder and change the names.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - dev
  - staging
  - production
  - ../team
patches:
  - target: {kind: Namespace}
    patch: |-
      - {op: add, path: /metadata/labels/team, value: payments}
  - target: {kind: ClusterResourceQuota}
    patch: |-
      - {op: replace, path: /metadata/name, value: payments}
      - {op: replace, path: /spec/selector/labels/matchLabels/team, value: payments}
