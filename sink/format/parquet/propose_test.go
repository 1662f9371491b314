package parquet

import (
	"strings"
	"testing"
	"unicode/utf8"

	"millrace/sink/internal/sinktest"
	"millrace/testbed/rig"
)

func TestProposal(t *testing.T) {
	var p Proposal
	for _, body := range []string{
		`{"id":1,"big":1,"price":12.0,"zip":"1709654400","at":"2024-03-06 10:00:00","day":"2024-03-06","odd":1,"dt":null,"a.B":{"x y":[true]},"none":{}}`,
		`{"id":2,"big":18446744073709551615,"odd":[1],"ID":[{"a":1},{"b":"c"}]}`,
		`{"cut":`,
	} {
		p.Add([]byte(body))
	}
	want := "id bigint, big decimal(38,0), price double, zip string, at timestamp, day date, odd string, dt_2 string from dt, " +
		"a_b struct<x_y:array<boolean> from `x y`> from a\\.B, none map<string,string>, id_2 array<struct<a:bigint, b:string>> from ID"
	if got := p.Columns("dt").String(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzProposalHoldsItsSample(f *testing.F) {
	f.Add(`{"a":1,"":{"$b":[1.5,null]},"@this":2,"x,y":[[]]}`, `{"a":"b","A":{"`+"`"+`":{}}}`)
	f.Add(`{"a":`+strings.Repeat("[", 30)+strings.Repeat("]", 30)+`}`, `{"b":1e400}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		var p Proposal
		both := strings.ToLower(first + second)
		if !utf8.ValidString(both) || !utf8.ValidString(first+second) || strings.Contains(both, `\ud`) || !p.Add([]byte(first)) || !p.Add([]byte(second)) || len(p.Columns()) == 0 {
			return
		}
		_, rejected := write(t, Settings{Columns: p.Columns().String()}, sinktest.Batch(first, second))
		for _, why := range rejected {
			if !strings.Contains(why, errTwice.Error()) {
				t.Errorf("%s: %s", p.Columns(), why)
			}
		}
	})
}

func TestDDL(t *testing.T) {
	columns, err := ParseColumns("order int from a.b, s array<struct<end:decimal(5,2) from e>>")
	rig.Must(t, err)
	got, err := Table{"ods.log", "/logs/日志", []string{"dt", "hr"}}.DDL(columns)
	want := "CREATE EXTERNAL TABLE `ods`.`log` (\n  `order` int,\n  `s` array<struct<`end`:decimal(5,2)>>\n)\n" +
		"PARTITIONED BY (`dt` string, `hr` string)\nSTORED AS PARQUET\nLOCATION '/logs/日志';\n"
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	for _, table := range []Table{{Name: "a`; DROP TABLE b"}, {Name: "a", Location: "/x'; --"}, {Name: "a", Location: "${env:HOME}"}, {Name: "a", Partitions: []string{"b c"}}} {
		if ddl, err := table.DDL(columns); err == nil {
			t.Errorf("wrote %s", ddl)
		}
	}
}
