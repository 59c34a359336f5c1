package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/warpcc/warpcc/cache/wire"
)

type flushCommand struct {
	Timeout time.Duration `help:"Give up after this long, such as 90s or 5m. Without it, wait while uploads progress." placeholder:"TIME"`
}

func (f flushCommand) Run(c *console) error {
	_, s, err := c.openCache()
	if err != nil {
		return err
	}
	ctx := context.Background()
	if f.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.Timeout)
		defer cancel()
	}
	if err = wire.Flush(ctx, s.Dir); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("uploads are still under way after %v", f.Timeout)
	}
	return err
}
