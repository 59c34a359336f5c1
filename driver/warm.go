package driver

import "github.com/warpcc/warpcc/driver/internal/warm"

// WarmStatus is what waits for the next edit.
type WarmStatus = warm.Status

// Warm returns what is warm for the cache in dir.
func Warm(dir string) WarmStatus { return warm.Look(dir) }

// CheckWarm returns why no tool can be parked on this machine.
func CheckWarm() error { return warm.Check() }

// StopWarm ends the waiting processes of the cache in dir, and removes its precompiled headers.
func StopWarm(dir string) error { return warm.Stop(dir) }
