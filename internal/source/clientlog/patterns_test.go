package clientlog

import "testing"

func TestEveryExpressionCompiles(t *testing.T) {
	if len(expressions) == 0 {
		t.Fatal("there are none")
	}
	for _, compiled := range expressions {
		compiled() // It panics on a mistake.
	}
}
