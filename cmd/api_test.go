package cmd

import (
	"os/exec"
	"testing"
)

// The manual promises only the Go names that its example shows. The copy in testdata is that example
// as it was released, so it must not follow a rename.
func TestTheReleasedExampleStillCompiles(t *testing.T) {
	t.Parallel()
	// This compiles from the build cache. go vet would first analyze every dependency.
	output, err := exec.CommandContext(t.Context(), "go", "list", "-test", "-export", "./testdata/released-example").CombinedOutput()
	if err != nil {
		t.Errorf("a program that follows the released manual no longer compiles: %v\n%s", err, output)
	}
}
