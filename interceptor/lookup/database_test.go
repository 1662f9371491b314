//go:build testbed

package lookup

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"millrace/interceptor/interceptortest"
	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

func keys(db *bed.Database, table string, more ...string) []string {
	return append([]string{"url = " + db.URL, "table = " + table, "key = code", "columns = name"}, more...)
}

func queries(step *interceptortest.Step) int {
	return int(testutil.ToFloat64(step.Counters["lookup_queries"]))
}

// joined returns, for Check, a body with the given key and what it becomes. With no name it stays as it is.
func joined(pairs ...string) (cases []string) {
	for i := 0; i < len(pairs); i += 2 {
		body, added := `{"code":`+pairs[i], ""
		if pairs[i+1] != "" {
			added = `,"name":` + pairs[i+1]
		}
		cases = append(cases, body+"}", body+added+"}")
	}
	return cases
}

func TestHitsMissesAndOddKeys(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		table := db.Table("code varchar(40), name varchar(40)",
			`('11','已支付'), ('12',NULL), ('O''Brien "x"','quoted'), ('ABC','upper'), ('twice','a'), ('twice','b')`)
		step := interceptortest.New(t, "lookup", keys(db, table)...)
		cases := append(joined(`11`, `"已支付"`, `"11"`, `"已支付"`, `12`, `null`, `13`, ``, `null`, ``, `"O'Brien \"x\""`, `"quoted"`,
			`"' OR '1'='1"`, ``, `"\\'; DROP TABLE `+table+`; --"`, ``, `"ABC"`, `"upper"`, `"abc"`, ``, `"11 "`, ``, `"\u0000"`, ``, "\"\xff\"", ``),
			`{"code":"twice"}`, "rejected lookup_ambiguous")
		var batches sync.WaitGroup
		for range 8 {
			batches.Go(func() { step.Check(cases...) })
		}
		if batches.Wait(); queries(step) != 1 {
			t.Errorf("%d queries for eight batches of the same keys", queries(step))
		}

		step = interceptortest.New(t, "lookup", keys(db, db.Table("code bigint primary key, name text", `(0,'zero'), (11,'paid'), (9007199254740993,'long')`))...)
		step.Check(joined(`"11"`, `"paid"`, `11.0`, `"paid"`, `"11x"`, ``, `"x"`, ``, `""`, ``, `11.5`, ``, `true`, ``, `9007199254740993`, `"long"`, `9007199254740992`, ``)...)
		var many []string
		for i := range 5000 {
			many = append(many, strconv.Itoa(100+i), ``)
		}
		if step.Check(joined(many...)...); queries(step) != 2 {
			t.Errorf("%d queries for two batches", queries(step))
		}
		step.Check(joined(`0`, `"zero"`, `99999999999999999999999`, ``)...)
	})
}

func TestKeysThatTheServerRefuses(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		check := func(keyType, key string) {
			table := db.Table("code "+keyType+", name text", "('"+key+"','found')")
			interceptortest.New(t, "lookup", keys(db, table)...).Check(joined(`"😀"`, ``, `"`+key+`"`, `"found"`, `"2024-13-45"`, ``)...)
		}
		check("uuid", "123e4567-e89b-12d3-a456-426614174000")
		check("date", "2024-03-06")
		check("char(8)", "pad")
		if db.Name == "mysql" {
			check("varchar(9) character set latin1", "é")
			check("varchar(9) character set utf8mb3", "中")
			return
		}
		// The same error from the table's own data is no reason to call it a miss.
		table := db.Table("code int, name text", "(1,'x')")
		db.SQL("CREATE VIEW " + table + "_view AS SELECT code, name::int AS name FROM " + table)
		if got, err := interceptortest.New(t, "lookup", keys(db, "public."+table+"_view")...).Try(`{"code":1}`); err == nil {
			t.Errorf("got %q", got)
		}
	})
}

func TestColumnTypes(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		columns, values, want := "f real, at timestamp(3), b bytea, flag boolean, j json", `'\x0102', true, '{"a":`+"\n"+` 1.0}'`, `true,"j":{"a":1.0}`
		if db.Name == "mysql" { // to MariaDB, JSON is text
			columns, values, want = "f float, at datetime(3), b blob, flag bit(1), j bigint unsigned", `0x0102, 1, 18446744073709551615`, `1,"j":18446744073709551615`
		}
		table := db.Table("code decimal(5,2), price decimal(30,2), day date, "+columns,
			"(11, 12345678901234567890.10, '2024-03-06', 0.1, '2024-03-06 01:02:03.125', "+values+")")
		interceptortest.New(t, "lookup", "url = "+db.URL, "table = "+table, "key = CODE", "on = c", "columns = price day f at b flag j").Check(`{"c":11}`,
			`{"c":11,"price":12345678901234567890.10,"day":"2024-03-06","f":0.1,"at":"2024-03-06 01:02:03.125","b":"AQI=","flag":`+want+`}`)
	})
}

func TestChangesShowAfterTheTTL(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		table := db.Table("code int, name text", "(1,'old')")
		lasting := interceptortest.New(t, "lookup", keys(db, table, "cache.ttl = 1h")...)
		brief := interceptortest.New(t, "lookup", keys(db, table, "cache.ttl = 300ms")...)
		before := joined(`1`, `"old"`, `2`, ``)
		lasting.Check(before...)
		brief.Check(before...)
		db.SQL("UPDATE " + table + " SET name = 'new'; INSERT INTO " + table + " VALUES (2,'added')")
		rig.Eventually(t, "the changed rows", func() bool {
			got, err := brief.Try(`{"code":1}`, `{"code":2}`)
			return err == nil && strings.Join(got, "") == `{"code":1,"name":"new"}{"code":2,"name":"added"}`
		})
		lasting.Check(before...)
	})
}

func TestWrongNamesStopTheStart(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		table := db.Table("code int, title text", "(1,'a')")
		interceptortest.Refused(t, `no column "name"; the columns are ["code" "title"]`, "lookup", keys(db, table)...)
		interceptortest.Refused(t, "no such table", "lookup", keys(db, table+"\"` WHERE 1=1 --x")...)
	})
}

func TestPasswords(t *testing.T) {
	const password = "p@ss/w#rd?&1"
	t.Setenv("LOOKUP_PASSWORD", password)
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		table := db.Table("code int, name text", "(1,'a')")
		user, create := table, "CREATE USER %s PASSWORD '%s'"
		scheme, host := "jdbc:postgresql", db.URL[strings.Index(db.URL, "@")+1:]+"?sslmode=disable"
		if db.Name == "mysql" {
			scheme, host, create = "jdbc:mysql", host+"&useUnicode=true&characterEncoding=utf8&serverTimezone=UTC", "CREATE USER %s IDENTIFIED BY '%s'"
		}
		db.SQL(fmt.Sprintf(create+"; GRANT SELECT ON %s TO %[1]s", user, password, table))
		with := func(more string) *interceptortest.Step {
			return interceptortest.New(t, "lookup", "url = "+scheme+"://"+host+"&user="+user, "table = "+table, "key = code", "columns = name", more)
		}
		with("password = ${env:LOOKUP_PASSWORD}").Check(joined(`1`, `"a"`)...)

		file := rig.Save(t, "wrong-secret\n")
		step := with("passwordFile = " + file)
		_, err := step.Try(`{"code":1}`)
		if rig.Contains(t, fmt.Sprint(err), user, "password"); strings.Contains(fmt.Sprint(err), "wrong-secret") {
			t.Errorf("the password is in %v", err)
		}
		rig.Write(t, file, password+"\r\n")
		step.Check(joined(`1`, `"a"`)...)
	})
}

func TestASilentServerIsGivenUp(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		table := db.Table("code int, name text", "(1,'a')")
		db.Freeze(db.Name)
		step := interceptortest.New(t, "lookup", keys(db, table, "timeout = 500ms")...)
		_, err := step.Try(`{"code":1}`)
		rig.Contains(t, fmt.Sprint(err), "no answer in time", "events wait")
		db.Thaw(db.Name)
		rig.Eventually(t, "an answer", func() bool { _, err := step.Try(`{"code":1}`); return err == nil })
		step.Check(joined(`1`, `"a"`)...)
	})
}
