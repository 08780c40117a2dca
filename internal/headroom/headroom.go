// Package headroom keeps the garbage collector from running while the libraries initialise. They allocate enough
// to set it off twice, which is a quarter of the time that a command takes to start.
//
// The package imports nothing, so that Go initialises it before them.
package headroom

// ballast raises the collector's first goal. It is never touched, and so takes no memory.
var ballast = make([]byte, 16<<20) //nolint:unused // it only has to exist

// Release lets the next collection drop the ballast.
func Release() { ballast = nil }
