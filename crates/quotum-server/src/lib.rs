//! Enforces ClusterResourceQuota on any Kubernetes.
