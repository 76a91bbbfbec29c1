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
        expr: time() - remuda_rollout_step_timestamp_seconds > 3600
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pool }} has taken no step for an hour. `remuda status` says why."
      - alert: RemudaHasNoLeader
        expr: (sum(remuda_leader) or vector(0)) == 0
        for: 5m
        annotations:
          summary: No agent holds the Lease.
