package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/warpcc/warpcc/cache/wire"
)

// An s3Bucket is a prefix in a bucket of S3, or of a server with its API.
type s3Bucket struct {
	client       *s3.Client
	name, prefix string
}

func openS3(e endpoint) (bucket, error) {
	addressing := e.options.Get("addressing")
	if e.options.Has("addressing") && addressing != "path" && addressing != "virtual" {
		return nil, errors.New("option addressing must be path or virtual")
	}
	var keys aws.CredentialsProvider // nil selects the SDK's usual chain
	if e.options.Has("anonymous") {
		keys = aws.AnonymousCredentials{}
	} else if e.user != "" {
		keys = credentials.NewStaticCredentialsProvider(e.user, e.password, "")
	}
	cfg, err := config.LoadDefaultConfig(context.Background(), config.WithCredentialsProvider(keys))
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Region = cmp.Or(e.options.Get("region"), o.Region, "us-east-1")
		if e.options.Has("endpoint") {
			o.BaseEndpoint = aws.String(e.options.Get("endpoint"))
		}
		o.UsePathStyle = addressing == "path" || addressing == "" && o.BaseEndpoint != nil
		o.HTTPSignerV4 = proxySafeSigner{o.HTTPSignerV4}
		o.Retryer = retry.AddWithMaxBackoffDelay(o.Retryer, 100*time.Millisecond)
		// Content is verified here, and many servers lack the newer checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return s3Bucket{client, e.host, strings.Trim(e.path, "/")}, nil
}

// A proxySafeSigner leaves Accept-Encoding out of the signature. Google Cloud
// Storage and many proxies rewrite that header before the signature is checked.
type proxySafeSigner struct{ s3.HTTPSignerV4 }

func (s proxySafeSigner) SignHTTP(ctx context.Context, keys aws.Credentials, r *http.Request, payloadHash, service, region string, at time.Time, options ...func(*v4.SignerOptions)) error {
	r.Header.Del("Accept-Encoding")
	defer r.Header.Set("Accept-Encoding", "identity")
	return s.HTTPSignerV4.SignHTTP(ctx, keys, r, payloadHash, service, region, at, options...)
}

func (b s3Bucket) get(ctx context.Context, name string) (io.ReadCloser, error) {
	meterOf(ctx).roundTrip()
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: aws.String(path.Join(b.prefix, name))})
	if errors.As(err, new(*types.NoSuchKey)) {
		return nil, wire.ErrMiss
	} else if err != nil {
		return nil, err
	}
	return object.Body, nil
}

func (b s3Bucket) put(ctx context.Context, name string, content *io.SectionReader) error {
	meterOf(ctx).roundTrip()
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: aws.String(path.Join(b.prefix, name)), Body: content})
	return err
}
