rule_files: [../../../../charts/quotum/files/alerts.yaml]
tests:
  - name: cluster quotas, with a hand-over from one leader to the next at ten minutes
    interval: 1m
    input_series:
      - {series: 'openshift_clusterresourcequota_usage{pod="a",name="shop",resource="pods",type="hard"}', values: 100x10}
      - {series: 'openshift_clusterresourcequota_usage{pod="a",name="shop",resource="pods",type="used"}', values: 86x10}
      - {series: 'openshift_clusterresourcequota_usage{pod="b",name="shop",resource="pods",type="hard"}', values: _x10 100x10}
      - {series: 'openshift_clusterresourcequota_usage{pod="b",name="shop",resource="pods",type="used"}', values: _x10 86x10}
      - {series: 'openshift_clusterresourcequota_usage{name="at-85",resource="cpu",type="hard"}', values: 100x20}
      - {series: 'openshift_clusterresourcequota_usage{name="at-85",resource="cpu",type="used"}', values: 85x20}
      - {series: 'openshift_clusterresourcequota_usage{name="none-allowed",resource="cpu",type="hard"}', values: 0x20}
      - {series: 'openshift_clusterresourcequota_usage{name="none-allowed",resource="cpu",type="used"}', values: 0x20}
      - {series: 'openshift_clusterresourcequota_usage{name="lowered",resource="cpu",type="hard"}', values: 0x20}
      - {series: 'openshift_clusterresourcequota_usage{name="lowered",resource="cpu",type="used"}', values: 2x20}
    alert_rule_test:
      - {alertname: ClusterQuotaNearlyFull, eval_time: 14m, exp_alerts: []}
      - alertname: ClusterQuotaNearlyFull
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, name: shop, resource: pods}
            exp_annotations:
              summary: Cluster quota shop has used 86% of its pods.
              description: Run `quotum describe clusterquota shop` to see what holds it.
      - alertname: ClusterQuotaExceeded
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, name: lowered, resource: cpu}
            exp_annotations:
              summary: Cluster quota lowered is over its limit for cpu.
              description: What exists keeps running, but nothing that needs more is admitted, replacement pods included.

  - name: a namespace's quota that is exactly full is not exceeded
    interval: 1m
    input_series:
      - {series: 'kube_resourcequota{namespace="dev",resourcequota="q",resource="pods",type="hard"}', values: 10x20}
      - {series: 'kube_resourcequota{namespace="dev",resourcequota="q",resource="pods",type="used"}', values: 10x20}
      - {series: 'kube_resourcequota{namespace="live",resourcequota="q",resource="pods",type="hard"}', values: 10x20}
      - {series: 'kube_resourcequota{namespace="live",resourcequota="q",resource="pods",type="used"}', values: 11x20}
    alert_rule_test:
      - alertname: NamespaceQuotaNearlyFull
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: dev, resourcequota: q, resource: pods}
            exp_annotations:
              summary: Quota dev/q has used 100% of its pods.
              description: Run `quotum describe namespace dev` to see what holds it.
      - alertname: NamespaceQuotaExceeded
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: live, resourcequota: q, resource: pods}
            exp_annotations:
              summary: Quota live/q is over its limit for pods.
              description: What exists keeps running, but nothing that needs more is admitted, replacement pods included.

  - name: the leader goes at ten minutes, and its follower never takes over
    interval: 1m
    input_series:
      - {series: 'quotum_leader{pod="a"}', values: 1x9 stale}
      - {series: 'quotum_webhook_reachable{pod="a"}', values: 1x9 stale}
      - {series: 'quotum_leader{pod="b"}', values: 0x20}
      - {series: 'quotum_webhook_reachable{pod="b"}', values: 0x20}
    alert_rule_test:
      - {alertname: QuotumDown, eval_time: 11m, exp_alerts: []}
      - {alertname: QuotumWebhookUnreachable, eval_time: 9m, exp_alerts: []}
      - {alertname: QuotumWebhookUnreachable, eval_time: 19m, exp_alerts: []}
      - alertname: QuotumDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of quotum is leading.
              description: Whatever a cluster quota counts is refused in the namespaces that it selects, and in new ones.

  - name: a leader that cannot be reached, and cannot read a kind
    interval: 1m
    input_series:
      - {series: quotum_leader, values: 1x20}
      - {series: quotum_webhook_reachable, values: 0x20}
      - {series: quotum_unreadable_kinds, values: 1x20}
    alert_rule_test:
      - alertname: QuotumWebhookUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The API server cannot reach quotum's webhook.
              description: Check the NetworkPolicy, and any firewall between the control plane and the webhook's port.
      - alertname: QuotumCannotCount
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A cluster quota counts a kind that quotum may not read.
              description: The quota's Counted condition names the kind. Add it to the chart's countedKinds.
