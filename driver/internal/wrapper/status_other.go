//go:build !amd64

package wrapper

import "errors"

func setStatus(int, int) (<-chan error, error) { return nil, errors.ErrUnsupported }
