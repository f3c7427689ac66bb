package render

import "testing"

func TestALongNameIsCutSoThatNoRowFolds(t *testing.T) {
	p := &Page{Width: 30}
	rows := table{headers: []string{"LEVEL", "NOMINAL", "NEW"}}
	rows.add("isolate-search-scanner-d556b3", "2", "4")
	p.cutNames(rows)
	p.table(rows)
	if want := "LEVEL             NOMINAL  NEW\nisolate-search-…  2        4\n"; p.String() != want {
		t.Errorf("got\n%s", p)
	}
}
