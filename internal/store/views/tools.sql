-- One row per way to deploy that fieldtrail knows. Flux has two.
-- @export never
-- tool: Its name in the other relations.
-- manager: The field manager under which it deploys, unless it is given another.
-- unit: What it calls a set of objects that it deploys together: release, Application or Kustomization; NULL if it has none.
-- only_deploys: Whether every write of it comes from a manifest. kubectl also edits, scales and patches.
-- any_client: Whether the writes of one deploy may come under any user, and go to any namespace or cluster.
-- span_resource: The resource whose status tells of stretches of time, and not of each deploy; NULL if there is none.
-- longest_pause: The silence after which a client's next write begins another deploy, where nothing else tells deploys apart.
SELECT tool, manager, nullif(unit, '') AS unit, only_deploys, any_client, nullif(span_resource, '') AS span_resource,
    to_milliseconds(pause) AS longest_pause
FROM (VALUES $tools) AS entries(tool, manager, unit, only_deploys, any_client, span_resource, pause)
