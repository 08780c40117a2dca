package clause

// JoinDeploy gives each row of a relation the column deploy: the run that its write was part of, if that tells
// more than the write's manager does. The relation has object_id and audit_id, and lies within the filter's scope.
// The column is JSON, since a struct would take the room of all its members in every row that is sorted.
func (f Filter) JoinDeploy(relation string) string { return f.joinDeploy(relation, "true") }

// joinDeploy looks only at the writes that meet a condition. It picks each write's deploy by its id and describes it afterwards,
// since DuckDB cannot spill the text that DISTINCT ON holds.
func (f Filter) joinDeploy(relation, condition string) string {
	if ids := f.objectIDs(); len(ids) > 0 && len(f.Causes) == 0 {
		condition += " AND " + amongObjects(ids)
	}
	return `
		LEFT JOIN (
			SELECT DISTINCT ON (object_id, audit_id) object_id AS deployed_object, audit_id AS deployed_by, deploy_id AS deployed_in
			FROM internal.deploy_reach SEMI JOIN ` + notableDeploys + ` USING (deploy_id)
			WHERE ` + condition + `
			ORDER BY seq
		) ON deployed_object = ` + relation + `.object_id AND deployed_by = ` + relation + `.audit_id
		LEFT JOIN (
			SELECT DISTINCT ON (deploy_id) deploy_id AS described_deploy, to_json(struct_pack(
				deploy_id, tool, namespace, name, revision, action, rollback_to, status, chart, username, initiated_by, requested_by,
				change_cause, writes, cluster, principal, evidence,
				started_at := strftime(started_at, '%Y-%m-%dT%H:%M:%S.%fZ'),
				ended_at := strftime(ended_at, '%Y-%m-%dT%H:%M:%S.%fZ'))) AS deploy
			FROM ` + notableDeploys + `
		) ON described_deploy = deployed_in`
}

const notableDeploys = `(FROM deploys WHERE name IS NOT NULL OR change_cause IS NOT NULL OR writes > 1)`
