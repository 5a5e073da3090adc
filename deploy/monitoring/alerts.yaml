# A Prometheus rule file. Under the Prometheus Operator, it is the spec of a PrometheusRule.
groups:
- name: rollbook.rollouts
  rules:
  - alert: RollbookRolloutHalted
    expr: rollbook_rollout_phase{phase="Halted"} == 1
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: Rollout {{ $labels.rollout }} has halted.
      description: "Too many nodes failed, and no other will start. Run: rollbook status {{ $labels.rollout }}"
  - alert: RollbookRolloutStalled
    expr: rollbook_rollout_phase{phase="Stalled"} == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Rollout {{ $labels.rollout }} needs a person.
      description: "Its message names the fix. Run: rollbook status {{ $labels.rollout }}"
  - alert: RollbookNoProgress
    # The number of nodes that are left has not gone down. Stalled and Halted have alerts of their own,
    # and the last line leaves out the waits that someone has asked for, also in another rollout.
    # The first line carries the count over a restart of rollbook, so that the two hours do not begin again.
    expr: |
      (last_over_time((max without (instance, pod) (sum without (phase) (rollbook_rollout_nodes{phase!~"Current|Deferred|Held"})))[10m:1m]) > 0)
      unless max without (instance, pod) (sum without (phase) (rollbook_rollout_nodes{phase!~"Current|Deferred|Held"}))
           < max without (instance, pod) (sum without (phase) (rollbook_rollout_nodes{phase!~"Current|Deferred|Held"} offset 10m))
      unless ignoring (instance, pod, phase) rollbook_rollout_phase{phase!~"Progressing|Waiting"} == 1
      unless ignoring (instance, pod, reason) rollbook_rollout_root_reason{reason=~"Soaking|AwaitingApproval|OutsideWindow|ChangeFreeze|Paused|OnHold|HeldForRequest"}
    for: 2h
    labels: {severity: warning}
    annotations:
      summary: Rollout {{ $labels.rollout }} has finished no node for two hours, and has {{ $value }} left.
      description: "Its message begins with the cause. Run: rollbook status {{ $labels.rollout }}"
  - alert: RollbookNodesFailed
    expr: rollbook_rollout_nodes{phase="Failed"} > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Rollout {{ $labels.rollout }} has {{ $value }} failed node(s).
      description: "They are out of service until they heal or are retried. Run: rollbook status {{ $labels.rollout }}"
  - alert: RollbookNodeStuck
    # Waiting lasts as long as spec.waitFor allows, and a pause stops nodes on purpose.
    expr: |
      rollbook_rollout_longest_phase_seconds{phase!="Waiting"} > 3600
      unless ignoring (phase) rollbook_rollout_phase{phase="Paused"} == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A node of rollout {{ $labels.rollout }} has been {{ $labels.phase }} for over an hour.
      description: "Find it with: rollbook status {{ $labels.rollout }}"
  - alert: RollbookNodesDeferred
    # A node that is held is out on purpose, for as long as that takes.
    expr: sum without (reason) (rollbook_rollout_blocked_nodes{phase="Deferred", reason!="InMaintenance"}) > 0
    for: 3d
    labels: {severity: info}
    annotations:
      summary: Rollout {{ $labels.rollout }} has left nodes behind for three days.
      description: "Deferred nodes do not delay Complete. Run: rollbook status {{ $labels.rollout }}"

- name: rollbook.controller
  rules:
  - alert: RollbookAbsent
    expr: absent(rollbook_build_info)
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: No rollbook is being scraped.
      description: If it is down, the nodes that it has claimed stay cordoned. Check its pod and its --ops-listen address.
  - alert: RollbookNotDeciding
    expr: max without (instance, pod) (rollbook_synced) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No rollbook holds the Lease and has a current view of the cluster.
      description: Every rollout stands still. /readyz and the log say why.
  - alert: RollbookJournalSlow
    expr: histogram_quantile(0.9, rate(rollbook_journal_append_duration_seconds_bucket[10m])) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Appends to the journal are slow.
      description: Each step of a rollout waits for one. Check the journal's volume.
  - alert: RollbookSummariesFailing
    # Attempts are up to an hour apart. One failure leaves the range before the alert fires.
    expr: increase(rollbook_journal_summary_failures_total[90m]) > 0
    for: 2h
    labels: {severity: warning}
    annotations:
      summary: rollbook cannot keep the summaries of finished runs.
      description: Rollouts go on, but the size limit will drop runs with no evidence left. The log has the error.
  - alert: RollbookSinkStuck
    expr: rollbook_sink_lag_events > 0 and rate(rollbook_sink_delivered_events_total[5m]) == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The sink accepts nothing, and is {{ $value }} events behind.
      description: Rollouts go on, and the events wait in the journal until retention drops them. The log has the error.
  - alert: RollbookSinkLostEvents
    # The second line catches events that were dropped before a process was first scraped.
    expr: |
      increase(rollbook_sink_dropped_events_total[1h]) > 0
      or (rollbook_sink_dropped_events_total > 0 unless rollbook_sink_dropped_events_total offset 1h)
    labels: {severity: warning}
    annotations:
      summary: Retention dropped events that the sink never got.
      description: The log names them. Repair the sink, or raise --retain-size or --retain-age.
