package lookup

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"millrace/component"
	"millrace/interceptor/interceptortest"
	"millrace/testbed/rig"
)

func fileKeys(path string, more ...string) []string {
	return append([]string{"file = " + path, "key = code", "columns = name"}, more...)
}

func TestJoin(t *testing.T) {
	path := rig.Save(t, `{"code":11,"name":"paid","fee":1.10}`+"\n\n"+`{"code":"007","name":null}`+"\n"+`{"code":9007199254740993,"name":[1]}`)
	interceptortest.New(t, "lookup", fileKeys(path)...).Check(
		`{"code":11}`, `{"code":11,"name":"paid"}`,
		`{"name":"old", "code":"11"}`, `{"name":"paid", "code":"11"}`,
		`{"code":1.10e1}`, `{"code":1.10e1,"name":"paid"}`,
		`{"code":"007"}`, `{"code":"007","name":null}`,
		`{"code":7}`, `{"code":7}`,
		`{"code":9007199254740993}`, `{"code":9007199254740993,"name":[1]}`,
		`{"code":9007199254740992}`, `{"code":9007199254740992}`,
		`{"code":1e999999999}`, `{"code":1e999999999}`,
		`{"code":[11]}`, `{"code":[11]}`,
		`{"code":11`, "rejected invalid_json",
		`{"code":"`+strings.Repeat("x", 2000)+`"}`, "rejected lookup_key_too_long")
	interceptortest.New(t, "lookup", "file = "+path, "key = CODE", "on = o.s", "columns = name:label.en fee", "into = o.dim", "onMiss = reject").Check(
		`{"o":{"s":11}}`, `{"o":{"s":11,"dim":{"label":{"en":"paid"},"fee":1.10}}}`,
		`{"o":{"s":11,"dim":1}}`, "rejected cannot_set_field",
		`{"o":{"s":12}}`, "rejected lookup_miss: no row for o.s = 12",
		`{}`, "rejected lookup_miss: no row for o.s = nothing")
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("code\tname\r\n11\t已付\r\n12\t\r\n")
	rig.Must(t, err)
	for _, content := range []string{
		"code,name\n11,已付\n12,",
		"\ufeffCode, Name ,\r\n 11 , \"已付\",\r\n,,\r\n12,,\r\n",
		"sep=;\rOrder states, 2024;\r\rname;code\r已付;11\rname;code\r;12\r已付;11\r",
		"code,name\n11.0,已付\n12.00,",
		utf16,
	} {
		interceptortest.New(t, "lookup", fileKeys(rig.Save(t, content))...).Check(`{"code":11}`, `{"code":11,"name":"已付"}`, `{"code":12}`, `{"code":12,"name":null}`)
	}
	interceptortest.New(t, "lookup", fileKeys(rig.Save(t, "code,name\n1,\xd6\xd0"), "file.charset = GBK")...).Check(`{"code":1}`, `{"code":1,"name":"中"}`)
}

func TestMistakesShowAtStart(t *testing.T) {
	for content, want := range map[string]string{
		"code;title\n1;a":             `no column "name"; the columns are ["code" "title"]`,
		`{"code":1,"title":"a"}`:      `no column "name"; the columns are ["code" "title"]`,
		"code,name\n1,a\n1,b":         `line 3: an earlier row has the key "1"`,
		"code,name\n1,a,b":            "line 2 has 3 values",
		"code,name\n1":                "line 2 has 1 values",
		"code,name\n,a":               "line 2 has no code",
		"code,name\n1,\"a\n2,b":       "line 2",
		"code,name,name\n1,a,b":       `two columns are named "name"`,
		"code,name\n1,\xd6\xd0":       "set file.charset",
		" \n":                         "it is empty",
		`[{"code":1,"name":"a"}]`:     "line 1 is not a JSON object",
		`{"code":null,"name":"a"}`:    `line 1 has no text or number under "code"`,
		`{"code":1,"name":1}` + "\n{": "line 2 is not a JSON object",
	} {
		interceptortest.Refused(t, want, "lookup", fileKeys(rig.Save(t, content))...)
	}
	good := rig.Save(t, "code,name")
	interceptortest.Refused(t, "must be a file", "lookup", fileKeys(t.TempDir())...)
	interceptortest.Refused(t, "cache.ttl: has no effect", "lookup", fileKeys(good, "cache.ttl = 1m")...)
	interceptortest.Refused(t, "in one way", "lookup", "key = a", "columns = b")
	interceptortest.Refused(t, "table: missing", "lookup", "url = mysql://u@127.0.0.1/d", "key = a", "columns = b")
	interceptortest.Refused(t, "single dots", "lookup", "file = "+good, "key = code", "columns = name:")
}

func TestAChangedFileIsReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := rig.Save(t, "code,name\n1,old")
		step := interceptortest.New(t, "lookup", fileKeys(path)...)
		after := func(change error, name, problem string) {
			t.Helper()
			rig.Must(t, change)
			time.Sleep(3 * time.Second)
			step.Check(`{"code":1}`, `{"code":1,"name":"`+name+`"}`)
			rig.Contains(t, fmt.Sprint(step.Interceptor.(component.Reporter).Status().Problem), problem)
		}
		after(os.Rename(rig.Save(t, "code,name\n1,new"), path), "new", "<nil>")
		after(os.WriteFile(path, nil, 0o644), "new", "it is empty")
		after(os.Remove(path), "new", "no such file")
		after(os.WriteFile(path, []byte("name,code\nnewer,1"), 0o644), "newer", "<nil>")
	})
}

func TestCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(time.Minute, 2)
		lacks := func(want int, keys ...string) {
			t.Helper()
			missing := map[string]int{}
			for i, key := range keys {
				missing[key] = i
			}
			if c.fill(make([]row, len(keys)), missing); len(missing) != want {
				t.Errorf("of %q it lacks %v", keys, missing)
			}
		}
		c.add([]string{"a", "b"}, nil)
		time.Sleep(59 * time.Second)
		lacks(0, "a")
		c.add([]string{"c"}, nil)
		lacks(1, "b")
		lacks(0, "a", "c")
		time.Sleep(time.Second)
		lacks(1, "a", "c")
	})
}

func TestRandomTablesReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	text := func() string {
		s := "<"
		for range random.IntN(6) {
			s += []string{",", ";", "\t", "|", `"`, "\n", " ", `\`, "值", "code", "{"}[random.IntN(11)]
		}
		return s + ">"
	}
	for range 500 {
		var file strings.Builder
		w, want := csv.NewWriter(&file), map[string]string{}
		w.Comma = rune(",;\t|"[random.IntN(4)])
		records := [][]string{{"other", "name", "code"}}
		for i := range random.IntN(5) {
			key := fmt.Sprint(i, text())
			want[key] = text()
			records = append(records, []string{text(), want[key], key})
		}
		rig.Must(t, w.WriteAll(records))
		rows, err := parseTable([]byte(file.String()), unicode.UTF8, selection{"code", "name"})
		if err != nil || len(rows) != len(want) {
			t.Fatalf("%q: %d rows, %v", file.String(), len(rows), err)
		}
		for key, r := range rows {
			var got string
			if json.Unmarshal(r.values[0], &got) != nil || got != want[key] {
				t.Fatalf("%q: %q has %s", file.String(), key, r.values[0])
			}
		}
	}
}

func FuzzParseTable(f *testing.F) {
	f.Add([]byte("title\ncode;name\n1;\"a\"\"\"\n"))
	f.Add([]byte(`{"code":1.50e1,"name":{"a":1}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := parseTable(data, unicode.UTF8, selection{"code", "name"})
		for key, r := range rows {
			if err == nil && (len(r.values) != 1 || !json.Valid(r.values[0]) || strings.ContainsAny(string(r.values[0]), "\r\n")) {
				t.Errorf("%q has %q", key, r.values)
			}
		}
	})
}
