package main

import "github.com/warpcc/warpcc/driver/runner/warm"

type stopCommand struct{}

func (stopCommand) Run(c *console) error {
	_, s, err := c.openCache()
	if err != nil {
		return err
	}
	return warm.Stop(s.Dir)
}
