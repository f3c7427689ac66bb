# promtool test rules alerts/monitor.rules.test.yaml
rule_files: [monitor.rules.yaml]
evaluation_interval: 15s

tests:
  # A flood grows severe at 1m. The pod is replaced from 2m to 3m30s, and the flood is resolved at 5m.
  - interval: 15s
    input_series:
      - series: kubectl_apf_incident{cluster="eu", pod="a", kind="flood", severity="warning", priority_level="low", culprit="x; $(reboot)"}
        values: 1+0x3 stale
      - series: kubectl_apf_incident{cluster="eu", pod="a", kind="wide-lists", severity="critical", priority_level="low", culprit="x; $(reboot)"}
        values: _x4 1+0x3 stale
      - series: kubectl_apf_incident{cluster="eu", pod="b", kind="flood", severity="critical", priority_level="low", culprit="x; $(reboot)"}
        values: _x14 1+0x5 stale
    alert_rule_test:
      - {eval_time: 15s, alertname: APFIncident}
      - eval_time: 30s
        alertname: APFIncident
        exp_alerts:
          - exp_labels: {severity: critical, cluster: eu, priority_level: low, culprit: "x; $(reboot)"}
            exp_annotations:
              summary: x; $(reboot) is slowing requests in priority level low of cluster eu.
              description: &top "To see who waits, and the next step, run: kubectl apf top --all-apiservers"
      - {eval_time: 7m15s, alertname: APFIncident}
    promql_expr_test:
      # It fired at each of the 23 evaluations from 30s to 6m, as one alert.
      - expr: count_over_time(ALERTS{alertname="APFIncident", alertstate="firing"}[10m])
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="APFIncident", alertstate="firing", severity="critical", cluster="eu", priority_level="low", culprit="x; $(reboot)"}'
            value: 23

  # One client is held back from the start. Another seems a flood until its level is seen not to borrow.
  - interval: 15s
    input_series:
      - series: kubectl_apf_incident{kind="contained", severity="warning", priority_level="jail", culprit="a"}
        values: 1+0x20 stale
      - series: kubectl_apf_incident{kind="flood", severity="critical", priority_level="own", culprit="b"}
        values: 1 1 stale
      - series: kubectl_apf_incident{kind="contained", severity="warning", priority_level="own", culprit="b"}
        values: _ _ 1 1 stale
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="APFIncident", alertstate="firing"}[10m])', eval_time: 10m}

  # A contained client that comes to have victims pages without more delay.
  - interval: 15s
    input_series:
      - series: kubectl_apf_incident{kind="contained", severity="warning", priority_level="own", culprit="b"}
        values: 1+0x3 stale
      - series: kubectl_apf_incident{kind="flood", severity="warning", priority_level="own", culprit="b"}
        values: _x4 1+0x10
    alert_rule_test:
      - eval_time: 1m30s
        alertname: APFIncident
        exp_alerts:
          - exp_labels: {severity: critical, priority_level: own, culprit: b}
            exp_annotations: {summary: b is slowing requests in priority level own., description: *top}

  # In eu the culprit is named late. In us there is none, and no level either.
  - interval: 15s
    input_series:
      - series: kubectl_apf_incident{cluster="eu", kind="busy", severity="warning", priority_level="low"}
        values: 1 stale
      - series: kubectl_apf_incident{cluster="eu", kind="crowd", severity="warning", priority_level="low", culprit="system:node:*"}
        values: _ 1+0x10
      - series: kubectl_apf_incident{cluster="us", kind="not-apf", severity="warning"}
        values: 1+0x10
    alert_rule_test:
      - eval_time: 1m
        alertname: APFIncident
        exp_alerts:
          - exp_labels: {severity: critical, cluster: eu, priority_level: low, culprit: "system:node:*"}
            exp_annotations: {summary: "system:node:* is slowing requests in priority level low of cluster eu.", description: *top}
          - exp_labels: {severity: critical, cluster: us}
            exp_annotations: {summary: Something is slowing or rejecting requests to the apiserver of cluster us., description: *top}

  # From 5m, three monitors fail, each in its own way. The fourth loses one apiserver of two, and both for a minute.
  - interval: 1m
    input_series:
      - {series: 'kubectl_apf_apiserver_seen{cluster="blind", apiserver="a"}', values: 1+0x4 0+0x15}
      - {series: 'kubectl_apf_last_sample_timestamp_seconds{cluster="blind"}', values: 0+60x20}
      - {series: 'kubectl_apf_apiserver_seen{cluster="gone", apiserver="a"}', values: 1+0x4 stale}
      - {series: 'kubectl_apf_last_sample_timestamp_seconds{cluster="gone"}', values: 0+60x4 stale}
      - {series: 'kubectl_apf_apiserver_seen{cluster="stuck", apiserver="a"}', values: 1+0x20}
      - {series: 'kubectl_apf_last_sample_timestamp_seconds{cluster="stuck"}', values: 0+60x4 240+0x15}
      - {series: 'kubectl_apf_apiserver_seen{cluster="well", apiserver="a"}', values: 1+0x4 0+0x15}
      - {series: 'kubectl_apf_apiserver_seen{cluster="well", apiserver="b"}', values: 1+0x6 0 1+0x12}
      - {series: 'kubectl_apf_last_sample_timestamp_seconds{cluster="well"}', values: 0+60x20}
    alert_rule_test:
      - {eval_time: 8m, alertname: APFMonitorBlind}
      - eval_time: 11m
        alertname: APFMonitorBlind
        exp_alerts:
          - exp_labels: {severity: warning, cluster: blind}
            exp_annotations:
              summary: kubectl apf monitor of cluster blind sees no apiserver, or is not scraped, so incidents go unnoticed.
              description: &logs "To see why, run: kubectl -n kubectl-apf logs deployment/monitor"
          - exp_labels: {severity: warning, cluster: gone}
            exp_annotations:
              summary: kubectl apf monitor of cluster gone sees no apiserver, or is not scraped, so incidents go unnoticed.
              description: *logs
          - exp_labels: {severity: warning, cluster: stuck}
            exp_annotations:
              summary: kubectl apf monitor of cluster stuck sees no apiserver, or is not scraped, so incidents go unnoticed.
              description: *logs

  # No monitor has ever been scraped.
  - interval: 1m
    input_series:
      - {series: up, values: 1+0x5}
    alert_rule_test:
      - eval_time: 4m
        alertname: APFMonitorBlind
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: kubectl apf monitor sees no apiserver, or is not scraped, so incidents go unnoticed.
              description: *logs

  # One disk is full on and off, and another was for a minute.
  - interval: 1m
    input_series:
      - {series: 'kubectl_apf_recording{cluster="full"}', values: 0 0 1 0 0 1 1 0 0 0 1 0 1}
      - {series: 'kubectl_apf_recording{cluster="once"}', values: 0 1+0x11}
    alert_rule_test:
      - eval_time: 12m
        alertname: APFMonitorNotRecording
        exp_alerts:
          - exp_labels: {severity: warning, cluster: full}
            exp_annotations:
              summary: kubectl apf monitor of cluster full is not recording, so an incident would leave no evidence.
              description: "Its volume may be full. To see why, run: kubectl -n kubectl-apf logs deployment/monitor"
