# Prometheus rules.
groups:
  - name: remuda
    rules:
      - alert: RemudaSyncFailing
        expr: max by (job) (remuda_sync_errors) > 0
        for: 10m
        annotations:
          summary: The sync has errors. `remuda status` shows them.
      - alert: RemudaRevisionStale
        expr: time() - max by (job) (remuda_source_read_timestamp_seconds) > 1800
        annotations:
          summary: Git has not been fetched and read for half an hour, so the fleet is held to an old commit.
      - alert: RemudaRolloutStalled
        expr: max by (job, namespace, cluster, pool, machine, reason) (remuda_rollout_stalled) > 0
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pool }} is stalled: {{ $labels.reason }}{{ with $labels.machine }} ({{ . }}){{ end }}. `remuda status` says more."
      - alert: RemudaCannotNotify
        expr: >-
          sum by (job, kind) (increase(remuda_notifications_total{result="error"}[15m])) > 0
          unless sum by (job, kind) (increase(remuda_notifications_total{result="ok"}[15m])) > 0
        for: 15m
        annotations:
          summary: "Notifications to {{ $labels.kind }} do not get through. The agent's log says why."
      - alert: RemudaHasNoLeader
        expr: (sum(remuda_leader) or vector(0)) == 0
        for: 5m
        annotations:
          summary: No agent holds the Lease.
