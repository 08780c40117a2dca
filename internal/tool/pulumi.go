package tool

// pulumi applies server-side, under a manager whose name ends in a random suffix.
var pulumi = Tool{
	Name: "pulumi", Title: "Pulumi",
	Clients: []string{"pulumi"},
	Deploys: Deploys{Manager: "pulumi-kubernetes", Prunes: true},
	Fixes:   Fixes{HowToYield: "list it under `ignoreChanges`", IgnoreRule: pulumiIgnoreRule, PrefersRule: true},
}

func pulumiIgnoreRule(f Field) Setting {
	if f.inList() {
		return Setting{}
	}
	return Setting{Where: "the resource's options", Text: "ignoreChanges: [" + quoted(asProperty(f.Path)) + "]"}
}
