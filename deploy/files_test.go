package deploy

import (
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(text)
}

func TestTemplateDiffersOnlyInNames(t *testing.T) {
	want := strings.NewReplacer("/etc/millrace/millrace.", "/etc/millrace/%i.",
		"StateDirectory=millrace\n", "StateDirectory=millrace/%i\n", "log agent\n", "log agent %i\n").Replace(read(t, "millrace.service"))
	if read(t, "millrace@.service") != want {
		t.Errorf("millrace@.service should be:\n%s", want)
	}
}

func TestDaemonSetRuns(t *testing.T) {
	type probe struct {
		Get struct{ Path string } `yaml:"httpGet"`
	}
	var configMap struct{ Data map[string]string }
	var daemonSet struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Args      []string
						Startup   probe `yaml:"startupProbe"`
						Liveness  probe `yaml:"livenessProbe"`
						Readiness probe `yaml:"readinessProbe"`
					}
				}
			}
		}
	}
	documents := yaml.NewDecoder(strings.NewReader(read(t, "daemonset.yaml")))
	rig.Must(t, documents.Decode(&configMap))
	rig.Must(t, documents.Decode(&daemonSet))
	container := daemonSet.Spec.Template.Spec.Containers[0]

	h := rig.New(t)
	h.Configure(configMap.Data["millrace.conf"], "a1.sources.r1.filegroups.f1 = @IN@/app.*", "a1.sinks.k1.hdfs.path = @OUT@/%Y-%m-%d")
	h.Env = []string{"STATE_DIRECTORY=" + h.State}
	h.Log("app.log", 100)
	d := rig.Launch(t, h.Command(t.Context(), append(container.Args, "-f", h.Config, "--metrics-addr", "127.0.0.1:0", "--log-json=false")...))
	d.AwaitStaged(100)
	for _, p := range []probe{container.Startup, container.Liveness, container.Readiness} {
		if _, body := d.Get(p.Get.Path); body != "ok\n" {
			t.Errorf("the probe of %q got %q", p.Get.Path, body)
		}
	}
	d.Stop()
	h.Check(h.Out)
}
