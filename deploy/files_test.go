package deploy

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestTemplateDiffersOnlyInNames(t *testing.T) {
	want := strings.NewReplacer("/etc/millrace/millrace.", "/etc/millrace/%i.",
		"StateDirectory=millrace\n", "StateDirectory=millrace/%i\n", "log agent\n", "log agent %i\n").Replace(rig.Read(t, "millrace.service"))
	if rig.Read(t, "millrace@.service") != want {
		t.Errorf("millrace@.service should be:\n%s", want)
	}
}

func TestKubernetesContainersRun(t *testing.T) {
	var configMap struct{ Data map[string]string }
	daemonSet := yaml.NewDecoder(strings.NewReader(rig.Read(t, "daemonset.yaml")))
	rig.Must(t, daemonSet.Decode(&configMap))
	collectors := yaml.NewDecoder(strings.NewReader(rig.Read(t, "collectors.yaml")))
	t.Run("DaemonSet", func(t *testing.T) { runContainer(t, daemonSet, configMap.Data["millrace.conf"]) })
	t.Run("Deployment", func(t *testing.T) { runContainer(t, collectors, configMap.Data["millrace.conf"]) })
}

// runContainer tries the arguments and probes of the next document's container, on a configuration that tails files.
func runContainer(t *testing.T, documents *yaml.Decoder, config string) {
	type probe struct {
		Get struct{ Path string } `yaml:"httpGet"`
	}
	var workload struct {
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
	rig.Must(t, documents.Decode(&workload))
	container := workload.Spec.Template.Spec.Containers[0]

	h := rig.New(t)
	h.Configure(config, "a1.sources.r1.filegroups.f1 = @IN@/app.*", "a1.sinks.k1.hdfs.path = @OUT@/%Y-%m-%d")
	h.Env = []string{"STATE_DIRECTORY=" + h.State}
	h.Log("app.log", 100)
	container.Args[slices.Index(container.Args, "/etc/millrace/millrace.conf")] = h.Config
	d := rig.Launch(t, h.Command(t.Context(), append(container.Args, "--metrics-addr", "127.0.0.1:0", "--log-json=false")...))
	d.AwaitStaged(100)
	for _, p := range []probe{container.Startup, container.Liveness, container.Readiness} {
		if _, body := d.Get(p.Get.Path); body != "ok\n" {
			t.Errorf("the probe of %q got %q", p.Get.Path, body)
		}
	}
	d.Stop()
	h.Check(h.Out)
}
