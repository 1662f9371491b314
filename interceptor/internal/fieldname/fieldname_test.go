package fieldname_test

import (
	"testing"

	_ "millrace/interceptor/etl"
	_ "millrace/interceptor/eventtime"
	_ "millrace/interceptor/expr"
	"millrace/interceptor/interceptortest"
	_ "millrace/interceptor/jsonheaders"
	_ "millrace/interceptor/lookup"
)

func TestForeignNamesAreWarnedOf(t *testing.T) {
	for _, c := range [][3]string{
		{"expr", "delete = token json.user.password", "user.password"},
		{"expr", "set.json.phone = mask(json.phone, 3, 4)", "phone"},
		{"event_time", "field = $.ts", "ts"},
		{"etl", "require = rows[0][1].id", "rows.0.1.id"},
		{"json_headers", "headers.app = json.app", "app"},
		{"lookup", "on = $.items[0].code", "items.0.code"},
	} {
		interceptortest.Refused(t, "did you mean "+c[2]+"?", c[0], c[1])
	}
}

func TestProperNamesAreNot(t *testing.T) {
	interceptortest.New(t, "etl", `require = json jsonrpc.id a.json.b $ref items.#.id a.[0] a\\[0]`)
	// A backslash quiets the warning for a key that really is "json".
	interceptortest.New(t, "expr", `delete = \\json.a`, `headers.h = 1`).Check(`{"json":{"a":1}}`, `{"json":{}} h=1`)
	interceptortest.New(t, "json_headers", `headers.h = \\json.a`).Check(`{"json":{"a":1}}`, `{"json":{"a":1}} h=1`)
}
