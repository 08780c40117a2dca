package model

import "strings"

// Actor is a field manager together with the user behind it. Either is empty
// where the evidence does not tell.
type Actor struct {
	Manager  string `json:"manager,omitempty"`
	Username string `json:"username,omitempty"`
	// Principal is the person or pipeline behind Username, where that is somebody else. See PrincipalOf.
	Principal string `json:"principal,omitempty"`
	// Deployer is set for a tool whose runs are one writer, under whatever user or manager.
	Deployer DeployerName `json:"deployer,omitempty"`
}

// DeployerName names a release, an Application or a Kustomization: its kind, and if that is known, a space and NAME
// or NAMESPACE/NAME.
type DeployerName string

// NameDeployer names an application of a kind. It is empty if the kind is.
func NameDeployer(kind string, application Application) DeployerName {
	switch {
	case kind == "" || application.Name == "":
		return DeployerName(kind)
	case application.Namespace == "":
		return DeployerName(kind + " " + application.Name)
	}
	return DeployerName(kind + " " + application.Namespace + "/" + application.Name)
}

// Application is the one that the deployer is named after.
func (d DeployerName) Application() Application {
	_, name, _ := strings.Cut(string(d), " ")
	if namespace, name, qualified := strings.Cut(name, "/"); qualified {
		return Application{Namespace: namespace, Name: name}
	}
	return Application{Name: name}
}

// Kind is the word for what it names.
func (d DeployerName) Kind() string {
	kind, _, _ := strings.Cut(string(d), " ")
	return kind
}

// Named reports whether more than its kind is known.
func (d DeployerName) Named() bool { return strings.Contains(string(d), " ") }

// Differs reports whether two deployers are known not to be the same.
func (d DeployerName) Differs(other DeployerName) bool {
	return d != other && d.Named() && other.Named() && (d.Kind() != other.Kind() || d.Application().Differs(other.Application()))
}

// MayBe reports whether two deployers are of one kind, and nothing tells them apart.
func (d DeployerName) MayBe(other DeployerName) bool {
	return d != "" && d.Kind() == other.Kind() && !d.Differs(other)
}

// Known reports whether the evidence tells anything about the actor.
func (a Actor) Known() bool { return a != Actor{} }

// Differs reports whether two actors are known not to be the same. What is
// unknown never makes them differ. The runs of one deployer are one writer, whoever runs them.
func (a Actor) Differs(b Actor) bool {
	if a.sharesToolWith(b) {
		return a.Deployer.Differs(b.Deployer)
	}
	return a.UserDiffers(b) || a.Manager != b.Manager && a.Manager != "" && b.Manager != ""
}

// sharesToolWith reports whether both write for deployers of one kind. If one does, so does any actor with its manager.
func (a Actor) sharesToolWith(b Actor) bool {
	if a.Deployer == "" && b.Deployer == "" {
		return false
	}
	return a.Manager == b.Manager || a.Deployer.Kind() == b.Deployer.Kind()
}

// UserDiffers reports whether both principals are known and are not the same.
func (a Actor) UserDiffers(b Actor) bool {
	if a.Username == b.Username && (a.Principal == "" || b.Principal == "") {
		return false
	}
	return a.Username != "" && b.Username != "" && a.Who() != b.Who()
}

// SameUser reports whether both users are known, and nothing tells them apart.
func (a Actor) SameUser(b Actor) bool {
	return a.Username != "" && b.Username != "" && !a.UserDiffers(b)
}

// User names the principal, with the account that it shares. A client can choose its session's name, but not that.
func (a Actor) User() string {
	if a.Principal == "" || a.Username == "" || strings.HasPrefix(a.Username, "arn:") || strings.HasPrefix(a.Principal, "arn:") ||
		strings.Contains(a.Username, a.Principal) {
		return a.Who()
	}
	return a.Principal + " as " + a.Username
}

// String names the actor in a sentence.
func (a Actor) String() string {
	switch {
	case a.Manager != "" && a.Username != "":
		return a.User() + " (" + a.Manager + ")"
	case a.Username != "":
		return a.User()
	case a.Manager != "":
		return a.Manager + " (user unknown)"
	default:
		return "an unknown writer"
	}
}

// Operation is how a manager came to hold fields, as managedFields spells it.
type Operation string

// The operations of managedFields.
const (
	OperationApply  Operation = "Apply"
	OperationUpdate Operation = "Update"
)

// ManagerKey identifies one owner in managedFields. One name with two operations
// or subresources is two owners.
type ManagerKey struct {
	Manager     string    `json:"manager"`
	Operation   Operation `json:"operation"`
	Subresource string    `json:"subresource,omitempty"`
}

// BeforeFirstApply is the owner that the server gives every field, at the first apply to an object without managedFields.
const BeforeFirstApply = "before-first-apply"

// IsActor is false for the names that the API server invents.
func (k ManagerKey) IsActor() bool {
	return k.Manager != BeforeFirstApply && k.Manager != "ancient-changes"
}
