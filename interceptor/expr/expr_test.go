package expr

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"millrace/event"
	"millrace/interceptor/interceptortest"
)

func TestKeep(t *testing.T) {
	interceptortest.New(t, "expr", `keep = json.a.level != "debug"`).Check(
		`{"a":{"level":"debug"}}`, "filtered",
		`{"a":{"level":"d\u0065bug"}}`, "filtered",
		`{"a":{"level":"info"}}`, `{"a":{"level":"info"}}`,
		`{"a":5}`, `{"a":5}`,
		`{"a":{"level":"debug"`, "rejected invalid_json",
		strings.Repeat("[", 2000), "rejected json_too_deep")
	interceptortest.New(t, "expr", `keep = isJSON && json.n > 1`).Check(
		"text", "filtered", `{"n":1.5}`, `{"n":1.5}`,
		`{}`, "rejected expr_error: keep: invalid operation: <nil> > int (at character 18); a missing field is nil",
		`{"n":"2"}`, "rejected expr_error: keep: invalid operation: string > int")
	interceptortest.New(t, "expr", `keep = json.ok`).Check(`{"ok":false}`, "filtered", `{"ok":1}`, "rejected expr_error: keep: the result is 1,")
}

func TestValues(t *testing.T) {
	const body = `{"id":18446744073709551617,"long":9007199254740993,"price":1.10,"s":"\u00e9<","n":null,"l":[{"x":1},{"x":2}],"a.b":3,` +
		`"phone":13812345678,"url":"GET /p?a=%zz&q=a+%26b&t=#x HTTP/1.1","at":"2024-03-06 00:00:00"`
	for _, c := range [][2]string{
		{`json.id`, `18446744073709551617`},
		{`json.id == "18446744073709551617"`, `true`},
		{`json.long + 1`, `9007199254740994`},
		{`json.n ?? json.price`, `1.10`},
		{`json.price > 1 ? {p: json.price, l: [json.id]} : nil`, `{"l":[18446744073709551617],"p":1.10}`},
		{`let p = 2; json.price * p`, `2.2`},
		{`json.s`, `"\u00e9<"`},
		{`upper(json.s) + "\\n"`, `"É<\n"`},
		{`json["a.b"]`, `3`},
		{`json?.l?.[1].x`, `2`},
		{`json.l[-1].x`, `2`},
		{`json.l[len(json.l) - 2].x`, `1`},
		{`sum(json.l, .x)`, `3`},
		{`["n" in json, "o" in json, len(headers), headers.none]`, `[true,false,0,null]`},
		{`string(json.price) + string(2e6)`, `"1.102000000"`},
		{`[json.phone matches "^1(?=38)", json.none matches "", json.s not matches "<"]`, `[true,false,false]`},
		{`regexFind(body, "q=([a-z])")`, `"a"`},
		{`regexFind(json.s, "x") ?? "none"`, `"none"`},
		{`regexReplace(json.phone, "^(...)....", "$1x")`, `"138x5678"`},
		{`regexReplace(json.phone, "x", "")`, `"13812345678"`},
		{`mask(json.phone, 3, 4)`, `"138****5678"`},
		{`mask("张三", 1, 1) + mask("张三丰", 1, 0)`, `"**张**"`},
		{`"abc" | sha256()`, `"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"`},
		{`md5("")`, `"d41d8cd98f00b204e9800998ecf8427e"`},
		{`hmac("what do ya want for nothing?")`, `"5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"`},
		{`crc32(123456789)`, `3421780262`},
		{`parseTime(json.at)`, `1709654400000`},
		{`date(json.at).UnixMilli()`, `1709654400000`},
		{`date(json.at, "2006-01-02 15:04:05", "UTC").UnixMilli()`, `1709683200000`},
		{`now().Format("-0700")`, `"+0800"`},
		{`parseTime("06/Mar/2024 +0000", "dd/MMM/yyyy Z")`, `1709683200000`},
		{`[urlParam(json.url, "q"), urlParam(json.url, "t"), urlParam(json.url, "x"), urlParam("x=1", "x")]`, `["a &b","",null,"1"]`},
		{`urlDecode("%E4%B8%AD")`, `"中"`},
	} {
		t.Run(c[0], func(t *testing.T) {
			interceptortest.New(t, "expr", "set.v = "+c[0], "hashKey = Jefe", "timeZone = Asia/Shanghai").Check(body+"}", body+`,"v":`+c[1]+"}")
		})
	}
}

func TestChanges(t *testing.T) {
	interceptortest.New(t, "expr", "set.a = json.b", "set.b = json.a", "set.c.d = mask(json.none, 1, 1)", "delete = x, y.z", "headers.h = json.a").Check(
		`{"b":2, "x":0, "a":"1", "y":{"z":1}}`, `{"b":"1", "a":2, "y":{}} h=1`,
		`{}`, `{}`)
	interceptortest.New(t, "expr", "body = body[2:]", "set.was = body[:1]").Check(`x|{}`, `{"was":"x"}`, `x|{`, "rejected invalid_json", `x|1`, "rejected cannot_set_field")
	interceptortest.New(t, "expr", "headers.timestamp = json.t").Check(
		`{"t":"1709654400000"}`, `{"t":"1709654400000"} timestamp=1709654400000`,
		`{"t":1.7096544000009e12}`, `{"t":1.7096544000009e12} timestamp=1709654400000`,
		`{"t":"NaN"}`, "rejected expr_error: headers.timestamp", `{"t":"today"}`, "rejected expr_error: headers.timestamp")
	interceptortest.New(t, "expr", "headers.timestamp = date(body)", "timeZone = UTC").Check("1970-01-02", "1970-01-02 timestamp=86400000")
	interceptortest.New(t, "expr", "delete = l.2 l.0 l.10 l.3.x l.3.y.0 l.3.y").Check(
		`{"l":[0,1,2,{"x":1,"y":[1],"z":1},4,5,6,7,8,9,10,11]}`, `{"l":[1,{"z":1},4,5,6,7,8,9,11]}`)
	interceptortest.New(t, "expr", "set.v = json.a / json.b").Check(`{"a":1,"b":0}`, "rejected expr_error: set.v")
	interceptortest.New(t, "expr", "set.v = len(1..json.n)").Check(`{"n":9000000000}`, "rejected expr_error: set.v: memory budget")
	interceptortest.New(t, "expr", "headers.v = parseTime(body)").Check(`soon`, `rejected expr_error: headers.v: parseTime: "soon" is not a time`)
}

func TestMistakesShowAtStart(t *testing.T) {
	for _, c := range [][2]string{
		{"timeZone = UTC", "nothing to do"},
		{`keep = level == 1`, "a field is written json.level"},
		{`keep = jsno.a == 1`, "did you mean json?"},
		{`keep = json.a = 1`, "at character 8"},
		{`keep = body`, "neither true nor false"},
		{`keep = body > 1`, "mismatched types"},
		{`keep = body matches "("`, "matches:"},
		{`keep = body matches json.pattern`, "constants"},
		{`keep = let body = 1; true`, "cannot redefine"},
		{`body = regexReplace(body, "a", "$2")`, "regexReplace:"},
		{`body = mask(body)`, "(value, keepFirst, keepLast)"},
		{`body = mask(body, "a", 1)`, "how many characters"},
		{`body = hmac(body)`, "add hashKey"},
		{`body = parseTime(body, "yyyy-QQ")`, "parseTime:"},
		{`body = sha265(body)`, "did you mean sha256?"},
		{`set.a..b = 1`, "single dots"},
		{`delete = users.*.phone`, "no wildcards"},
	} {
		interceptortest.Refused(t, c[1], "expr", c[0])
	}
}

func TestCopiedNumbersKeepTheirDigits(t *testing.T) {
	step := interceptortest.New(t, "expr", `set.copy = json.n ?? 0`, `headers.n = json.n`)
	var batches sync.WaitGroup
	for seed := range uint64(4) {
		batches.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			var pairs []string
			for range 500 {
				n := fmt.Sprint(random.Uint64()>>random.IntN(64), []string{"", ".10", "E+3", ".000000000000000000001"}[random.IntN(4)])
				pairs = append(pairs, `{"n": `+n+`}`, `{"n": `+n+`,"copy":`+n+`} n=`+n)
			}
			step.Check(pairs...)
		})
	}
	batches.Wait()
}

func FuzzExpression(f *testing.F) {
	f.Add(`json.a?.[0] ?? mask(headers.h, 1, 1)`, `{"a":[1.10]}`)
	f.Add(`{k: urlParam(body, "a"), t: json.b matches "x+"}`, `{"b":"?a=%20"}`)
	f.Fuzz(func(t *testing.T, text, body string) {
		program, err := language{zone: time.UTC}.compile(text, reflect.Interface)
		if err != nil {
			return
		}
		p := &pass{scope: scope{batch: new(event.Batch)}}
		p.event = p.batch.Append([]byte(body), 0)
		if value, err := evaluate(p, &expression{program: program}, asJSON); err == nil && value != nil && !json.Valid(value) {
			t.Errorf("not JSON: %s", value)
		}
	})
}
