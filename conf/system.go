package conf

import (
	"os"
	"os/user"
	"sync"
)

// system holds what Java calls system properties. Like the environment, they belong to the process.
var system sync.Map

// SetProperty records a -Dname=value of the command line.
func SetProperty(name, value string) { system.Store(name, value) }

// Property returns a -D property, or one of those that Java defines by itself. It is empty if not set.
func Property(name string) string {
	value, _ := lookupProperty(name)
	return value
}

func lookupProperty(name string) (value string, found bool) {
	if given, ok := system.Load(name); ok {
		return given.(string), true
	}
	switch name {
	case "user.home":
		value, _ = os.UserHomeDir()
	case "user.dir":
		value, _ = os.Getwd()
	case "user.name":
		if me, err := user.Current(); err == nil {
			value = me.Username
		}
	case "java.io.tmpdir":
		value = os.TempDir()
	case "file.separator":
		value = string(os.PathSeparator)
	}
	return value, value != ""
}
