package main

import "github.com/warpcc/warpcc/driver"

type stopCommand struct{}

func (stopCommand) Run(c *console) error {
	_, s, err := c.openCache()
	if err != nil {
		return err
	}
	return driver.StopWarm(s.Dir)
}
