package staging

import (
	"millrace/conf"
	"millrace/internal/fsys"
)

// ConfigureLimits declares the keys that bound a sink's use of the local disk, under a prefix such as "hdfs.".
func (c *Config) ConfigureLimits(o *conf.Options, prefix string) {
	c.keyPrefix = prefix
	c.MaxStagedBytes = o.Size(prefix+"maxStagedBytes", "10GiB", "The flow waits while this much is staged. 0 is no limit.")
	c.Floor = fsys.Floor(o.Size(prefix+"minFreeBytes", "0", "The flow waits while the state directory's disk has less than this free. 0 is 5% of the disk, up to 512 MiB."))
}
