package conf

import (
	"strings"
	"testing"
)

func TestSubstitution(t *testing.T) {
	t.Setenv("SHOP", "north")
	t.Setenv("DIR_north", "/data")
	SetProperty("site", "east")
	check := func(key, text, want, wantProblem string) {
		t.Helper()
		f := Parse("x", "a."+key+" = "+text+"\na.base = ${env:SHOP}/logs \na.configfilters = e x\n"+
			"a.configfilters.e.type = env\na.configfilters.x.type = external")
		got := f.Under("a").String(key, "", "")
		if problems := f.Problems.Error(); want != "" && got != want || !strings.Contains(problems, wantProblem) || wantProblem == "" && problems != "" {
			t.Errorf("%s gave %q, %s", text, got, problems)
		}
	}
	for text, want := range map[string]string{
		"${sys:site}-${sys:none:-west}": "east-west", "${env:DIR_${env:SHOP}}": "/data", "${env:DIR_${env:NONE:-north}}": "/data",
		"${env:NONE:-${sys:site}}": "east", "${a.base}/x": "north/logs/x", "${none:-}x": "x", "$${sys:site} ${ $5": "${sys:site} ${ $5",
		`${e['SHOP']}${e["SHOP"]}${e[SHOP]}`: "northnorthnorth", "a${sys:file.separator}b": "a/b",
	} {
		check("k", text, want, "")
	}
	for text, problem := range map[string]string{
		"${sys:none}": "error: a.k: the property \"none\" is not set; pass -Dnone=", "${date:yyyy}": "error: a.k: ${date:...}",
		"${java:version}": "error: a.k: ${java:...}", "${x['p']}": "error: a.k: only a config filter of type env",
		"${e['NONE']}": "error: a.k: the environment variable", "${a.k}${a.k}": "error: a.k: its ${...} references lead back",
		"${SHOP}": "warning: a.k: a ${...} here names no key",
	} {
		check("k", text, "", problem)
	}
	check("replaceString", "${year}", "${year}", "")

	SetProperty("propertiesImplementation", "org.apache.flume.node.EnvVarResolverProperties")
	defer SetProperty("propertiesImplementation", "")
	check("k", "${SHOP}", "north", "")
}

func TestCommasSeparateConfigFilters(t *testing.T) {
	t.Setenv("SHOP", "north")
	f := Parse("x.conf", "a.configfilters = f1, f2\na.configfilters.f1.type = env\na.k = ${f1['SHOP']}")
	if got := f.Under("a").String("k", "", ""); got != "north" {
		t.Errorf("got %q", got)
	}
}
