package eventtime

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"millrace/conf"
	"millrace/event"
)

func TestOptions(t *testing.T) {
	const earlier = 1234 // the time that the event already had
	check := func(keys, body, want string) {
		t.Helper()
		file := conf.Parse("", "i."+strings.ReplaceAll(keys, "; ", "\ni."))
		x := configure(file.Under("i"))
		var b event.Batch
		e := b.Append([]byte(body), 0)
		e.Time = earlier
		if err := x.Intercept(t.Context(), &b); err != nil || len(file.Problems) > 0 {
			t.Fatal(err, file.Problems)
		}
		got := fmt.Sprint(e.Time)
		switch {
		case len(b.Rejects) > 0:
			got = b.Rejects[0].Reason
		case e.Time == event.NoTime:
			got = "undated"
		case time.Since(time.UnixMilli(e.Time)).Abs() < time.Hour:
			got = "now"
		}
		if got != want {
			t.Errorf("%s on %s gave %s, want %s", keys, body, got, want)
		}
	}
	check("field = a.b.1", `{"a":{"b":[0," 1709654399.5 "]}}`, "1709654399500")
	check("field = @timestamp", `{"@timestamp":"2024-03-05T15:59:59Z"}`, "1709654399000")
	check("unit = ms", `{"ts":1709654399}`, "undated")
	check("unit = ms; notBefore = 1970-01-01", `{"ts":1709654399}`, "1709654399")
	check("format = yyyyMMddHHmmss; timeZone = UTC", `{"ts":20240305155959}`, "1709654399000")
	check("regex = ^([0-9]+)[|]", `1709654399|{"ts":1}`, "1709654399000")
	check("regex = [0-9]{13}", `at 1709654399001`, "1709654399001")
	check("field = ts", `{"ts":1709654399,"cut`, "undated")
	check("onMissing = keep", `{}`, "1234")
	check("onMissing = now", `{}`, "now")
	check("onMissing = reject", `{}`, "no_time")
	check("onMissing = reject; maxFuture = 1h", fmt.Sprintf(`{"ts":%d}`, time.Now().Unix()+7200), "time_out_of_range")
}

func agreesWithBig(t *testing.T, text string) {
	t.Helper()
	got, ok := parseNumber([]byte(text), units["s"])
	if !ok {
		return
	}
	want, valid := new(big.Rat).SetString(text)
	if !valid {
		t.Fatalf("%q was taken for a number", text)
	}
	want.Mul(want, big.NewRat(1000, 1))
	if floor := new(big.Int).Div(want.Num(), want.Denom()); floor.Cmp(big.NewInt(got)) != 0 {
		t.Fatalf("%q gave %d, want %v", text, got, floor)
	}
}

func TestNumbersAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		agreesWithBig(t, fmt.Sprintf("%d.%0*dE%d", random.Int64N(1e10)>>random.IntN(40), random.IntN(12), random.IntN(1e6), random.IntN(14)-7))
		ms := 946684800_000 + random.Int64N(3e12)
		for _, text := range []string{fmt.Sprintf("%d.%03d9", ms/1000, ms%1000), fmt.Sprint(ms), fmt.Sprint(ms, "999"), fmt.Sprint(ms, "999999")} {
			if got, _ := parseNumber([]byte(text), auto); got != ms {
				t.Fatalf("%s gave %d, want %d", text, got, ms)
			}
		}
	}
}

func FuzzParseNumber(f *testing.F) {
	f.Add("01709654399.999e+0")
	f.Fuzz(agreesWithBig)
}
