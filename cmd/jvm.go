package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"millrace/conf"
)

// jvmFlags are what flume-ng turns into the JVM's environment and properties.
type jvmFlags struct {
	confDir             string
	properties, options []string
	// notes say what had no effect.
	notes []string
}

func (j *jvmFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&j.confDir, "conf", "c", "", "Flume's conf `folder`, for its flume-env.sh and Hadoop's *-site.xml")
	flags.StringArrayVarP(&j.properties, "define", "D", nil, "a Java property, as in -D`name=value`, for ${sys:name}, user.timezone, javax.net.ssl.* and flume.monitoring.*")
	flags.StringArrayVarP(&j.options, "jvm-option", "X", nil, "has no effect")
	flags.Lookup("jvm-option").Hidden = true
}

func (j *jvmFlags) note(format string, args ...any) {
	j.notes = append(j.notes, fmt.Sprintf(format, args...))
}

// apply sets the process up as the flags say. It comes before the configuration is read.
func (j *jvmFlags) apply() error {
	if j.confDir != "" {
		if err := j.useConfDir(); err != nil {
			return fmt.Errorf("--conf: %w", err)
		}
	}
	if len(j.options) > 0 {
		j.note("-X options have no effect: %s, and bounds its own memory", noJava)
	}
	for _, property := range j.properties {
		name, value, _ := strings.Cut(property, "=")
		if err := j.define(name, value); err != nil {
			return fmt.Errorf("-D%s: %w", name, err)
		}
	}
	address, err := flumeMonitorAddress()
	if address == "" && conf.Property("flume.monitoring.port")+conf.Property("flume.monitoring.bind") != "" {
		j.note("-Dflume.monitoring.port and bind have no effect without -Dflume.monitoring.type=http")
	}
	return err
}

var readElsewhere = regexp.MustCompile(`^(javax\.net\.ssl\.(key|trust)Store(Password|Type)?|flume\.monitoring\.(type|port|bind)|java\.security\.auth\.login\.config)$`)

func (j *jvmFlags) define(name, value string) error {
	conf.SetProperty(name, value)
	switch {
	case name == "user.timezone":
		zone, err := conf.ParseZone(cmp.Or(value, "Local"))
		if err == nil {
			time.Local = zone
		}
		return err
	case name == "java.security.krb5.conf":
		return os.Setenv("KRB5_CONFIG", value)
	case name == "HADOOP_USER_NAME": // Hadoop prefers the variable
		return os.Setenv(name, cmp.Or(os.Getenv(name), value))
	case name == "flume.root.logger":
		j.note("-D%s has no effect: the log goes to standard error", name)
	case name == "propertiesImplementation" && strings.HasSuffix(value, ".EnvVarResolverProperties"): // conf reads it
	case !readElsewhere.MatchString(name):
		j.note("-D%s has no effect, except as ${sys:%[1]s} in the configuration", name)
	}
	return nil
}

func (j *jvmFlags) useConfDir() error {
	dir, err := filepath.Abs(j.confDir)
	if err != nil {
		return err
	}
	has := func(name string) bool { _, err := os.Stat(filepath.Join(dir, name)); return err == nil }
	if !has(".") { // many start scripts name one that is not there, and Flume runs
		j.note("--conf has no effect: cannot find %s", dir)
	}
	if has("flume-env.sh") {
		if err := sourceScript(filepath.Join(dir, "flume-env.sh")); err != nil {
			return err
		}
	}
	var properties []string
	for _, word := range strings.Fields(os.Getenv("JAVA_OPTS")) {
		if property, ok := strings.CutPrefix(word, "-D"); ok {
			properties = append(properties, property)
		} else {
			j.options = append(j.options, word)
		}
	}
	j.properties = append(properties, j.properties...)

	// The folder is first on Flume's class path, which is where Hadoop looks for its files.
	const hadoop = "HADOOP_CONF_DIR"
	if has("core-site.xml") || has("hdfs-site.xml") && os.Getenv(hadoop) == "" {
		return os.Setenv(hadoop, dir)
	} else if has("hdfs-site.xml") {
		j.note("hdfs-site.xml in %s has no effect without core-site.xml beside it: both come from $%s", dir, hadoop)
	}
	return nil
}

// sourceScript takes on the environment that a shell script leaves.
func sourceScript(path string) error {
	shell := exec.Command("bash", "-c", `. "$0" >&2; export JAVA_OPTS; env -0`, path)
	shell.Stderr = os.Stderr
	variables, err := shell.Output()
	if err == nil && len(variables) == 0 {
		err = errors.New("it exits before its end")
	}
	if err != nil {
		return fmt.Errorf("cannot run %s with bash: %w; mend it, or leave out --conf and set its variables in the environment", path, err)
	}
	for variable := range strings.SplitSeq(string(variables), "\x00") {
		if name, value, ok := strings.Cut(variable, "="); ok {
			if err := os.Setenv(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}
