// Package builtin links in every component and store that ships with millrace.
package builtin

import (
	// Each registers itself.
	_ "millrace/channel/file"
	_ "millrace/channel/memory"
	_ "millrace/interceptor/etl"
	_ "millrace/interceptor/eventtime"
	_ "millrace/interceptor/jsonheaders"
	_ "millrace/sink/avro"
	_ "millrace/sink/fileroll"
	_ "millrace/sink/hdfs"
	_ "millrace/sink/http"
	_ "millrace/sink/logger"
	_ "millrace/sink/null"
	_ "millrace/sink/store/local"
	_ "millrace/sink/store/native"
	_ "millrace/sink/store/webhdfs"
	_ "millrace/source/avro"
	_ "millrace/source/exec"
	_ "millrace/source/http"
	_ "millrace/source/netcat"
	_ "millrace/source/seq"
	_ "millrace/source/spooldir"
	_ "millrace/source/syslog"
	_ "millrace/source/taildir"
)
