// Package dropin tests millrace in Flume's place: its command line, its configuration files, and taking turns with it.
package dropin
