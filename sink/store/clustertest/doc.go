// Package clustertest tests the HDFS stores on real clusters:
//
//	testbed/run hdfs hdfs-ha hdfs-secure hdfs-private -- go test -tags testbed ./sink/store/clustertest
package clustertest
