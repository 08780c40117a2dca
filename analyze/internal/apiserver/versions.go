package apiserver

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/feature"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
)

// oldest is the earliest Kubernetes whose feature gates are emulated. The newest is that of the module k8s.io/kubernetes.
var oldest = version.MajorMinor(1, 30)

// gatesInUse guards the global variable from which the server's code reads its feature gates.
// That holds the oldest server's, except during asNewest.
var gatesInUse sync.RWMutex

var emulateOldest = sync.OnceFunc(func() {
	gates := feature.DefaultMutableFeatureGate.DeepCopy()
	utilruntime.Must(gates.SetEmulationVersion(oldest))
	feature.DefaultFeatureGate = gates
})

// asOldest has the server's code behave as the oldest server does, until done is called.
func asOldest() (done func()) {
	emulateOldest()
	gatesInUse.RLock()
	return gatesInUse.RUnlock
}

// asNewest has it behave as the newest does. All other use of the package waits until done is called.
func asNewest() (done func()) {
	emulateOldest()
	gatesInUse.Lock()
	emulated := feature.DefaultFeatureGate
	feature.DefaultFeatureGate = feature.DefaultMutableFeatureGate
	return func() {
		feature.DefaultFeatureGate = emulated
		gatesInUse.Unlock()
	}
}

// RemovedIn names the release that dropped a beta or alpha version of a kind. It is empty if the oldest server may still have it.
func RemovedIn(kind schema.GroupVersionKind) string {
	typed, _ := clientscheme.Scheme.New(kind) // an unknown kind has no lifecycle
	lifecycle, isPrerelease := typed.(interface{ APILifecycleRemoved() (major, minor int) })
	if !isPrerelease {
		return ""
	}
	major, minor := lifecycle.APILifecycleRemoved()
	removed := version.MajorMinor(uint(major), uint(minor))
	if oldest.LessThan(removed) {
		return ""
	}
	return removed.String()
}
