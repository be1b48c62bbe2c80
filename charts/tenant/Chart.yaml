apiVersion: v2
name: tenant
description: A namespace with its LimitRange and ResourceQuota, and its team's ClusterResourceQuota
type: application
version: 0.1.0
keywords: [quota, multi-tenancy, namespace]
