//go:build !linux

package lab

import "syscall"

// Only Linux has a parent-death signal. Elsewhere, children end through Close
// or with the terminal's process group.
func dieWithParent(*syscall.SysProcAttr) {}
