package model_test

import (
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

func TestPrincipal(t *testing.T) {
	const sts, role = "arn:aws:sts::111122223333:assumed-role/", "arn:aws:iam::111122223333:role/"
	session := func(name string) map[string][]string {
		return map[string][]string{"sessionName": {name}, "arn": {sts + "shared/" + name}, "canonicalArn": {role + "shared"}}
	}
	for _, c := range []struct {
		username string
		extra    map[string][]string
		user     string
		class    model.ActorClass
	}{
		{sts + "ci/botocore-session-1700000000", nil, role + "ci", model.ClassPipeline},
		{sts + "release/GitHubActions", nil, role + "release", model.ClassPipeline},
		{sts + "release/AWSCodeBuild-0a1b2c3d-1111-2222-3333-444455556666", nil, role + "release", model.ClassPipeline},
		{sts + "release/shop-9f3c2ab", nil, role + "release", ""},
		{sts + "release/1700000000123456789", nil, role + "release", ""},
		{sts + "admin/EKSGetTokenAuth", nil, role + "admin", ""},
		{sts + "admin/dana.ci@example.com", nil, "dana.ci@example.com", model.ClassPerson},
		{sts + "deploy/dana", nil, "dana", model.ClassPerson},
		{sts + "admin/e123456", nil, "e123456", model.ClassPerson},
		{sts + "AWSReservedSSO_Admin_0123456789abcdef/400123", nil, "400123", model.ClassPerson},
		{"cluster-admin", session("dana"), "dana as cluster-admin", model.ClassPerson},
		{"cluster-admin", session("run-4711"), "cluster-admin", ""},
		{"admin:dana", session("dana"), "dana", model.ClassPerson},
		{"ci:run-4711", session("run-4711"), role + "shared", model.ClassPipeline},
		{"admin", map[string][]string{"arn": {"arn:aws:iam::111122223333:user/ops/dana"}, "sessionName": {""}}, "dana as admin", model.ClassPerson},
		{"system:node:ip-10-0-0-1", session("i-0123456789abcdef0"), "system:node:ip-10-0-0-1", model.ClassController},
		{"u-abc12", map[string][]string{"username": {"dana"}, "principalid": {"github_user://1"}}, "dana as u-abc12", model.ClassPerson},
	} {
		actor := model.Actor{Manager: model.ClientSideManager, Username: c.username, Principal: model.PrincipalOf(c.username, c.extra)}
		if actor.User() != c.user || tool.ClassOf(actor) != c.class {
			t.Errorf("%s with %v is %s, a %q; want %s, a %q", c.username, c.extra, actor.User(), tool.ClassOf(actor), c.user, c.class)
		}
	}
}

func TestWhoDiffers(t *testing.T) {
	const session = "arn:aws:sts::111122223333:assumed-role/ci/run-"
	for _, c := range []struct {
		a, b    model.Actor
		differs bool
	}{
		{model.Actor{Username: session + "1"}, model.Actor{Username: session + "2"}, false},
		{model.Actor{Username: "admin", Principal: "dana"}, model.Actor{Username: "admin", Principal: "eli"}, true},
		{model.Actor{Username: "admin", Principal: "dana"}, model.Actor{Username: "admin"}, false},
		{model.Actor{Manager: "helm", Username: "dana", Deployer: "release"}, model.Actor{Manager: "helm", Username: "eli"}, false},
		{model.Actor{Manager: "a", Username: "dana", Deployer: "release shop"}, model.Actor{Manager: "b", Deployer: "release"}, false},
		{model.Actor{Manager: "a", Deployer: "release shop"}, model.Actor{Manager: "a", Deployer: "release cart"}, true},
		{model.Actor{Manager: "helm", Username: "dana"}, model.Actor{Manager: "kubectl-edit", Username: "dana"}, true},
	} {
		if c.a.Differs(c.b) != c.differs || c.b.Differs(c.a) != c.differs {
			t.Errorf("%s and %s differ: want %t", c.a, c.b, c.differs)
		}
	}
}
