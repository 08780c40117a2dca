-- One row per position in an object's history: a write, a snapshot, or changes that no single write explains.
-- @day ts
-- kind: write, snapshot, gap, unresolved, correction, removal or sweep.
-- not_before: For a gap or an unresolved step, the earliest that it can have happened (UTC).
-- uid: The object's UID, which tells its lives apart.
-- resource_version: The resourceVersion of the stored object, where known.
-- created: Whether a life of the object began here.
-- deleted: Whether a life of the object ended here.
-- control_plane: Whether the actor is a part of Kubernetes itself, or a cloud's own manager.
-- verb: create, update, patch, delete or deletecollection.
-- forced: Whether an apply was forced; NULL for other methods, or if unknown.
-- outcome: changed, no-op, accepted (effect unknown), dry-run, conflict, rejected or unknown (never seen to complete).
-- code: The HTTP status of the response.
-- message: The server's reason for a refusal, without the values that it quotes.
-- impersonator: Who authenticated, if they impersonated username.
-- user_agent: The client's User-Agent.
-- source_ip: The client's address.
-- actor_class: person, pipeline or controller; NULL where the evidence does not tell.
-- groups: The user's groups; NULL if the log that was read had none, or was read by a release that did not keep them.
-- extra: The keys of user.extra that name a session, a Pod or a credential, as a JSON object of lists.
-- level: The audit level of the event, where the export keeps it.
-- truncated: Whether the audit backend cut off the event's bodies.
-- has_request: Whether the log holds the request's body.
-- has_response: Whether the log holds the stored object.
-- replay_agreed: Where this step showed the truth after replayed ones, whether the replay was right.
-- generate_name: The prefix that a create asked for, where the log does not show the name that it got.
-- source: The file and line from which it was read.
SELECT o.cluster, o.api_group, o.resource, o.namespace, o.name,
    CASE WHEN o.name <> '' THEN s.seq END AS seq, s.kind, s.ts, s.not_before, s.audit_id,
    s.manager, s.username, s.candidates::JSON AS candidates, s.evidence,
    s.uid, s.resource_version, s.created, s.deleted,
    s.verb, coalesce(s.subresource, '') AS subresource, s.method, s.forced, s.outcome, s.code,
    s.impersonator, s.user_agent, s.source_ip, s.level, s.truncated, s.has_request, s.has_response, s.replay_agreed,
    s.file || coalesce(':' || s.line, '') AS source, o.object_id, s.actor_class, s.control_plane,
    coalesce(s.principal, s.username) AS principal, s.groups::JSON::VARCHAR[] AS groups, s.extra::JSON AS extra, s.tool, s.generate_name,
    s.message
FROM internal.steps s JOIN internal.objects o USING (object_id)
