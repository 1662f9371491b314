// Package builtin links in every component and store that ships with millrace.
package builtin

import (
	// Each registers itself.
	_ "millrace/channel/file"
	_ "millrace/channel/memory"
	_ "millrace/interceptor/etl"
	_ "millrace/interceptor/eventtime"
	_ "millrace/interceptor/jsonheaders"
	_ "millrace/sink/hdfs"
	_ "millrace/sink/store/local"
	_ "millrace/sink/store/native"
	_ "millrace/sink/store/webhdfs"
	_ "millrace/source/taildir"
)
