//go:build testbed

package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"millrace/testbed/rig"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	c := exec.Command("promtool", args...)
	c.Stdin = strings.NewReader(input)
	if out, err := c.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, out)
	}
}

type rule struct{ Alert, Expr string }

func alerts(t *testing.T) (rules []rule) {
	var file struct{ Groups []struct{ Rules []rule } }
	rig.Must(t, yaml.Unmarshal([]byte(rig.Read(t, "monitoring/alerts.yml")), &file))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

func TestAlertsAreTestedAndExplained(t *testing.T) {
	promtool(t, "", "test", "rules", "monitoring/alerts_test.yml")
	cases, manual := rig.Read(t, "monitoring/alerts_test.yml"), rig.Read(t, "../docs/operations.md")
	for _, r := range alerts(t) {
		if !strings.Contains(cases, "alertname: "+r.Alert+"\n") || !strings.Contains(manual, "`"+r.Alert+"`") {
			t.Errorf("%s needs a case in alerts_test.yml and a row in operations.md", r.Alert)
		}
	}
}

// dashboardQueries returns the panels' queries as Grafana would send them.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	rig.Must(t, json.Unmarshal([]byte(rig.Read(t, "monitoring/dashboard.json")), &dashboard))
	variables := strings.NewReplacer("$job", "millrace", "$instance", ".*", "$__rate_interval", "5m", "$__range", "5m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}

// Whole selectors are asked of a real Prometheus, so a wrong label fails as a wrong name does.
func TestEveryMetricNamedExists(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob, "a1.sinks.k1.hdfs.rollInterval = 1")
	h.Append("app.log", "not JSON\n"+h.Lines(10))
	d := h.Start()
	d.AwaitPublished(10)
	_, metrics := d.Get("/metrics")
	promtool(t, metrics, "check", "metrics")

	ask := scrape(t, regexp.MustCompile(`msg="serving metrics" address=(\S+)`).FindStringSubmatch(d.Log())[1])
	texts := dashboardQueries(t)
	for _, query := range texts {
		if ask(query) == 0 {
			t.Errorf("the dashboard would show nothing for %s", query)
		}
	}
	for _, r := range alerts(t) {
		texts = append(texts, r.Expr)
	}
	texts = append(texts, rig.Read(t, "../docs/operations.md"))
	selectors := regexp.MustCompile(`\b(millrace|process|go)_\w+(\{[^}]*\})?`).FindAllString(strings.Join(texts, "\n"), -1)
	if len(selectors) < len(texts) {
		t.Fatalf("found only %d selectors in %d texts", len(selectors), len(texts))
	}
	for _, selector := range selectors {
		if ask(selector) == 0 && !strings.Contains(metrics, "# TYPE "+selector+" histogram\n") {
			t.Errorf("a running agent has no %s", selector)
		}
	}
}

// scrape starts a Prometheus that watches target. ask returns how many series a query gives.
func scrape(t *testing.T, target string) (ask func(query string) int) {
	dir := t.TempDir()
	config := fmt.Sprintf("scrape_configs: [{job_name: millrace, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", target)
	rig.Write(t, dir+"/config.yml", config)
	server := rig.Launch(t, exec.Command("prometheus", "--config.file", dir+"/config.yml", "--storage.tsdb.path", dir+"/data",
		"--web.listen-address", "127.0.0.1:0"))
	server.AwaitLog("Server is ready")
	listening := regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`)
	rig.Eventually(t, "its port", func() bool { return listening.MatchString(server.Log()) })
	address := listening.FindString(server.Log())

	ask = func(query string) int {
		response, err := http.PostForm("http://"+address+"/api/v1/query", url.Values{"query": {query}})
		rig.Must(t, err)
		defer func() { _ = response.Body.Close() }()
		var answer struct {
			Error string
			Data  struct{ Result []any }
		}
		if rig.Must(t, json.NewDecoder(response.Body).Decode(&answer)); answer.Error != "" {
			t.Errorf("%s: %s", query, answer.Error)
		}
		return len(answer.Data.Result)
	}
	rig.Eventually(t, "two scrapes", func() bool { return ask("sum_over_time(up[5m]) >= 2") > 0 })
	return ask
}
