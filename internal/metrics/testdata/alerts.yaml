# For promtool test rules. Each alert is seen to fire, and to keep quiet on a neighbouring case.
rule_files: [../../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
- name: phases
  interval: 1m
  input_series:
  - {series: 'rollbook_rollout_phase{rollout="a", phase="Halted"}', values: 1x20}
  - {series: 'rollbook_rollout_phase{rollout="a", phase="Stalled"}', values: 0x20}
  - {series: 'rollbook_rollout_phase{rollout="b", phase="Halted"}', values: 0x20}
  - {series: 'rollbook_rollout_phase{rollout="b", phase="Stalled"}', values: 1x20}
  - {series: 'rollbook_rollout_nodes{rollout="a", phase="Failed"}', values: 2x20}
  - {series: 'rollbook_rollout_nodes{rollout="b", phase="Failed"}', values: 1x5 0x14}
  alert_rule_test:
  - {alertname: RollbookRolloutHalted, eval_time: 1m}
  - alertname: RollbookRolloutHalted
    eval_time: 3m
    exp_alerts:
    - exp_labels: {severity: critical, rollout: a, phase: Halted}
      exp_annotations:
        summary: Rollout a has halted.
        description: "Too many nodes failed, and no other will start. Run: rollbook status a"
  - alertname: RollbookRolloutStalled
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: warning, rollout: b, phase: Stalled}
      exp_annotations:
        summary: Rollout b needs a person.
        description: "Its message names the fix. Run: rollbook status b"
  - alertname: RollbookNodesFailed
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: warning, rollout: a, phase: Failed}
      exp_annotations:
        summary: Rollout a has 2 failed node(s).
        description: "They are out of service until they heal or are retried. Run: rollbook status a"

- name: a node that is stuck, one that waits and one that is paused
  interval: 1m
  input_series:
  - {series: 'rollbook_rollout_longest_phase_seconds{rollout="a", phase="Draining"}', values: 3000+60x20}
  - {series: 'rollbook_rollout_longest_phase_seconds{rollout="a", phase="Waiting"}', values: 9000+60x20}
  - {series: 'rollbook_rollout_longest_phase_seconds{rollout="b", phase="Draining"}', values: 9000+60x20}
  - {series: 'rollbook_rollout_phase{rollout="a", phase="Paused"}', values: 0x20}
  - {series: 'rollbook_rollout_phase{rollout="b", phase="Paused"}', values: 1x20}
  alert_rule_test:
  - {alertname: RollbookNodeStuck, eval_time: 10m}
  - alertname: RollbookNodeStuck
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, rollout: a, phase: Draining}
      exp_annotations:
        summary: A node of rollout a has been Draining for over an hour.
        description: "Find it with: rollbook status a"

- name: no progress
  interval: 4m
  input_series:
  - {series: 'rollbook_rollout_nodes{rollout="stuck", phase="Pending"}', values: 5x80}
  - {series: 'rollbook_rollout_phase{rollout="stuck", phase="Waiting"}', values: 1x80}
  - {series: 'rollbook_rollout_root_reason{rollout="stuck", reason="GateClosed"}', values: 1x80}
  - {series: 'rollbook_rollout_phase{rollout="stuck", phase="Halted"}', values: 0x80}
  # Nodes that join on the target are no progress.
  - {series: 'rollbook_rollout_nodes{rollout="stuck", phase="Current"}', values: 0+1x80}
  # A node finishes every 100 minutes.
  - {series: 'rollbook_rollout_nodes{rollout="slow", phase="Pending"}', values: 5x24 4x24 3x24 2x5}
  - {series: 'rollbook_rollout_phase{rollout="slow", phase="Progressing"}', values: 1x80}
  - {series: 'rollbook_rollout_root_reason{rollout="slow", reason="JobRunning"}', values: 1x80}
  - {series: 'rollbook_rollout_nodes{rollout="done", phase="Pending"}', values: 0x80}
  - {series: 'rollbook_rollout_phase{rollout="done", phase="Complete"}', values: 1x80}
  - {series: 'rollbook_rollout_nodes{rollout="halted", phase="Pending"}', values: 5x80}
  - {series: 'rollbook_rollout_phase{rollout="halted", phase="Halted"}', values: 1x80}
  - {series: 'rollbook_rollout_nodes{rollout="soak", phase="Pending"}', values: 5x80}
  - {series: 'rollbook_rollout_root_reason{rollout="soak", reason="Soaking"}', values: 1x80}
  - {series: 'rollbook_rollout_nodes{rollout="approval", phase="Pending"}', values: 5x80}
  - {series: 'rollbook_rollout_root_reason{rollout="approval", reason="AwaitingApproval"}', values: 1x80}
  - {series: 'rollbook_rollout_nodes{rollout="window", phase="Pending"}', values: 5x80}
  - {series: 'rollbook_rollout_root_reason{rollout="window", reason="OutsideWindow"}', values: 1x80}
  - {series: 'rollbook_rollout_nodes{rollout="freeze", phase="Pending"}', values: 5x80}
  - {series: 'rollbook_rollout_root_reason{rollout="freeze", reason="ChangeFreeze"}', values: 1x80}
  - {series: 'rollbook_rollout_nodes{rollout="behind-a-pause", phase="Pending"}', values: 5x80}
  - {series: 'rollbook_rollout_root_reason{rollout="behind-a-pause", reason="Paused"}', values: 1x80}
  - {series: 'rollbook_rollout_nodes{rollout="behind-a-hold", phase="Pending"}', values: 5x80}
  - {series: 'rollbook_rollout_root_reason{rollout="behind-a-hold", reason="OnHold"}', values: 1x80}
  - {series: 'rollbook_rollout_nodes{rollout="behind-a-request", phase="Pending"}', values: 5x80}
  - {series: 'rollbook_rollout_root_reason{rollout="behind-a-request", reason="HeldForRequest"}', values: 1x80}
  # The time counts from when the window opens, after an hour.
  - {series: 'rollbook_rollout_nodes{rollout="opened", phase="Pending"}', values: 5x80}
  - {series: 'rollbook_rollout_root_reason{rollout="opened", reason="OutsideWindow"}', values: 1x15 stale}
  alert_rule_test:
  - {alertname: RollbookNoProgress, eval_time: 119m}
  - alertname: RollbookNoProgress
    eval_time: 130m
    exp_alerts:
    - exp_labels: {severity: warning, rollout: stuck}
      exp_annotations:
        summary: Rollout stuck has finished no node for two hours, and has 5 left.
        description: "Its message begins with the cause. Run: rollbook status stuck"
  - alertname: RollbookNoProgress
    eval_time: 5h
    exp_alerts:
    - exp_labels: {severity: warning, rollout: stuck}
      exp_annotations:
        summary: Rollout stuck has finished no node for two hours, and has 5 left.
        description: "Its message begins with the cause. Run: rollbook status stuck"
    - exp_labels: {severity: warning, rollout: opened}
      exp_annotations:
        summary: Rollout opened has finished no node for two hours, and has 5 left.
        description: "Its message begins with the cause. Run: rollbook status opened"

- name: no progress across a restart
  interval: 1m
  input_series:
  - {series: 'rollbook_rollout_nodes{rollout="stuck", phase="Pending", pod="old", instance="a"}', values: 5x60 stale}
  - {series: 'rollbook_rollout_nodes{rollout="stuck", phase="Pending", pod="new", instance="b"}', values: _x65 5x80}
  - {series: 'rollbook_rollout_nodes{rollout="moved", phase="Pending", pod="old", instance="a"}', values: 5x60 stale}
  - {series: 'rollbook_rollout_nodes{rollout="moved", phase="Pending", pod="new", instance="b"}', values: _x65 4x80}
  - {series: 'rollbook_rollout_nodes{rollout="soak", phase="Pending", pod="new", instance="b"}', values: 5x145}
  - {series: 'rollbook_rollout_root_reason{rollout="soak", reason="Soaking", pod="new", instance="b"}', values: 1x145}
  alert_rule_test:
  - alertname: RollbookNoProgress
    eval_time: 130m
    exp_alerts:
    - exp_labels: {severity: warning, rollout: stuck}
      exp_annotations:
        summary: Rollout stuck has finished no node for two hours, and has 5 left.
        description: "Its message begins with the cause. Run: rollbook status stuck"

- name: deferred
  interval: 4m
  input_series:
  - {series: 'rollbook_rollout_blocked_nodes{rollout="a", phase="Deferred", reason="Cordoned"}', values: 1x1100}
  # A node that is held for days raises no alert.
  - {series: 'rollbook_rollout_nodes{rollout="b", phase="Deferred"}', values: 1x1100}
  - {series: 'rollbook_rollout_blocked_nodes{rollout="b", phase="Deferred", reason="InMaintenance"}', values: 1x1100}
  - {series: 'rollbook_rollout_blocked_nodes{rollout="hw", phase="Held", reason="OnHold"}', values: 1x1100}
  alert_rule_test:
  - {alertname: RollbookNodesDeferred, eval_time: 2d}
  - alertname: RollbookNodesDeferred
    eval_time: 73h
    exp_alerts:
    - exp_labels: {severity: info, rollout: a, phase: Deferred}
      exp_annotations:
        summary: Rollout a has left nodes behind for three days.
        description: "Deferred nodes do not delay Complete. Run: rollbook status a"

- name: a standby is fine, until the leader loses its view and then both go
  interval: 1m
  input_series:
  - {series: 'rollbook_synced{job="rollbook", instance="a"}', values: 1x10 0x9}
  - {series: 'rollbook_synced{job="rollbook", instance="b"}', values: 0x20}
  - {series: 'rollbook_build_info{job="rollbook", instance="a"}', values: 1x20 stale}
  alert_rule_test:
  - {alertname: RollbookNotDeciding, eval_time: 10m}
  - alertname: RollbookNotDeciding
    eval_time: 17m
    exp_alerts:
    - exp_labels: {severity: critical, job: rollbook}
      exp_annotations:
        summary: No rollbook holds the Lease and has a current view of the cluster.
        description: Every rollout stands still. /readyz and the log say why.
  - {alertname: RollbookAbsent, eval_time: 25m}
  - alertname: RollbookAbsent
    eval_time: 32m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No rollbook is being scraped.
        description: If it is down, the nodes that it has claimed stay cordoned. Check its pod and its --ops-listen address.

- name: a slow volume and a fast one
  interval: 1m
  input_series:
  - {series: 'rollbook_journal_append_duration_seconds_bucket{instance="slow", le="0.512"}', values: 0+1x30}
  - {series: 'rollbook_journal_append_duration_seconds_bucket{instance="slow", le="1.024"}', values: 0+10x30}
  - {series: 'rollbook_journal_append_duration_seconds_bucket{instance="slow", le="+Inf"}', values: 0+10x30}
  - {series: 'rollbook_journal_append_duration_seconds_bucket{instance="fast", le="0.004"}', values: 0+10x30}
  - {series: 'rollbook_journal_append_duration_seconds_bucket{instance="fast", le="+Inf"}', values: 0+10x30}
  alert_rule_test:
  - alertname: RollbookJournalSlow
    eval_time: 25m
    exp_alerts:
    - exp_labels: {severity: warning, instance: slow}
      exp_annotations:
        summary: Appends to the journal are slow.
        description: Each step of a rollout waits for one. Check the journal's volume.

- name: summaries that fail every hour, and one that failed once
  interval: 1m
  input_series:
  - {series: 'rollbook_journal_summary_failures_total{instance="hourly"}', values: 0x9 1x59 2x59 3x59}
  - {series: 'rollbook_journal_summary_failures_total{instance="once"}', values: 0x9 1x179}
  alert_rule_test:
  - {alertname: RollbookSummariesFailing, eval_time: 90m}
  - alertname: RollbookSummariesFailing
    eval_time: 140m
    exp_alerts:
    - exp_labels: {severity: warning, instance: hourly}
      exp_annotations:
        summary: rollbook cannot keep the summaries of finished runs.
        description: Rollouts go on, but the size limit will drop runs with no evidence left. The log has the error.

- name: a dead sink, a busy one and an idle one
  interval: 1m
  input_series:
  - {series: 'rollbook_sink_lag_events{instance="dead"}', values: 40x30}
  - {series: 'rollbook_sink_delivered_events_total{instance="dead"}', values: 7x30}
  - {series: 'rollbook_sink_lag_events{instance="busy"}', values: 40x30}
  - {series: 'rollbook_sink_delivered_events_total{instance="busy"}', values: 0+100x30}
  - {series: 'rollbook_sink_lag_events{instance="idle"}', values: 0x30}
  - {series: 'rollbook_sink_delivered_events_total{instance="idle"}', values: 7x30}
  alert_rule_test:
  - alertname: RollbookSinkStuck
    eval_time: 25m
    exp_alerts:
    - exp_labels: {severity: warning, instance: dead}
      exp_annotations:
        summary: The sink accepts nothing, and is 40 events behind.
        description: Rollouts go on, and the events wait in the journal until retention drops them. The log has the error.

- name: a loss before the first scrape, and a later one
  interval: 1m
  input_series:
  - {series: 'rollbook_sink_dropped_events_total{instance="a"}', values: 5x99 9x100}
  - {series: 'rollbook_sink_dropped_events_total{instance="b"}', values: 0x200}
  alert_rule_test:
  - alertname: RollbookSinkLostEvents
    eval_time: 5m
    exp_alerts: &lost
    - exp_labels: {severity: warning, instance: a}
      exp_annotations:
        summary: Retention dropped events that the sink never got.
        description: The log names them. Repair the sink, or raise --retain-size or --retain-age.
  - {alertname: RollbookSinkLostEvents, eval_time: 90m}
  - {alertname: RollbookSinkLostEvents, eval_time: 105m, exp_alerts: *lost}
