// Package plainterm keeps Bubble Tea from asking the terminal for its
// background colour while the program initialises. Under a terminal that does
// not answer, that query would stall every command for five seconds.
//
// Go initialises packages in order of import path once their own imports are
// ready. This one must import nothing but os, so that it comes first.
package plainterm

import "os"

var term, wasSet = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Restore puts TERM back. Main calls it first.
func Restore() {
	if wasSet {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
