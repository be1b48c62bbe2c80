//! The rules of LimitRange, ResourceQuota and ClusterResourceQuota, in the API server's words.
