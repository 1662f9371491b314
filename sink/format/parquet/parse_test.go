package parquet

import (
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"millrace/sink/internal/sinktest"
)

func TestBadColumns(t *testing.T) {
	for text, want := range map[string]string{
		"a":                                 "expected a type",
		"a integer":                         `not "integer"`,
		"a int,":                            "expected a name",
		"a-b int":                           "NAME TYPE from PATH",
		"a int, A int":                      "Hive ignores case",
		"a int b int":                       "a comma",
		"a int from":                        "a path",
		"a int from `b":                     "closing backquote",
		"a decimal":                         "expected (",
		"a decimal(39,0)":                   "from 1 to 38",
		"a decimal(5,6)":                    "from 0 to 5",
		"a array<int":                       "expected >",
		"a map<int,int>":                    "map's keys",
		"a int from $time":                  "timestamp or bigint",
		"a string from $.b":                 "backquotes",
		"a struct<b:string from $body>":     "within the struct",
		"a " + strings.Repeat("array<", 99): "levels of nesting",
	} {
		if _, err := ParseColumns(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzColumns(f *testing.F) {
	f.Add(DefaultColumns)
	f.Add("`from` DECIMAL( 9 ) FROM `a,``b`, 名 array<struct<x int from y.0, z:map<string,date>>>, h int from $header.a.b, e int from ``")
	f.Fuzz(func(t *testing.T, text string) {
		columns, err := ParseColumns(text)
		if err != nil {
			return
		}
		if again, err := ParseColumns(columns.String()); err != nil || !reflect.DeepEqual(again, columns) {
			t.Fatalf("%q became %q: %v", text, columns, err)
		}
		write(t, Settings{Columns: text}, sinktest.Batch(`{"a":[{"x":1}]}`))
	})
}

// checkDecimal compares decimal(38,9) with exact arithmetic.
func checkDecimal(t *testing.T, text string) {
	n, ok := parseNumber([]byte(text))
	if !ok || max(n.exponent, -n.exponent) > 1000 || n.digits() == 0 && len(text) > 6 {
		return
	}
	want, ok := new(big.Rat).SetString(text)
	if !ok {
		t.Fatalf("%q is not a number", text)
	}
	want.Mul(want, big.NewRat(1e9, 1))
	fits := want.IsInt() && len(new(big.Int).Abs(want.Num()).String()) <= 38
	stored, err := n.appendDecimal(nil, Type{precision: 38, scale: 9})
	got := new(big.Int).SetBytes(stored)
	if stored[0] >= 0x80 {
		got.Sub(got, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	if fits != (err == nil) || fits && got.Cmp(want.Num()) != 0 {
		t.Fatalf("%s: got %v, %v", text, got, err)
	}
}

func TestRandomDecimals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	digits := func(most int) (text string) {
		for range 1 + random.IntN(most) {
			text += string("0000123456789"[random.IntN(13)])
		}
		return text
	}
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 20_000 {
		checkDecimal(t, pick("", "-")+pick("0", "1"+digits(32))+pick("", "."+digits(12))+pick("", "e"+digits(1), "E-"+digits(2)))
	}
}

func FuzzNumber(f *testing.F) {
	f.Add("-0.00120e+3")
	f.Fuzz(checkDecimal)
}

func TestDecimalBytes(t *testing.T) {
	for precision := 1; precision <= maxPrecision; precision++ {
		largest, _ := new(big.Int).SetString(strings.Repeat("9", precision), 10)
		if got, want := decimalBytes(precision), (largest.BitLen()+1+7)/8; got != want {
			t.Errorf("%d digits take %d bytes, not %d", precision, want, got)
		}
	}
}
