# For `promtool test rules`.
rule_files: [../../../deploy/chart/alerts.yaml]
tests:
  - name: a healthy fleet, a short blindness and a short drain raise nothing
    interval: 1m
    input_series:
      - {series: 'gpupool_observable{instance="a"}', values: 1x20 0 0 1x100}
      - {series: 'gpupool_stranded_cards{node="n"}', values: 8x40 stale}
      - {series: 'gpupool_longest_wait_seconds{namespace="ml"}', values: 0+60x25 stale}
      - {series: 'gpupool_longest_idle_seconds{namespace="ml"}', values: 3600x120}
      - {series: 'gpupool_mig_change_failed{node="n"}', values: 1 1 stale}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: blindness
    interval: 1m
    input_series:
      - {series: 'gpupool_observable{instance="a"}', values: 1 0x10 stale}
    alert_rule_test:
      - &blind
        alertname: GpupoolBlind
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: gpupool cannot see the cluster, or is not scraped, so no other GPU alert can fire.
              description: Its page and /api/v1/status give the reason.
      - {<<: *blind, eval_time: 30m}

  - name: faults that last, across a restart of gpupool
    interval: 1m
    input_series:
      - {series: 'gpupool_stranded_cards{node="n",instance="a"}', values: 2x40 stale}
      - {series: 'gpupool_stranded_cards{node="n",instance="b"}', values: _x39 2x40}
      - {series: 'gpupool_longest_wait_seconds{namespace="ml"}', values: 0+60x70}
      - {series: 'gpupool_longest_idle_seconds{namespace="red"}', values: 25200x70}
      - {series: 'gpupool_mig_change_failed{node="m"}', values: 1x70}
    alert_rule_test:
      - alertname: GpuCardsStranded
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, node: "n"}
            exp_annotations:
              summary: "Node n has idle cards that no pod can get: 2."
              description: "'gpupool usage --problems' says why."
      - alertname: GpuPodWaitsLong
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ml}
            exp_annotations:
              summary: A GPU pod in ml has waited for 40m 0s.
              description: "'gpupool why -n ml' gives the cause and the smallest fix."
      - alertname: GpuHolderIdle
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, namespace: red}
            exp_annotations:
              summary: A pod in red has held a GPU idle for 7h 0m 0s.
              description: "'gpupool usage --idle --by workload -n red' names it."
      - alertname: GpuMigChangeFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, node: m}
            exp_annotations:
              summary: The MIG manager failed to recut node m.
              description: Read the log of its pod on that node. 'gpupool status' shows whether a deploy owns the node.
