package remote

import (
	"context"
	"fmt"
	"io"
	"net/url"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/warpcc/warpcc/cache/wire"
)

const (
	redisPrefix = "warpcc/"
	// Values move in pieces, since a whole one would show no progress until its
	// end. An entry's inline blobs fit in one.
	redisPiece = 512 << 10
	// redisLimit is the size of the largest value that Redis takes.
	redisLimit = 512 << 20
)

// A redisBucket is a database of Redis or Valkey.
type redisBucket struct{ client *redis.Client }

func openRedis(e endpoint) (bucket, error) {
	options, err := redis.ParseURL((&url.URL{Scheme: e.scheme, Host: e.host, Path: e.path}).String())
	if err != nil {
		return nil, err
	}
	if options.TLSConfig != nil {
		name := options.TLSConfig.ServerName
		if options.TLSConfig, err = e.tlsConfig(); err != nil {
			return nil, err
		}
		options.TLSConfig.ServerName = name
	}
	options.Username, options.Password = e.user, e.password
	// The guards bound the wait; this only frees the connections that they give up on.
	options.ReadTimeout = 2 * uploadPatience
	options.MaxRetries, options.DialerRetries = 1, 1
	// Every extra greeting is a round trip of the first lookup.
	options.Protocol, options.DisableIdentity = 2, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return redisBucket{redis.NewClient(options)}, nil
}

func (b redisBucket) get(ctx context.Context, name string) (io.ReadCloser, error) {
	var offset int64
	return openPieces(func() ([]byte, error) {
		if offset%redisPiece != 0 {
			return nil, io.EOF // the last piece was short
		}
		meterOf(ctx).roundTrip()
		piece, err := b.client.GetRange(ctx, redisPrefix+name, offset, offset+redisPiece-1).Result()
		offset += int64(len(piece))
		switch {
		case err != nil || piece != "":
			return []byte(piece), brokenOff(err)
		case offset == 0:
			return nil, wire.ErrMiss
		default:
			return nil, io.EOF
		}
	})
}

// put is atomic only for one piece. A reader that overtakes it sees damage, which it detects.
func (b redisBucket) put(ctx context.Context, name string, content *io.SectionReader) error {
	if content.Size() > redisLimit {
		return lapse{fmt.Errorf("a file of %d compressed bytes is over Redis's limit of 512 MiB", content.Size())}
	}
	buf := make([]byte, min(content.Size(), redisPiece))
	for offset := int64(0); offset < content.Size(); offset += redisPiece {
		piece := buf[:min(content.Size()-offset, redisPiece)]
		_, err := io.ReadFull(content, piece)
		if err != nil {
			return err
		}
		meterOf(ctx).roundTrip()
		if offset == 0 {
			err = b.client.Set(ctx, redisPrefix+name, piece, 0).Err()
		} else {
			err = b.client.SetRange(ctx, redisPrefix+name, offset, string(piece)).Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
