// Package deploy holds the systemd units, the packaging, the container files and their tests.
//
//	go test ./deploy/...                  needs nothing
//	go test -tags testbed ./deploy/...    needs systemd-analyze, prometheus and promtool
//	deploy/test-install                   needs root; installs the packages under a real systemd
package deploy
