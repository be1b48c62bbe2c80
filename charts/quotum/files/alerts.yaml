groups:
  - name: quotum.quotas
    # `max by` folds together the series of two leaders around a hand-over, and of several kube-state-metrics.
    rules:
      - alert: ClusterQuotaNearlyFull
        expr: |
          max by (name, resource) (openshift_clusterresourcequota_usage{type="used"})
            / max by (name, resource) (openshift_clusterresourcequota_usage{type="hard"}) > 0.85 <= 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Cluster quota {{ $labels.name }} has used {{ $value | humanizePercentage }} of its {{ $labels.resource }}.
          description: Run `quotum describe clusterquota {{ $labels.name }}` to see what holds it.
      - alert: ClusterQuotaExceeded
        expr: |
          max by (name, resource) (openshift_clusterresourcequota_usage{type="used"})
            > max by (name, resource) (openshift_clusterresourcequota_usage{type="hard"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Cluster quota {{ $labels.name }} is over its limit for {{ $labels.resource }}.
          description: What exists keeps running, but nothing that needs more is admitted, replacement pods included.
      - alert: NamespaceQuotaNearlyFull
        expr: |
          max by (namespace, resourcequota, resource) (kube_resourcequota{type="used"})
            / max by (namespace, resourcequota, resource) (kube_resourcequota{type="hard"}) > 0.85 <= 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            Quota {{ $labels.namespace }}/{{ $labels.resourcequota }} has used {{ $value | humanizePercentage }} of its
            {{ $labels.resource }}.
          description: Run `quotum describe namespace {{ $labels.namespace }}` to see what holds it.
      - alert: NamespaceQuotaExceeded
        expr: |
          max by (namespace, resourcequota, resource) (kube_resourcequota{type="used"})
            > max by (namespace, resourcequota, resource) (kube_resourcequota{type="hard"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Quota {{ $labels.namespace }}/{{ $labels.resourcequota }} is over its limit for {{ $labels.resource }}.
          description: What exists keeps running, but nothing that needs more is admitted, replacement pods included.
  - name: quotum.enforcer
    rules:
      - alert: QuotumDown
        expr: absent(quotum_leader == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No replica of quotum is leading.
          description: Whatever a cluster quota counts is refused in the namespaces that it selects, and in new ones.
      - alert: QuotumWebhookUnreachable
        expr: max(quotum_webhook_reachable) == 0 and max(quotum_leader) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The API server cannot reach quotum's webhook.
          description: Check the NetworkPolicy, and any firewall between the control plane and the webhook's port.
      - alert: QuotumCannotCount
        expr: max(quotum_unreadable_kinds) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A cluster quota counts a kind that quotum may not read.
          description: The quota's Counted condition names the kind. Add it to the chart's countedKinds.
