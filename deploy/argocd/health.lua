-- An Argo CD health check for NodeRollout. It needs none of Lua's standard libraries.
local byPhase = {
  Complete = "Healthy",
  Progressing = "Progressing",
  Waiting = "Progressing",
  Paused = "Suspended",
  Stalled = "Degraded",
  Halted = "Degraded",
  Aborted = "Degraded",
}

local status = obj.status
if status == nil or status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
  return {status = "Progressing", message = "rollbook has not reported on this spec yet"}
end

local health = byPhase[status.phase] or "Unknown"
if status.phase == "Waiting" and status.reason == "AwaitingApproval" then
  health = "Suspended"
end
-- A hold can last for days, and is what a maintenance rollout is for.
if status.phase == "Waiting" and status.reason == "NodesHeld" then
  health = "Healthy"
end
return {status = health, message = status.message or status.phase}
