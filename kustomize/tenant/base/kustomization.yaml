# The smallest tenant. Each overlay raises it to its profile.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenant
resources:
  - tenant.yaml
