// Command typecheck type-checks packages for another system.
// Unlike go vet it compiles no dependency, which on a cold cache saves minutes.
//
//	go run ./hack/typecheck GOOS PACKAGE...
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: typecheck GOOS PACKAGE...")
	}
	config := &packages.Config{Mode: packages.LoadAllSyntax, Env: append(os.Environ(), "GOOS="+os.Args[1])}
	loaded, err := packages.Load(config, os.Args[2:]...)
	if err != nil {
		log.Fatal(err)
	}
	if packages.PrintErrors(loaded) > 0 {
		log.Fatalf("the code does not build for %s", os.Args[1])
	}
}
