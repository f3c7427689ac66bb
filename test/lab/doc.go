// Package lab runs real etcd and kube-apiserver processes on loopback, puts
// exact loads on them, and drives programs through a terminal emulator.
//
// It imports nothing from the plugin, so what it reads from a server is an
// independent check on what the plugin reports.
package lab
