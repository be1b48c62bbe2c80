apiVersion: v2
name: quotum
description: Enforces OpenShift's ClusterResourceQuota, one budget across many namespaces, on any Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [quota, multi-tenancy, admission]
