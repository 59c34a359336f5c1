package main

import "github.com/warpcc/warpcc/cache"

type clearCommand struct{}

func (clearCommand) Run(c *console) error { return c.removeEntries("Clearing", (*cache.Cache).Clear) }
