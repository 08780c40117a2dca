// Fieldtrail tells who wrote each field of a Kubernetes object, when, and which writes overrode it.
package main

import (
	"os"

	"github.com/fieldtrail/fieldtrail/cmd"
	"github.com/fieldtrail/fieldtrail/internal/headroom"
)

func main() {
	headroom.Release()
	os.Exit(cmd.Main())
}
